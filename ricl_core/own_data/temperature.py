"""Calibrating a classifier's log-odds on rows that its rules have not read."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar

from ..linear.moments import Moments
from ..theory.checks import Array
from .pairs import Pairs, moments_of_classes

_ENOUGH, _PLENTY = 300, 2000  # held-out rows


def fitted_temperature(
    read: Callable[[Array, np.ndarray, list[Moments]], tuple[Pairs, Pairs]],
    pairs: Pairs,
    points: Array,
    codes: np.ndarray,
) -> float:
    """The divisor of the log-odds with the least log loss over three folds, or one fold of a long prompt.

    ``read`` gives the distances and log-odds of a prompt, and ``pairs`` are the distances of the whole.
    """
    # The folds follow where the rows lie, and not their order. Each takes its share of every class.
    order = np.argsort(points @ pairs.normals[:, 0].sum(axis=0))[
        np.random.default_rng(0).permutation(len(codes))
    ]
    turns = np.argsort(order[np.argsort(codes[order], kind="stable")])
    folds, can_spare = max(3, len(codes) // _PLENTY), np.bincount(codes)[codes] > 1
    held_out = [can_spare & (turns % folds == fold) for fold in range(3 if len(codes) < 3 * _ENOUGH else 1)]

    def log_odds(rows: np.ndarray) -> Array:
        prompt = points[~rows], codes[~rows]
        return read(*prompt, moments_of_classes(*prompt))[1].scores(points[rows])

    logits = np.vstack([log_odds(rows) for rows in held_out])
    is_right = np.eye(logits.shape[1], dtype=bool)[np.concatenate([codes[rows] for rows in held_out])]

    def loss(log_temperature: float) -> float:
        scaled = logits / math.exp(log_temperature)
        lead = scaled[is_right] - np.logaddexp.reduce(np.where(is_right, -np.inf, scaled), axis=1)
        # Three imagined mistakes keep separable rows from driving it to zero. Their loss counts by its logarithm,
        # or classes that lie far apart would spread that doubt to all.
        doubt = 3 * np.log1p(np.logaddexp(0, lead)).mean()
        return np.logaddexp(0, -lead).sum() + doubt

    if not len(logits):  # every class has one row
        return 1.0
    return math.exp(minimize_scalar(loss, bounds=(-10, 15), options={"xatol": 1e-3}).x)
