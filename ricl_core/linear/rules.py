"""A flat boundary between two classes, with its exact radii."""

from dataclasses import dataclass

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn


@dataclass(frozen=True, eq=False)
class LinearRule:
    """The sign of ``(x - centre) @ normal - threshold``. Its tensors may share leading batch axes.

    Attributes:
        normal: the boundary's unit normal, (..., d). It is zero where a prompt gave no direction.
        centre: (..., d).
        threshold: how far along the normal the boundary lies from the centre, (...).
        slope: the log-odds of the positive class for each unit of score, (...).
    """

    normal: Tensor
    centre: Tensor | float = 0.0
    threshold: Tensor | float = 0.0
    slope: Tensor | float = 1.0

    @property
    def offset(self) -> Tensor:
        """The score of the origin, (...)."""
        return -(self.centre * self.normal).sum(dim=-1) - self.threshold

    def scores(self, points: ArrayLike | Tensor) -> Tensor:
        """The signed distances (..., M) of points (..., M, d) to the boundary."""
        rows = torch.as_tensor(points, dtype=self.normal.dtype, device=self.normal.device)
        return (self.normal[..., None, :] @ rows.mT)[..., 0, :] + self.offset[..., None]

    def radii(self, points: Tensor, labels: Tensor) -> Tensor:
        """The length of the shortest move that makes each point an error. It is 0 for one that already is."""
        return (labels * self.scores(points)).clamp_min(0)


def unit(directions: Tensor) -> Tensor:
    """Directions (..., d) with length one, or zeros for any that has vanished or overflowed."""
    directions = directions.where(directions.isfinite().all(dim=-1, keepdim=True), 0)
    # Scaled first, since a square could overflow or round to zero.
    largest = directions.detach().abs().amax(dim=-1, keepdim=True)
    return nn.functional.normalize(directions / largest.where(largest > 0, 1), dim=-1)
