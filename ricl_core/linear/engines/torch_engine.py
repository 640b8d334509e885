"""The PyTorch engine: the loss exactly as the mathematics writes it, with gradients by autograd."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ...theory.checks import Array
from ..lanczos import Compressed, context_matrices
from ..loss import Threat, robust_loss
from ..model import scalar_direction
from ..sampling import BLOCK, TaskSource


def compress(source: TaskSource, order: int, device: torch.device) -> Iterator[Compressed]:
    """The source's tasks in order, drawn and compressed on ``device`` a chunk at a time."""
    size = max(1, _budget(device) // (32 * BLOCK * (source.mixture.dimension + 1) ** 2))
    for start in source.blocks[::size]:
        yield source.draw(source.blocks[start : start + size], device).compress(order)


class Objective:
    """The robust logistic loss and its gradient, in float32."""

    def __init__(self, bands: Tensor, depth: int, radius: float) -> None:
        matrices, queries = context_matrices(bands[:, 0], bands[:, 1]), bands[:, 2]
        # Autograd keeps about four matrices a layer. Fixed budgets keep the order of summation fixed.
        size = max(1, _budget(bands.device) // (16 * depth * matrices[0].numel()))
        self._chunks = list(zip(matrices.split(size), queries.split(size), strict=True))
        self._tasks, self._threat, self._device = len(bands), Threat(radius), bands.device

    @torch.enable_grad()
    def __call__(self, coefficients: Array) -> tuple[float, Array]:
        weights = torch.tensor(coefficients, device=self._device).requires_grad_()
        loss, gradient = weights.new_zeros(()), torch.zeros_like(weights)
        for matrices, queries in self._chunks:
            part = robust_loss(scalar_direction(weights.float(), matrices), queries, self._threat)
            loss, gradient = loss + part.detach(), gradient + torch.autograd.grad(part, weights)[0]
        return float(loss) / self._tasks, gradient.cpu().numpy() / self._tasks


def _budget(device: torch.device) -> int:
    """Bytes for one chunk's intermediate results."""
    return torch.cuda.get_device_properties(device).total_memory // 8 if device.type == "cuda" else 2**25
