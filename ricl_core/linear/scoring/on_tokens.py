"""Scoring any model by calling it: exactly if its scores prove linear in the query, and otherwise by PGD."""

import hashlib
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..engines.engine import Engine
from ..loss import Threat
from ..runtime.devices import full_precision
from ..runtime.progress import progress_bar
from ..sampling import BLOCK, TaskSource
from ..streams import stream
from ..tensors import as_tensor, check_labels
from ..tokens import Tokens, draw_tokens
from .gaussian import gaussian_errors, turned_back
from .models import Model, placed, weights_of
from .pgd import Scorer, pgd, steepest
from .score import Errors, Score

QUERIES = 200  # in each task drawn from a mixture, as in Appendix A.1
PGD_STARTS, PGD_STEPS = 6, 20  # a model trained against PGD learns dips that trap a single start
_NUMBERS_AT_ONCE = 2**23  # in a batch's tokens, and in its attention matrices if the model has those


@dataclass(frozen=True)
class OwnTasks:
    """A caller's tasks, checked."""

    tokens: Tokens

    @classmethod
    def checked(cls, given: Any) -> "OwnTasks":
        parts = (given.x, given.y, given.queries, given.labels) if isinstance(given, Tokens) else given
        if not isinstance(parts, tuple | list) or len(parts) != 4:
            raise ValueError(
                f"mixture must be a GaussianMixture, or tasks as (x, y, queries, labels); got {given!r:.80}."
            )
        x, queries = as_tensor("x", parts[0]).detach(), as_tensor("queries", parts[2]).detach()
        fits = x.ndim == queries.ndim and (x.shape[:-2], x.shape[-1:]) == (
            queries.shape[:-2],
            queries.shape[-1:],
        )
        if x.ndim not in (2, 3) or not fits or not (x.numel() and queries.numel()):
            raise ValueError(
                f"x and queries must have shapes (T, N, d) and (T, M, d), or (N, d) and (M, d); got "
                f"{tuple(x.shape)} and {tuple(queries.shape)}."
            )
        tensors = x, check_labels("y", parts[1], x), queries, check_labels("labels", parts[3], queries)
        return cls(Tokens(*(part if x.ndim == 3 else part[None] for part in tensors)))

    @property
    def parts(self) -> tuple[Tensor, ...]:
        return self.tokens.x, self.tokens.y, self.tokens.queries, self.tokens.labels

    @property
    def dimension(self) -> int:
        return self.tokens.x.shape[-1]

    def summary(self) -> dict[str, Any]:
        """Their sizes, and a digest that tells them from other tasks."""
        digest, (T, N) = hashlib.sha256(), self.tokens.y.shape
        for part in self.parts:
            digest.update(part.cpu().double().numpy().tobytes())
        return {"test_tasks": T, "test_demonstrations": N, "fingerprint": digest.hexdigest()[:16]}


class _NotLinear(Exception):
    pass


def score_on_tokens(
    model: Model,
    source: TaskSource | OwnTasks,
    threat: Threat,
    seed: int,
    engine: Engine,
    progress: bool,
    conditions: dict[str, Any],
) -> Score:
    """One task that is not linear puts all of them under PGD, so that a score rests on one kind of attack."""
    model = placed(model, engine.device)
    weights = weights_of(model)
    tasks, _, d = _sizes(source)

    def errors_by(attack: Callable[[Scorer, Tokens, np.random.Generator], Errors]) -> list[Errors]:
        parts = []
        with progress_bar("testing", tasks, "task", progress) as tick, full_precision():
            for batch, random in _batches(source, seed):
                tensors = batch.x, batch.y, batch.queries, batch.labels
                x, y, queries, labels = (part if weights is None else part.to(weights) for part in tensors)
                score = partial(_scores, model, x, y)
                parts.append(attack(score, Tokens(x, y, queries, labels, batch.rotations), random))
                tick(len(x))
        return parts

    try:
        attack, parts = "exact", errors_by(partial(_exact_errors, source, threat))
    except _NotLinear:
        attack, parts = "pgd", errors_by(partial(_pgd_errors, threat))
    return Score.of(
        parts, cosine=math.nan, order=d, compression_error=0.0, attack=attack, conditions=conditions
    )


def _sizes(source: TaskSource | OwnTasks) -> tuple[int, int, int]:
    """T, N + M and d."""
    if isinstance(source, TaskSource):
        return source.tasks, source.demonstrations + QUERIES, source.mixture.dimension
    T, N, d = source.tokens.x.shape
    return T, N + source.tokens.queries.shape[1], d


