"""Binary in-context tasks, each made from a pair of classes."""

from itertools import combinations

import numpy as np
import torch

from ..linear.tokens import Tokens
from .features import Classes
from .protocol import Protocol

Episodes = Tokens  # few-shot learning's word for such tasks


def pretraining_episodes(classes: Classes, protocol: Protocol, rng: np.random.Generator) -> Tokens:
    """One epoch: shuffle the classes and pair neighbours. With an odd number, the last one sits out."""
    order = rng.permutation(len(classes.names))
    size = protocol.demonstrations + protocol.queries
    drawn = np.stack([_draw(classes.train[index], size, rng) for index in order[: len(order) // 2 * 2]])
    return _pair_up(drawn[:, : protocol.demonstrations], drawn[:, protocol.demonstrations :])


def held_out_episodes(classes: Classes, protocol: Protocol, rng: np.random.Generator) -> Tokens:
    """Every pair of classes once, with training images as demonstrations and query images as queries."""
    members = [
        index for pair in combinations(range(len(classes.names)), 2) for index in rng.permutation(pair)
    ]
    return _pair_up(
        np.stack([_draw(classes.train[index], protocol.demonstrations, rng) for index in members]),
        np.stack([_draw(classes.query[index], protocol.queries, rng) for index in members]),
    )


def _draw(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return rows[rng.choice(len(rows), count, replace=False)]


def _pair_up(demonstrations: np.ndarray, queries: np.ndarray) -> Tokens:
    """Join classes 2t and 2t + 1, each (count, d), into task t, with labels -1 and +1."""
    fields = []
    for rows in (demonstrations, queries):
        classes, count, width = rows.shape
        labels = torch.tensor([-1.0, 1.0]).repeat_interleave(count).repeat(classes // 2, 1)
        fields += [torch.from_numpy(rows).reshape(classes // 2, 2 * count, width), labels]
    return Tokens(*fields)
