"""Scoring a linear transformer through its direction θ(G), with no tokens drawn."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...theory import GaussianMixture, plug_in_rule
from ..engines.engine import Engine
from ..ladder import sufficient_order
from ..loss import Threat
from ..model import LinearTransformer
from ..runtime.progress import progress_bar
from ..sampling import BLOCK, TaskSource
from ..streams import stream
from ..tokens import haar_rotations
from .gaussian import Directions, cosine, gaussian_errors, turned_back
from .held_out import directions_on
from .models import is_four_scalar
from .score import Errors, Score


def score_on_contexts(
    model: LinearTransformer,
    mixture: GaussianMixture,
    source: TaskSource,
    threat: Threat,
    engine: Engine,
    progress: bool,
    conditions: dict[str, Any],
) -> Score:
    """Four scalars under an ℓ₂ attack get compressed contexts. All else needs dense, rotated ones."""
    chunks: Iterator[Errors]
    if is_four_scalar(model) and threat.norm == 2:
        assert model.coefficients is not None
        weights = model.coefficients.detach().to(engine.device, torch.float64)
        order, error = sufficient_order(weights, source, engine)
        chunks = (gaussian_errors(rules, threat) for rules in directions_on(weights, source, order, engine))
    else:
        device = next(model.parameters()).device
        order, error, chunks = mixture.dimension, 0.0, _rotated_errors(model, source, threat, device)
    parts = []
    with progress_bar("testing", source.tasks, "task", progress) as tick, engine.active():
        for part in chunks:
            parts.append(part)
            tick(len(part.clean))
        agreement = _cosine_with_bayes(model, mixture, threat, source.seed)
    return Score.of(parts, cosine=agreement, order=order, compression_error=error, conditions=conditions)


def _rotated_errors(
    model: LinearTransformer, source: TaskSource, threat: Threat, device: torch.device
) -> Iterator[Errors]:
    for block in source.blocks:
        latent, d = source.draw([block], device).matrices(), source.mixture.dimension
        U = torch.from_numpy(haar_rotations(stream(source.seed, "rotations", block), len(latent), d)).to(
            device
        )
        yield gaussian_errors(_rules_when_turned(model, latent, U, source.mixture), threat, U)


def _rules_when_turned(
    model: LinearTransformer, G: Tensor, U: Tensor, mixture: GaussianMixture
) -> Directions:
    turn = torch.nn.functional.pad(U, (0, 1, 0, 1))
    turn[:, -1, -1] = 1
    return turned_back(model.direction(turn @ G @ turn.mT).to(U), U, mixture)


def _cosine_with_bayes(
    model: LinearTransformer, mixture: GaussianMixture, threat: Threat, seed: int
) -> float:
    if threat.norm != 2 or threat.radius >= np.linalg.norm(mixture.mean):
        return math.nan
    bayes = mixture.axes @ plug_in_rule(mixture.aligned.mean, mixture.variances, threat.radius)
    if is_four_scalar(model):  # the same for every rotation
        return cosine(model.direction(mixture.context).cpu().numpy(), bayes)
    U = torch.from_numpy(haar_rotations(stream(seed, "rotations"), BLOCK, mixture.dimension))
    rules = _rules_when_turned(model, torch.tensor(mixture.context), U, mixture)
    return float(np.mean([cosine(theta, bayes) for theta in rules.theta.numpy()]))
