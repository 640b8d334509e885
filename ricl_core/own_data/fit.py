"""Fitting Eq. 1's mixture to a table's training part."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.linalg.lapack import dgejsv
from threadpoolctl import threadpool_limits
from torch import Tensor

from ..extras import require
from ..linear.moments import ROUNDING, Moments
from ..linear.runtime.devices import torch_threads
from ..theory import GaussianMixture, plug_in_rule
from ..theory.checks import Array, real_number
from .table import Table

DEFAULT_REACH = 0.2  # the default radius, as a share of ‖m‖
_FLOOR = 1e-14  # the least variance, as a share of the greatest: anything below is rounding error


@dataclass(frozen=True, eq=False)
class Fit:
    """A row x follows ``mixture`` in the coordinates ``(x - centre) / scale @ axes``."""

    training: np.ndarray  # (n,): whether each row of the table is in the training part
    centre: Array  # (d,): the midpoint of the class means
    scale: Array  # (d,): ones, unless the features are standardised
    axes: Array  # (d, d)
    mixture: GaussianMixture  # diagonal
    shrinkage: float  # how far the correlations were pulled towards zero, from 0 to 1
    moments: Moments  # of the training rows, centred and scaled, so that no rule needs a copy of those

    def plug_in(self, epsilon: float) -> Array:
        """The fitted mixture's robust Bayes direction, in the table's columns."""
        return self.axes @ plug_in_rule(
            self.mixture.mean, self.mixture.variances, self.mixture.radius(epsilon)
        )


def admissible_radius(radius: float | None, length: float) -> float:
    """``radius`` or the default, after checking that it stays below ``length``, which is ‖m‖."""
    if not length:
        raise ValueError(
            "The class means must differ in some feature. On the training rows they are equal, or some value is "
            "too large to square."
        )
    if radius is not None and real_number("radius", radius) >= length:
        raise ValueError(
            f"radius must stay below {length:.6g}, half the distance between the class means "
            f"(Assumption 3.1(b)); got {radius:g}. Name a shorter one."
        )
    return DEFAULT_REACH * length if radius is None else float(radius)


def split(signs: Array, held_out: float, seed: int) -> np.ndarray:
    """Which rows train. Each class holds out its share, but at least one row, and keeps at least two."""
    order, training = np.random.default_rng(seed).permutation(len(signs)), np.ones(len(signs), bool)
    for members in (order[signs[order] < 0], order[signs[order] > 0]):
        training[members[: np.clip(round(held_out * len(members)), 1, len(members) - 2)]] = False
    return training


def fit_mixture(table: Table, held_out: float = 0.25, seed: int = 0, standardise: bool = False) -> Fit:
    """Class means and a pooled covariance, whose correlations shrink by Ledoit and Wolf's rule.

    Shrinking towards the diagonal, not the identity, lets a small feature keep its own variance.
    """
    training = split(table.signs, held_out, seed)
    if table.learnt_from is not None and not np.array_equal(table.learnt_from, training):
        raise ValueError(
            "This table's gaps and categories were learnt from other training rows. Give read_table the same "
            f"held_out={held_out:g} and split_seed={seed}."
        )
    return fit_rows(table.features, table.signs, training, standardise)


def fit_rows(features: Array, signs: Array, training: np.ndarray, standardise: bool = False) -> Fit:
    """``fit_mixture`` for the rows that ``training`` marks."""
    # Asked for first, since the limit on threads covers only libraries that have been loaded.
    shrinkage_of = require("sklearn.covariance", "data").ledoit_wolf_shrinkage
    x, y = features[training].astype(float, copy=False), signs[training]
    # The mixture is part of a run's identity, so its bits must repeat.
    with threadpool_limits(1), torch_threads(1):
        scale = chosen_units(torch.from_numpy(x), None, bool(standardise)).numpy() * np.ones(x.shape[1])
        x /= scale
        moments = Moments.of(torch.from_numpy(x), y)
        centre, half_gap = moments.centre.numpy(), moments.half_gap.numpy()
        admissible_radius(0, float(np.linalg.norm(half_gap)))
        covariance = moments.covariance.numpy() * len(x) / max(len(x) - 2, 1)
        deviations = np.sqrt(covariance.diagonal())
        x -= np.where(y[:, None] > 0, centre + half_gap, centre - half_gap)
        x = x[:, deviations > 0]
        x /= deviations[deviations > 0]
        shrinkage = float(np.clip(shrinkage_of(x, assume_centered=True), 0, 1)) if x.size else 0.0
        covariance = (1 - shrinkage) * covariance + shrinkage * np.diag(deviations**2)
        variances, axes = _principal_axes(covariance, half_gap)
        mean = half_gap @ axes
    # Pointing each axis along the mean makes the mixture the same whichever class is called positive.
    mixture, axes = GaussianMixture(np.abs(mean), variances), axes * np.where(mean < 0, -1, 1)
    centred = replace(moments, centre=torch.zeros_like(moments.centre))
    return Fit(training, scale * centre, scale, axes, mixture, shrinkage, centred)


def chosen_units(x: Tensor, radius: float | None, standardise: bool | None) -> Tensor:
    """The deviation of each feature of rows (..., N, d), or 1 if it is constant to within rounding.

    With ``standardise`` false, or with a ``radius`` and no ``standardise``, the unit is the caller's: a single 1.
    """
    if standardise not in (True, False, None):
        raise ValueError(f"standardise must be True, False or None; got {standardise!r}.")
    if not (radius is None if standardise is None else standardise):
        return x.new_ones(())
    variances = (x - x.mean(dim=-2, keepdim=True)).square_().mean(dim=-2)
    return variances.where(variances > (ROUNDING * x[..., 0, :]) ** 2, 1).sqrt()


def _principal_axes(covariance: Array, mean: Array) -> tuple[Array, Array]:
    """Positive variances in rising order, and their axes, whatever units the features are in."""
    variances, axes = np.linalg.eigh(covariance)
    along_axes = mean @ axes
    floor = _FLOOR * max(variances[-1], along_axes @ along_axes)
    sizes = np.maximum(covariance.diagonal(), mean**2)
    smallest = sizes[sizes > 0].min()
    if smallest > 100 * floor:
        return np.maximum(variances, floor), axes

    # Rounding in the largest feature drowns the smallest. So floor the variances in each feature's own units,
    # and use Jacobi's method, whose accuracy does not depend on how the columns are scaled.
    units = np.sqrt(np.maximum(sizes, smallest))
    shares, turns = np.linalg.eigh(covariance / np.outer(units, units))
    root = np.sqrt(np.maximum(shares, _FLOOR * max(shares[-1], 1)))[:, None] * turns.T * units
    deviations, _, axes, work, _, _ = dgejsv(root, joba=0)
    return (deviations * work[0] / work[1])[::-1] ** 2, axes[:, ::-1]
