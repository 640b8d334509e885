"""Telling what kind of model a caller has passed, and running it without changing it."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TypeVar

import torch
from torch import Tensor, nn

from ...theory import GaussianMixture
from ..contexts import context_matrix
from ..model import LinearTransformer
from ..tensors import is_overridden
from ..tokens import sample_tokens

# From x (T, N, d), y (T, N) and queries (T, M, d) to scores (T, M).
Model = Callable[[Tensor, Tensor, Tensor], Tensor]
_Any = TypeVar("_Any", bound=Model)
_TRIAL_LENGTH = 256


def uncompiled(model: _Any) -> _Any:
    """The module that ``torch.compile`` has wrapped, or else ``model``."""
    if isinstance(model, nn.Module) and type(model).__name__ == "OptimizedModule":  # the class is not public
        return next(model.children())  # type: ignore[return-value]
    return model


def linear_transformer_in(
    model: Model, mixture: GaussianMixture, demonstrations: int
) -> LinearTransformer | None:
    """The linear transformer that ``model`` is, or is compiled from, if calling it runs Eq. 4 and nothing else."""
    if (inner := _running_eq_4(model)) is None:
        return None
    # Hooks and wrappers show only in the scores.
    trial = sample_tokens(mixture, 1, min(demonstrations, _TRIAL_LENGTH), queries=8)
    theirs, literal = (call(trial.x, trial.y, trial.queries) for call in (model, inner.forward))
    slack = 1e-9 * float(literal.nan_to_num(0, 0, 0).abs().max())
    is_same = theirs.shape == literal.shape and theirs.to(literal).allclose(literal, 0, slack, equal_nan=True)
    return inner if is_same else None


def as_defined(model: Model) -> Model:
    """``model``, unless it redefines only ``direction``. Its scores then come from that, as on a mixture."""
    inner = _running_eq_4(model)
    if inner is None or not is_overridden(inner, LinearTransformer.direction):
        return model
    return lambda x, y, queries: queries @ inner.direction(context_matrix(x, y)).to(queries)[..., None]


def _running_eq_4(model: Model) -> LinearTransformer | None:
    inner = uncompiled(model)
    is_eq_4 = isinstance(inner, LinearTransformer) and not is_overridden(inner, LinearTransformer.forward)
    return inner if is_eq_4 else None  # type: ignore[return-value]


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
