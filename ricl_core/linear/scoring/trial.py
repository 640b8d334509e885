"""Trial calls of a caller's model, which find the tensors that it takes and refuse scores that mean nothing."""

import numpy as np
import torch
from torch import Tensor

from ..tokens import Tokens
from .models import Model, weights_of


def scores_of(model: Model, x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
    scores = model(x, y, queries)
    if not isinstance(scores, Tensor) or scores.shape not in (queries.shape[:-1], (*queries.shape[:-1], 1)):
        raise ValueError(
            f"model(x, y, queries) must give a tensor of one score a query, {tuple(queries.shape[:-1])}; got "
            f"{type(scores).__name__} of shape {tuple(getattr(scores, 'shape', ()))}."
        )
    return scores.reshape(queries.shape[:-1]).to(queries.device)


def checked_input_kind(
    model: Model, batch: Tokens, random: np.random.Generator, device: torch.device
) -> Tensor:
    """A tensor with the precision and device that the model takes, once its scores have proved usable."""
    like = _input_kind(model, batch, device)
    x, y, queries, _ = (part.to(like) for part in batch)
    # Far queries and swapped labels bring out the other sign in a model that is only biased.
    far = (
        100 * queries.abs().max().clamp_min(1) * torch.from_numpy(random.normal(size=queries.shape)).to(like)
    )
    trials = (y, queries), (y, queries), (-y, queries), (y, far), (y, -far)
    scores = torch.stack([scores_of(model, x, *trial) for trial in trials]).double().nan_to_num(0, 0, 0)
    if ((scores[0] - scores[1]).abs() > 1e-3 * scores[0].abs().amax(dim=1, keepdim=True)).any():
        raise ValueError(
            "model gave two different scores for the same input, so no attack on it can be checked. If it wraps a "
            "module with dropout, call that module's eval() first. Give any other randomness a fixed seed."
        )
    if (scores > 0).any() != (scores < 0).any():
        raise ValueError(
            f"model's scores are never {'negative' if (scores > 0).any() else 'positive'}, but a score's sign is "
            "its answer. Return logits: for a probability p of label +1, that is torch.logit(p)."
        )
    return like


def _input_kind(model: Model, batch: Tokens, device: torch.device) -> Tensor:
    if (weights := weights_of(model)) is not None:
        return weights
    # A function does not show the layers that it holds, and torch's layers take only their own kind of tensor.
    precisions = torch.float64, torch.float32, torch.float16, torch.bfloat16
    kinds = [torch.empty(0, dtype=each, device=place) for place in ("cpu", device) for each in precisions]
    failures = []
    for like in (batch.x, *kinds):
        try:
            model(batch.x.to(like), batch.y.to(like), batch.queries.to(like))
            return like
        except RuntimeError as failure:
            failures.append(failure)
    raise failures[0]
