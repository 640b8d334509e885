"""Running jobs. A GPU trains a sweep's small runs in batches, which share their launches."""

import math
from typing import Any, cast

from ..linear.engines.engine import FUSED, Engine
from ..linear.training import Plan, train_each
from .jobs import Job, Stopwatch, make_record
from .linear_jobs import LinearJob
from .provenance import environment
from .records import Record

Batch = dict[int, Job]  # by place in the sweep

# Past these, sharing gains nothing, and an interruption loses more.
_MOST_RUNS, _MOST_TASK_LAYERS = 64, 500_000


def batches(jobs: Batch, engines: dict[int, str], workers: int) -> list[Batch]:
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


def execute(batch: Batch) -> dict[int, Record]:
    """Run the jobs and make their records, each with an equal share of the time."""
    index, job = next(iter(batch.items()))
    origin, stopwatch = environment(job.engine(), getattr(job, "device", "auto")), Stopwatch()
    outcomes = {index: job.run()} if len(batch) == 1 else _together(cast(dict[int, LinearJob], batch))
    origin |= {clock: round(seconds / len(batch), 2) for clock, seconds in stopwatch.read().items()}
    if len(batch) > 1:
        origin["trained_together"] = len(batch)
    return {index: make_record(job.config, outcomes[index], origin) for index, job in batch.items()}


def _together(jobs: dict[int, LinearJob]) -> dict[int, dict[str, Any]]:
    # The diagnosis keeps its latest prompts, so equal lengths go side by side.
    order = sorted(jobs, key=lambda index: jobs[index].demonstrations)
    sets, first = [jobs[index].training_set() for index in order], jobs[order[0]]
    runs = dict(
        zip(order, train_each(sets, Engine.choose(first.device), Plan("adam", first.steps)), strict=True)
    )
    return {index: job.assess(runs[index]) for index, job in jobs.items()}
