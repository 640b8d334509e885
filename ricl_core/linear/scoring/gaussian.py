"""The errors of linear rules on Gaussian queries, in closed form."""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import ndtr
from torch import Tensor

from ...theory import GaussianMixture
from ...theory.checks import Array
from ..loss import Threat
from .score import Errors


class Directions(NamedTuple):
    """Each task's θ (T, k), with the mixture's mean (T, k) and covariance (T, k, k) in the same coordinates."""

    theta: Tensor
    means: Tensor
    covariances: Tensor


def gaussian_errors(
    rules: Directions, threat: Threat, rotations: Tensor | None = None, biases: Tensor | None = None
) -> Errors:
    """Eq. A40 for each task. A rule that is zero or has overflowed is always wrong.

    An ℓ∞ attack is along a task's own axes, so it needs the ``rotations`` that lead there from the mixture's.
    """
    largest = rules.theta.abs().amax(dim=-1)
    if biases is not None:
        largest = largest.maximum(biases.abs())
    theta = rules.theta / largest[:, None]  # so that no square overflows
    centre = (theta * rules.means).sum(dim=-1)
    deviation = (theta[:, None] @ rules.covariances @ theta[..., None])[:, 0, 0].clamp(min=0).sqrt()
    cost = threat.cost(theta if rotations is None else (rotations @ theta[..., None])[..., 0])
    # A bias adds to the margins of one class what it takes from those of the other.
    offsets = [0] if biases is None else [biases / largest, -biases / largest]

    def error(margin: Tensor) -> Array:
        scores = torch.stack([(margin + offset) / deviation for offset in offsets])
        return np.nan_to_num(ndtr(-scores.cpu().numpy()), nan=1).mean(axis=0)

    return Errors(error(centre), error(centre - cost), int((~largest.isfinite()).sum()))


def turned_back(directions: Tensor, rotations: Tensor, mixture: GaussianMixture) -> Directions:
    """Each task's θ as Uᵀθ, in the coordinates of the mixture."""
    mean, covariance = (
        torch.tensor(part, device=directions.device) for part in (mixture.mean, mixture.covariance)
    )
    return Directions((directions[:, None] @ rotations)[:, 0], mean, covariance)


@np.errstate(all="ignore")
def cosine(a: Array, b: Array) -> float:
    a, b = a / np.abs(a).max(), b / np.abs(b).max()  # so that no square overflows
    return float(np.clip(a @ b / math.sqrt((a @ a) * (b @ b)), -1, 1))
