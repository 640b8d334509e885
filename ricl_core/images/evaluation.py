"""Scoring a transformer or a baseline on one seed's test episodes."""

import copy
import math
from functools import partial
from typing import Any

import numpy as np

from ..linear.tokens import Tokens
from .attacks import Reader, attack
from .baselines import linear_distances
from .episodes import held_out_episodes
from .features import Split
from .model import SoftmaxTransformer
from .protocol import Protocol, stream

CURVE = np.arange(21) / 10  # attack strengths at which accuracy is kept, as multiples of the test epsilon


def final_episodes(split: Split, protocol: Protocol, seed: int) -> Tokens:
    """The test episodes, which every model and baseline of a seed shares."""
    return held_out_episodes(split.test, protocol, stream(seed, "test"))


def evaluate_baseline(episodes: Tokens, epsilon: float, test_epsilon: float) -> dict[str, Any]:
    """Exact errors of the plug-in rule for `epsilon`, or of the nearest-mean rule if that is 0."""
    root = math.sqrt(episodes.x.shape[-1])
    return summary_of(linear_distances(episodes, epsilon * root or None), test_epsilon, test_epsilon * root)


def evaluate_transformer(
    model: SoftmaxTransformer, episodes: Tokens, test_epsilon: float, seed: int
) -> dict[str, Any]:
    """Errors under FAB and APGD-CE in float32. PGD runs apart from them, as a check on their strength."""
    radius = test_epsilon * math.sqrt(episodes.x.shape[-1])
    episodes = Tokens(*(field.to(model.roles.device) for field in episodes))
    reader = frozen_reader(model)
    suite, check = (
        attack(reader, episodes, radius, seed, methods).distances.cpu().numpy()
        for methods in (("fab", "apgd"), ("pgd",))
    )
    summary = summary_of(suite, test_epsilon, radius)
    summary["metrics"]["pgd_robust_error"] = float(np.mean(check <= radius))
    summary["metrics"]["broken_by_pgd_alone"] = float(np.mean((check <= radius) & (suite > radius)))
    return summary


def summary_of(distances: np.ndarray, test_epsilon: float, radius: float) -> dict[str, Any]:
    """A query counts as an error at every radius from its distance on."""
    errors = [float(np.mean(distances <= multiple * radius)) for multiple in CURVE.tolist()]
    return {
        "metrics": {"clean_error": errors[0], "robust_error": float(np.mean(distances <= radius))},
        "curve": {"test_epsilon": (CURVE * test_epsilon).round(12).tolist(), "robust_error": errors},
    }


def frozen_reader(model: SoftmaxTransformer) -> Reader:
    """A copy of the model for attacks: it reads a context once, and has no gradients for its weights."""
    model = copy.deepcopy(model).requires_grad_(False)
    return lambda x, y: partial(model.score, memory=model.read(x, y))
