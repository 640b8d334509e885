"""What a sweep asks of a job, and how one becomes a record."""

import time
from datetime import UTC, datetime
from typing import Any, Protocol

from .records import FORMAT, Record, plain
from .store import algorithm


class Job(Protocol):
    """One model or baseline. It must be picklable to reach a cluster.

    If it has a ``device``, the record names that GPU, and otherwise the one that ``auto`` picks.
    """

    @property
    def config(self) -> dict[str, Any]:
        """Everything that decides the result, apart from the engine."""

    def engine(self) -> str:
        """The engine that would run it on this machine. Raises ValueError if it cannot run here."""

    def run(self) -> dict[str, Any]:
        """``metrics``, and any other keys for the record. A ``provenance`` key adds to the usual one."""


class Stopwatch:
    """Wall and CPU time since it was made, under the names that a record gives them."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def read(self) -> dict[str, float]:
        wall, cpu = time.perf_counter() - self._wall, time.process_time() - self._cpu
        return {"seconds": round(wall, 2), "cpu_seconds": round(cpu, 2)}


def make_record(config: dict[str, Any], outcome: dict[str, Any], origin: dict[str, Any]) -> Record:
    """The record of work that has just finished. A ``provenance`` key in ``outcome`` adds to ``origin``."""
    finished = datetime.now(UTC).isoformat(timespec="seconds")
    provenance = (
        origin | {"algorithm": algorithm(config), "finished": finished} | outcome.pop("provenance", {})
    )
    return plain({"format": FORMAT, "config": config, **outcome, "provenance": provenance})
