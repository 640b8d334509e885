"""Eq. 1 taken literally: rotated tasks, token by token."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..theory.checks import Array, whole_number
from ..theory.mixture import GaussianMixture, checked_mixture
from .runtime.memory import require_memory
from .streams import stream
from .tensors import as_tensor, check_labels


@dataclass(frozen=True, eq=False)
class Tokens:
    """T tasks, each with a prompt and queries. They unpack as ``x, y, queries, labels``, and labels are ±1.

    Attributes:
        x: demonstrations, (T, N, d).
        y: their labels, (T, N).
        queries: (T, M, d).
        labels: the queries' labels, (T, M). ``answers`` is the same tensor.
        rotations: each task's basis U, (T, d, d), if it has one.
    """

    x: Tensor
    y: Tensor
    queries: Tensor
    labels: Tensor
    rotations: Tensor | None = None

    def __iter__(self) -> Iterator[Tensor]:
        return iter((self.x, self.y, self.queries, self.labels))

    @property
    def answers(self) -> Tensor:
        return self.labels

    def batches(self, size: int, device: torch.device) -> Iterator["Tokens"]:
        """The fewest batches of at most ``size`` tasks, as equal as they can be."""
        count = -(-len(self.x) // size)
        for parts in zip(*(field.tensor_split(count) for field in self), strict=True):
            yield Tokens(*(part.to(device) for part in parts))


def checked_tokens(given: Any) -> Tokens:
    """A caller's task or tasks, copied so that an attack can differentiate through them."""
    parts = tuple(given) if isinstance(given, Tokens | tuple | list) else ()
    if len(parts) != 4:
        raise ValueError(
            f"mixture must be a GaussianMixture, or tasks as (x, y, queries, labels); got {given!r:.80}."
        )
    x, queries = as_tensor("x", parts[0]), as_tensor("queries", parts[2])
    fits = x.ndim == queries.ndim in (2, 3) and x.shape[:-2] == queries.shape[:-2]
    if not (fits and x.shape[-1] == queries.shape[-1] and x.numel() and queries.numel()):
        raise ValueError(
            f"x and queries must have shapes (T, N, d) and (T, M, d), or (N, d) and (M, d); got "
            f"{tuple(x.shape)} and {tuple(queries.shape)}."
        )
    tensors = x, check_labels("y", parts[1], x), queries, check_labels("labels", parts[3], queries)
    return Tokens(*((part if x.ndim == 3 else part[None]).detach().clone() for part in tensors))


def fingerprint(tokens: Tokens) -> str:
    """A digest that tells these tasks from others."""
    return hashlib.sha256(b"".join(part.cpu().double().numpy().tobytes() for part in tokens)).hexdigest()[:16]


def sample_tokens(
    mixture: GaussianMixture, tasks: int, demonstrations: int, queries: int = 1, seed: int = 0
) -> Tokens:
    """Draw x = y U a with a ~ N(μ, Σ), and a fresh Haar rotation U for each task, in float64."""
    T, N = whole_number("tasks", tasks), whole_number("demonstrations", demonstrations)
    random = stream(whole_number("seed", seed, least=0), "tokens")
    return draw_tokens(random, checked_mixture(mixture), T, N, whole_number("queries", queries))


def draw_tokens(random: np.random.Generator, mixture: GaussianMixture, T: int, N: int, M: int) -> Tokens:
    d, count = mixture.dimension, N + M
    require_memory(32 * T * count * d, torch.device("cpu"), tasks=T, demonstrations=N, queries=M, dimension=d)
    rotations = haar_rotations(random, T, d)
    a = mixture.mean + (random.standard_normal((T, count, d)) * np.sqrt(mixture.variances)) @ mixture.axes.T
    y = random.choice([-1.0, 1.0], (T, count))
    x = y[..., None] * (a @ rotations.mT)
    return Tokens(*map(torch.from_numpy, (x[:, :N], y[:, :N], x[:, N:], y[:, N:], rotations)))


def haar_rotations(random: np.random.Generator, count: int, d: int) -> Array:
    """Uniform orthogonal matrices, (count, d, d)."""
    require_memory(32 * count * d**2, torch.device("cpu"), tasks=count, dimension=d)
    q, r = np.linalg.qr(random.standard_normal((count, d, d)))
    return q * np.sign(r.diagonal(axis1=1, axis2=2))[:, None]  # QR alone is not uniform
