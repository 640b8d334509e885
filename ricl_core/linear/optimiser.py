"""Full-batch optimisers: the paper's Adam (Appendix A.1), and BFGS, which runs to convergence."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from ..theory.checks import Array

Objective = Callable[[Array], tuple[float, Array]]  # from weights to the loss and its gradient
SCHEDULES = ("constant", "cosine")
_WARM_UP, _PEAK, _FLOOR = 30, 0.01, 0.001
_PATIENCE, TOLERANCE = 50, 0.01  # see has_converged
_OVERFLOW = 100.0  # the log loss that BFGS is told of where the model overflows, so that it steps back


@dataclass(frozen=True, eq=False)
class Schedule:
    """One pass of an optimiser.

    Attributes:
        name: ``constant`` or ``cosine`` for Adam; or ``bfgs``, ``bfgs after adam`` or ``bfgs from a second start``.
        losses: the training loss after 0, 1, 2, … updates, for as long as it was finite. For BFGS, whose line
            search also tries bad points, it is the least loss so far.
        weights: the weights at each of those points.
        updates: how many updates were made. Each is one evaluation of the loss and its gradient.
        diverged: whether the loss stopped being finite, which ends a pass of Adam.
    """

    name: str
    losses: Array
    weights: Array
    updates: int
    diverged: bool

    @classmethod
    def of_adam(cls, name: str, losses: Array, weights: Array) -> Self:
        """The pass up to its first loss that is not finite."""
        finite = int(np.logical_and.accumulate(np.isfinite(losses)).sum())
        updates = min(finite, len(losses) - 1)
        return cls(name, losses[:finite].copy(), weights[:finite].copy(), updates, finite < len(losses))


def learning_rate(schedule: str, update: int, steps: int) -> float:
    """The rate for update 1, 2, …, ``steps``."""
    if update <= _WARM_UP or schedule == "constant":
        return _PEAK * min(1, update / _WARM_UP)
    return _FLOOR + (_PEAK - _FLOOR) * (1 + math.cos(math.pi * (update - _WARM_UP) / (steps - _WARM_UP))) / 2


@np.errstate(all="ignore")  # divergence is expected, and is recorded
def adam(
    objective: Objective, weights: Array, schedule: str, steps: int, tick: Callable[[], object]
) -> Schedule:
    """Minimise with Adam's usual constants."""
    losses, path = [], []
    momentum = variance = 0 * weights
    for update in range(1, steps + 2):
        loss, gradient = objective(weights)
        losses.append(loss)
        path.append(weights)
        if update > steps or not math.isfinite(loss):
            break
        momentum = 0.9 * momentum + 0.1 * gradient
        variance = 0.999 * variance + 0.001 * gradient**2
        rate = learning_rate(schedule, update, steps) / (1 - 0.9**update)
        weights = weights - rate * momentum / ((variance / (1 - 0.999**update)) ** 0.5 + 1e-8)
        tick()
    return Schedule.of_adam(schedule, np.array(losses), np.array(path))


def bfgs(
    objective: Objective,
    start: Array,
    steps: int,
    queries: int,
    tick: Callable[[], object],
    tolerance: float = TOLERANCE,
    units: Array | float | None = None,
    name: str = "bfgs",
) -> Schedule:
    """Run SciPy's BFGS until there is a reason to stop.

    Small random weights lie near a saddle, which Adam's warm-up leaves first. Any other start comes with the
    ``units`` in which its weights should move.
    """
    warm = adam(objective, start, "constant", min(steps, _WARM_UP) if units is None else 0, tick)
    units = 1.0 if units is None else units
    best_of([warm])  # refuses a start that overflows
    losses = np.minimum.accumulate(warm.losses).tolist()
    path = [warm.weights[warm.losses[: at + 1].argmin()] for at in range(len(losses))]

    # The logarithm keeps the curvature steady while the loss falls by orders of magnitude.
    def log_loss(flat: Array) -> tuple[float, Array]:
        if len(losses) > steps or is_separated(losses[-1], queries) or has_converged(losses, tolerance):
            raise StopIteration
        weights = flat.reshape(start.shape) * units
        loss, gradient = objective(weights)
        finite = math.isfinite(loss) and np.isfinite(gradient).all()
        better = finite and loss < losses[-1]
        path.append(weights if better else path[-1])
        losses.append(loss if better else losses[-1])
        tick()
        if not (finite and loss):
            return _OVERFLOW, np.zeros_like(flat)
        return math.log(loss), (gradient * units).ravel() / loss

    with suppress(StopIteration), np.errstate(all="ignore"):
        while True:  # a line search can fail to rounding, and a fresh start often gets further
            minimize(log_loss, (path[-1] / units).ravel(), jac=True, method="BFGS")
    return Schedule(name, np.array(losses), np.array(path), len(losses) - 1, diverged=False)


def has_converged(losses: Sequence[float] | Array, tolerance: float = TOLERANCE) -> bool:
    """Whether the last third of the updates, and at least 50, gained under ``tolerance``.

    That is a share of the loss, or of its whole fall from chance if that is less. With one query a task, a
    smaller gain than the default only fits the training tasks' noise.
    """
    window, loss = max(_PATIENCE, len(losses) // 3), losses[-1]
    if len(losses) <= _WARM_UP + window:
        return False
    return losses[-1 - window] - loss <= tolerance * min(loss, abs(math.log(2) - loss))


def is_separated(loss: float, queries: int) -> bool:
    """Whether every training query must be right, since one mistake alone costs log 2.

    A longer direction then always lowers the loss, so there is no minimiser.
    """
    return loss * queries < math.log(2)


def why_stopped(schedule: Schedule, queries: int, tolerance: float = TOLERANCE) -> str:
    """``separable tasks``, ``converged`` (BFGS alone), ``diverged`` (Adam alone) or ``out of steps``."""
    if is_separated(schedule.losses.min(), queries):
        return "separable tasks"
    if schedule.name not in SCHEDULES and has_converged(schedule.losses, tolerance):
        return "converged"
    return "diverged" if schedule.diverged else "out of steps"


def best_of(schedules: Sequence[Schedule]) -> tuple[Schedule, int]:
    """The schedule that reached the least loss, and the step at which it did."""
    if not len(schedules[0].losses):
        raise ValueError("The initial weights overflow at this depth. Use fewer layers or another seed.")
    best = min(schedules, key=lambda schedule: schedule.losses.min())
    return best, int(best.losses.argmin())


def best_weights(schedules: Sequence[Schedule]) -> Array:
    """The weights with the least loss."""
    best, step = best_of(schedules)
    return best.weights[step]
