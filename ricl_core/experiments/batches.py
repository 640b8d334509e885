"""Grouping a sweep's small runs, so that a GPU trains them in the same launches."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from ..linear.engines.engine import FUSED, Engine
from ..linear.runtime.devices import first_line
from ..linear.training import Plan, Run, train_each
from .jobs import Job, Stopwatch
from .linear_jobs import LinearJob

Batch = dict[int, Job]  # by place in the sweep

# Past these, sharing gains nothing, and an interruption loses more.
_MOST_RUNS, _MOST_TASK_LAYERS = 64, 500_000


def batches(jobs: Batch, engines: Sequence[str], workers: int = 1) -> list[Batch]:
    """The jobs in groups that can train together, small enough to occupy every worker. Others stay alone."""
    most = min(_MOST_RUNS, math.ceil(len(jobs) / max(1, workers)))
    groups: list[Batch] = []
    latest: dict[object, dict[int, Any]] = {}
    for index, job in jobs.items():
        # Not a subclass, which may train in its own way. BFGS chooses each step on the host.
        if type(job) is not LinearJob or job.optimiser != "adam" or engines[index] != FUSED:
            groups.append({index: job})
            continue
        kind = job.device, job.depth, job.steps
        group = latest.get(kind, {})
        tasks = job.tasks + sum(other.tasks for other in group.values())
        if not group or len(group) == most or tasks * job.depth > _MOST_TASK_LAYERS:
            group = latest[kind] = {}
            groups.append(group)
        group[index] = job
    return groups


def train_together(batch: Batch) -> Batch:
    """The same jobs, with their training done in shared launches. If that fails, each will train by itself."""
    if len(batch) == 1:
        return batch
    # The diagnosis keeps its latest prompts, so equal lengths go side by side.
    jobs = dict(sorted(cast(dict[int, LinearJob], batch).items(), key=lambda item: item[1].demonstrations))
    first, stopwatch = next(iter(jobs.values())), Stopwatch()
    try:
        sets = [job.training_set() for job in jobs.values()]
        runs = train_each(sets, Engine.choose(first.device), Plan("adam", first.steps))
    except Exception as error:  # alone, a sound job finishes and a faulty one raises its own error
        warnings.warn(
            f"Training together failed, so these runs go one by one ({first_line(error)}).", stacklevel=2
        )
        return batch
    share = {clock: seconds / len(jobs) for clock, seconds in stopwatch.read().items()}
    return {
        index: _Trained(**vars(job), trained=run, batch_size=len(jobs), share=share)
        for (index, job), run in zip(jobs.items(), runs, strict=True)
    }


@dataclass(frozen=True, kw_only=True)
class _Trained(LinearJob):
    """A job that has only its tests left, and its share of the time that the batch's training took."""

    trained: Run
    batch_size: int
    share: dict[str, float]

    def run(self) -> dict[str, Any]:
        stopwatch, outcome = Stopwatch(), self.assess(self.trained)
        times = {clock: round(seconds + self.share[clock], 2) for clock, seconds in stopwatch.read().items()}
        outcome["provenance"] |= {**times, "trained_together": self.batch_size}
        return outcome
