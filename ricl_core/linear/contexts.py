"""Context matrices for a reader's own training loop."""

from dataclasses import dataclass

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..theory.checks import whole_number
from ..theory.mixture import GaussianMixture, checked_mixture
from .lanczos import context_matrices, lanczos
from .runtime.memory import require_memory
from .sampling import Draw, TaskSource
from .tensors import context_tokens


@dataclass(frozen=True, eq=False)
class Contexts:
    """T tasks as the model sees them. With ``theta = model.direction(matrices)``, a task's margin is
    ``(theta * queries).sum(-1)``, and an attack of a given radius takes ``radius * theta.norm(dim=-1)`` off it.

    Attributes:
        matrices: context matrices, (T, k+1, k+1), where k = d until they are compressed.
        queries: one query a task, times its label, (T, k).
        basis: after compression, the (T, k, d) rows that span each task's k coordinates.
    """

    matrices: Tensor
    queries: Tensor
    basis: Tensor | None = None

    def __post_init__(self) -> None:
        size = self.queries.shape[-1] + 1
        if self.queries.ndim != 2 or self.matrices.shape != (len(self.queries), size, size):
            raise ValueError(
                f"matrices and queries must have shapes (T, k+1, k+1) and (T, k); got "
                f"{tuple(self.matrices.shape)} and {tuple(self.queries.shape)}."
            )

    def compress(self, order: int) -> "Contexts":
        """Keep ``order`` Lanczos vectors of each task. Valid for four-scalar models, and exact at order d.

        Below d, compare ``lift(model.direction(...))`` with the dense direction once the model is trained.
        """
        G, order = self.matrices, min(whole_number("order", order), self.queries.shape[1])
        bands, basis = lanczos(lambda vector: vector @ G[:, :-1, :-1], G[:, -1, :-1], self.queries, order)
        matrices = context_matrices(bands)
        matrices[:, -1, -1] = G[:, -1, -1]
        return Contexts(matrices, bands[:, 2].clone(), basis if self.basis is None else basis @ self.basis)

    def lift(self, directions: Tensor) -> Tensor:
        """Directions (T, k) in the d original coordinates."""
        return directions if self.basis is None else (directions[:, None].to(self.basis) @ self.basis)[:, 0]


def context_matrix(x: ArrayLike | Tensor, y: ArrayLike | Tensor) -> Tensor:
    """G of Eq. A47, (..., d+1, d+1), from demonstrations x (..., N, d) and their labels y (..., N)."""
    tokens = context_tokens(x, y)
    return tokens.mT @ tokens / tokens.shape[-2]


def sample_contexts(
    mixture: GaussianMixture, tasks: int, demonstrations: int, seed: int = 0, order: int | None = None
) -> Contexts:
    """Draw float64 contexts with the exact law of N demonstrations, without drawing those.

    They are the tasks that ``train`` uses on the CPU for this seed, in the mixture's own coordinates. They are
    not rotated, so an unrestricted model needs ``sample_tokens`` instead. ``order`` compresses them.
    """
    source = TaskSource(checked_mixture(mixture).aligned, tasks, demonstrations, seed, "training")
    d = mixture.dimension
    size = d if order is None else min(whole_number("order", order), d)
    numbers = (size + 1) ** 2 + (0 if order is None else size * d)  # held twice, as the blocks are joined
    require_memory(16 * source.tasks * numbers, torch.device("cpu"), tasks=source.tasks, d=d)
    axes, draws = torch.tensor(mixture.axes.T), (source.draw([block]) for block in source.blocks)
    if order is None:
        turn = torch.block_diag(axes, torch.ones(1, 1))
        parts = [(turn.T @ draw.matrices() @ turn, draw.queries @ axes) for draw in draws]
        return Contexts(*map(torch.cat, zip(*parts, strict=True)))
    at_once = 1 + 2**20 // d**2  # tasks, since each needs a d × d factor
    compressed = (
        Draw._make((*few, draw.deviations)).compress(size)
        for draw in draws
        for few in zip(*(field.split(at_once) for field in draw[:-1]), strict=True)
    )
    bands, basis = map(torch.cat, zip(*compressed, strict=True))
    return Contexts(context_matrices(bands), bands[:, 2].clone(), basis @ axes)
