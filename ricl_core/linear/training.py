"""Pretraining a four-scalar transformer: draw tasks, compress them, and minimise Eq. 6."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import torch

from ..theory import GaussianMixture
from ..theory.checks import real_number, whole_number
from .diagnosis import NEAR, ShortfallWarning, likely_cause, shortfall, trial_error
from .engines.engine import Engine
from .ladder import sufficient_order
from .model import LinearTransformer
from .optimiser import (
    SCHEDULES,
    TOLERANCE,
    Objective,
    Schedule,
    best_of,
    best_weights,
    bfgs,
    is_separated,
    why_stopped,
)
from .runtime.memory import require_memory
from .runtime.progress import progress_bar
from .second_start import CANDIDATES, second_start
from .training_set import TrainingSet


class Checkpoint(NamedTuple):
    """The model and its training loss after ``step`` updates."""

    step: int
    loss: float
    model: LinearTransformer


@dataclass(frozen=True, eq=False)
class Run:
    """What ``train`` returns.

    Attributes:
        model: the float64 model with the least training loss.
        loss: that loss.
        step: the update after which it occurred.
        schedule: the name of the pass that reached it, which shows whether BFGS had to take over.
        checkpoints: that pass after 0, 1, 2, 3, 5, 10, 20, … updates, at ``step``, and at its end.
        schedules: the whole history of each pass, including any divergence.
        updates: the evaluations of the loss and its gradient, over all passes.
        engine: the one that really ran: ``numba``, ``triton-cuda``, ``torch-cpu`` or ``torch-cuda``.
        order: the Lanczos order of the training contexts.
        compression_error: the largest relative error of θ at that order, against the dense recursion.
        stopped: why that pass ended: ``converged``, ``out of steps``, ``separable tasks`` (every training
            query is right, so the weights may grow without limit), or for Adam ``diverged``.
        warning: the text of the ``ShortfallWarning``, if the model ended far from what its prompts allow.
    """

    model: LinearTransformer
    loss: float
    step: int
    schedule: str
    checkpoints: tuple[Checkpoint, ...]
    schedules: tuple[Schedule, ...]
    updates: int
    engine: str
    order: int
    compression_error: float
    stopped: str = "out of steps"
    warning: str | None = None

    def __repr__(self) -> str:
        return (
            f"Run(loss={self.loss:.4g}, schedule={self.schedule!r}, step={self.step}, engine={self.engine!r}, "
            f"stopped={self.stopped!r})"
        )


class Plan(NamedTuple):
    """How to minimise the loss. ``train`` explains each part."""

    optimiser: str | None
    steps: int
    tolerance: float = TOLERANCE


def train(
    mixture: GaussianMixture,
    epsilon: float = 0.08,
    depth: int = 10,
    tasks: int = 1000,
    demonstrations: int = 1000,
    seed: int = 0,
    steps: int = 2500,
    device: str | torch.device = "auto",
    *,
    optimiser: str | None = None,
    tolerance: float = TOLERANCE,
    engine: str = "auto",
    progress: bool = True,
) -> Run:
    """Minimise Eq. 6, the mean of log(1 + exp(−(y θ·x − ε√d ‖θ‖))) over the tasks, and keep the best point.

    Args:
        mixture: the task family; each task is a rotation of it.
        epsilon: the attack's radius over √d. Zero is standard training.
        depth: layers, L.
        tasks: pretraining tasks, T.
        demonstrations: demonstrations in each task, N.
        seed: fixes the tasks and the initial weights.
        steps: the most updates that each pass makes.
        device: ``auto`` (a CUDA GPU if one works), ``cpu``, ``cuda`` or ``cuda:N``.
        optimiser: ``adam`` is the paper's, under a constant and a cosine schedule. ``bfgs`` stops by itself,
            usually after a few hundred updates, and starts a second time if it ends over half a point short of
            what the prompts allow. By default Adam runs, and if it ends that short, BFGS goes on from there. Adam's
            model is kept if BFGS only overfits.
        tolerance: BFGS stops once the last third of its updates has gained less than this share of the loss.
        engine: ``auto``, ``numba``, ``triton`` or ``torch``.
        progress: whether a run of more than two seconds shows a progress bar.
    """
    if optimiser not in (None, "adam", "bfgs"):
        raise ValueError(f"optimiser must be adam or bfgs; got {optimiser!r}.")
    data = TrainingSet(mixture, epsilon, depth, tasks, demonstrations, seed)
    plan = Plan(optimiser, whole_number("steps", steps), real_number("tolerance", tolerance))
    (run,) = train_each([data], Engine.choose(device, engine), plan, progress)
    if run.warning:
        warnings.warn(run.warning, ShortfallWarning, stacklevel=2)
    return run


def train_each(sets: Sequence[TrainingSet], engine: Engine, plan: Plan, progress: bool = True) -> list[Run]:
    """A run for each training set. They have one depth, so that a GPU can train them in the same launches."""
    engine = engine.at_order(max(data.order for data in sets))
    for data in sets:
        require_room(data, engine, plan.steps)
    updates = len(sets) * plan.steps * (1 if plan.optimiser == "bfgs" else len(SCHEDULES))

    with progress_bar("training", updates, "update", progress) as tick, engine.active():
        # Compress each task. The engine then gives `loss.robust_loss` and its gradient at any weights.
        losses = [engine.objective(data.source, data.order, data.depth, data.radius) for data in sets]

        # Minimise it. The paper runs Adam twice, under two schedules.
        histories: list[list[Schedule]] = [[] for _ in sets]
        if plan.optimiser != "bfgs":
            histories = engine.adam(losses, [data.start for data in sets], plan.steps, tick)
        if plan.optimiser != "adam":
            histories = [_with_bfgs(*each, plan, tick) for each in zip(sets, losses, histories, strict=True)]

    runs = []
    for data, passes in zip(sets, histories, strict=True):
        # Check the order: if the compression changes what the best weights compute, train again with more.
        order, error = sufficient_order(torch.tensor(best_weights(passes)), data.source, engine, data.order)
        if order > data.order:
            data.order = order
            runs += train_each([data], engine, plan, progress)
        else:
            runs.append(_conclude(data, passes, plan, engine, error))
    return runs


def require_room(data: TrainingSet, engine: Engine, steps: int) -> None:
    """Refuse a run that cannot fit in memory."""
    history = 2 * steps * (32 * data.depth + 600)
    needed = engine.bytes_needed(data.source, data.order, data.depth) + history
    sizes = {"tasks": data.source.tasks, "depth": data.depth, "steps": steps, "d": data.mixture.dimension}
    require_memory(needed, engine.device, **sizes)


def _with_bfgs(
    data: TrainingSet, loss: Objective, adam: list[Schedule], plan: Plan, tick: Callable[[], object]
) -> list[Schedule]:
    """Adam's passes, if there are any, and those of BFGS that it takes to come near what the prompts allow."""
    tasks = data.source.tasks
    bfgs_from = partial(bfgs, loss, steps=plan.steps, queries=tasks, tick=tick, tolerance=plan.tolerance)
    passes = [*adam] or [bfgs_from(data.start)]

    def could_gain() -> bool:
        best, step = best_of(passes)
        return not is_separated(best.losses[step], tasks) and bool(shortfall(data, best.weights[step], NEAR))

    if adam and could_gain():
        passes.append(bfgs_from(best_weights(adam), units=1.0, name="bfgs after adam"))
    if data.depth > 1 and plan.steps > CANDIDATES and could_gain():
        start, units = second_start(loss, data.source, data.depth)
        passes.append(bfgs_from(start, units=units, name="bfgs from a second start"))
    # On few tasks, a lower training loss can mean a worse model.
    overfits = adam and trial_error(data, best_weights(passes)) > trial_error(data, best_weights(adam))
    return adam if overfits else passes


