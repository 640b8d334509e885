"""Running jobs in batches: those that test one model, and on a GPU small runs that can share their launches."""

import json
import math
from typing import Any, cast

from ..linear.engines.engine import FUSED, Engine
from ..linear.training import Plan, train_each
from .jobs import Job, Stopwatch, make_record
from .linear_jobs import LinearJob
from .provenance import environment
from .records import Record, plain

Batch = dict[int, Job]  # by place in the sweep

# Past these, sharing gains nothing, and an interruption loses more.
_MOST_RUNS, _MOST_TASK_LAYERS = 64, 500_000


def batches(jobs: Batch, engines: dict[int, str], workers: int) -> list[Batch]:
    """The jobs in groups that can train together, small enough to occupy every worker. Others stay alone."""
    models: dict[object, dict[int, Any]] = {}
    for index, job in jobs.items():
        models.setdefault(_model_of(job) or index, {})[index] = job
    most = min(_MOST_RUNS, math.ceil(len(jobs) / max(1, workers)))
    groups: list[Batch] = []
    latest: dict[object, dict[int, Any]] = {}
    for model, tests in models.items():
        index, job = next(iter(tests.items()))
        # A job of another kind is filed under its index. BFGS chooses each step on the host.
        if model == index or job.optimiser != "adam" or engines[index] != FUSED:
            groups.append(tests)
            continue
        kind = job.device, job.depth, job.steps
        group = latest.get(kind, {})
        tasks = job.tasks + sum(other.tasks for other in group.values())
        if not group or len(group) >= most or tasks * job.depth > _MOST_TASK_LAYERS:
            group = latest[kind] = {}
            groups.append(group)
        group |= tests
    return groups


def _model_of(job: Job) -> str | None:
    """What decides a ``LinearJob``'s weights. A subclass may train in its own way, so it gets None."""
    return json.dumps(plain(job.config | {"test_epsilon": None})) if type(job) is LinearJob else None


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
    order = sorted(jobs.values(), key=lambda job: job.demonstrations)
    sets = {_model_of(job): job.training_set() for job in order}
    engine, plan = Engine.choose(order[0].device), Plan(order[0].optimiser, order[0].steps)
    runs = dict(zip(sets, train_each(list(sets.values()), engine, plan), strict=True))
    return {index: job.assess(runs[_model_of(job)]) for index, job in jobs.items()}
