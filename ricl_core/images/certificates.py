"""From a direction to a rule that is linear in the query, and to each query's exact distance from an error."""

from dataclasses import replace

import torch
from torch import Tensor

from ..linear.rules import LinearRule, unit
from ..linear.tokens import Tokens

SMOOTHING = 0.25  # the width of a smoothed step, in standard deviations of a prompt's positions
THRESHOLDS, REACH = 65, 4  # how many are tried, and how many deviations they reach beyond the radius
POLISH_STEPS, POLISH_RATE = 40, 0.3


def centred(episodes: Tokens) -> Tokens:
    """Move each task so that its demonstrations have mean zero. That changes no distance."""
    centre = episodes.x.mean(dim=1, keepdim=True)
    return replace(episodes, x=episodes.x - centre, queries=episodes.queries - centre)


def positions(points: Tensor, directions: Tensor) -> Tensor:
    """How far points (T, M, d) lie along their task's direction (T, d). A zero direction gives zeros."""
    return LinearRule(unit(directions)).scores(points)


def deviations(along: Tensor) -> Tensor:
    """The standard deviation of each task's positions, (T, 1). It is positive, and has no gradient."""
    return along.detach().std(dim=1, keepdim=True).clamp_min(1e-12)


@torch.no_grad()
def fitted_thresholds(episodes: Tokens, directions: Tensor, radius: float) -> Tensor:
    """For each centred prompt, the position of the boundary that certifies most demonstrations, (T, 1).

    The count is smoothed. It moves the boundary towards the tighter class, and where the classes lie too near
    for the radius, so far that one of them is given up. No query plays a part.
    """
    along = positions(episodes.x, directions)
    deviation = deviations(along)
    tried = torch.linspace(-1, 1, THRESHOLDS).to(along) * (radius + REACH * deviation)
    margins = episodes.y[..., None] * (along[..., None] - tried[:, None]) - radius
    certified = torch.sigmoid(margins / (SMOOTHING * deviation[..., None])).mean(dim=1)
    return tried.gather(1, certified.argmax(dim=1, keepdim=True))


@torch.no_grad()
def polished(episodes: Tokens, directions: Tensor, radius: float, trust: Tensor) -> Tensor:
    """Turn each direction so that it certifies more of its centred prompt, by gradient ascent on the smoothed count.

    Means and covariances miss the shape of a class, which this count sees. `trust` (d,) scales each component's step.
    """
    x, y, normal = episodes.x, episodes.y, unit(directions)
    thresholds, width = (
        fitted_thresholds(episodes, normal, radius),
        SMOOTHING * deviations(positions(x, normal)),
    )
    for _ in range(POLISH_STEPS):
        certified = torch.sigmoid((y * (positions(x, normal) - thresholds) - radius) / width)
        slope = ((y * certified * (1 - certified) / width)[:, None] @ x)[:, 0] / x.shape[1]
        sideways = slope - normal * (slope * normal).sum(dim=-1, keepdim=True)
        normal = unit(normal + POLISH_RATE * trust * sideways)
    return normal


def certified_radii(episodes: Tokens, directions: Tensor, thresholds: Tensor | float = 0.0) -> Tensor:
    """Each centred query's distance to the boundary, (T, M), or 0 if it is on the wrong side.

    No shorter move causes an error, and a move of this length straight at the boundary does.
    """
    return (episodes.labels * (positions(episodes.queries, directions) - thresholds)).clamp_min(0)
