"""Running the jobs that a folder does not hold yet, here or on a cluster."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np

from ..linear.diagnosis import ShortfallWarning
from ..linear.engines.engine import FUSED
from ..linear.runtime.devices import first_line
from ..linear.runtime.progress import progress_bar
from .batches import Batch, batches, execute
from .cluster import Cluster, Results
from .jobs import Job
from .records import Record
from .store import Store


def run_sweep(
    jobs: Sequence[Job], output_dir: str | Path, force: bool = False, scheduler: str | None = None
) -> list[Record]:
    """One record for each job, in order, computing only those that ``output_dir`` lacks unless ``force``.

    Each record is saved as it arrives. If runs fail, the rest still finish, and then an error lists them.
    """
    cluster = Cluster(scheduler) if scheduler else None
    results, workers = (cluster.results, len(cluster.client.nthreads())) if cluster else (_results_here, 1)
    with cluster.client if cluster else nullcontext():
        engines = {index: result() for index, result in results(methodcaller("engine"), jobs)}
        store = Store(output_dir)
        # Looked up even under force, so that a record in a newer format is never overwritten.
        found = [_find(store, job.config, engines[index]) for index, job in enumerate(jobs)]
        records = {index: record for index, record in enumerate(found) if record and not force}
        store.warn_of_other_source(list(records.values()))
        missing = {index: job for index, job in enumerate(jobs) if index not in records}
        print(f"{len(jobs)} runs: {len(records)} found, {len(missing)} to compute.")
        failures = {}
        with progress_bar("runs", len(missing), "run") as tick:
            for index, outcome in _outcomes(results, batches(missing, engines, workers)):
                if isinstance(outcome, Exception):
                    failures[index] = outcome
                else:
                    store.save(outcome)
                    records[index] = outcome
                tick()
    names = _swept_values([job.config for job in jobs])
    if failures:
        lines = (f"{names[i]} (seed {jobs[i].config['seed']}): {error!r}" for i, error in failures.items())
        raise RuntimeError(
            f"{len(failures)} of {len(jobs)} runs failed. The others are saved in {store.folder}, so running "
            "again repeats only these:\n" + "\n".join(lines)
        ) from next(iter(failures.values()))
    # What ``train`` would warn of, also for records that were reused or came from a worker.
    notes = [(records[index].get("diagnostics") or {}).get("warning") for index in range(len(jobs))]
    if short := [index for index, note in enumerate(notes) if note]:
        places = "; ".join(dict.fromkeys(names[index] for index in short))
        message = f"{len(short)} of {len(jobs)} models fell short ({places}). The first: {notes[short[0]]}"
        warnings.warn(message, ShortfallWarning, stacklevel=2)
    return [records[index] for index in range(len(jobs))]


def _find(store: Store, config: dict[str, Any], engine: str) -> Record | None:
    """The GPU engine hands high orders to the PyTorch one, whose name the record then has."""
    return store.find(config, engine) or (store.find(config, "torch-cuda") if engine == FUSED else None)


def _results_here(work: Callable[[Any], Any], items: Sequence[Any]) -> Results:
    """``Cluster.results`` for this process, where each function does its work when it is called."""
    return enumerate(partial(work, item) for item in items)


def _outcomes(
    results: Callable[..., Results], groups: list[Batch]
) -> Iterator[tuple[int, Record | Exception]]:
    for at, result in results(execute, groups):
        try:
            yield from result().items()
        except Exception as error:
            if len(groups[at]) == 1:
                yield next(iter(groups[at])), error
            else:  # alone, a sound job finishes and a faulty one gives its own error
                message = f"Training together failed, so these runs go one by one ({first_line(error)})."
                warnings.warn(message, stacklevel=3)
                yield from _outcomes(results, [{index: job} for index, job in groups[at].items()])


def _swept_values(configs: list[dict[str, Any]]) -> list[str]:
    """Name each run by the settings that the sweep varies, other than the seed."""
    settings = [[(k, v) for k, v in own.items() if k != "seed" and np.isscalar(v)] for own in configs]
    values = Counter(key for key, _ in set().union(*settings))
    return [", ".join(f"{k}={v!s}" for k, v in own if values[k] > 1) or "these settings" for own in settings]
