"""Fitting Eq. 1's mixture to a table's training part."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dgejsv
from threadpoolctl import threadpool_limits

from ..extras import require
from ..theory import GaussianMixture, plug_in_rule
from ..theory.checks import Array, real_number
from .table import Table

_FLOOR = 1e-14  # the least variance, as a share of the greatest: anything below is rounding error
_DEFAULT_REACH = 0.4  # of ‖μ‖, about the share that the paper's attack takes of Eq. A1's mean


@dataclass(frozen=True, eq=False)
class Fit:
    """A row x follows ``mixture`` in the coordinates ``(x - centre) / scale @ axes``."""

    training: np.ndarray  # (n,): whether each row of the table is in the training part
    centre: Array  # (d,): the midpoint of the class means
    scale: Array  # (d,): ones, unless the features are standardised
    axes: Array  # (d, d)
    mixture: GaussianMixture  # diagonal
    shrinkage: float  # how far the correlations were pulled towards zero, from 0 to 1

    def plug_in(self, epsilon: float) -> Array:
        """The fitted mixture's robust Bayes direction, in the table's columns."""
        return self.axes @ plug_in_rule(
            self.mixture.mean, self.mixture.variances, self.mixture.radius(epsilon)
        )


def admissible_radius(radius: float | None, mean: Array) -> float:
    """``radius`` or the default, after checking that it stays below ‖μ‖, where μ is ``mean``."""
    if not (length := np.linalg.norm(mean)):
        raise ValueError("The class means must differ in some feature; on the training rows they are equal.")
    if radius is not None and real_number("radius", radius) >= length:
        raise ValueError(
            f"radius must stay below {length:.6g}, half the distance between the class means "
            f"(Assumption 3.1(b)); got {radius:g}."
        )
    return float(f"{_DEFAULT_REACH * length:.2g}") if radius is None else float(radius)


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
    x, y = features[training], signs[training]
    first = x[0].copy()
    x -= first  # a constant column becomes exactly zero
    scale = chosen_units(x, None, bool(standardise))
    x /= scale
    low, high = x[y < 0].mean(axis=0), x[y > 0].mean(axis=0)
    admissible_radius(0, high - low)
    for sign, mean in ((-1, low), (1, high)):
        x[y == sign] -= mean
    shrinkage_of = require("sklearn.covariance", "data").ledoit_wolf_shrinkage
    with threadpool_limits(1):  # the mixture is part of a run's identity, so its bits must repeat
        covariance = x.T @ x / max(len(x) - 2, 1)
        deviations = np.sqrt(covariance.diagonal())
        x = x[:, deviations > 0]
        x /= deviations[deviations > 0]
        shrinkage = float(np.clip(shrinkage_of(x, assume_centered=True), 0, 1)) if x.size else 0.0
        covariance = (1 - shrinkage) * covariance + shrinkage * np.diag(deviations**2)
        variances, axes = _principal_axes(covariance, (high - low) / 2)
        mean = (high - low) / 2 @ axes
    # Pointing each axis along the mean makes the mixture the same whichever class is called positive.
    mixture, axes = GaussianMixture(np.abs(mean), variances), axes * np.where(mean < 0, -1, 1)
    return Fit(training, first + scale * (high + low) / 2, scale, axes, mixture, shrinkage)


def chosen_units(x: Array, radius: float | None, standardise: bool | None) -> Array:
    """Each feature's deviation, or 1 if it is constant. A ``radius`` with no ``standardise`` keeps the caller's."""
    if standardise not in (True, False, None):
        raise ValueError(f"standardise must be True, False or None; got {standardise!r}.")
    deviations = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 0)
    if standardise or (standardise is None and radius is None):
        return np.where(deviations > 0, deviations, 1.0)
    if standardise is None and (deviations[deviations > 0] < deviations.max() / 100).any():
        warnings.warn(
            "radius is in your own units, in which some features vary 100 times less than others and count for "
            "little. Set standardise=True if the units are arbitrary, and False if they are meant.",
            stacklevel=3,
        )
    return np.ones(x.shape[1])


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
