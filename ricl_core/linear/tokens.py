"""Eq. 1 taken literally: rotated tasks, token by token."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..theory import GaussianMixture
from ..theory.checks import Array, whole_number
from ..theory.mixture import checked_mixture
from .streams import stream


@dataclass(frozen=True, eq=False)
class Tokens:
    """T tasks, which ``sample_tokens`` gives in float64.

    Attributes:
        x: demonstrations, (T, N, d).
        y: their labels, (T, N).
        queries: (T, M, d).
        labels: the queries' labels, (T, M).
        rotations: each task's basis U, (T, d, d), if it has one.
    """

    x: Tensor
    y: Tensor
    queries: Tensor
    labels: Tensor
    rotations: Tensor | None = None


def sample_tokens(
    mixture: GaussianMixture, tasks: int, demonstrations: int, queries: int = 1, seed: int = 0
) -> Tokens:
    """Draw x = y U a with a ~ N(μ, Σ), and a fresh Haar rotation U for each task."""
    T, N = whole_number("tasks", tasks), whole_number("demonstrations", demonstrations)
    random = stream(whole_number("seed", seed, least=0), "tokens")
    return draw_tokens(random, checked_mixture(mixture), T, N, whole_number("queries", queries))


def draw_tokens(random: np.random.Generator, mixture: GaussianMixture, T: int, N: int, M: int) -> Tokens:
    d, count = mixture.dimension, N + M
    rotations = haar_rotations(random, T, d)
    a = mixture.mean + (random.standard_normal((T, count, d)) * np.sqrt(mixture.variances)) @ mixture.axes.T
    y = random.choice([-1.0, 1.0], (T, count))
    x = y[..., None] * (a @ rotations.mT)
    return Tokens(*map(torch.from_numpy, (x[:, :N], y[:, :N], x[:, N:], y[:, N:], rotations)))


def haar_rotations(random: np.random.Generator, count: int, d: int) -> Array:
    """Uniform orthogonal matrices, (count, d, d)."""
    q, r = np.linalg.qr(random.standard_normal((count, d, d)))
    return q * np.sign(r.diagonal(axis1=1, axis2=2))[:, None]  # QR alone is not uniform
