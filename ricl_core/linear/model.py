"""The masked linear-attention transformer (Eqs. 3–5), and the linear rule it amounts to (Eqs. A48–A50)."""

import math
import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from ..theory import GaussianMixture, active_spectrum
from ..theory.checks import Array, finite_array, real_number
from .moments import Moments
from .rules import unit
from .tensors import append_queries, as_tensor, check_labels, context_tokens, is_overridden

_FAINT = 1e-150  # a part of the mean too small to affect the others


class LinearTransformer(nn.Module):
    """L layers of Z ← Z + P Z M Zᵀ Q Z / N. Build one with ``from_coefficients`` or ``from_matrices``.

    Both copy their arguments into new parameters, so no gradient flows back to those. Weights keep the precision
    they arrive in, and results have the wider of the weights' and the inputs'. To tie, loop or constrain the
    layers, override ``matrices``: scores, traces, directions and responses all follow it.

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
            if value.requires_grad and torch.is_grad_enabled():
                warnings.warn(
                    f"The model copies {name}, so no gradient will reach your tensor. Train model.parameters(), "
                    "override matrices, or use torch.func.functional_call. For a copy, pass tensor.detach().",
                    stacklevel=3,
                )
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

    def as_record(self) -> tuple[str, dict[str, Any]]:
        """The ``method`` and the weights of this model's record, as ``save_model`` writes them."""
        weights = {name: tensor.tolist() for name, tensor in self.named_parameters()}
        return "transformer" if self.P is None else "unrestricted_transformer", weights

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

    def _layers(
        self, x: ArrayLike | Tensor, y: ArrayLike | Tensor, queries: ArrayLike | Tensor
    ) -> Iterator[tuple[Tensor, int]]:
        tokens = context_tokens(x, y)
        N, d = tokens.shape[-2], tokens.shape[-1] - 1
        Z = self._widen(append_queries(tokens, as_tensor("queries", queries))).mT  # Eq. 3
        yield Z, N
        for P, Q in zip(*(stack.to(Z.dtype) for stack in self.matrices(d)), strict=True):
            ZM = Z[..., :N]  # the mask M hides every query
            Z = Z + P @ (ZM @ ZM.mT) @ Q @ Z / N  # Eq. 4
            yield Z, N

    def forward(self, x: ArrayLike | Tensor, y: ArrayLike | Tensor, queries: ArrayLike | Tensor) -> Tensor:
        """Score queries (..., M, d) after reading demonstrations x (..., N, d) with labels y (..., N)."""
        for Z, N in self._layers(x, y, queries):
            scores = Z[..., -1, N:]  # Eq. 5
        return scores

    def trace(self, x: ArrayLike | Tensor, y: ArrayLike | Tensor, queries: ArrayLike | Tensor) -> Tensor:
        """The tokens after 0, 1, …, L layers, (L+1, ..., d+1, N+M).

        As in Eq. 3, each column is a token with its label last, and the queries follow the demonstrations.
        """
        return torch.stack([Z for Z, _ in self._layers(x, y, queries)])

    def direction(self, context: ArrayLike | Tensor) -> Tensor:
        """θ of Eq. A49, (..., d), from context matrices (..., d+1, d+1). A query scores θ · query.

        It is differentiable, and for a four-scalar model it accepts compressed contexts too.
        """
        G = self._widen(as_tensor("context", context))
        if G.ndim < 2 or not 2 <= G.shape[-1] == G.shape[-2]:
            raise ValueError(f"context must have shape (..., d+1, d+1); got {tuple(G.shape)}.")
        if self.coefficients is not None and not is_overridden(self, LinearTransformer.matrices):
            return scalar_direction(self.coefficients.to(G.dtype), G)
        identity = torch.eye(G.shape[-1], dtype=G.dtype, device=G.device)
        A = identity
        for P, Q in zip(*(stack.to(G.dtype) for stack in self.matrices(G.shape[-1] - 1)), strict=True):
            A = (identity + P @ A @ G @ A.mT @ Q) @ A  # Eq. A48
        return A[..., -1, :-1]

    def read(self, moments: Moments, radius: Tensor | float = 0.0) -> Tensor:
        """The unit direction (..., d) that it finds in centred prompts. Its weights already know their radius."""

        def direction(prompt: Moments) -> Tensor:
            return self.direction(prompt.context)

        is_four_scalar = self.P is None and not is_overridden(self, LinearTransformer.matrices)
        return moments.in_span(direction) if is_four_scalar else unit(direction(moments))

    @torch.no_grad()
    def response(self, mixture: GaussianMixture, s: ArrayLike | None = None) -> tuple[Array, Array]:
        """s and b(s), such that θ = b(S) μ at the population context, for any four-scalar weights.

        The robust Bayes rule has b(s) ∝ 1/(s + τ). By default s holds the eigenvalues of S = Σ + μμᵀ that meet μ.
        At any other s, b is the weight that the model would give to a faint part of μ along that eigenvalue.
        """
        if self.coefficients is None:
            raise ValueError("Only four-scalar weights have a response; this model has unrestricted P and Q.")
        active, lengths = active_spectrum(mixture)
        s = active if s is None else finite_array("s", s)
        # G⋆ in the eigenbasis of S, with one more axis in front that probes each s.
        G = np.tile(np.diag([0, *active, 1]), (*s.shape, 1, 1))
        G[..., 0, 0] = s
        G[..., -1, :-1] = G[..., :-1, -1] = [_FAINT, *lengths]
        return s, self.direction(G)[..., 0].cpu().numpy() / _FAINT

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
        append_queries(tokens, queries)  # checks their shapes
        queries = self._widen(queries)
        labels = check_labels("labels", labels, queries)
        radius = real_number("epsilon", epsilon) * math.sqrt(queries.shape[-1])
        theta = self.direction(tokens.mT @ tokens / tokens.shape[-2]).detach()
        return queries - radius * labels[..., None] * unit(theta)[..., None, :]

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
