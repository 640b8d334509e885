"""Scoring any model by calling it: exactly if its scores prove linear in the query, and otherwise by search."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..contexts import context_matrix
from ..loss import Threat
from ..runtime.devices import full_precision
from ..sampling import BLOCK, TaskSource
from ..streams import stream
from ..tokens import Tokens, draw_tokens
from .gaussian import rotated_errors
from .models import Model, linear_transformer_in
from .pgd import Scorer, steepest
from .score import Errors, Score, Scoring
from .search import least_margins
from .trial import checked_input_kind, scores_of

QUERIES = 200  # in each task drawn from a mixture, as in Appendix A.1
_NUMBERS_AT_ONCE = 2**23  # in a batch's tokens, and in its attention matrices if the model has those


class _NotLinear(Exception):
    pass


def score_on_tokens(model: Model, source: TaskSource | Tokens, scoring: Scoring) -> Score:
    """One task that is not linear puts all of them under search, so that a score rests on one kind of attack."""
    threat, batches = scoring.threat, partial(_batches, source, scoring.conditions["test_seed"])

    def errors_by(attack: Callable[[Scorer, Tokens, np.random.Generator], Errors]) -> Iterator[Errors]:
        for batch, random in batches():
            x, y, queries, labels = (part.to(like) for part in batch)
            yield attack(
                partial(scores_of, model, x, y), Tokens(x, y, queries, labels, batch.rotations), random
            )

    first, random = next(batches())
    score = partial(scoring.score, cosine=math.nan, order=first.x.shape[-1], compression_error=0.0)
    with full_precision():
        like = checked_input_kind(model, first, random, scoring.engine.device)
        with suppress(_NotLinear):
            return score(errors_by(partial(_exact_errors, model, source, threat)))
        return score(errors_by(lambda *given: _counted(*least_margins(threat, *given))), attack="pgd")


def _batches(source: TaskSource | Tokens, seed: int) -> Iterator[tuple[Tokens, np.random.Generator]]:
    if isinstance(source, Tokens):
        T, N, d, M = *source.x.shape, source.queries.shape[1]
    else:
        T, N, d, M = source.tasks, source.demonstrations, source.mixture.dimension, QUERIES
    size = int(np.clip(_NUMBERS_AT_ONCE // ((N + M) * max(N + M, d)), 1, BLOCK))
    for block, start in enumerate(range(0, T, size)):
        random = stream(seed, "evaluation", block)
        if isinstance(source, Tokens):
            yield Tokens(*(part[start : start + size] for part in source)), random
        else:
            yield draw_tokens(random, source.mixture, min(size, T - start), N, M), random


def _exact_errors(
    model: Model,
    source: TaskSource | Tokens,
    threat: Threat,
    score: Scorer,
    batch: Tokens,
    random: np.random.Generator,
) -> Errors:
    if isinstance(source, Tokens) and (linear := linear_transformer_in(model, batch)):
        # Eq. 4 needs no test of linearity, which rounding could fail on a prompt with a far row.
        theta = linear.direction(context_matrix(batch.x.double(), batch.y).nan_to_num())
        theta = theta / theta.abs().amax(dim=-1, keepdim=True).clamp_min(1e-300)  # or a square could overflow
        clean = batch.labels * (batch.queries.to(theta) @ theta[..., None])[..., 0]
        return _counted(clean, clean - threat.cost(theta)[:, None])
    theta, bias = _linear_rule(score, batch.queries)
    worst = batch.queries - threat.radius * batch.labels[..., None] * steepest(theta, threat.norm)[:, None]
    # A kink may lie to either side of a query, and not only along its worst attack.
    aside = steepest(torch.from_numpy(random.standard_normal(worst.shape)), threat.norm).to(batch.queries)
    tried = batch.queries, worst.nan_to_num(0, 0, 0).to(batch.queries), batch.queries + threat.radius * aside
    scores = torch.stack([score(points) for points in tried])
    predicted = (torch.stack(tried).double() @ theta[..., None])[..., 0] + bias[:, None]
    # Half precision would hide a real curve in its rounding, so it is held to single precision.
    precision = math.sqrt(torch.finfo(torch.promote_types(scores.dtype, torch.float32)).eps)
    slack = precision * predicted.abs().amax(dim=-1, keepdim=True)
    # A task that overflowed is wholly wrong under any attack, so it is no reason to search.
    overflowed = ~scores[0].isfinite().all(dim=-1, keepdim=True)
    if not (overflowed | (predicted.isfinite() & ((scores - predicted).abs() <= slack))).all():
        raise _NotLinear
    if isinstance(source, Tokens):
        return _counted(*batch.labels * scores[:2])
    assert batch.rotations is not None
    theta = theta.masked_fill(overflowed, math.nan)
    return rotated_errors(theta, batch.rotations.to(theta.device), source.mixture, threat, bias)


def _linear_rule(score: Scorer, queries: Tensor) -> tuple[Tensor, Tensor]:
    """θ and the bias of each task's rule if it is linear, from its scores at zero and along each axis."""
    T, M, d = queries.shape
    length = float(queries.norm(dim=-1).mean()) or 1.0
    probes = queries.new_zeros(T, M * math.ceil((d + 1) / M), d)  # M at a time, as the model expects
    probes[:, 1 : d + 1] = length * torch.eye(d).to(probes)
    scores = torch.cat([score(part) for part in probes.split(M, dim=1)], dim=1).double()
    return (scores[:, 1 : d + 1] - scores[:, :1]) / float(probes[0, 1, 0]), scores[:, 0]


def _counted(clean: Tensor, attacked: Tensor) -> Errors:
    """Errors from each query's margins. A tie is a mistake, and so is every query of a task that overflowed."""
    finite = clean.isfinite().all(dim=1, keepdim=True)
    right = finite & (clean > 0)
    shares = (1 - part.double().mean(dim=1).cpu().numpy() for part in (right, right & (attacked > 0)))
    return Errors(next(shares), next(shares), int((~finite).sum()))
