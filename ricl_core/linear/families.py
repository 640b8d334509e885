"""Families of tasks that differ in mixture, radius and prompt length, and one prompt drawn from each task."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..theory.bayes import ridge_strength
from ..theory.checks import Array, real_number, whole_number
from ..theory.mixture import GaussianMixture, checked_mixture

Family = Callable[[np.random.Generator], tuple[GaussianMixture, float, int]]
_MOST_TASKS, _MOST_FEATURES = 10**6, 4096  # each prompt needs the eigenvectors of a d × d matrix


class Prompt(NamedTuple):
    """A task in the eigenbasis of its Σ, and the class means and pooled covariance of one balanced prompt."""

    mixture: GaussianMixture
    radius: float
    rows: int
    half_gap: Array
    covariance: Array


def varied_tasks(rng: np.random.Generator) -> tuple[GaussianMixture, float, int]:
    """A mixture, a radius and a prompt length from the family that the shipped model was pretrained on."""

    def log_uniform(low: float, high: float) -> float:
        return low * (high / low) ** rng.random()

    d, rows = round(log_uniform(2, 32)), round(log_uniform(20, 5000))
    variances = log_uniform(1, 1e4) ** -rng.random(d)
    # At a power of 0 the mean ignores the covariance, and at 1/2 each axis is as informative as any other.
    mean = rng.standard_normal(d) * variances ** max(0, rng.uniform(-0.3, 0.6))
    radius = (0 if rng.random() < 0.1 else rng.uniform(0, 0.85)) * float(np.linalg.norm(mean))
    best = mean / (variances + ridge_strength(variances, mean, radius))
    stretch = rng.uniform(0.05, 2.4) / math.sqrt(variances @ best**2)  # sets the Bayes rule's z-score
    return GaussianMixture(stretch * mean, variances), stretch * radius, rows


def draw_prompts(family: Family, tasks: int, rng: np.random.Generator) -> Iterator[Prompt]:
    """Each has the exact law of its demonstrations, which Bartlett's decomposition gives without drawing them."""
    for _ in range(whole_number("tasks", tasks, most=_MOST_TASKS)):
        task = family(rng) if callable(family) else family
        if not (callable(family) and isinstance(task, tuple) and len(task) == 3):
            raise ValueError(
                "family must be a function of a NumPy generator that returns (mixture, radius, demonstrations); "
                f"got {task!r:.80}."
            )
        mixture, radius = checked_mixture(task[0]).aligned, real_number("radius", task[1])
        rows = whole_number("demonstrations", task[2], least=2)
        d = whole_number("The dimension of a family's mixture", mixture.dimension, most=_MOST_FEATURES)
        mixture.radius(radius / math.sqrt(d))  # refuses one that reaches ‖μ‖
        root = np.triu(rng.standard_normal((min(rows - 2, d), d)))
        np.fill_diagonal(root, np.sqrt(rng.chisquare(rows - 2 - np.arange(len(root)))))
        noise = np.sqrt(mixture.variances / rows)
        root *= noise
        yield Prompt(mixture, radius, rows, mixture.mean + noise * rng.standard_normal(d), root.T @ root)
