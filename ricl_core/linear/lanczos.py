"""Lanczos compression: a basis in which a context matrix is small and tridiagonal."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from .model import scalar_direction

# A residual this small beside the product it came from is rounding error: the Krylov space has ended.
BREAKDOWN = 1e-13
FIRST_ORDER = 11


class Compressed(NamedTuple):
    """T contexts in their Lanczos bases of order k. Entries after a breakdown are zero."""

    # (T, 3, k): the feature block's diagonal, the couplings (label to first vector, then each vector to the next),
    # and the query times its label.
    bands: Tensor
    basis: Tensor  # (T, k, d)

    def directions(self, coefficients: Tensor) -> Tensor:
        """A four-scalar model's θ for each context, in the d original coordinates."""
        return (scalar_direction(coefficients, context_matrices(self.bands))[:, None] @ self.basis)[:, 0]


def context_matrices(bands: Tensor) -> Tensor:
    """The (T, k+1, k+1) context matrices, with the label last as in Eq. A46."""
    diagonal, couplings = bands[:, 0], bands[:, 1]
    label_first = torch.diag_embed(torch.nn.functional.pad(diagonal, (1, 0), value=1.0))
    label_first += torch.diag_embed(couplings, 1) + torch.diag_embed(couplings, -1)
    return label_first.roll((-1, -1), dims=(-2, -1))


def padded(bands: Tensor, size: int) -> Tensor:
    """Diagonals, couplings and queries (T, 3, k) as the kernels take them: (T, 3, size), with the label first."""
    bands = torch.nn.functional.pad(bands, (1, size - bands.shape[-1] - 1))
    bands[:, 0, 0] = 1  # the label's own entry
    return bands


def orders_to_try(dimension: int, demonstrations: int, depth: int) -> list[int]:
    """11, 15, 23, 35, …, up to the first order that is exact for any weights."""
    # A context has rank at most N, and θ has degree at most (3ᴸ − 3)/2 in its feature block.
    exact = min(dimension, demonstrations, (3**depth - 1) // 2)
    orders = [FIRST_ORDER, 15]
    while orders[-1] < exact:
        orders.append((orders[-1] + 1) * 3 // 8 * 4 - 1)
    return [order for order in orders if order < exact] + [exact]


def lanczos(multiply: Callable[[Tensor], Tensor], means: Tensor, queries: Tensor, order: int) -> Compressed:
    """Run ``order`` steps from ``means`` (T, d). ``multiply`` applies the feature blocks to rows (T, 1, d)."""
    basis = means.new_zeros(len(means), order, means.shape[1])
    diagonal, couplings = means.new_zeros(2, len(means), order)
    residual, floor = means[:, None], means.new_zeros(len(means), 1, 1)
    tolerance = BREAKDOWN if means.dtype == torch.float64 else 1e-6
    for step in range(order):
        length = residual.norm(dim=-1, keepdim=True)
        vector = residual / torch.where(length > floor, length, math.inf)
        product = multiply(vector)
        basis[:, step] = vector[:, 0]
        couplings[:, step] = (length * (length > floor))[:, 0, 0]
        diagonal[:, step] = (vector * product).sum(dim=(1, 2))
        residual, floor = product, tolerance * product.norm(dim=-1, keepdim=True)
        for _ in range(2):  # one pass leaves the basis visibly skew
            residual = residual - (residual @ basis[:, : step + 1].mT) @ basis[:, : step + 1]
    return Compressed(torch.stack([diagonal, couplings, (basis @ queries[..., None])[..., 0]], dim=1), basis)
