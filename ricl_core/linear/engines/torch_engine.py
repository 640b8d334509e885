"""The PyTorch engine: the loss exactly as the mathematics writes it, with gradients by autograd."""

import torch
from torch import Tensor

from ...theory.checks import Array
from ..lanczos import context_matrices
from ..loss import Threat, robust_loss
from ..model import scalar_direction


class Objective:
    """The robust logistic loss and its gradient, in float32."""

    def __init__(self, bands: Tensor, depth: int, radius: float) -> None:
        matrices, queries = context_matrices(bands), bands[:, 2]
        # Autograd keeps about four matrices a layer. Fixed budgets keep the order of summation fixed.
        size = max(1, budget(bands.device) // (16 * depth * matrices[0].numel()))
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


def budget(device: torch.device) -> int:
    """Bytes for one chunk's intermediate results."""
    return torch.cuda.get_device_properties(device).total_memory // 8 if device.type == "cuda" else 2**25
