"""Errors of linear rules, and the rules that minimise them (Appendices B.1 and C.1)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import ndtr

from .checks import Array, finite_array
from .mixture import GaussianMixture, checked_mixture

LEAST_VARIANCE = 1e-12  # of an estimated covariance, as a share of its greatest


@dataclass(frozen=True, eq=False)
class BayesRule:
    """The best classifier at one ε: the sign of ``direction @ x``.

    Attributes:
        tau: the ridge strength τ of Eq. 9.
        direction: (Σ + τI)⁻¹μ, not normalised.
        error: its robust error, which no classifier beats.
    """

    tau: float
    direction: Array
    error: float


def ridge_strength(variances: Array, mean: Array, radius: float) -> float:
    """Solve Eq. 9, τ‖(Σ + τI)⁻¹μ‖ = radius, for Σ = diag(variances).

    Zero variances, as in the covariance of too few points, count as tiny. τ is infinite from radius ‖μ‖ on.
    """
    length = float(np.linalg.norm(mean))
    if radius == 0:
        return 0.0
    if radius >= length:
        return math.inf
    variances = np.where(variances > 0, variances, 1e-14 * variances.max() or 1.0)
    # A τ far below every variance drops out of the inverse. The search below would underflow on it.
    tiny = radius / float(np.linalg.norm(mean / variances))
    if tiny < 1e-20 * variances.min():
        return tiny

    def overshoot(log_tau: float) -> float:
        return float(np.linalg.norm(mean / (1 + np.exp(np.log(variances) - log_tau))) / radius - 1)

    # Giving every axis the smallest variance, or the largest, brackets the root.
    odds = math.log(radius / (length - radius))
    low, high = math.log(variances.min()) + odds - 2, math.log(variances.max()) + odds + 2
    return math.exp(brentq(overshoot, low, high, xtol=1e-15))


def robust_bayes(mixture: GaussianMixture, epsilon: float) -> BayesRule:
    """Lemma B.3: the direction h = (Σ + τI)⁻¹μ has the least robust error, Φ(−√(hᵀΣh))."""
    mean, variances = checked_mixture(mixture).aligned.mean, mixture.variances
    tau = ridge_strength(variances, mean, mixture.radius(epsilon))
    weights = mean / (variances + tau)
    return BayesRule(tau, mixture.axes @ weights, float(ndtr(-math.sqrt(variances @ weights**2))))


def standard_bayes(mixture: GaussianMixture) -> BayesRule:
    """Lemma B.2: with no adversary the best direction is Σ⁻¹μ."""
    return robust_bayes(mixture, 0.0)


def plug_in_rule(mean: Array, covariance: Array, radius: float) -> Array:
    """Lemma B.3's direction for an estimated mean (d,), and covariance (d, d) or variances (d,).

    Estimates may break Assumption 3.1. A singular covariance is allowed, and once the radius reaches the mean's
    length the direction is its limit, the mean itself.
    """
    if covariance.ndim == 2:
        variances, axes = np.linalg.eigh(covariance)
        floor = LEAST_VARIANCE * variances[-1] or 1.0  # fewer points than dimensions leave zeros
        return axes @ plug_in_rule(mean @ axes, np.maximum(variances, floor), radius)
    tau = ridge_strength(covariance, mean, radius)
    return mean if math.isinf(tau) else mean / (covariance + tau)


def robust_error(mixture: GaussianMixture, direction: ArrayLike, epsilon: float) -> Array:
    """Eq. A40, Φ(−(μᵀh − ε√d‖h‖) / √(hᵀΣh)), for directions h of shape (..., d).

    One direction gives a float. ``epsilon=0`` gives the clean error. A tie is a mistake, so h = 0 scores 1.
    """
    h = _directions(mixture, direction)
    largest = np.abs(h).max(axis=-1, keepdims=True)
    centre, spread = _margin_law(mixture, h / np.where(largest > 0, largest, 1), epsilon)
    return ndtr(np.divide(-centre, spread, out=np.full_like(centre, np.inf), where=spread > 0))


def margin_risk(
    mixture: GaussianMixture,
    direction: ArrayLike,
    epsilon: float,
    loss: Callable[[float], float] = lambda margin: np.logaddexp(0, -margin),
) -> Array:
    """Eq. A85, E[loss(hᵀa − ε√d‖h‖)] over a ~ N(μ, Σ), for h of shape (..., d). The default is logistic."""

    def expectation(centre: float, spread: float) -> float:
        # The loss bends near margin zero, which for a long h is a sliver of the Gaussian.
        bends = [(margin - centre) / spread for margin in (-30, 0, 30)] if spread else []
        total, _ = quad(
            lambda z: loss(centre + spread * z) * math.exp(-z * z / 2),
            -14,
            14,
            points=[z for z in bends if abs(z) < 14],
            epsabs=1e-14,
            epsrel=1e-12,
        )
        return total / math.sqrt(2 * math.pi)

    return np.vectorize(expectation)(*_margin_law(mixture, _directions(mixture, direction), epsilon))[()]


def _directions(mixture: GaussianMixture, direction: ArrayLike) -> Array:
    h = finite_array("direction", direction)
    if h.shape[-1:] != (checked_mixture(mixture).dimension,):
        raise ValueError(f"direction must have shape (..., {mixture.dimension}); got {h.shape}.")
    return h


def _margin_law(mixture: GaussianMixture, h: Array, epsilon: float) -> tuple[Array, Array]:
    """Mean and standard deviation of the worst-case margin, which is Gaussian."""
    centre = (h * mixture.mean).sum(axis=-1) - mixture.radius(epsilon) * np.linalg.norm(h, axis=-1)
    along_axes = h if mixture.is_diagonal else h @ mixture.axes
    return centre, np.sqrt((along_axes**2 * mixture.variances).sum(axis=-1))
