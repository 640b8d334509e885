"""Reading a prompt with a model that was trained on one mixture, and may find it unfamiliar."""

import math
import warnings
from dataclasses import replace

import numpy as np
import torch

from ..linear.contexts import sample_contexts
from ..linear.model import LinearTransformer
from ..linear.moments import Moments
from ..theory import GaussianMixture
from ..theory.checks import Array

REMEDY = "Look for an outlying cell, centre the rows, or use ricl.pretrained(), which reads any table."


@torch.no_grad()
def trained_boundary(
    points: Array,
    signs: Array,
    model: LinearTransformer,
    trained_on: tuple[GaussianMixture, int] | None,
    priors: str = "equal",
    moments: Moments | None = None,
) -> tuple[Array, float]:
    """The unit normal and the threshold, for demonstrations whose classes lie either side of the origin.

    The direction is a polynomial in the prompt's second moments, and runs wild past the largest eigenvalue that the
    model has met. So a prompt that passes them all is scaled down to the usual one. With its ``moments`` given,
    the points need only be a sample of it.
    """
    moments = moments or Moments.of(torch.from_numpy(points), signs)
    seen = moments.about(0)
    if trained_on:
        usual = sample_contexts(trained_on[0], 128, trained_on[1], order=16).matrices
        met, top = (torch.linalg.eigvalsh(G[..., :-1, :-1])[..., -1] for G in (usual, seen.context))
        shrinkage = (met.quantile(0.5) / top).sqrt() if top > met.max() else 1
        seen = replace(seen, half_gap=shrinkage * seen.half_gap, residuals=shrinkage * seen.residuals)
    rule = moments.rule(model.read(seen).cpu(), priors)
    if not (moments.sizes.all() and rule.normal.any()):
        return rule.normal.numpy(), 0.0
    if np.ptp(signs):  # a sample may lack a rare class
        _warn_if_unfamiliar(points, signs > 0, rule.normal.numpy())
    return rule.normal.numpy(), -float(rule.offset) if priors == "data" else 0.0


def _warn_if_unfamiliar(points: Array, positive: np.ndarray, normal: Array) -> None:
    high, low = np.median(points[positive], axis=0), np.median(points[~positive], axis=0)
    ours, plain = (
        ((scores[positive] > 0).mean() + (scores[~positive] < 0).mean()) / 2
        for scores in (points @ normal, points @ (high - low) - (high + low) / 2 @ (high - low))
    )
    if ours < plain - max(0.1, 1 / math.sqrt(len(points))):
        warnings.warn(
            f"The model labels {ours:.0%} of its own demonstrations correctly, where comparing the classes' "
            f"medians gets {plain:.0%}. They are unlike those that it was trained on. {REMEDY}",
            stacklevel=6,
        )
