"""Krylov spaces K_k = span(μ, Σμ, …, Σᵏ⁻¹μ), and the best rule in each (Eq. 2 and Lemma 3.3)."""

from bisect import bisect_left

import numpy as np

from .bayes import plug_in_rule, robust_bayes, robust_error
from .checks import Array, whole_number
from .mixture import GaussianMixture, checked_mixture


def active_spectrum(mixture: GaussianMixture) -> tuple[Array, Array]:
    """The r active eigenvalues of S = Σ + μμᵀ in rising order, and μ's length along each (Lemma B.5)."""
    values, vectors = np.linalg.eigh(checked_mixture(mixture).reduced.context[:-1, :-1])
    return values, np.abs(vectors.T @ mixture.reduced.mean)


def best_in_krylov(mixture: GaussianMixture, epsilon: float, order: int) -> Array:
    """The direction in K_order with the least robust error, (d,). From order r on, it is the Bayes direction."""
    mean, variances = checked_mixture(mixture).reduced.mean, mixture.reduced.variances
    # Powers of Σ are nearly parallel, so build an orthonormal basis instead (the Lanczos process).
    basis, vector = np.empty((min(whole_number("order", order), len(mean)), len(mean))), mean
    for k in range(len(basis)):
        for _ in range(2):  # one pass leaves the basis visibly skew
            vector = vector - (basis[:k] @ vector) @ basis[:k]
        basis[k] = vector / np.linalg.norm(vector)
        vector = variances * basis[k]
    # Inside the subspace the problem is a smaller mixture, which Lemma B.3 solves.
    within, axes = np.linalg.eigh(basis * variances @ basis.T)
    basis = axes.T @ basis
    best = plug_in_rule(basis @ mean, np.maximum(within, variances[0]), mixture.radius(epsilon)) @ basis
    polynomial = np.interp(mixture.variances, variances, best / mean)  # its value at each eigenvalue of Σ
    return mixture.axes @ (polynomial * mixture.aligned.mean)


def effective_krylov_dimension(mixture: GaussianMixture, epsilon: float, tolerance: float = 1e-3) -> int:
    """The least k for which K_k holds a rule within ``tolerance`` of the robust Bayes error.

    Eq. 2's exact r says little about a fitted mixture, in which noise makes every eigenvalue distinct.
    """
    allowed = robust_bayes(mixture, epsilon).error + tolerance

    def is_enough(order: int) -> bool:
        return bool(robust_error(mixture, best_in_krylov(mixture, epsilon, order), epsilon) <= allowed)

    return 1 + bisect_left(range(1, mixture.krylov_dimension), True, key=is_enough)
