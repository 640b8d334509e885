"""The masked linear-attention transformer (Eqs. 3–5), and the linear rule it amounts to (Eqs. A48–A50)."""

import math
from typing import Self

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from ..theory.checks import finite_array, real_number
from .tensors import as_tensor, check_labels, context_tokens


class LinearTransformer(nn.Module):
    """L layers of Z ← Z + P Z M Zᵀ Q Z / N. Build one with ``from_coefficients`` or ``from_matrices``.

    Weights keep the precision they arrive in, and results have the wider of the weights' and the inputs'.

    Attributes:
        coefficients: the (L, 4) parameter of a four-scalar model, or None.
        P: the (L, d+1, d+1) value matrices of an unrestricted model, or None.
        Q: its key-query matrices, or None.
    """

    coefficients: Tensor | None
    P: Tensor | None
    Q: Tensor | None

    def __init__(self, **weights: Tensor) -> None:
        super().__init__()
        if set(weights) not in ({"coefficients"}, {"P", "Q"}):
            raise ValueError("Build a LinearTransformer with from_coefficients(c) or from_matrices(P, Q).")
        for name in ("coefficients", "P", "Q"):
            self.register_parameter(name, None)
        for name, value in weights.items():
            finite_array(name, value)
            self.register_parameter(name, nn.Parameter(value.detach().clone()))

    @classmethod
    def from_coefficients(cls, coefficients: ArrayLike | Tensor) -> Self:
        """Eq. A2's family, which works in any dimension. Each of the L rows is (p_x, p_y, q_x, q_y)."""
        rows = as_tensor("coefficients", coefficients)
        if rows.ndim != 2 or rows.shape[1] != 4 or not len(rows):
            raise ValueError(f"coefficients must have shape (L, 4) with L ≥ 1; got {tuple(rows.shape)}.")
        return cls(coefficients=rows)

    @classmethod
    def from_matrices(cls, P: ArrayLike | Tensor, Q: ArrayLike | Tensor) -> Self:
        """Unrestricted weights, each of shape (L, d+1, d+1)."""
        P, Q = as_tensor("P", P), as_tensor("Q", Q)
        if P.shape != Q.shape or P.ndim != 3 or not len(P) or not 2 <= P.shape[1] == P.shape[2]:
            raise ValueError(
                f"P and Q must both have shape (L, d+1, d+1) with L, d ≥ 1; got {tuple(P.shape)} and "
                f"{tuple(Q.shape)}."
            )
        return cls(P=P, Q=Q)

    @property
    def depth(self) -> int:
        """The number of layers, L."""
        return len(next(self.parameters()))

    def matrices(self, dimension: int) -> tuple[Tensor, Tensor]:
        """P and Q for ``dimension`` features, each (L, d+1, d+1)."""
        if self.coefficients is not None:
            p, q = _diagonals(self.coefficients, dimension)
            return torch.diag_embed(p), torch.diag_embed(q)
        assert self.P is not None and self.Q is not None
        if self.P.shape[1] != dimension + 1:
            raise ValueError(
                f"This model's P and Q need d = {self.P.shape[1] - 1} features; got {dimension}."
            )
        return self.P, self.Q

    def forward(self, x: ArrayLike | Tensor, y: ArrayLike | Tensor, queries: ArrayLike | Tensor) -> Tensor:
        """Score queries (..., M, d) after reading demonstrations x (..., N, d) with labels y (..., N)."""
        tokens = context_tokens(x, y)
        N, d = tokens.shape[-2], tokens.shape[-1] - 1
        Z = self._widen(_append_queries(tokens, as_tensor("queries", queries))).mT  # Eq. 3
        for P, Q in zip(*(stack.to(Z.dtype) for stack in self.matrices(d)), strict=True):
            ZM = Z[..., :N]  # the mask M hides every query
            Z = Z + P @ (ZM @ ZM.mT) @ Q @ Z / N  # Eq. 4
        return Z[..., -1, N:]  # Eq. 5

    def direction(self, context: ArrayLike | Tensor) -> Tensor:
        """θ of Eq. A49, (..., d), from context matrices (..., d+1, d+1). A query scores θ · query.

        It is differentiable, and for a four-scalar model it accepts compressed contexts too.
        """
        G = self._widen(as_tensor("context", context))
        if G.ndim < 2 or not 2 <= G.shape[-1] == G.shape[-2]:
            raise ValueError(f"context must have shape (..., d+1, d+1); got {tuple(G.shape)}.")
        if self.coefficients is not None:
            return scalar_direction(self.coefficients.to(G.dtype), G)
        identity = torch.eye(G.shape[-1], dtype=G.dtype, device=G.device)
        A = identity
        for P, Q in zip(*(stack.to(G.dtype) for stack in self.matrices(G.shape[-1] - 1)), strict=True):
            A = (identity + P @ A @ G @ A.mT @ Q) @ A  # Eq. A48
        return A[..., -1, :-1]

    def attack(
        self,
        x: ArrayLike | Tensor,
        y: ArrayLike | Tensor,
        queries: ArrayLike | Tensor,
        labels: ArrayLike | Tensor,
        epsilon: float,
    ) -> Tensor:
        """Eq. A4: the queries, each moved by ε√d in the direction that most harms its label (..., M)."""
        tokens, queries = context_tokens(x, y), as_tensor("queries", queries)
        _append_queries(tokens, queries)
        queries = self._widen(queries)
        labels = check_labels("labels", labels, queries)
        radius = real_number("epsilon", epsilon) * math.sqrt(queries.shape[-1])
        theta = self.direction(tokens.mT @ tokens / tokens.shape[-2]).detach()
        unit = nn.functional.normalize(theta, dim=-1, eps=torch.finfo(theta.dtype).tiny)
        return queries - radius * labels[..., None] * unit[..., None, :]

    def _widen(self, values: Tensor) -> Tensor:
        weights = next(self.parameters())
        return values.to(weights.device, torch.promote_types(weights.dtype, values.dtype))


