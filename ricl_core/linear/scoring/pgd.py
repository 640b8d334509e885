"""Projected gradient descent: the attack on a model whose worst case has no closed form."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..loss import checked_norm

Scorer = Callable[[Tensor], Tensor]  # queries (..., d) to scores (...), each from its own query alone


def into_ball(shifts: Tensor, radius: float, norm: float = 2) -> Tensor:
    if norm != 2:
        return shifts.clamp(-radius, radius)
    return shifts * (radius / shifts.norm(dim=-1, keepdim=True).clamp_min(radius))


def steepest(gradient: Tensor, norm: float) -> Tensor:
    """The shift of length one that most raises a linear function with this gradient."""
    wide = gradient.to(torch.promote_types(gradient.dtype, torch.float32))  # 1e-30 is zero in float16
    return normalize(wide, dim=-1, eps=1e-30).to(gradient) if norm == 2 else gradient.sign()


def random_starts(shape: Sequence[int], rng: np.random.Generator, norm: float = 2) -> Tensor:
    """Uniform points (..., d) in the unit ball, on the CPU."""
    if norm != 2:
        return torch.from_numpy(rng.uniform(-1, 1, shape))
    # The first d coordinates of a uniform point on the sphere in d + 2 dimensions fill the ball evenly.
    sphere = rng.standard_normal((*shape[:-1], shape[-1] + 2), dtype=np.float32)
    return normalize(torch.from_numpy(sphere), dim=-1)[..., :-2]


def pgd(
    score: Scorer,
    queries: Tensor,
    answers: Tensor,
    radius: float,
    steps: int,
    rng: np.random.Generator | Tensor,
    norm: float | str = 2,
) -> Tensor:
    """Points (..., d), each moved by at most ``radius`` so as to lower ``answers * score(points)``.

    It takes ``steps`` steps of length radius / 4, from a uniform start in the ball. ``norm`` is 2 or ``math.inf``.
    In place of a generator, ``rng`` may be the starts themselves, as points of the unit ball.
    """
    norm = checked_norm(norm)
    if radius == 0:
        return queries
    starts = rng if isinstance(rng, Tensor) else random_starts(queries.shape, rng, norm)
    shifts = radius * starts.to(queries)
    for _ in range(steps):
        with torch.enable_grad():
            moved = (queries + shifts).requires_grad_()
            # The margin's gradient is parallel to the logistic loss's, and does not underflow.
            (gradient,) = torch.autograd.grad((answers * score(moved)).sum(), moved)
        shifts = shifts - radius / 4 * steepest(gradient.nan_to_num(0, 0, 0), norm)
        shifts = into_ball(shifts, radius, norm)
    return queries + shifts
