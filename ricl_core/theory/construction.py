"""Hand-set weights that stay small: layers P = κΠx + ηΠy, Q = Πx, fitted to the robust Bayes response."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from .bayes import ridge_strength
from .checks import MAX_DEPTH, Array, whole_number
from .krylov import active_spectrum
from .mixture import GaussianMixture, checked_mixture

_MOST_SHRINKAGE = 3.0  # a layer can divide a² by about this much before larger steps overshoot zero
_SMALL_RIDGE = 1 / 4  # of the least eigenvalue: a smaller τ hardly changes the target's shape
_DAMPINGS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-6, 1e-8)  # the pull towards the closed form, eased in stages
_EVALUATIONS = 100  # in each stage


def response(kappa: ArrayLike, eta: ArrayLike, s: ArrayLike) -> tuple[Array, Array]:
    """Eq. A54's a(s) and b(s) after layers P = κΠx + ηΠy, Q = Πx. At the population context, θ = b(S) μ.

    Trained layers have another Q, so their first two columns are not κ and η. Use ``model.response`` for those.
    """
    if np.ndim(kappa) != 1 or np.shape(kappa) != np.shape(eta):
        raise ValueError(
            f"kappa and eta must each hold one number a layer; got shapes {np.shape(kappa)} and {np.shape(eta)}. "
            "For a model's coefficients, use model.response(mixture)."
        )
    s = np.asarray(s, dtype=float)
    a, b = np.ones_like(s), np.zeros_like(s)
    for k, e in zip(np.asarray(kappa), np.asarray(eta), strict=True):
        a, b = a * (1 + k * s * a**2), b + e * a**2 * (1 + s * b)
    return a, b


def closed_form_layers(largest: float, tau: float, depth: int) -> tuple[Array, Array]:
    """(κ, η) that push a(s)² towards τ/(s + τ) for s up to ``largest``, then read it out. Needs τ > 0, L ≥ 2."""
    shrink = (1 + largest / tau) ** (-1 / (depth - 1))
    kappa = (np.sqrt(shrink) - 1) / (largest * shrink ** np.arange(depth - 1))
    return np.append(kappa, 0.0), np.append(np.zeros(depth - 1), 1.0)


def as_coefficients(kappa: ArrayLike, eta: ArrayLike) -> Array:
    """Layers (κ, η) as rows (p_x, p_y, q_x, q_y)."""
    return np.column_stack([kappa, eta, np.ones_like(kappa), np.zeros_like(kappa)]).astype(float)


def fitted_stages(mixture: GaussianMixture, epsilon: float, depth: int, blur: float = 0) -> list[Array]:
    """The closed form, then ever closer fits of b(s) to a multiple of 1/(s + τ), by damped least squares.

    A prompt's eigenvalues miss the population's. With ``blur``, b is also fitted that share to either side.
    """
    radius, depth = checked_mixture(mixture).radius(epsilon), whole_number("depth", depth, most=MAX_DEPTH)
    s, lengths = active_spectrum(mixture)
    # The closed form must contract every eigenvalue that a sampled context can show, active or not.
    largest = max(s[-1], mixture.variances.max()) * np.exp(blur)
    if depth == 1:
        return [as_coefficients([0.0], [1 / largest])]
    tau = ridge_strength(mixture.reduced.variances, mixture.reduced.mean, radius) / largest
    s = np.maximum(s, mixture.reduced.variances[0]) / largest
    first_tau = max(tau, _SMALL_RIDGE * s[0], _MOST_SHRINKAGE ** (1 - depth))
    kappa, eta = closed_form_layers(1.0, first_tau, depth)
    height = first_tau if tau >= first_tau else s[0] + tau
    if blur:
        s, lengths = np.outer(s, np.exp([-blur, 0, blur])).ravel(), np.outer(lengths, [0.5, 1, 0.5]).ravel()
    target = height / (s + tau)
    weight = lengths * np.sqrt(s + tau)
    weight /= np.linalg.norm(weight * target)
    # Each weight moves in units of its own layer's κ. The last layer has none, and its η is 1.
    unit = np.abs([*kappa[:-1], kappa[-2], *kappa[:-1], 1.0])
    start = np.append(kappa, eta)

    def misfit(shift: Array, damping: float) -> Array:
        kappa, eta = np.split(start + unit * shift, 2)
        return np.append(weight * (response(kappa, eta, s)[1] - target), damping * shift)

    shifts = [np.zeros(2 * depth)]
    with np.errstate(all="ignore"):  # a trial step may overflow, and is then rejected
        for damping in _DAMPINGS:
            shifts.append(least_squares(misfit, shifts[-1], args=(damping,), max_nfev=_EVALUATIONS).x)
    return [as_coefficients(*np.split((start + unit * shift) / largest, 2)) for shift in shifts]
