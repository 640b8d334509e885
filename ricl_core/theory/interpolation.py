"""Lemma B.7 as the paper proves it: one layer for each active eigenvalue, in float64 or in mpmath."""

from typing import Any

import mpmath
import numpy as np
from numpy.typing import NDArray

from .checks import Array, real_number, whole_number
from .mixture import GaussianMixture, checked_mixture


@np.errstate(all="ignore")  # float64 overflows as r grows, which is what this module is here to show
def interpolating_coefficients(
    mixture: GaussianMixture,
    tau: float,
    depth: int,
    omega: float = 1.0,
    c: float = 0.01,
    digits: int | None = None,
) -> NDArray[Any]:
    """Rows (p_x, p_y, q_x, q_y) whose direction at the population context is ω(Σ + τI)⁻¹μ (Eqs. A59–A67).

    That holds in exact arithmetic. Float64 loses it after a few layers; ``ricl.construct`` does not.

    Args:
        mixture: the task family.
        tau: the ridge strength τ.
        depth: layers, L ≥ r. Those after the r-th are zero.
        omega: the direction's scale ω.
        c: the small scale at which the first r − 1 layers work. The paper leaves its value open.
        digits: decimal digits of mpmath arithmetic, or None for float64. The rows are then mpmath numbers,
            fitted to ``mixture.reduced.context`` bit for bit.
    """
    r, tau = checked_mixture(mixture).krylov_dimension, real_number("tau", tau)
    depth = whole_number("depth", depth, least=r)
    if not (real_number("omega", omega) and real_number("c", c)):
        raise ValueError(f"omega and c must be positive; got {omega!r} and {c!r}.")
    s, vectors = _eigenpairs(mixture.reduced.context[:-1, :-1], digits)
    weights = (mixture.reduced.mean @ vectors) ** 2
    C = omega / (1 - weights @ (1 / (s + tau)))  # Eq. A59, by Sherman–Morrison

    rows = np.zeros((depth, 4), s.dtype)
    a, b = s**0, s * 0
    # Eq. A63 is increasing, so the least z of Eq. A60 always belongs to the next eigenvalue up.
    for k in range(r - 1):
        gain = a**2 * (1 + s * b)
        kappa, eta = -1 / (s[k] * a[k] ** 2), (c / (s[k] + tau) - b[k]) / gain[k]  # Eq. A61
        rows[k] = kappa, eta, 1, 0
        a, b = a * (1 + s * a**2 * kappa), b + gain * eta  # Eq. A54
    g = 1 + weights @ (b * (2 + s * b))  # Eq. A64
    alpha = (C / (s[-1] + tau) - C / c * b[-1]) / (a[-1] ** 2 * (1 + s[-1] * b[-1]))  # Eq. A67
    rows[r - 1] = 0, 1, alpha, (C / c - 1) / g if r > 1 else 0
    return rows


@np.errstate(all="ignore")
def population_direction(coefficients: NDArray[Any], mixture: GaussianMixture) -> NDArray[Any]:
    """θ of Eq. A49 in the r coordinates of ``mixture.reduced``, in the arithmetic of ``coefficients``.

    It multiplies the matrices of Eq. A48 and uses no eigenvalue, so it is a check on the construction.
    """
    G, r = checked_mixture(mixture).reduced.context, mixture.krylov_dimension
    layers: list[NDArray[Any]] = []
    for p_x, p_y, q_x, q_y in coefficients:
        if layers:
            G = layers[-1] @ G @ layers[-1].T
        layers.append(np.eye(r + 1) + np.outer([p_x] * r + [p_y], [q_x] * r + [q_y]) * G)
    row = layers.pop()[-1]
    for layer in reversed(layers):
        row = row @ layer
    return row[:-1]


def _eigenpairs(S: Array, digits: int | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """Rising eigenvalues and their vectors. Whatever is computed from them inherits their precision."""
    if digits is None:
        return np.linalg.eigh(S)
    arithmetic = mpmath.mp.clone()
    arithmetic.dps = whole_number("digits", digits)
    values, vectors = arithmetic.eigsy(arithmetic.matrix(S.tolist()))
    return np.array(list(values)), np.array(vectors.tolist())
