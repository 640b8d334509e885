"""The errors of linear rules on Gaussian queries, in closed form."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.special import ndtr
from torch import Tensor

from ...theory import GaussianMixture
from ...theory.checks import Array
from ..loss import Threat
from .score import Errors


def gaussian_errors(
    theta: Tensor,
    means: Tensor,
    covariances: Tensor,
    cost: Callable[[Tensor], Tensor],
    biases: Tensor | None = None,
) -> Errors:
    """Eq. A40 for each task's θ (T, k), given the mixture's mean and covariance in the same coordinates.

    A rule that is zero or has overflowed is always wrong.
    """
    largest = theta.abs().amax(dim=-1)
    if biases is not None:
        largest = largest.maximum(biases.abs())
    theta = theta / largest[:, None]  # so that no square overflows
    centre = (theta * means).sum(dim=-1)
    deviation = (theta[:, None] @ covariances @ theta[..., None])[:, 0, 0].clamp(min=0).sqrt()
    # A bias adds to the margins of one class what it takes from those of the other.
    offsets = [0] if biases is None else [biases / largest, -biases / largest]

    def error(margin: Tensor) -> Array:
        scores = torch.stack([(margin + offset) / deviation for offset in offsets])
        return np.nan_to_num(ndtr(-scores.cpu().numpy()), nan=1).mean(axis=0)

    return Errors(error(centre), error(centre - cost(theta)), int((~largest.isfinite()).sum()))


def rotated_errors(
    theta: Tensor, U: Tensor, mixture: GaussianMixture, threat: Threat, biases: Tensor | None = None
) -> Errors:
    """The same for tasks that are the mixture rotated by U. An ℓ∞ attack is along a task's own axes."""
    latent = (theta[:, None] @ U)[:, 0]
    mean, covariance = U.new_tensor(mixture.mean), U.new_tensor(mixture.covariance)
    return gaussian_errors(
        latent, mean, covariance, lambda h: threat.cost((U @ h[..., None])[..., 0]), biases
    )
