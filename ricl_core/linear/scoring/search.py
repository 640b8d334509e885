"""The search for errors of a model that is not linear: PGD, and then steps that need no gradient."""

from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

from ..loss import Threat
from ..tokens import Tokens, haar_rotations
from .pgd import Scorer, into_ball, pgd, steepest

PGD_STARTS, PGD_STEPS = 6, 20  # a model trained against PGD learns dips that trap a single start
SLOPE_STEPS, BISECTIONS = 8, 12


def least_margins(
    threat: Threat, score: Scorer, batch: Tokens, random: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Each query's margin with no attack, and the least that was seen anywhere in its ball."""
    queries, labels, (radius, norm) = batch.queries, batch.labels, threat
    clean = least = labels * score(queries)
    worst = queries

    def watched(points: Tensor) -> Tensor:
        nonlocal least, worst
        margins = labels * (scores := score(points)).detach()
        worst = torch.where((margins < least)[..., None], points.detach(), worst)
        least = least.minimum(margins)
        return scores

    if not radius:
        return clean, least
    for _ in range(PGD_STARTS if _has_gradient(score, queries) else 0):
        watched(pgd(watched, queries, labels, radius, PGD_STEPS, random, norm))

    # Rounding, a clamp or a NaN can make gradients mislead. Slopes that are fitted to scores cannot be hidden so.
    reach = radius if norm == 2 else radius * queries.shape[-1] ** 0.5  # the ball's longest shift
    for step in range(SLOPE_STEPS):
        before, start = least, worst if step else queries
        own = _slopes(score, _off_plateaus(score, start, reach, random), reach / (1 + step), random)
        # The task's mean slope is far less noisy, and it is the true one for a linear rule in disguise.
        for slope in (own, steepest(own, 2).mean(dim=1, keepdim=True)):
            downhill = -radius * labels[..., None] * steepest(slope, norm).to(queries)
            for length in (0.25, 1, 4):
                watched(queries + into_ball(start - queries + length * downhill, radius, norm))
        if not ((before > 0) & (before - least > 0.02 * before)).any():
            break  # no query that is still right has come notably nearer to an error
    return clean, least


def _has_gradient(score: Scorer, queries: Tensor) -> bool:
    with torch.enable_grad(), suppress(RuntimeError):  # torch raises it at a detach, or at a visit to NumPy
        torch.autograd.grad(score(points := queries.clone().requires_grad_()).sum(), points)
        return True
    return False


def _slopes(score: Scorer, points: Tensor, width: float, random: np.random.Generator) -> Tensor:
    """Central differences along d orthogonal directions, which random signs make different for each point."""
    signs = torch.from_numpy(random.choice([-1.0, 1.0], points.shape)).to(points)
    slopes = torch.zeros_like(points, dtype=torch.float64)
    for axis in torch.from_numpy(haar_rotations(random, 1, points.shape[-1])[0]).to(points):
        shift = width * signs * axis
        slopes += (score(points + shift).double() - score(points - shift).double())[..., None] * shift
    return slopes.nan_to_num(0, 0, 0)


def _off_plateaus(score: Scorer, points: Tensor, reach: float, random: np.random.Generator) -> Tensor:
    """Where the score is flat, as behind a sign, a point of the decision boundary stands in for the given one."""
    scores, aside = score(points), steepest(torch.from_numpy(random.normal(size=points.shape)), 2).to(points)
    if not (flat := score(points + reach * aside) == scores).any():
        return points
    differs = (scores > 0)[:, :, None] != (scores > 0)[:, None]
    apart = torch.cdist(points.float(), points.float()).masked_fill(~differs, torch.inf)
    near, far = points, points.take_along_dim(apart.argmin(dim=-1)[..., None], dim=1)
    for _ in range(BISECTIONS):
        same = ((score(middle := (near + far) / 2) > 0) == (scores > 0))[..., None]
        near, far = torch.where(same, middle, near), torch.where(same, far, middle)
    return torch.where((flat & differs.any(dim=-1))[..., None], near, points)
