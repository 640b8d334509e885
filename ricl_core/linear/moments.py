"""All that a linear rule reads in a prompt, and the two classical directions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..theory import plug_in_rule
from ..theory.checks import real_number
from .rules import LinearRule, unit
from .tensors import as_tensor, check_labels

ROUNDING = 1e-13  # a difference below this share of a feature's size is rounding error
_LARGEST = 1e140  # past this, sums of squares could overflow


@dataclass(frozen=True, eq=False)
class Moments:
    """The class means, the scatter about them and the class sizes of a prompt, or of a batch of prompts.

    A *direction* is any function from moments and an attack's radius to unit vectors (..., d): ``plug_in``,
    ``nearest_mean``, or a transformer's ``read``. ``rule`` then places the boundary. Every step is differentiable.

    >>> moments = Moments.of([[0, 5], [2, 5], [6, 5], [8, 5]], [-1, -1, 1, 1])
    >>> rule = moments.rule(plug_in(moments, radius=0.5))
    >>> rule.scores([[3, 0], [9, 9]]).tolist()
    [-1.0, 5.0]

    Attributes:
        centre: the midpoint of the class means, (..., d).
        half_gap: m, half their difference, (..., d).
        residuals: the rows less their class means, or fewer rows with the same scatter, (..., r, d).
        sizes: how many rows are negative, and how many positive, (..., 2).
    """

    centre: Tensor
    half_gap: Tensor
    residuals: Tensor
    sizes: Tensor

    @classmethod
    def of(cls, x: ArrayLike | Tensor, y: ArrayLike | Tensor, present: Tensor | None = None) -> Self:
        """From rows x (..., N, d) and labels ±1 (..., N), in float64.

        A prompt of one class has m = 0, and so has one with a value that is too large to square.
        Prompts of different lengths can be padded to one, with ``present`` (..., N) false at the padding.
        """
        x = (x if isinstance(x, Tensor) else as_tensor("x", x)).double()
        if x.ndim < 2 or 0 in x.shape[-2:]:
            raise ValueError(f"x must have shape (..., N, d) with N, d ≥ 1; got {tuple(x.shape)}.")
        y = check_labels("y", y, x) * (1 if present is None else present)
        members = torch.stack([y < 0, y > 0], dim=-2).double()
        sizes, first = members.sum(dim=-1, keepdim=True), x[..., :1, :]
        residuals = x - first  # sums of these lose nothing to a large offset
        means = members @ residuals / sizes.clamp_min(1)
        for is_member, mean in zip(members.split(1, dim=-2), means.split(1, dim=-2), strict=True):
            residuals.addcmul_(is_member.mT, mean, value=-1)  # in place, since a table may fill the memory
        residuals = residuals if present is None else residuals.mul_(present[..., None].double())
        return cls.between(
            first + means.where(sizes > 0, means.flip(-2)), _fewer_rows(residuals), sizes[..., 0]
        )

    @classmethod
    def between(cls, means: Tensor, residuals: Tensor, sizes: Tensor) -> Self:
        """From the class means (..., 2, d). Differences within rounding become zero, as do huge prompts."""
        low, high = means.unbind(dim=-2)
        rough = cls((high + low) / 2, (high - low) / 2, residuals, sizes)
        spread = rough.variances.sqrt()
        size = low.abs() + high.abs() + spread
        is_usable = (size < _LARGEST).all(dim=-1, keepdim=True)
        noise = (ROUNDING * size).where(is_usable, torch.inf)
        half_gap = rough.half_gap.where(rough.half_gap.abs() > noise, 0)
        return cls(
            rough.centre.where(is_usable, 0),
            half_gap,
            residuals.where((spread > noise)[..., None, :], 0),
            sizes,
        )

    @property
    def rows(self) -> Tensor:
        """N, the number of demonstrations, (...)."""
        return self.sizes.sum(dim=-1)

    @property
    def covariance(self) -> Tensor:
        """The scatter about the class means over N, (..., d, d)."""
        return self.residuals.mT @ self.residuals / self.rows[..., None, None]

    @property
    def variances(self) -> Tensor:
        """The diagonal of ``covariance``, (..., d)."""
        return self.residuals.square().sum(dim=-2) / self.rows[..., None]

    @property
    def context(self) -> Tensor:
        """G of Eq. A47 for the centred prompt, (..., d+1, d+1)."""
        token = torch.nn.functional.pad(self.half_gap, (0, 1), value=1)
        return torch.nn.functional.pad(self.covariance, (0, 1, 0, 1)) + token[..., None] * token[..., None, :]

    def along(self, normal: Tensor) -> tuple[Tensor, Tensor]:
        """The half gap and the deviation within the classes along unit vectors (..., d), each (...)."""
        spread = (self.residuals @ normal[..., None]).norm(dim=(-2, -1))
        return (self.half_gap * normal).sum(dim=-1), spread / self.rows.sqrt()

    def about(self, origin: Tensor | float) -> Self:
        """The moments of a reader who takes the classes to lie either side of ``origin``, as the paper's model does.

        Their m and covariance are those of y (x − origin).
        """
        shift, rows = self.centre - origin, self.rows[..., None]
        excess = self.sizes.diff(dim=-1) / rows
        further_row = (rows * (1 - excess**2)).sqrt() * shift
        residuals = torch.cat([self.residuals, further_row[..., None, :]], dim=-2)
        return type(self)(self.centre - shift, self.half_gap + excess * shift, residuals, self.sizes)

    def in_span(self, direction: Callable[[Self], ArrayLike | Tensor]) -> Tensor:
        """The unit vectors of a function that turns with its prompt, and so stays in the span of the rows.

        With more features than rows it works in that span, unless a gradient is needed, which leads out of it.
        """
        m, residuals = self.half_gap, self.residuals
        if m.shape[-1] <= residuals.shape[-2] + 1 or m.requires_grad:
            return unit(torch.as_tensor(direction(self)).to(m))
        basis, inside = torch.linalg.qr(torch.cat([m[..., None, :], residuals], dim=-2).mT)
        reduced = replace(self, half_gap=inside[..., 0], residuals=inside[..., 1:].mT)
        return (basis @ reduced.in_span(direction)[..., None])[..., 0]

    def rule(self, normal: Tensor, priors: str = "equal") -> LinearRule:
        """The boundary across unit vectors (..., d) that makes the fewest mistakes with no attack.

        With ``equal`` priors it passes through the centre. With ``data`` it allows for the sizes of the classes.
        """
        if priors not in ("equal", "data"):
            raise ValueError(f"priors must be equal or data; got {priors!r}.")
        gap, deviation = self.along(normal)
        gap = gap.maximum(1e-6 * deviation).clamp_min(1e-150)  # with no gap, the larger class takes every row
        log_odds = self.sizes.clamp_min(1).log().diff(dim=-1)[..., 0] * (priors == "data")
        # The slope counts one more row, at the centre, so that a few rows with no scatter leave some doubt.
        slope = 2 * gap / (deviation**2 + gap**2 / self.rows)
        threshold = -(deviation**2) * log_odds / (2 * gap)
        # With no direction, the sizes alone decide, and a tie goes to the negative class.
        is_blind = ~normal.any(dim=-1)
        return LinearRule(
            normal, self.centre, threshold.where(~is_blind, 1e-9 - log_odds), slope.where(~is_blind, 1)
        )


def _fewer_rows(residuals: Tensor) -> Tensor:
    """d rows with the scatter of a far longer prompt, so that no later step needs a copy of that."""
    if residuals.shape[-2] < 8 * residuals.shape[-1] or residuals.requires_grad:
        return residuals
    scatter = residuals.mT @ residuals
    lengths = scatter.diagonal(dim1=-2, dim2=-1).sqrt()[..., None, :]
    # Correlations, so that rounding in a large feature does not drown a small one.
    correlations = (scatter / lengths / lengths.mT).nan_to_num(0, 0, 0)
    # Rounding can make them indefinite.
    correlations.diagonal(dim1=-2, dim2=-1).add_(1e-14 * scatter.shape[-1])
    return torch.linalg.cholesky_ex(correlations, upper=True).L * lengths


def nearest_mean(moments: Moments, radius: float = 0.0) -> Tensor:
    """The direction of m, whatever the attack."""
    return unit(moments.half_gap)


def plug_in(moments: Moments, radius: float) -> Tensor:
    """Lemma B.3's robust Bayes direction for the prompt's own m and covariance.

    Its gradient is only rough where the prompt shows no noise at all along it, as with few rows and a weak attack.
    """

    def solve(prompt: Moments) -> Tensor:
        m, covariance = prompt.half_gap, prompt.covariance
        for_each = np.vectorize(plug_in_rule, signature="(d),(d,d),()->(d)")
        h = m.new_tensor(
            for_each(m.numpy(force=True), covariance.numpy(force=True), real_number("radius", radius))
        )
        if not m.requires_grad:
            return h
        # h solves (Σ + τI) h = m with τ = radius / ‖h‖. A step of Newton's method from there has its gradient.
        tau, u = radius / h.norm(dim=-1)[..., None, None].clamp_min(1e-150), unit(h)[..., None]
        jacobian = covariance.detach() + tau * (torch.eye(m.shape[-1]).to(m) - u @ u.mT)
        miss = covariance @ h[..., None] - m[..., None]
        solved = h - (torch.linalg.pinv(jacobian, hermitian=True) @ (miss - miss.detach()))[..., 0]
        return solved.where(m.norm(dim=-1, keepdim=True) > radius, m)

    return moments.in_span(solve)