def _conclude(data: TrainingSet, passes: list[Schedule], plan: Plan, engine: Engine, error: float) -> Run:
    """Keep the point with the least loss, in the mixture's own units."""
    schedules = tuple(replace(each, weights=data.unscaled(each.weights)) for each in passes)
    best, step = best_of(schedules)
    checkpoints, stopped = _checkpoints(best, step), why_stopped(best, data.source.tasks, plan.tolerance)
    finding = shortfall(data, best_weights(passes))
    return Run(
        model=checkpoints[step].model,
        loss=checkpoints[step].loss,
        step=step,
        schedule=best.name,
        checkpoints=tuple(checkpoints.values()),
        schedules=schedules,
        updates=sum(schedule.updates for schedule in schedules),
        engine=engine.name,
        order=data.order,
        compression_error=error,
        stopped=stopped,
        warning=finding and f"{finding} {likely_cause(data, best, stopped, plan.optimiser == 'adam')}",
    )


def _checkpoints(schedule: Schedule, best: int) -> dict[int, Checkpoint]:
    last = len(schedule.losses) - 1
    marks = {digit * 10**power for digit in (1, 2, 3, 5) for power in range(len(str(last)))}
    steps = sorted({0, best, last} | {mark for mark in marks if mark < last})
    model = LinearTransformer.from_coefficients
    return {
        step: Checkpoint(step, float(schedule.losses[step]), model(schedule.weights[step])) for step in steps
    }
