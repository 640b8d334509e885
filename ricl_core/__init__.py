"""Robust in-context learning with linear transformers, after Kumano (arXiv:2610.07754)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .theory import GaussianMixture, margin_risk, robust_bayes, robust_error, standard_bayes

if TYPE_CHECKING:
    from .experiments.predictor import load_model
    from .experiments.records import load_records
    from .linear.construction import construct
    from .linear.contexts import Contexts, context_matrix, sample_contexts
    from .linear.evaluation import evaluate
    from .linear.model import LinearTransformer
    from .linear.tokens import sample_tokens
    from .linear.training import train

# Imported on first use, so that the closed forms load without torch.
_LAZY = {
    "Contexts": "linear.contexts",
    "LinearTransformer": "linear.model",
    "construct": "linear.construction",
    "context_matrix": "linear.contexts",
    "evaluate": "linear.evaluation",
    "load_model": "experiments.predictor",
    "load_records": "experiments.records",
    "sample_contexts": "linear.contexts",
    "sample_tokens": "linear.tokens",
    "train": "linear.training",
}

__all__ = [
    "Contexts",
    "GaussianMixture",
    "LinearTransformer",
    "construct",
    "context_matrix",
    "evaluate",
    "load_model",
    "load_records",
    "margin_risk",
    "robust_bayes",
    "robust_error",
    "sample_contexts",
    "sample_tokens",
    "standard_bayes",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'ricl_core' has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
