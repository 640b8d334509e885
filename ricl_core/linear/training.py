"""Pretraining a four-scalar transformer by the protocol of Appendix A.1."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from ..theory import GaussianMixture, margin_risk, robust_bayes
from ..theory.checks import Array, whole_number
from .engine import Engine
from .ladder import rungs, sufficient_order
from .memory import require_memory
from .model import LinearTransformer
from .optimiser import SCHEDULES, Schedule, adam
from .sampling import TaskSource
from .streams import stream


class Checkpoint(NamedTuple):
    """The model and its training loss after ``step`` updates."""

    step: int
    loss: float
    model: LinearTransformer


@dataclass(frozen=True, eq=False)
class Run:
    """What ``train`` returns.

    Attributes:
        model: the float64 model with the least training loss over both schedules.
        loss: that loss.
        step: the update after which it occurred.
        schedule: the name of the schedule that reached it.
        checkpoints: that schedule after 0, 1, 2, 3, 5, 10, 20, … updates, at ``step``, and at its end.
        schedules: the whole history of both passes, including any divergence.
        updates: the updates really made, over both schedules.
        engine: ``numba``, ``torch-cpu`` or ``torch-cuda``.
        order: the Lanczos order of the training contexts.
        compression_error: the largest relative error of θ at that order, against the dense recursion.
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

    def __repr__(self) -> str:
        return (
            f"Run(loss={self.loss:.4g}, schedule={self.schedule!r}, step={self.step}, engine={self.engine!r})"
        )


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
    engine: str = "auto",
    progress: bool = True,
) -> Run:
    """Minimise Eq. 6 with the logistic loss, under a constant and a cosine schedule, and keep the best point.

    Args:
        mixture: the task family; each task is a rotation of it.
        epsilon: the attack's radius over √d. Zero is standard training.
        depth: layers, L.
        tasks: pretraining tasks, T.
        demonstrations: demonstrations in each task, N.
        seed: fixes the tasks and the initial weights.
        steps: the most updates that each schedule makes.
        device: ``auto`` (a CUDA GPU if there is one), ``cpu``, ``cuda`` or ``cuda:N``.
        engine: ``auto``, ``numba`` or ``torch``.
        progress: whether a run of more than two seconds shows a progress bar.
    """
    radius, depth, steps = mixture.radius(epsilon), whole_number("depth", depth), whole_number("steps", steps)
    tasks, demonstrations = whole_number("tasks", tasks), whole_number("demonstrations", demonstrations)
    seed, backend = whole_number("seed", seed, least=0), Engine.choose(device, engine)

    scale = feature_scale(mixture, demonstrations)
    scaled = GaussianMixture(mixture.aligned.mean / scale, mixture.variances / scale**2)
    source = TaskSource(scaled, tasks, demonstrations, seed, "training")
    order = rungs(mixture.dimension, demonstrations, depth)[0]
    require_memory(backend, mixture.dimension, depth, tasks, order, steps)
    start = backend.weights(stream(seed, "weights").normal(0, 0.01, (depth, 4)))
    while True:
        bar = tqdm(
            total=2 * steps,
            desc="training",
            unit="update",
            delay=2,
            mininterval=1,
            leave=False,
            disable=not progress,
        )
        with bar, backend.active():
            objective = backend.objective(source, order, depth, radius / scale)
            passes = [
                adam(objective, start, name, steps, backend.check_interval, bar.update) for name in SCHEDULES
            ]
        if not len(passes[0].losses):
            raise ValueError(
                f"The initial weights overflow at depth {depth}. Use fewer layers or another seed."
            )
        best = min(passes, key=lambda schedule: schedule.losses.min())
        step = int(best.losses.argmin())
        needed, error = sufficient_order(torch.from_numpy(best.weights[step]), source, backend, least=order)
        if needed == order:
            break
        order = needed
        require_memory(backend, mixture.dimension, depth, tasks, order, steps)

    _warn_if_untrained(mixture, epsilon, float(best.losses[step]), steps)
    unscale = np.array([1, 1, scale**-2, 1])  # dividing the features by s is dividing q_x by s²
    checkpoints = {
        at: Checkpoint(
            at, float(best.losses[at]), LinearTransformer.from_coefficients(best.weights[at] * unscale)
        )
        for at in _checkpoint_steps(step, len(best.losses) - 1)
    }
    return Run(
        model=checkpoints[step].model,
        loss=checkpoints[step].loss,
        step=step,
        schedule=best.name,
        checkpoints=tuple(checkpoints.values()),
        schedules=tuple(replace(schedule, weights=schedule.weights * unscale) for schedule in passes),
        updates=sum(schedule.updates for schedule in passes),
        engine=backend.name,
        order=order,
        compression_error=error,
    )


def feature_scale(mixture: GaussianMixture, demonstrations: int) -> float:
    """The least divisor that leaves signal and noise no larger than in Eq. A1, which the paper's rates suit."""

    def signal_and_noise(of: GaussianMixture) -> Array:
        return np.array([(of.mean**2).sum(), of.variances.max() + of.variances.sum() / demonstrations])

    return math.sqrt(max(signal_and_noise(mixture) / signal_and_noise(GaussianMixture.paper())))


def _warn_if_untrained(mixture: GaussianMixture, epsilon: float, loss: float, steps: int) -> None:
    least = float(margin_risk(mixture, 2 * robust_bayes(mixture, epsilon).direction, epsilon))
    if steps >= 100 and math.log(2) - loss < 0.05 * (math.log(2) - least):
        warnings.warn(
            f"Training barely left chance: its loss is {loss:.4f}, a guess has {math.log(2):.4f}, and the Bayes "
            f"rule has {least:.4f}. This happens with too few demonstrations, or with a feature whose noise dwarfs "
            "the signal. Add demonstrations, standardise the features, or use ricl.construct.",
            stacklevel=3,
        )


def _checkpoint_steps(best: int, last: int) -> list[int]:
    marks = {digit * 10**power for digit in (1, 2, 3, 5) for power in range(len(str(last)))}
    return sorted({0, best, last} | {mark for mark in marks if mark < last})
