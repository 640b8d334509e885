"""Running the jobs that a folder does not hold yet, here or on a cluster."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from tqdm import tqdm

from .provenance import environment
from .records import FORMAT, Record, plain
from .store import ALGORITHM, Store


class Job(Protocol):
    """One model or baseline. It must be picklable to reach a cluster."""

    @property
    def config(self) -> dict[str, Any]:
        """Everything that decides the result, apart from the engine."""

    def engine(self) -> str:
        """The engine that would run it on this machine. Raises ValueError if it cannot run here."""

    def run(self) -> dict[str, Any]:
        """``metrics``, and any other keys for the record. A ``provenance`` key adds to the usual one."""


class Workers(Protocol):
    """Where jobs run."""

    def engines(self, jobs: Sequence[Job]) -> list[str]: ...

    def outcomes(self, jobs: dict[int, Job]) -> Iterator[tuple[int, Record | Exception]]: ...


def execute(job: Job) -> Record:
    """Run one job and make its record."""
    engine = job.engine()
    origin, wall, cpu = environment(engine), time.perf_counter(), time.process_time()
    outcome = job.run()
    provenance = {
        **origin,
        "algorithm": ALGORITHM,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(time.perf_counter() - wall, 2),
        "cpu_seconds": round(time.process_time() - cpu, 2),
        **outcome.pop("provenance", {}),
    }
    return plain({"format": FORMAT, "config": job.config, **outcome, "provenance": provenance})


def run_sweep(
    jobs: Sequence[Job], output_dir: str | Path, force: bool = False, scheduler: str | None = None
) -> list[Record]:
    """One record for each job, in order, computing only those that ``output_dir`` lacks unless ``force``.

    Each record is saved as it arrives. If runs fail, the rest still finish, and then an error lists them.
    """
    connection: AbstractContextManager[Workers]
    if scheduler:
        from .cluster import connect

        connection = connect(scheduler)
    else:
        connection = nullcontext(_ThisProcess())
    with connection as workers:
        engines, store = workers.engines(jobs), Store(output_dir)
        # Looked up even under force, so that a record in a newer format is never overwritten.
        found = [store.find(job.config, engine) for job, engine in zip(jobs, engines, strict=True)]
        records = {index: record for index, record in enumerate(found) if record and not force}
        store.warn_of_other_source(list(records.values()))
        missing = {index: job for index, job in enumerate(jobs) if index not in records}
        print(f"{len(jobs)} runs: {len(records)} found, {len(missing)} to compute.")
        failures = {}
        for index, outcome in tqdm(workers.outcomes(missing), "runs", len(missing), unit="run", delay=2):
            if isinstance(outcome, Exception):
                failures[index] = outcome
            else:
                store.save(outcome)
                records[index] = outcome
    if failures:
        lines = "".join(f"\n  {_describe(jobs[index])}: {error!r}" for index, error in failures.items())
        raise RuntimeError(
            f"{len(failures)} of {len(jobs)} runs failed. The others are saved in {store.folder}, so running "
            f"again repeats only these:{lines}"
        ) from next(iter(failures.values()))
    return [records[index] for index in range(len(jobs))]


class _ThisProcess:
    def engines(self, jobs: Sequence[Job]) -> list[str]:
        return [job.engine() for job in jobs]

    def outcomes(self, jobs: dict[int, Job]) -> Iterator[tuple[int, Record | Exception]]:
        for index, job in jobs.items():
            try:
                yield index, execute(job)
            except Exception as error:
                yield index, error


def _describe(job: Job) -> str:
    return ", ".join(
        f"{key}={value}" for key, value in job.config.items() if not isinstance(value, dict | list)
    )
