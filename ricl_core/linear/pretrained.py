"""One model for every task and radius: Eq. 4 on a prompt that is centred and scaled, and nothing more."""

import json
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..theory.checks import Array, finite_array
from .model import LinearTransformer
from .moments import Moments
from .rules import unit

_LOUDEST = 30  # the deviation, in radii, past which a feature starts to drown the others
SHIPPED = Path(__file__).with_name("pretrained.json")


class PretrainedTransformer(LinearTransformer):
    """What ``pretrain`` returns. ``ricl.pretrained(model)`` makes it ready for a table.

    Each layer has p_x = 0 or q_y = 0, so the model treats each eigenvector of a prompt's covariance alike but for
    its eigenvalue. It expects tokens in the units of ``prompt_units``, which ``read`` and ``directions`` apply.
    """

    def __init__(self, **weights: Tensor) -> None:
        super().__init__(**weights)
        if self.coefficients is None or (self.coefficients[:, 0] * self.coefficients[:, 3]).any():
            raise ValueError("A PretrainedTransformer needs four scalars a layer, with p_x = 0 or q_y = 0.")

    def as_record(self) -> tuple[str, dict[str, Any]]:
        return "pretrained", super().as_record()[1]

    def read(self, moments: Moments, radius: Tensor | float = 0.0) -> Tensor:
        """The unit direction (..., d) that it finds in each prompt, for an attack of this radius.

        The layers resolve only so many powers of ten. So a prompt with a loud feature is read again with such
        features turned down, and the direction with the lower robust error on the moments is kept.
        """
        m, radius = moments.half_gap, torch.as_tensor(radius, dtype=torch.float64).to(moments.half_gap.device)
        read_once = partial(self._read_once, radius)
        squares, loudest = m**2 + moments.variances, _LOUDEST * radius[..., None]
        as_given = moments.in_span(read_once).where(squares > 0, 0)
        if (squares <= loudest**2).all():
            return as_given

        deviations = squares.where(squares > 0, 1).sqrt()
        # With no attack, these standardise.
        units = deviations.maximum(loudest) / loudest.where(loudest > 0, 1)
        quiet = replace(moments, half_gap=m / units, residuals=moments.residuals / units[..., None, :])
        turned_down = unit(quiet.in_span(read_once).where(squares > 0, 0) / units)
        (gap, spread), (new_gap, new_spread) = moments.along(as_given), moments.along(turned_down)
        has_better_z_score = (new_gap - radius) * spread > (gap - radius) * new_spread
        return turned_down.where(has_better_z_score[..., None], as_given)

    def _read_once(self, radius: Tensor, moments: Moments) -> Array | Tensor:
        m = moments.half_gap
        if not m.requires_grad:
            return self.directions(m, moments.covariance, radius, moments.rows)
        # Eigenvectors have no gradient where eigenvalues meet, so run Eq. 4 on the context itself.
        context, length = moments.context, m.norm(dim=-1)
        top = torch.linalg.eigvalsh(context[..., :-1, :-1])[..., -1]
        divisor, label = prompt_units(top, length.where(length > 0, 1), radius, moments.rows)
        factors = torch.cat([1 / divisor[..., None].expand_as(m), label[..., None]], dim=-1)
        return self.direction(context * factors[..., None] * factors[..., None, :])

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
        return unit(torch.from_numpy(np.einsum("...ij,...j->...i", axes, theta))).numpy()

    def under_attack(self, radius: float) -> NoReturn:
        """``evaluate`` asks for this. It would otherwise score the bare layers on tokens of the wrong size."""
        raise ValueError("This model needs its prompts scaled. Evaluate ricl.pretrained(model) instead.")


def shipped_model() -> PretrainedTransformer:
    """A copy of the model whose record ships with the package."""
    return PretrainedTransformer.from_coefficients(_shipped_coefficients())


def prompt_units(top: Any, length: Any, radius: Any, rows: Any) -> tuple[Any, Any]:
    """What to divide a centred prompt's features by, and what to multiply its labels ±1 by.

    The first keeps every eigenvalue below one. Both grow with the attack, which is how the model learns of it.
    The second is negative because the layers subtract their fit from each label, and a query's starts at zero.
    It takes numbers, arrays or tensors.

    Args:
        top: the largest eigenvalue of S, the mean of x xᵀ over the centred rows.
        length: ‖m‖, half the distance between the class means.
        radius: the attack's length.
        rows: the number of demonstrations.
    """
    xp: Any = torch if isinstance(length, Tensor) else np
    kappa = xp.minimum(radius, length) / length
    # The constants were chosen on synthetic tasks, and the shipped weights depend on them.
    # A short prompt's covariance is noisy, and calls for a ridge as an attack of κ = 4 / N would.
    caution = kappa + xp.divide(4, rows)
    # The layers resolve eigenvalues down to about 1e-4 of the divisor's square, which this puts near the best τ.
    divisor = xp.sqrt(top + 1e4 * xp.square(length) * caution)
    # With no attack the labels keep a square of 0.01, since labels of zero would carry nothing.
    return divisor, -xp.sqrt(0.01 + 0.99 * kappa)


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
    divisor, label = prompt_units(s[..., -1], np.where(length > 0, length, 1), radius, rows)
    m, divisor = np.einsum("...i,...ij->...j", m, axes), divisor[..., None]
    return axes, np.maximum(s, 0) / divisor**2, m / divisor, label[..., None]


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


@cache
def _shipped_coefficients() -> Array:
    return np.array(json.loads(SHIPPED.read_bytes())["coefficients"])
