"""Test tasks, reduced to what a four-scalar model's error depends on, and shared between models."""

from collections.abc import Iterator
from functools import lru_cache, partial

import torch
from torch import Tensor

from ..engines.engine import Engine
from ..lanczos import context_matrices
from ..model import scalar_direction
from ..sampling import TaskSource
from .gaussian import Directions

_MOST_KEPT = 2**27  # bytes
_CHUNK, _GPU_CHUNK = 512, 8192  # tasks


def directions_on(weights: Tensor, source: TaskSource, order: int, engine: Engine) -> Iterator[Directions]:
    """The model's direction on each task. Drawing the tasks is most of the work, so the latest are kept."""
    shared = source.shared_order(order)
    if 8 * source.tasks * (shared + 3) * shared > _MOST_KEPT:
        yield from map(partial(_directions, weights), _summaries(source, order, engine))
        return
    kept = _kept_summaries(source, shared, engine)[:, : order + 3, :order]
    chunks = kept.split(_GPU_CHUNK if engine.device.type == "cuda" else _CHUNK)
    yield from engine.map(partial(_directions, weights), chunks)


def _summaries(source: TaskSource, order: int, engine: Engine) -> Iterator[Tensor]:
    """For each task, k + 3 rows of length k: its context's diagonal and couplings, then μ and Σ in its basis."""
    mean = torch.tensor(source.mixture.mean, device=engine.device)
    variances = torch.tensor(source.mixture.variances, device=engine.device)
    for diagonal, couplings, _, basis in engine.compress(source, order):
        vectors = torch.stack([diagonal, couplings, basis @ mean], dim=1)
        yield torch.cat([vectors, basis * variances @ basis.mT], dim=1)


def _directions(weights: Tensor, summaries: Tensor) -> Directions:
    contexts = context_matrices(summaries[:, 0], summaries[:, 1])
    return Directions(scalar_direction(weights, contexts), summaries[:, 2], summaries[:, 3:])


@lru_cache(maxsize=1)
def _kept_summaries(source: TaskSource, order: int, engine: Engine) -> Tensor:
    # One allocation, because small ones kept between the large passing ones would double the process's memory.
    kept, filled = torch.empty(source.tasks, order + 3, order, dtype=torch.float64, device=engine.device), 0
    for part in _summaries(source, order, engine):
        kept[filled : filled + len(part)] = part
        filled += len(part)
    return kept
