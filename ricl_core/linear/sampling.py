"""Exact draws of a context's sufficient statistics, at a cost that does not grow with N.

The sample mean is N(μ, Σ/N), and the scatter about it is an independent Wishart(N−1, Σ), drawn as a
Bartlett factor. Everything is in the eigenbasis of Σ, which the four-scalar family cannot tell from any other.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..theory import GaussianMixture
from ..theory.checks import whole_number
from .lanczos import FIRST_ORDER, Compressed, lanczos
from .normals import keyed_normals
from .runtime.memory import require_memory
from .streams import stream

BLOCK = 64  # tasks that share a random stream


class Draw(NamedTuple):
    """The random numbers behind T contexts. The Bartlett factor has c = min(d, N−1) rows of length d."""

    means: Tensor  # (T, d)
    queries: Tensor  # (T, d), each times its label
    pivots: Tensor  # (T, c): the factor's diagonal
    normals: Tensor  # (T, ·), float32: its entries right of the diagonal, row by row
    deviations: Tensor  # (d,): √(variances / N), which scales its columns

    def factor(self) -> Tensor:
        """F, (T, c, d), such that the feature block of the context is FᵀF + m mᵀ."""
        (count, rows), d = self.pivots.shape, len(self.deviations)
        factor = self.means.new_zeros(count, rows, d)
        i, j = torch.triu_indices(rows, d, offset=1, device=factor.device)
        factor[:, i, j] = self.normals.double()
        factor.diagonal(dim1=1, dim2=2).copy_(self.pivots)
        return factor.mul_(self.deviations)

    def matrices(self) -> Tensor:
        """The dense context matrices of Eq. A46, (T, d+1, d+1)."""
        pad = torch.nn.functional.pad
        rows = torch.cat([pad(self.factor(), (0, 1)), pad(self.means, (0, 1), value=1.0)[:, None]], dim=1)
        return rows.mT @ rows

    def compress(self, order: int) -> Compressed:
        """The same contexts after ``order`` Lanczos steps."""
        rows = torch.cat([self.factor(), self.means[:, None]], dim=1)
        return lanczos(lambda vector: (vector @ rows.mT) @ rows, self.means, self.queries, order)


@dataclass(frozen=True)
class TaskSource:
    """A fixed sequence of tasks. Asking for more extends it without changing the first ones."""

    mixture: GaussianMixture  # diagonal
    tasks: int
    demonstrations: int
    seed: int
    purpose: str

    def __post_init__(self) -> None:
        for name, least in (("tasks", 1), ("demonstrations", 1), ("seed", 0)):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least))
        d = self.mixture.dimension  # whatever uses a source holds a few dense contexts, several times over
        require_memory(32 * min(self.tasks, 8) * d**2, torch.device("cpu"), dimension=d)

    @property
    def blocks(self) -> range:
        return range(math.ceil(self.tasks / BLOCK))

    def shared_order(self, order: int) -> int:
        """The order at which to compress and keep these tasks, so that models of every depth share one draw.

        A lower order is the leading part of a higher one.
        """
        return max(order, min(FIRST_ORDER, self.mixture.dimension, self.demonstrations))

    def draw(self, blocks: Sequence[int], device: torch.device | str = "cpu") -> Draw:
        """The tasks of the given blocks."""
        on_gpu = torch.device(device).type == "cuda"
        parts = [self._draw_block(block, on_gpu) for block in blocks]
        deviations = torch.tensor(np.sqrt(self.mixture.variances / self.demonstrations), device=device)
        columns = parts[0] if len(parts) == 1 else [torch.cat(column) for column in zip(*parts, strict=True)]
        means, queries, pivots, last = (column.to(device) for column in columns)
        normals = keyed_normals(last, self._entries) if on_gpu else last
        return Draw(means, queries, pivots, normals, deviations)

    @property
    def _entries(self) -> int:
        """Of the Bartlett factor, right of its diagonal. These d²/2 numbers are nearly all of the work."""
        rows = min(self.mixture.dimension, self.demonstrations - 1)
        return rows * self.mixture.dimension - rows * (rows + 1) // 2

    def _draw_block(self, block: int, on_gpu: bool) -> list[Tensor]:
        """Means, queries, pivots and normals. A GPU gets a key for each task, and draws the normals itself."""
        random = stream(self.seed, self.purpose, block)
        d, N, count = self.mixture.dimension, self.demonstrations, min(BLOCK, self.tasks - block * BLOCK)
        rows = min(d, N - 1)
        noise = random.standard_normal((2, BLOCK, d)) * np.sqrt(self.mixture.variances)
        means, queries = self.mixture.mean + noise[0] / math.sqrt(N), self.mixture.mean + noise[1]
        pivots = np.sqrt(random.chisquare(float(N - 1) - np.arange(rows), (BLOCK, rows)))
        if on_gpu:
            last: np.ndarray = random.integers(2**63, size=count)
        else:
            last = random.standard_normal((count, self._entries), dtype=np.float32)
        return [torch.from_numpy(part[:count]) for part in (means, queries, pivots, last)]
