"""Linear rules in closed form, whose robust accuracy is exact."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from ..linear.moments import Moments, nearest_mean, plug_in
from ..linear.tokens import Tokens
from ..theory.bayes import LEAST_VARIANCE, plug_in_rule
from .features import Classes


def linear_distances(episodes: Tokens, radius: float | None, moments: Moments | None = None) -> np.ndarray:
    """Each query's distance to its task's boundary, (T, M), or 0 if it is on the wrong side.

    The boundary passes through the midpoint of the context's class means. Its normal is the plug-in rule's for
    `radius`, or with `radius=None` the nearest-mean rule's. Rules that share a prompt can share its `moments`.
    """
    moments = moments or Moments.of(episodes.x, episodes.y)
    rule = moments.rule(nearest_mean(moments) if radius is None else plug_in(moments, radius))
    return rule.radii(episodes.queries, episodes.labels).numpy(force=True)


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
        moments, count = Moments.of(episodes.x, episodes.y), episodes.x.shape[1]
        signal, noise = self.between / 2, self.within / count  # of half the difference of two class means
        wiener = np.linalg.pinv(signal + noise, LEAST_VARIANCE, hermitian=True) @ signal
        directions = [
            plug_in_rule(
                mean @ wiener, weight * self.within + (1 - weight) * rows.T @ rows / (count - 2), radius
            )
            for mean, rows in zip(moments.half_gap.numpy(), moments.residuals.numpy(), strict=True)
        ]
        return torch.from_numpy(np.array(directions)).to(episodes.x.dtype)
