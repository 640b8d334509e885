"""Turning a caller's arrays into checked tensors."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..theory.checks import finite_array


def as_tensor(name: str, value: ArrayLike | Tensor) -> Tensor:
    """A finite floating-point tensor that keeps float32 and gradients; anything else becomes float64."""
    if isinstance(value, Tensor) and value.is_floating_point():
        if not value.isfinite().all():
            finite_array(name, value)
        return value
    tensor = torch.from_numpy(finite_array(name, value))
    if isinstance(value, Tensor):
        return tensor.to(value.device)
    return tensor.float() if getattr(value, "dtype", None) == np.float32 else tensor


def check_labels(name: str, labels: ArrayLike | Tensor, points: Tensor) -> Tensor:
    """One label of ±1 for each of ``points``, in their precision."""
    signs = as_tensor(name, labels).to(points)
    if signs.shape != points.shape[:-1]:
        raise ValueError(f"{name} must have shape {tuple(points.shape[:-1])}; got {tuple(signs.shape)}.")
    if (wrong := signs[signs.abs() != 1]).numel():
        raise ValueError(f"{name} must be −1 or +1; got {wrong[0]:g}. For labels of 0 and 1, pass 2 * y − 1.")
    return signs


def context_tokens(x: ArrayLike | Tensor, y: ArrayLike | Tensor) -> Tensor:
    """Demonstrations as rows (x, y), of shape (..., N, d+1)."""
    x = as_tensor("x", x)
    if x.ndim < 2 or 0 in x.shape[-2:]:
        raise ValueError(f"x must have shape (..., N, d) with N, d ≥ 1; got {tuple(x.shape)}.")
    return torch.cat([x, check_labels("y", y, x)[..., None]], dim=-1)
