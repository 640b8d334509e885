"""How far contexts may be compressed: the fast path's one approximation, and its check."""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from .engines.engine import Engine
from .lanczos import orders_to_try
from .model import scalar_direction
from .sampling import BLOCK, TaskSource

TOLERANCE = 1e-4


def sufficient_order(
    coefficients: Tensor, source: TaskSource, engine: Engine, least: int = 1
) -> tuple[int, float]:
    """The first order from ``least`` on where θ matches the dense recursion, and its largest relative error.

    The comparison runs on the source's first contexts: 64, or as few as 8 where dense matrices are large.
    """
    d, depth = source.mixture.dimension, len(coefficients)
    sample = replace(source, tasks=min(source.tasks, BLOCK, max(8, 2 * 10**9 // (depth * d**3))))
    weights = coefficients.to(engine.device)
    with engine.active():
        matrices = sample.draw([0], engine.device).matrices()
        dense = torch.cat([*engine.map(partial(scalar_direction, weights), matrices.split(4))])
    size = dense.norm(dim=-1)
    comparable = size.isfinite() & (size > 0)
    for order in (k for k in orders_to_try(d, source.demonstrations, depth) if k >= least):
        with engine.active():
            (small,) = engine.compress(sample, order)
            gaps = (small.directions(weights) - dense).norm(dim=-1) / size
        error = float(torch.where(comparable, gaps, 0).nan_to_num(nan=torch.inf, posinf=torch.inf).max())
        if error <= TOLERANCE:
            break
    return order, error
