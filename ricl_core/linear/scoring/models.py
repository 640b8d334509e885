"""Telling what kind of model a caller has passed, and running it without changing it."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TypeVar

import torch
from torch import Tensor, nn

from ..model import LinearTransformer
from ..tensors import is_overridden
from ..tokens import Tokens

# From x (T, N, d), y (T, N) and queries (T, M, d) to scores (T, M).
Model = Callable[[Tensor, Tensor, Tensor], Tensor]
_Any = TypeVar("_Any", bound=Model)


def uncompiled(model: _Any) -> _Any:
    """The module that ``torch.compile`` has wrapped, or else ``model``."""
    if isinstance(model, nn.Module) and type(model).__name__ == "OptimizedModule":  # the class is not public
        return next(model.children())  # type: ignore[return-value]
    return model


def linear_transformer_in(model: Model, trial: Tokens) -> LinearTransformer | None:
    """The linear transformer that ``model`` is, or is compiled from, if calling it runs Eq. 4 and nothing else."""
    inner = uncompiled(model)
    if not isinstance(inner, LinearTransformer) or is_overridden(inner, LinearTransformer.forward):
        return None
    # Hooks and wrappers show only in the scores.
    theirs, literal = (call(trial.x, trial.y, trial.queries) for call in (model, inner.forward))
    size = literal.double().nan_to_num(0, 0, 0).abs().amax(dim=-1, keepdim=True).clamp_min(1e-300)
    is_same = theirs.shape == literal.shape and torch.allclose(
        theirs.to(size) / size, literal / size, rtol=0, atol=1e-9, equal_nan=True
    )
    return inner if is_same else None


def is_four_scalar(model: LinearTransformer) -> bool:
    """Whether ``model.coefficients`` alone decide its direction."""
    methods = LinearTransformer.direction, LinearTransformer.matrices
    return model.coefficients is not None and not any(is_overridden(model, method) for method in methods)


def weights_of(model: Model) -> Tensor | None:
    """One of the model's floating-point tensors, which shows its device and precision."""
    tensors = chain(model.parameters(), model.buffers()) if isinstance(model, nn.Module) else ()
    return next((tensor for tensor in tensors if tensor.is_floating_point()), None)


@contextmanager
def at_test_time(model: Model) -> Iterator[Model]:
    """Gives the model with dropout and the like off. Each module then gets its own mode back."""
    if (weights := weights_of(model)) is not None and weights.is_inference():
        model = copy.deepcopy(model)  # no gradient can pass through weights made in inference mode
    modes = [(module, module.training) for module in model.modules()] if isinstance(model, nn.Module) else []
    if isinstance(model, nn.Module):
        model.eval()
    # cuDNN computes in TF32, and refuses an RNN's backward pass in eval mode.
    cudnn, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        yield model
    finally:
        torch.backends.cudnn.enabled = cudnn
        for module, mode in modes:
            module.train(mode)
