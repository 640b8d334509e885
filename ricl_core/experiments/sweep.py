"""Running the jobs that a folder does not hold yet, here or on a cluster."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ..linear.diagnosis import ShortfallWarning
from ..linear.engines.engine import FUSED
from ..linear.runtime.progress import progress_bar
from .batches import Batch, batches, train_together
from .cluster import connect
from .jobs import Job, execute
from .records import Record, diagnostics_of, plain
from .store import Store

_LISTED = 5


def run_sweep(
    jobs: Sequence[Job], output_dir: str | Path, force: bool = False, scheduler: str | None = None
) -> list[Record]:
    """One record for each job, in order, computing only those that ``output_dir`` lacks unless ``force``.

    Each record is saved as it arrives. If runs fail, the rest still finish, and then an error lists them.
    """
    with connect(scheduler) if scheduler else nullcontext(_ThisProcess()) as workers:
        engines, store = workers.engines(jobs), Store(output_dir)
        # Looked up even under force, so that a record in a newer format is never overwritten.
        found = [_find(store, job.config, engine) for job, engine in zip(jobs, engines, strict=True)]
        records = {index: record for index, record in enumerate(found) if record and not force}
        store.warn_of_other_source(list(records.values()))
        missing = {index: job for index, job in enumerate(jobs) if index not in records}
        print(f"{len(jobs)} runs: {len(records)} found, {len(missing)} to compute.")
        failures = {}
        with progress_bar("runs", len(missing), "run") as tick:
            for index, outcome in workers.outcomes(missing, engines):
                if isinstance(outcome, Exception):
                    failures[index] = outcome
                else:
                    store.save(outcome)
                    records[index] = outcome
                tick()
    if failures:
        names = _names([job.config for job in jobs])
        lines = "".join(f"\n  {names[index]}: {error!r}" for index, error in failures.items())
        raise RuntimeError(
            f"{len(failures)} of {len(jobs)} runs failed. The others are saved in {store.folder}, so running "
            f"again repeats only these:{lines}"
        ) from next(iter(failures.values()))
    in_order = [records[index] for index in range(len(jobs))]
    _report_shortfalls(in_order)
    return in_order


def _find(store: Store, config: dict[str, Any], engine: str) -> Record | None:
    """The GPU engine hands high orders to the portable one, whose name the record then has."""
    return store.find(config, engine) or (store.find(config, "torch-cuda") if engine == FUSED else None)


def _report_shortfalls(records: list[Record]) -> None:
    """Repeat what ``train`` warned of, also for records that were reused or came from a worker."""
    notes = zip(_names([record["config"] for record in records]), map(diagnostics_of, records), strict=True)
    lines = [f"\n  {name}: {found['warning']}" for name, found in notes if found.get("warning")]
    if lines:
        rest = "\n  Each record's diagnostics.warning has the others." if len(lines) > _LISTED else ""
        summary = f"{len(lines)} of {len(records)} models ended far from what their prompts allow:"
        warnings.warn(summary + "".join(lines[:_LISTED]) + rest, ShortfallWarning, stacklevel=3)


class _ThisProcess:
    def engines(self, jobs: Sequence[Job]) -> list[str]:
        return [job.engine() for job in jobs]

    def outcomes(self, jobs: Batch, engines: Sequence[str]) -> Iterator[tuple[int, Record | Exception]]:
        for batch in batches(jobs, engines):
            for index, job in train_together(batch).items():
                try:
                    yield index, execute(job)
                except Exception as error:
                    yield index, error


def _names(configs: list[dict[str, Any]]) -> list[str]:
    """Name each run by its seed, and by the settings that the sweep varies."""
    settings = [
        [item for item in plain(config).items() if not isinstance(item[1], dict | list)] for config in configs
    ]
    counts = Counter(item for own in settings for item in own)
    return [
        ", ".join(
            f"{key}={value}" for key, value in own if key == "seed" or counts[key, value] < len(configs)
        )
        for own in settings
    ]
