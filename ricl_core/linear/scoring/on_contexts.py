"""Scoring a linear transformer through its direction θ(G), with no tokens drawn."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ...theory import GaussianMixture, plug_in_rule
from ..ladder import sufficient_order
from ..loss import Threat
from ..model import LinearTransformer
from ..sampling import BLOCK, TaskSource
from ..streams import stream
from ..tokens import haar_rotations
from .gaussian import rotated_errors
from .held_out import errors_on
from .models import is_four_scalar
from .score import Errors, Score, Scoring


def score_on_contexts(
    model: LinearTransformer, mixture: GaussianMixture, source: TaskSource, scoring: Scoring
) -> Score:
    """Four scalars under an ℓ₂ attack get compressed contexts. All else needs dense, rotated ones."""
    threat, engine = scoring.threat, scoring.engine
    with engine.active():
        if is_four_scalar(model) and threat.norm == 2:
            assert model.coefficients is not None
            weights = model.coefficients.detach().to(engine.device, torch.float64)
            order, error = sufficient_order(weights, source, engine)
            chunks = errors_on(weights, source, order, threat, engine)
        else:
            order, error, chunks = mixture.dimension, 0.0, _dense_errors(model, source, threat)
        cosine = _cosine_with_bayes(model, mixture, threat, source.seed)
        return scoring.score(chunks, cosine=cosine, order=order, compression_error=error)


def _dense_errors(model: LinearTransformer, source: TaskSource, threat: Threat) -> Iterator[Errors]:
    for block in source.blocks:
        contexts = source.draw([block], next(model.parameters()).device).matrices()
        yield rotated_errors(*_when_rotated(model, contexts, source.seed, block), source.mixture, threat)


def _when_rotated(model: LinearTransformer, G: Tensor, seed: int, block: int = 0) -> tuple[Tensor, Tensor]:
    """The model's θ after each context gets a random rotation, and those rotations."""
    U = G.new_tensor(haar_rotations(stream(seed, "rotations", block), len(G), G.shape[-1] - 1))
    turn = torch.nn.functional.pad(U, (0, 1, 0, 1))
    turn[:, -1, -1] = 1
    return model.direction(turn @ G @ turn.mT).to(U), U


@np.errstate(all="ignore")
def _cosine_with_bayes(
    model: LinearTransformer, mixture: GaussianMixture, threat: Threat, seed: int
) -> float:
    if threat.norm != 2 or threat.radius >= np.linalg.norm(mixture.mean):
        return math.nan
    bayes = mixture.axes @ plug_in_rule(mixture.aligned.mean, mixture.variances, threat.radius)
    if is_four_scalar(model):  # the same for every rotation
        directions = model.direction(mixture.context)[None]
    else:
        theta, U = _when_rotated(model, torch.tensor(mixture.context).expand(BLOCK, -1, -1), seed)
        directions = (theta[:, None] @ U)[:, 0]
    # Divided by their largest entries, so that no square overflows.
    b, *thetas = (each / np.abs(each).max() for each in (bayes, *directions.cpu().numpy()))
    return float(np.clip([a @ b / math.sqrt((a @ a) * (b @ b)) for a in thetas], -1, 1).mean())
