"""The task distribution of Eq. 1, before its random rotation."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from .checks import Array, finite_array, real_number, whole_number

_ROUNDING = float(np.finfo(np.float64).eps)


class GaussianMixture:
    """Two equally likely classes, x | y ~ N(y μ, Σ) for y = ±1. A task is this mixture, rotated.

    Args:
        mean: μ, of shape (d,), not zero.
        covariance: Σ, a positive-definite (d, d) matrix, or its (d,) variances if it is diagonal.

    Attributes:
        mean: μ, (d,).
        variances: the eigenvalues of Σ, (d,), in the order of ``axes``.
    """

    def __init__(self, mean: ArrayLike, covariance: ArrayLike) -> None:
        self.mean = finite_array("mean", mean)
        if self.mean.ndim != 1:
            raise ValueError(f"mean must be a vector of shape (d,); got shape {self.mean.shape}.")
        if not self.mean.any():
            raise ValueError("mean must not be zero, or the two classes coincide; got no nonzero entry.")
        matrix = _checked_covariance(covariance, self.dimension)
        self.variances = matrix if matrix.ndim == 1 else matrix.diagonal().copy()
        self.is_diagonal = np.count_nonzero(matrix) == np.count_nonzero(self.variances)
        if not self.is_diagonal:
            # Samples are drawn along these axes, so they must not depend on the thread count.
            with threadpool_limits(1):
                self.variances, axes = np.linalg.eigh(matrix)
            self.covariance, self.axes = _frozen(matrix), _frozen(axes)
        floor = 0.0 if self.is_diagonal else self.dimension * _ROUNDING * abs(self.variances.max())
        if self.variances.min() <= floor:
            raise ValueError(
                f"covariance must be positive definite, with every eigenvalue above {floor:.3g}; its "
                f"smallest is {self.variances.min():.3g}. Add a small multiple of the identity, or drop "
                "features that are constant or redundant."
            )
        self.mean, self.variances = _frozen(self.mean), _frozen(self.variances)

    # A diagonal Σ makes these two on first use, so that a run too large for memory is refused before they fill it.
    @cached_property
    def covariance(self) -> Array:
        """Σ, always (d, d)."""
        return _frozen(np.diag(self.variances))

    @cached_property
    def axes(self) -> Array:
        """The eigenvectors of Σ as columns, (d, d); the identity for a diagonal Σ."""
        return _frozen(np.eye(self.dimension))

    @classmethod
    def paper(cls) -> Self:
        """Eq. A1: ten informative coordinates among d = 100."""
        mean, variances = np.zeros(100), np.full(100, 1e-6)
        mean[:10] = np.arange(1, 11) / 10
        # Python's pow gives the same bits on every processor; NumPy's vectorised one does not.
        variances[:10] = [(i + 1) / 10 * 10 ** (-1 + 2 * i / 9) for i in range(10)]
        return cls(mean, variances)

    @classmethod
    def from_spectrum(cls, krylov_dimension: int = 10, condition: float = 1000, dimension: int = 100) -> Self:
        """A family around Eq. A1, which is the default member.

        The first ``krylov_dimension`` coordinates carry the mean, and the largest of their variances is
        ``condition`` times the smallest. With ``condition=1`` they coincide, so r falls to 1. Features grow
        as √d, so that every member admits the same range of ε and no Bayes error depends on ``dimension``.
        """
        r = whole_number("krylov_dimension", krylov_dimension)
        d = whole_number("dimension", dimension, least=r)
        condition = real_number("condition", condition, least=1)
        ranks = np.arange(1, r + 1)
        position = [0.5]
        if r > 1:
            position = [math.log10((i + 1) * 100 ** (i / (r - 1))) / math.log10(100 * r) for i in range(r)]
        mean, variances = np.zeros(d), np.full(d, 1e-6)
        mean[:r] = ranks * (np.linalg.norm(cls.paper().mean) / np.linalg.norm(ranks))
        variances[:r] = [math.sqrt(0.1) * condition ** (t - 0.5) for t in position]
        return cls(mean * math.sqrt(d / 100), variances * d / 100)

    @property
    def dimension(self) -> int:
        """The number of features, d."""
        return len(self.mean)

    @property
    def max_epsilon(self) -> float:
        """‖μ‖/√d. Assumption 3.1(b) keeps ε strictly below it."""
        return float(np.linalg.norm(self.mean) / math.sqrt(self.dimension))

    @property
    def context(self) -> Array:
        """The population context G⋆ of Eq. A46, (d+1, d+1), with the label last."""
        token = np.append(self.mean, 1.0)
        return np.pad(self.covariance, (0, 1)) + np.outer(token, token)

    @property
    def krylov_dimension(self) -> int:
        """r of Eq. 2, counted as the distinct eigenvalues of Σ whose eigenspace meets μ."""
        return self.reduced.dimension

    @cached_property
    def aligned(self) -> "GaussianMixture":
        """The same mixture in the eigenbasis of Σ, which gives the same family of tasks."""
        if self.is_diagonal:
            return self
        return GaussianMixture(np.einsum("i,ij->j", self.mean, self.axes), self.variances)

    @cached_property
    def reduced(self) -> "GaussianMixture":
        """The r-dimensional mixture of the active eigenvalues, and of μ's length along each.

        It has the same Bayes errors at the same radius, which is not the same ε.
        """
        # The rank of [μ, Σμ, …] is lost to rounding near r = 10, so cluster eigenvalues instead.
        order = np.argsort(self.variances)
        values, parts = self.variances[order], self.aligned.mean[order]
        noise = 0.0 if self.is_diagonal else 4 * math.sqrt(self.dimension) * _ROUNDING * values[-1]
        starts = np.flatnonzero(np.diff(values, prepend=-np.inf) > 16 * (noise + _ROUNDING * values))
        values, lengths = values[starts], np.sqrt(np.add.reduceat(parts**2, starts))
        # Rounding tilts each eigenvector towards its neighbours, which leaks part of μ into it.
        gaps = np.abs(values[:, None] - values) + np.diag(np.full(len(values), np.inf))
        leak = (noise / gaps) @ lengths + self.dimension * _ROUNDING * np.linalg.norm(lengths)
        active = lengths > leak
        return GaussianMixture(lengths[active], values[active])

    def with_spread(self, power: float) -> "GaussianMixture":
        """This mixture with its active variances drawn together, or apart, about their geometric mean.

        Their ratios are raised to ``power``. So 1 changes nothing, and 0 makes them equal and r = 1.
        """
        active = self.reduced.variances
        centre = np.exp(np.log(active).mean())
        is_active = np.isclose(self.variances[:, None], active, rtol=1e-9, atol=0).any(axis=1)
        moved = centre * (self.variances / centre) ** real_number("power", power)
        return GaussianMixture(
            self.mean, self.axes * np.where(is_active, moved, self.variances) @ self.axes.T
        )

    def radius(self, epsilon: float) -> float:
        """The adversary's budget ε√d, after checking that it stays below ‖μ‖."""
        epsilon = real_number("epsilon", epsilon)
        radius = epsilon * math.sqrt(self.dimension)
        if epsilon >= self.max_epsilon or radius >= np.linalg.norm(self.mean):
            raise ValueError(
                f"epsilon must lie in [0, {self.max_epsilon:.6g}); got {epsilon:g}. Its radius ε√d = "
                f"{radius:.6g} reaches ‖μ‖ = {np.linalg.norm(self.mean):.6g}, so the adversary could erase "
                "the mean (Assumption 3.1(b))."
            )
        return radius

    def as_dict(self) -> dict[str, list[Any]]:
        """The arguments that make this mixture, as lists."""
        covariance = self.variances if self.is_diagonal else self.covariance
        return {"mean": self.mean.tolist(), "covariance": covariance.tolist()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GaussianMixture) and self.as_dict() == other.as_dict()

    def __hash__(self) -> int:
        return hash(tuple(self.mean))

    def __repr__(self) -> str:
        return f"GaussianMixture(d={self.dimension}, r={self.krylov_dimension}, ε < {self.max_epsilon:.4g})"


def checked_mixture(mixture: object) -> GaussianMixture:
    """``mixture``, if it is one."""
    if not isinstance(mixture, GaussianMixture):
        raise ValueError(f"mixture must be a GaussianMixture(mean, covariance); got {mixture!r:.80}.")
    return mixture


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


def _checked_covariance(covariance: ArrayLike, d: int) -> Array:
    matrix = finite_array("covariance", covariance)
    if matrix.shape == (d,):
        return matrix
    if matrix.shape != (d, d):
        raise ValueError(
            f"covariance must have shape ({d}, {d}) or ({d},) to match mean; got {matrix.shape}."
        )
    # Loose enough for a covariance that was computed in float32.
    deviations = np.sqrt(np.abs(matrix.diagonal()))
    uneven = np.abs(matrix - matrix.T) > 1e-5 * np.outer(deviations, deviations)
    if uneven.any():
        i, j = np.argwhere(uneven)[0]
        raise ValueError(
            f"covariance must be symmetric; got {matrix[i, j]:g} at ({i}, {j}) and {matrix[j, i]:g} opposite."
        )
    return (matrix + matrix.T) / 2