def scalar_direction(coefficients: Tensor, G: Tensor) -> Tensor:
    """θ for four-scalar weights: G ← B G Bᵀ with B = I + P G Q, then the features of B₁ᵀ … B_Lᵀ e."""
    identity = torch.eye(G.shape[-1], dtype=G.dtype, device=G.device)
    p, q = _diagonals(coefficients, G.shape[-1] - 1)
    layers: list[Tensor] = []
    for gains in p[:, :, None] * q[:, None, :]:
        if layers:
            G = layers[-1] @ G @ layers[-1].mT
        layers.append(torch.addcmul(identity, gains, G))
    row = layers.pop()[..., -1:, :]
    for B in reversed(layers):
        row = row @ B
    return row[..., 0, :-1]


def _diagonals(coefficients: Tensor, d: int) -> tuple[Tensor, Tensor]:
    p_x, p_y, q_x, q_y = coefficients.split(1, dim=1)
    return torch.cat([p_x.expand(-1, d), p_y], dim=1), torch.cat([q_x.expand(-1, d), q_y], dim=1)


def _append_queries(tokens: Tensor, queries: Tensor) -> Tensor:
    d = tokens.shape[-1] - 1
    if queries.ndim < 2 or queries.shape[-1] != d:
        raise ValueError(f"queries must have shape (..., M, {d}) to match x; got {tuple(queries.shape)}.")
    try:
        batch = torch.broadcast_shapes(tokens.shape[:-2], queries.shape[:-2])
    except RuntimeError as error:
        raise ValueError(
            f"x and queries need matching leading shapes; got {tuple(tokens.shape[:-2])} and "
            f"{tuple(queries.shape[:-2])}."
        ) from error
    unlabelled = nn.functional.pad(queries.to(tokens.device), (0, 1))
    return torch.cat([tokens.expand(*batch, -1, -1), unlabelled.expand(*batch, -1, -1)], dim=-2)
