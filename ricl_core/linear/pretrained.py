"""One model for every task and radius: Eq. 4 on a prompt that is centred and scaled, and nothing more."""

import json
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from ..theory.checks import Array, finite_array
from .model import LinearTransformer

SHIPPED = Path(__file__).with_name("pretrained.json")


class PretrainedTransformer(LinearTransformer):
    """What ``pretrain`` returns. ``ricl.pretrained(model)`` makes it ready for a table.

    Each layer has p_x = 0 or q_y = 0, so the model treats each eigenvector of a prompt's covariance alike but for
    its eigenvalue. It expects tokens in the units of ``prompt_units``, which ``directions`` applies for you.
    """

    def __init__(self, **weights: Tensor) -> None:
        super().__init__(**weights)
        if self.coefficients is None or (self.coefficients[:, 0] * self.coefficients[:, 3]).any():
            raise ValueError("A PretrainedTransformer needs four scalars a layer, with p_x = 0 or q_y = 0.")

    def directions(
        self, half_gap: ArrayLike, covariance: ArrayLike, radius: ArrayLike, rows: ArrayLike
    ) -> Array:
        """θ for each prompt, (..., d), with length one. It is zero only where the class means coincide.

        Args:
            half_gap: m, half the difference of the class means, (..., d).
            covariance: the scatter about the class means over the number of rows, (..., d, d). It may be singular.
            radius: the attack's length, (...). One past ‖m‖ counts as ‖m‖.
            rows: the number of demonstrations, (...).
        """
        assert self.coefficients is not None
        axes, *prompts = spectral_prompts(half_gap, covariance, radius, rows)
        theta = spectral_direction(self.coefficients.detach().cpu().double().numpy(), *prompts)
        return _unit(np.einsum("...ij,...j->...i", axes, theta))

    def under_attack(self, radius: float) -> NoReturn:
        """``evaluate`` asks for this. It would otherwise score the bare layers on tokens of the wrong size."""
        raise ValueError("This model needs its prompts scaled. Evaluate ricl.pretrained(model) instead.")


def shipped_model() -> PretrainedTransformer:
    """A copy of the model whose record ships with the package."""
    return PretrainedTransformer.from_coefficients(_shipped_coefficients())


def prompt_units(
    top: ArrayLike, length: ArrayLike, radius: ArrayLike, rows: ArrayLike
) -> tuple[Array, Array]:
    """What to divide a centred prompt's features by, and what to multiply its labels ±1 by.

    The first keeps every eigenvalue below one. Both grow with the attack, which is how the model learns of it.
    The second is negative because the layers subtract their fit from each label, and a query's starts at zero.

    Args:
        top: the largest eigenvalue of S, the mean of x xᵀ over the centred rows.
        length: ‖m‖, half the distance between the class means.
        radius: the attack's length.
        rows: the number of demonstrations.
    """
    kappa = np.minimum(radius, length) / length
    unit = np.sqrt(np.add(top, 1e4 * np.square(length) * (kappa + np.divide(4, rows))))
    return unit, -np.sqrt(0.01 + 0.99 * kappa)


def spectral_prompts(
    half_gap: ArrayLike, covariance: ArrayLike, radius: ArrayLike, rows: ArrayLike
) -> tuple[Array, Array, Array, Array]:
    """The eigenvectors of S. Then, in the model's units: its eigenvalues, m along each, and the label."""
    m, covariance = finite_array("half_gap", half_gap), finite_array("covariance", covariance)
    radius, rows = finite_array("radius", radius), finite_array("rows", rows)
    if not m.ndim or covariance.shape != (*m.shape, m.shape[-1]):
        raise ValueError(
            f"half_gap and covariance must have shapes (..., d) and (..., d, d); got {m.shape} and "
            f"{covariance.shape}."
        )
    if (radius < 0).any() or (rows < 1).any():
        raise ValueError(f"radius must be at least 0, and rows at least 1; got {radius} and {rows}.")
    s, axes = np.linalg.eigh(covariance + m[..., :, None] * m[..., None, :])
    length = np.linalg.norm(m, axis=-1)
    unit, label = prompt_units(s[..., -1], np.where(length > 0, length, 1), radius, rows)
    m, unit = np.einsum("...i,...ij->...j", m, axes), unit[..., None]
    return axes, np.maximum(s, 0) / unit**2, m / unit, label[..., None]


def spectral_direction(coefficients: Any, s: Any, m: Any, label: Any) -> Any:
    """θ of Eq. A49 along the eigenvectors of S, for layers with p_x q_y = 0. It takes arrays or tensors.

    After any layer, a demonstration (x, ±label) has become (a(S) x, ±c + xᵀ b(S) m), as in Eq. A54.
    """
    a, b, c = 1, 0 * s, label
    for p_x, p_y, q_x, q_y in coefficients:
        residual = c + s * b
        mean_square = c**2 + (m**2 * b * (c + residual)).sum(-1)[..., None]  # of the labels
        gain = 1 + p_y * q_y * mean_square
        a, b, c = a * (1 + p_x * q_x * s * a**2), gain * b + p_y * q_x * a**2 * residual, gain * c
    return b * m


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.hypot.reduce(vectors, axis=-1, keepdims=True, initial=0), 1e-300)


@cache
def _shipped_coefficients() -> Array:
    return np.array(json.loads(SHIPPED.read_bytes())["coefficients"])
