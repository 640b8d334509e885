"""The GPU engine: the loss, its gradient and Adam in Triton's kernels, for many runs at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from ...theory.checks import Array
from ..lanczos import padded
from ..optimiser import SCHEDULES, Schedule, learning_rate

WARPS = {16: 1, 32: 2}  # of a program, for each size of padded context: the quickest on an H100
CHUNK = 512  # tasks that adam_step adds at a time
CHECK_INTERVAL = 50  # updates between looks at the loss, each of which makes the host wait
SCRATCH = 2**28  # bytes, at most
_WARPS_A_PROCESSOR = 48  # a multiple of the 8, 12 or 16 that fit at once, so that the last wave is full


def padded_size(order: int) -> int | None:
    """The side of the kernel's contexts at this Lanczos order, or None if it does not cover the order."""
    return next((size for size in WARPS if order < size), None)


@dataclass(frozen=True, eq=False)
class Objective:
    """The robust logistic loss and its gradient, in float32."""

    bands: Tensor
    depth: int
    radius: float
    most_programs: int = 2**31 - 1

    @cached_property
    def _alone(self) -> "_Passes":
        return _Passes([self])

    def __call__(self, coefficients: Array) -> tuple[float, Array]:
        with torch.cuda.device(self.bands.device):
            self._alone.differentiate(torch.tensor(coefficients, device=self.bands.device).contiguous())
        gradient = self._alone.gradients.mean(dim=1, dtype=torch.float64)
        return float(self._alone.losses.mean()), gradient.cpu().numpy()


def adam(
    objectives: Sequence[Objective], starts: Sequence[Array], steps: int, tick: Callable[..., object]
) -> list[list[Schedule]]:
    """Both schedules of each run, all in the same launches. The runs must agree in depth.

    A run's numbers do not depend on which others of its padded size are with it.
    """
    from .gpu_kernels import adam_step

    passes = _Passes([objective for objective in objectives for _ in SCHEDULES])
    start = torch.tensor(np.repeat(starts, len(SCHEDULES), axis=0), device=passes.losses.device)
    count, depth = start.shape[:2]
    rates = start.new_tensor(_rates(steps)).repeat(1, len(objectives), 1)
    moments, history = start.new_zeros(count, depth, 2, 4), start.new_full((steps + 1, count), math.nan)
    path = start.new_empty(steps + 2, count, depth, 4)
    path[0] = start

    state = passes.losses, passes.gradients, passes.bounds, rates, moments, path, history
    with torch.cuda.device(start.device):  # Triton launches on the current device, wherever the tensors are
        for update in range(steps + 1):  # the last is only for its loss
            passes.differentiate(path[update])
            adam_step[count, depth](*state, update, passes.tasks, CHUNK)
            if (update + 1) % CHECK_INTERVAL == 0:
                if not history[update].isfinite().any():
                    break
                tick(CHECK_INTERVAL * count)

    losses, weights = history.cpu().numpy(), path.cpu().numpy()
    names = SCHEDULES * len(objectives)
    schedules = [Schedule.of_adam(name, losses[:, at], weights[:, at]) for at, name in enumerate(names)]
    return [schedules[at : at + len(SCHEDULES)] for at in range(0, count, len(SCHEDULES))]


class _Passes:
    """Several objectives' tasks end to end, and room for each task's loss and gradient."""

    def __init__(self, objectives: Sequence[Objective]) -> None:
        from .gpu_kernels import task_gradients

        depth, size = objectives[0].depth, padded_size(max(each.bands.shape[-1] for each in objectives))
        assert size is not None
        bands = torch.cat([padded(objective.bands, size) for objective in objectives])
        self.tasks, device = len(bands), bands.device
        counts = [len(objective.bands) for objective in objectives]
        owners = torch.tensor(np.repeat(np.arange(len(counts)), counts), dtype=torch.int64, device=device)
        radii = bands.new_tensor([objective.radius for objective in objectives], dtype=torch.float64)
        self.bounds = owners.new_tensor([0, *accumulate(counts)])
        self.losses, self.gradients = radii.new_empty(self.tasks), bands.new_empty(depth, self.tasks, 4)

        processors, each = torch.cuda.get_device_properties(device).multi_processor_count, size * (size + 1)
        programs = min(
            objectives[0].most_programs,
            self.tasks,
            processors * _WARPS_A_PROCESSOR // WARPS[size],
            SCRATCH // (4 * depth * each),
        )
        scratch = bands.new_empty(programs, depth, each)
        self._launch, self._options = task_gradients[(programs,)], launch_options(size)
        self._inputs = bands, owners, radii
        self._rest = scratch, self.losses, self.gradients, self.tasks, depth, size

    def differentiate(self, weights: Tensor) -> None:
        """Fill ``losses`` and ``gradients``, at float64 weights (passes, depth, 4)."""
        self._launch(*self._inputs, weights, *self._rest, **self._options)


def launch_options(size: int) -> dict[str, int]:
    """One stage, so that the compiler fetches nothing from the scratch ahead of its turn."""
    return {"num_warps": WARPS[size], "num_stages": 1}


def _rates(steps: int) -> list[list[tuple[float, float]]]:
    return [
        [(learning_rate(name, min(t, steps), steps) / (1 - 0.9**t), 1 - 0.999**t) for name in SCHEDULES]
        for t in range(1, steps + 2)
    ]
