"""Test tasks, reduced to what a four-scalar model's error depends on, and shared between models."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import torch
from torch import Tensor

from ..engines.engine import Engine
from ..lanczos import context_matrices
from ..loss import Threat
from ..model import scalar_direction
from ..sampling import TaskSource
from .gaussian import gaussian_errors
from .score import Errors

_MOST_KEPT = 2**27  # bytes
_CHUNK, _GPU_CHUNK = 512, 8192  # tasks


def errors_on(
    weights: Tensor, source: TaskSource, order: int, threat: Threat, engine: Engine
) -> Iterable[Errors]:
    """The model's errors on each task. Drawing the tasks is most of the work, so the latest are kept."""

    def errors(summaries: Tensor) -> Errors:
        theta = scalar_direction(weights, context_matrices(summaries))
        return gaussian_errors(theta, summaries[:, 2], summaries[:, 3:], threat.cost)

    shared = source.shared_order(order)
    if 8 * source.tasks * (shared + 3) * shared > _MOST_KEPT:
        return map(errors, _summaries(source, order, engine))
    kept = _kept_summaries(source, shared, engine)[:, : order + 3, :order]
    return engine.map(errors, kept.split(_GPU_CHUNK if engine.device.type == "cuda" else _CHUNK))


def _summaries(source: TaskSource, order: int, engine: Engine) -> Iterator[Tensor]:
    """For each task, k + 3 rows of length k: its context's diagonal and couplings, then μ and Σ in its basis."""
    mean = torch.tensor(source.mixture.mean, device=engine.device)
    variances = torch.tensor(source.mixture.variances, device=engine.device)
    for bands, basis in engine.compress(source, order):
        yield torch.cat([bands[:, :2], (basis @ mean)[:, None], basis * variances @ basis.mT], dim=1)


@lru_cache(maxsize=1)
def _kept_summaries(source: TaskSource, order: int, engine: Engine) -> Tensor:
    # One allocation, because small ones kept between the large passing ones would double the process's memory.
    kept, filled = torch.empty(source.tasks, order + 3, order, dtype=torch.float64, device=engine.device), 0
    for part in _summaries(source, order, engine):
        kept[filled : filled + len(part)] = part
        filled += len(part)
    return kept
