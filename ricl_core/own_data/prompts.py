"""From demonstrations to a linear rule: the direction that a transformer reads in them, and its threshold."""

import math
import warnings

import numpy as np
from torch import Tensor

from ..linear.contexts import context_matrix, sample_contexts
from ..linear.model import LinearTransformer
from ..linear.pretrained import PretrainedTransformer
from ..theory import GaussianMixture
from ..theory.bayes import best_threshold
from ..theory.checks import Array

REMEDY = "Look for an outlying cell, centre the rows, or use ricl.pretrained(), which reads any table."


def unit(direction: Array | Tensor) -> Array:
    """``direction`` with length one, or zeros if it has vanished or overflowed."""
    vector = direction.detach().cpu().numpy() if isinstance(direction, Tensor) else direction
    if not (np.isfinite(vector).all() and vector.any()):
        return np.zeros_like(vector)
    vector = vector / np.abs(vector).max()
    return vector / np.linalg.norm(vector)


def pretrained_direction(
    model: PretrainedTransformer, points: Array, positive: np.ndarray, radius: float
) -> Array:
    """The unit direction for demonstrations (N, d) whose class means lie either side of the origin."""
    if points.shape[1] > len(points):  # the direction lies in the span of the rows
        basis = np.linalg.qr(points.T)[0]
        return basis @ pretrained_direction(model, points @ basis, positive, radius)
    half_gap = points[positive].mean(axis=0)
    covariance = points.T @ points / len(points) - np.outer(half_gap, half_gap)
    return model.directions(half_gap, covariance, radius, len(points))


def trained_direction(
    model: LinearTransformer,
    points: Array,
    positive: np.ndarray,
    trained_on: tuple[GaussianMixture, int] | None,
) -> Array:
    """The unit direction of a model that was trained on prompts of one mixture and length.

    It is a polynomial in the prompt's second moments, and runs wild past the largest eigenvalue that it has met.
    So a prompt that passes them all is scaled down to the usual one. That leaves its units out of the direction.
    """
    context = context_matrix(points, np.where(positive, 1.0, -1.0)).numpy()
    if trained_on:
        usual = sample_contexts(trained_on[0], 128, trained_on[1], order=16).matrices.numpy()
        met, top = (np.linalg.eigvalsh(G[..., :-1, :-1])[..., -1] for G in (usual, context))
        if top > met.max():
            factors = np.append(np.full(points.shape[1], math.sqrt(np.median(met) / top)), 1)
            context *= np.outer(factors, factors)
    direction = unit(model.direction(context))
    if positive.any() and not positive.all():
        high, low = np.median(points[positive], axis=0), np.median(points[~positive], axis=0)
        ours, plain = (
            ((scores[positive] > 0).mean() + (scores[~positive] < 0).mean()) / 2
            for scores in (points @ direction, points @ (high - low) - (high + low) / 2 @ (high - low))
        )
        if direction.any() and ours < plain - max(0.1, 1 / math.sqrt(len(points))):
            warnings.warn(
                f"The model labels {ours:.0%} of its own demonstrations correctly, where comparing the classes' "
                f"medians gets {plain:.0%}. They are unlike those that it was trained on. {REMEDY}",
                stacklevel=3,
            )
    return direction


def threshold_for(scores: Array, positive: np.ndarray, radius: float, priors: str) -> float:
    """Where the boundary belongs along a unit direction, given the demonstrations' scores on it."""
    if priors not in ("equal", "data"):
        raise ValueError(f"priors must be equal or data; got {priors!r}.")
    high, low = scores[positive], scores[~positive]
    if priors == "equal" or not (len(high) and len(low)):
        return 0.0
    variance = (len(high) * high.var() + len(low) * low.var()) / len(scores)
    middle, half_gap = (high.mean() + low.mean()) / 2, (high.mean() - low.mean()) / 2
    return float(middle + best_threshold(half_gap, variance, radius, math.log(len(high) / len(low))))