def _batches(source: TaskSource | OwnTasks, seed: int) -> Iterator[tuple[Tokens, np.random.Generator]]:
    tasks, length, d = _sizes(source)
    size = int(np.clip(_NUMBERS_AT_ONCE // (length * max(length, d)), 1, BLOCK))
    for block, start in enumerate(range(0, tasks, size)):
        random = stream(seed, "evaluation", block)
        if isinstance(source, OwnTasks):
            yield Tokens(*(part[start : start + size] for part in source.parts)), random
        else:
            count = min(size, tasks - start)
            yield draw_tokens(random, source.mixture, count, source.demonstrations, QUERIES), random


def _scores(model: Model, x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
    scores = model(x, y, queries)
    if not isinstance(scores, Tensor) or scores.shape not in (queries.shape[:-1], (*queries.shape[:-1], 1)):
        raise ValueError(
            f"model(x, y, queries) must give a tensor of one score a query, {tuple(queries.shape[:-1])}; got "
            f"{type(scores).__name__} of shape {tuple(getattr(scores, 'shape', ()))}."
        )
    return scores.reshape(queries.shape[:-1])


def _exact_errors(
    source: TaskSource | OwnTasks, threat: Threat, score: Scorer, batch: Tokens, random: np.random.Generator
) -> Errors:
    theta, bias = _linear_rule(score, batch.queries)
    worst = batch.queries - threat.radius * batch.labels[..., None] * steepest(theta, threat.norm)[:, None]
    # A kink may lie to either side of a query, and not only along its worst attack.
    aside = threat.radius * steepest(torch.from_numpy(random.standard_normal(worst.shape)), threat.norm).to(
        batch.queries
    )
    margins = []
    for points in (batch.queries, worst.nan_to_num(0, 0, 0).to(batch.queries), batch.queries + aside):
        scores, predicted = score(points), (points.double() @ theta[..., None])[..., 0] + bias[:, None]
        precision = math.sqrt(torch.finfo(points.dtype).eps)
        # A comparison with NaN is false, so a task that overflowed passes here, and is then counted as wrong.
        if ((scores - predicted).abs() > precision * predicted.abs().amax(dim=1, keepdim=True)).any():
            raise _NotLinear
        if (scores.isfinite().all(dim=1) != predicted.isfinite().all(dim=1)).any():
            raise _NotLinear
        margins.append(batch.labels * scores)
    if isinstance(source, OwnTasks):
        return _counted(*margins[:2])
    assert batch.rotations is not None
    U = batch.rotations.to(theta.device)
    return gaussian_errors(turned_back(theta, U, source.mixture), threat, U, bias)


def _linear_rule(score: Scorer, queries: Tensor) -> tuple[Tensor, Tensor]:
    """θ and the bias of each task's rule if it is linear, from its scores at zero and along each axis."""
    T, M, d = queries.shape
    length = float(queries.norm(dim=-1).mean()) or 1.0
    probes = queries.new_zeros(T, M * math.ceil((d + 1) / M), d)  # M at a time, as the model expects
    probes[:, 1 : d + 1] = length * torch.eye(d).to(probes)
    scores = torch.cat([score(part) for part in probes.split(M, dim=1)], dim=1).double()
    return (scores[:, 1 : d + 1] - scores[:, :1]) / float(probes[0, 1, 0]), scores[:, 0]


def _pgd_errors(threat: Threat, score: Scorer, batch: Tokens, random: np.random.Generator) -> Errors:
    clean = least = batch.labels * score(batch.queries)

    def watched(points: Tensor) -> Tensor:
        nonlocal least
        scores = score(points)
        if points.requires_grad and not scores.requires_grad:
            raise ValueError(
                "The model is not linear in the query, so the attack needs its gradient; its scores have none. "
                "Remove any detach or no_grad from its forward."
            )
        least = least.minimum(batch.labels * scores.detach())  # an error on the way counts too
        return scores

    for _ in range(PGD_STARTS):
        watched(pgd(watched, batch.queries, batch.labels, threat.radius, PGD_STEPS, random, threat.norm))
    if threat.radius and (least == clean).double().mean() > 0.5:
        warnings.warn(
            "PGD could not lower most margins at all, so it may miss errors. Return scores from before any "
            "sign, clamp or saturating function.",
            stacklevel=2,
        )
    return _counted(clean, least)


def _counted(clean: Tensor, attacked: Tensor) -> Errors:
    """Errors from each query's margins. A tie is a mistake, and so is every query of a task that overflowed."""
    finite = clean.isfinite().all(dim=1, keepdim=True)
    right = finite & (clean > 0)
    shares = (1 - part.double().mean(dim=1).cpu().numpy() for part in (right, right & (attacked > 0)))
    return Errors(next(shares), next(shares), int((~finite).sum()))
