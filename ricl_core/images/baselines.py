"""Linear rules in closed form, whose robust accuracy is exact."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from ..linear.tokens import Tokens
from ..theory import plug_in_rule
from .features import Classes

LEAST_VARIANCE = 1e-12  # as a share of the greatest; less is rounding


def linear_distances(episodes: Tokens, radius: float | None) -> np.ndarray:
    """Each query's distance to its task's boundary, (T, M), or 0 if it is on the wrong side.

    The boundary passes through the midpoint of the context's class means. With `radius=None` its normal is
    their half-difference m: the nearest-mean rule. Otherwise it is (Σ + τI)⁻¹m, the robust Bayes direction of
    Lemma B.3 for that radius, with the context's pooled covariance standing in for Σ.
    """
    distances = []
    for x, y, queries, labels in zip(*(field.cpu().double().numpy() for field in episodes), strict=True):
        positive, negative = x[y > 0].mean(axis=0), x[y < 0].mean(axis=0)
        centre, mean = (positive + negative) / 2, (positive - negative) / 2
        direction = (
            mean if radius is None else plug_in_direction(x - centre - y[:, None] * mean, mean, radius)
        )
        length = np.linalg.norm(direction) or np.inf  # equal means leave no rule, and every query is an error
        distances.append(np.maximum(labels * ((queries - centre) @ direction) / length, 0))
    return np.array(distances)


def plug_in_direction(residuals: np.ndarray, mean: np.ndarray, radius: float) -> np.ndarray:
    """The robust Bayes direction for the covariance of `residuals` (N, d), which may be singular.

    It lies in the span of the residuals and the mean, so an N × N decomposition serves for any d.
    """
    squares, mixes = np.linalg.eigh(residuals @ residuals.T)
    floor = LEAST_VARIANCE * squares[-1] or 1.0
    seen = squares > floor
    axes = residuals.T @ (mixes[:, seen] / np.sqrt(squares[seen]))
    along = mean @ axes
    unseen = mean - axes @ along  # no residual varies in this direction
    length = np.linalg.norm(unseen)
    variances = np.append(squares[seen], floor) / (len(residuals) - 2)
    weights = plug_in_rule(np.append(along, length), variances, radius)
    return axes @ weights[:-1] + unseen * weights[-1] / (length or 1.0)


@dataclass(frozen=True)
class Prior:
    """What the pretraining classes say of any class: the covariance within one, and that between their means."""

    within: np.ndarray
    between: np.ndarray

    @classmethod
    def of(cls, classes: Classes) -> Self:
        means = np.array([rows.mean(axis=0, dtype=np.float64) for rows in classes.train])
        residuals = (rows - mean for rows, mean in zip(classes.train, means, strict=True))
        scatter = np.sum([rows.T @ rows for rows in residuals], axis=0)
        return cls(scatter / (sum(map(len, classes.train)) - len(means)), np.cov(means.T))

    def directions(self, episodes: Tokens, radius: float, weight: float) -> torch.Tensor:
        """The plug-in direction of each centred prompt, (T, d), with both of its estimates improved.

        A Wiener filter shrinks the mean, and the covariance is `weight` parts the prior's to 1 - `weight` its own.
        """
        x, y = episodes.x.double().numpy(), episodes.y.double().numpy()
        count = x.shape[1]
        means = (y[..., None] * x).mean(axis=1)
        signal, noise = self.between / 2, self.within / count  # of half the difference of two class means
        filtered = means @ np.linalg.pinv(signal + noise, LEAST_VARIANCE, hermitian=True) @ signal
        residuals = x - y[..., None] * means[:, None]
        directions = [
            plug_in_rule(mean, weight * self.within + (1 - weight) * rows.T @ rows / (count - 2), radius)
            for mean, rows in zip(filtered, residuals, strict=True)
        ]
        return torch.from_numpy(np.array(directions)).to(episodes.x.dtype)
