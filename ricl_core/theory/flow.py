"""Theorem D.1: gradient flow on the last key-query matrix of a two-layer transformer."""

import itertools
import math
import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import solve_ivp
from scipy.special import expit

from .checks import Array, finite_array, real_number

# ‖θ‖ has a kink at zero, where a flow can come to rest. Rounding it off gives the solver a derivative.
_KINK = 1e-4  # as a margin
_TOLERANCES = {"rtol": 1e-12, "atol": 1e-7}
_MOST_EVALUATIONS = 30_000  # features near 1 take about 1,000
_REMEDY = "Divide the features and epsilon by one number, so that the features are near 1."


def last_layer_direction(contexts: ArrayLike, Q: ArrayLike) -> Array:
    """θ of Eq. A136, where P₁ = Q₁ = P₂ = I. Contexts (T, d+1, d+1) and Q (..., d+1, d+1) give (..., T, d)."""
    offset, slope = _affine_map(contexts)
    Q, size = finite_array("Q", Q), offset.shape[1] + 1
    if Q.shape[-2:] != (size, size):
        raise ValueError(f"Q must have shape (..., {size}, {size}) to match contexts; got {Q.shape}.")
    return offset + np.tensordot(Q.reshape(*Q.shape[:-2], -1), slope, axes=(-1, -1))


def gradient_flow(contexts: ArrayLike, queries: ArrayLike, epsilon: float, times: ArrayLike) -> Array:
    """Solve Eq. A133 for the logistic loss from Q = 0, with every entry of Q free.

    Args:
        contexts: one context matrix a task, (T, d+1, d+1).
        queries: one query a task, times its label, (T, d).
        epsilon: the attack in training; its radius is ε√d.
        times: the increasing flow times s at which Q is wanted.

    Returns:
        Q at each time, (len(times), d+1, d+1).
    """
    offset, slope = _affine_map(contexts)
    T, d = offset.shape
    queries, times = finite_array("queries", queries), finite_array("times", times)
    if queries.shape != (T, d):
        raise ValueError(f"queries must have shape ({T}, {d}) to match contexts; got {queries.shape}.")
    if times.ndim != 1 or not times.any() or times[0] < 0 or (np.diff(times) <= 0).any():
        raise ValueError(f"times must be a list that increases from 0 or more to above 0; got {times}.")
    radius = real_number("epsilon", epsilon) * math.sqrt(d)

    # Q's entries move the margins at rates many powers of ten apart. So follow z = gains · (axes @ Q), in which
    # a unit step moves a typical margin by about 1. One tolerance then suits features of any size.
    typical = math.hypot(radius, np.linalg.norm(queries) / math.sqrt(T)) or 1.0
    rows, gains, axes = np.linalg.svd(slope.reshape(T * d, -1), full_matrices=False)
    moving, unit_step = gains > 1e-13 * gains[0], math.sqrt(T) / typical
    rows, gains, axes = rows[:, moving] * unit_step, gains[moving] / unit_step, axes[moving]
    evaluations = itertools.count()

    def attack(z: Array) -> tuple[Array, Array, Array, Array]:
        """For each task: ‖θ‖, θ/‖θ‖, the attacked query and minus the loss's slope at its margin."""
        theta = offset + (rows @ z).reshape(T, d)
        length = np.sqrt(np.einsum("ti,ti->t", theta, theta) + (_KINK / typical) ** 2)
        unit = theta / length[:, None]
        margin = np.einsum("ti,ti->t", theta, queries) - radius * length
        return length, unit, queries - radius * unit, expit(-margin)

    def velocity(time: float, z: Array) -> Array:
        if next(evaluations) > _MOST_EVALUATIONS:
            raise ValueError(f"The flow turns too often to follow past time {time:.2g}. {_REMEDY}")
        _length, _unit, attacked, pull = attack(z)
        return gains**2 * ((pull[:, None] * attacked).ravel() @ rows) / T

    def jacobian(_: float, z: Array) -> Array:
        length, unit, attacked, pull = attack(z)
        along = np.einsum("t,ti,tj->tij", pull * (1 - pull), attacked, attacked)
        across = (pull * radius / length)[:, None, None] * (np.eye(d) - unit[:, :, None] * unit[:, None, :])
        curvature = rows.T @ ((along + across) @ rows.reshape(T, d, -1)).reshape(rows.shape)
        return -(gains**2)[:, None] * curvature / T

    # The curvatures span orders of magnitude, so an explicit method would crawl.
    for method in ("LSODA", "BDF"):  # the first is quicker, but rounding can stop it at the kink
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            path = solve_ivp(velocity, (0, times[-1]), 0 * gains, method, times, jac=jacobian, **_TOLERANCES)
        if path.success:
            return (path.y.T / gains @ axes).reshape(len(times), d + 1, d + 1)
    raise ValueError(f"The flow is too stiff to follow. {_REMEDY} SciPy said: {path.message}")


def _affine_map(contexts: ArrayLike) -> tuple[Array, Array]:
    """θ = offset + slope @ Q.ravel(), with shapes (T, d) and (T, d, (d+1)²)."""
    G = finite_array("contexts", contexts)
    if G.ndim != 3 or not len(G) or not 2 <= G.shape[1] == G.shape[2]:
        raise ValueError(f"contexts must have shape (T, d+1, d+1) with T, d ≥ 1; got {G.shape}.")
    A = np.eye(G.shape[1]) + G
    label_row = (A[:, -1:] @ G @ A.mT)[:, 0]
    slope = np.einsum("tj,tki->tijk", label_row, A[:, :, :-1])
    return A[:, -1, :-1], slope.reshape(*slope.shape[:2], -1)
