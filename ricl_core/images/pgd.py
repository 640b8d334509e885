"""Projected gradient descent on the queries: the attack used for training and for model selection."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

Scorer = Callable[[Tensor], Tensor]  # queries (..., d) to scores (...), each from its own query alone


def into_ball(shifts: Tensor, radius: float) -> Tensor:
    return shifts * (radius / shifts.norm(dim=-1, keepdim=True).clamp_min(radius))


def pgd(
    score: Scorer, queries: Tensor, answers: Tensor, radius: float, steps: int, rng: np.random.Generator
) -> Tensor:
    """The queries after `steps` steps of length radius / 4, from a uniform start in the L2 ball."""
    # The first d coordinates of a uniform point on the unit sphere in d + 2 dimensions fill the ball evenly.
    sphere = rng.standard_normal((*queries.shape[:-1], queries.shape[-1] + 2), dtype=np.float32)
    shifts = radius * normalize(torch.from_numpy(sphere), dim=-1)[..., :-2].to(queries.device)
    for _ in range(steps):
        with torch.enable_grad():
            moved = (queries + shifts).requires_grad_()
            # The margin's gradient is parallel to the logistic loss's, and does not underflow.
            (gradient,) = torch.autograd.grad((answers * score(moved)).sum(), moved)
        shifts = into_ball(shifts - radius / 4 * normalize(gradient, dim=-1, eps=1e-30), radius)
    return queries + shifts
