"""Checking the GPU engine against the PyTorch one, on the card itself, before anything relies on it."""

from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch

from ...theory import GaussianMixture
from ..optimiser import SCHEDULES, adam
from ..runtime.devices import first_line, full_precision
from ..sampling import TaskSource
from . import gpu_engine, torch_engine

_TOLERANCE = 1e-4  # float32 leaves about 1e-6, and TF32 would leave 1e-3
_DEPTH, _RADIUS, _STEPS = 4, 0.3, 2
_PROGRAMS = 8  # so few that each reuses its scratch, as in a large run, where a race would show


@cache
def kernel_fault(device: torch.device, size: int) -> str | None:
    """Why the kernels for contexts of this padded size cannot be used on this GPU, or None if they can."""
    if find_spec("triton") is None:
        return "Triton is not installed"
    try:
        with full_precision(), torch.inference_mode(False):  # the PyTorch engine needs autograd
            gap = _largest_gap(device, size)
    except Exception as error:  # Triton needs a C compiler and a recent card, and has many ways to say so
        return f"Triton could not run the kernel ({first_line(error)})"
    if not gap <= _TOLERANCE:
        return f"the kernel differs from the PyTorch engine by {gap:.1e}, where {_TOLERANCE:.0e} is allowed"
    return None


def _largest_gap(device: torch.device, size: int) -> float:
    """The largest relative error in the loss, the gradient and Adam's first steps, on a small batch."""
    mixture = GaussianMixture(np.full(size, 1.5 / size**0.5), np.geomspace(0.05, 2, size))
    tasks = gpu_engine.CHUNK + 5  # more than Adam adds up at once
    source = TaskSource(mixture, tasks, 100, 0, "diagnosis")
    bands = source.draw(source.blocks, device).compress(size - 1).bands.float()
    start = np.random.default_rng(0).normal(0, [0.05, 0.3, 0.15, 0.3], (_DEPTH, 4))
    fused = gpu_engine.Objective(bands, _DEPTH, _RADIUS, _PROGRAMS)
    reference = torch_engine.Objective(bands, _DEPTH, _RADIUS)

    pairs: list[tuple[Any, Any]] = list(zip(fused(start), reference(start), strict=True))
    (schedules,) = gpu_engine.adam([fused], [start], _STEPS, lambda count: None)
    for name, ours in zip(SCHEDULES, schedules, strict=True):
        if ours.diverged:
            return np.inf
        theirs = adam(reference, start, name, _STEPS, lambda: None)
        pairs += [(ours.losses, theirs.losses), (ours.weights - start, theirs.weights - start)]
    return float(np.max([np.linalg.norm(ours - theirs) / np.linalg.norm(theirs) for ours, theirs in pairs]))
