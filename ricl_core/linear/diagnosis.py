"""Telling when a model is far from what its prompts allow, and why."""

import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from ..theory import GaussianMixture, best_in_krylov, margin_risk, robust_bayes, robust_error
from ..theory.checks import Array
from .lanczos import Compressed
from .model import scalar_direction
from .optimiser import Schedule
from .sampling import TaskSource
from .training_set import TrainingSet

NEAR, FAR = 0.005, 0.02  # of robust error: training goes on past the first, and warns past the second
_RIDGES = 40  # tried between the least variance and the greatest, and a little beyond


class ShortfallWarning(UserWarning):
    """A model's error is over two points above that of a ridge rule that reads the same prompts."""


class Spectra(NamedTuple):
    """Each prompt's S = axes diag(eigenvalues) axesᵀ, and its mean m along those axes."""

    eigenvalues: Array
    axes: Array
    means: Array


class TrialPrompts:
    """Fresh tasks to judge a model on: 256, or as few as 8 where dense matrices are large."""

    def __init__(self, mixture: GaussianMixture, demonstrations: int) -> None:
        tasks = int(np.clip(3e8 / mixture.dimension**3, 8, 256))
        self.source = TaskSource.checked(mixture.aligned, tasks, demonstrations, 0, "diagnosis")
        self._compressed: dict[int, Compressed] = {}

    @cached_property
    def spectra(self) -> Spectra:
        G = self.source.draw(self.source.blocks).matrices().numpy()
        with threadpool_limits(1):
            eigenvalues, axes = np.linalg.eigh(G[:, :-1, :-1])
        return Spectra(eigenvalues.clip(0), axes, (G[:, -1:, :-1] @ axes)[:, 0])

    def error(self, directions: Array, epsilon: float) -> float:
        """The mean robust error of one direction for each prompt. An overflow counts as wholly wrong."""
        finite = np.isfinite(directions).all(axis=-1, keepdims=True)
        return float(robust_error(self.source.mixture, np.where(finite, directions, 0), epsilon).mean())

    def error_of_weights(self, weights: Array, order: int, epsilon: float) -> float:
        """The error of a four-scalar model, on contexts of this Lanczos order."""
        if order not in self._compressed:
            self._compressed = {order: self.source.draw(self.source.blocks).compress(order)}
        small = self._compressed[order]
        return self.error(
            small.lift(scalar_direction(torch.tensor(weights), small.matrices())).numpy(), epsilon
        )

    def error_of_response(self, b: Array, epsilon: float) -> float:
        """The error of θ = b(S) m, given b at each prompt's eigenvalues."""
        _, axes, means = self.spectra
        return self.error((axes @ (b * means)[..., None])[..., 0], epsilon)

    def attainable_error(self, epsilon: float) -> float:
        """What N demonstrations allow: the error of the Bayes rule's form, (S + tI)⁻¹m, at the best t."""
        s = self.spectra.eigenvalues
        ridges = np.geomspace(self.source.mixture.variances.min() / 100, 100 * s.max(), _RIDGES)
        return min(self.error_of_response(1 / (s + t), epsilon) for t in ridges)

    def falls_short(self, error: float, epsilon: float, by: float) -> bool:
        """Whether ``error`` on these prompts is that far above what they allow."""
        bayes = robust_bayes(self.source.mixture, epsilon).error
        return error > bayes + by and error > self.attainable_error(epsilon) + by

    def shortfall(self, error: float, epsilon: float) -> str | None:
        """A sentence if ``error`` is far above what these prompts allow, and otherwise None."""
        if not self.falls_short(error, epsilon, FAR):
            return None
        return (
            f"The model's error at ε = {epsilon:g} is about {error:.1%}, where {self.source.demonstrations:,} "
            f"demonstrations allow {self.attainable_error(epsilon):.1%} and the Bayes rule has "
            f"{robust_bayes(self.source.mixture, epsilon).error:.1%}."
        )


@lru_cache(maxsize=1)
def trial_prompts(mixture: GaussianMixture, demonstrations: int) -> TrialPrompts:
    """The latest are kept, since a sweep or a slider asks for the same ones again."""
    return TrialPrompts(mixture, demonstrations)


def trial_error(data: TrainingSet, weights: Array) -> float:
    """The error on fresh prompts of weights that are in the training set's units."""
    prompts = trial_prompts(data.mixture, data.source.demonstrations)
    return prompts.error_of_weights(data.unscaled(weights), data.order, data.epsilon)


def ends_short(data: TrainingSet, weights: Array) -> bool:
    """Whether those weights are over half a point from what the prompts allow."""
    prompts = trial_prompts(data.mixture, data.source.demonstrations)
    return prompts.falls_short(trial_error(data, weights), data.epsilon, NEAR)


def diagnose(
    data: TrainingSet, weights: Array, schedule: Schedule, stopped: str, only_adam: bool
) -> str | None:
    """What is wrong with the weights that a schedule reached and what to do about it, or None."""
    prompts = trial_prompts(data.mixture, data.source.demonstrations)
    finding = prompts.shortfall(trial_error(data, weights), data.epsilon)
    return finding and f"{finding} {_cause(data, schedule, stopped, only_adam)}"


def _cause(data: TrainingSet, schedule: Schedule, stopped: str, only_adam: bool) -> str:
    mixture, epsilon = data.mixture, data.epsilon
    bayes, loss, step = robust_bayes(mixture, epsilon), schedule.losses.min(), schedule.losses.argmin()
    least = float(margin_risk(mixture, 2 * bayes.direction, epsilon))
    within_reach = best_in_krylov(mixture, epsilon, (3 ** min(data.depth, 10) - 1) // 2)
    if stopped == "out of steps" and schedule.updates < 100:
        return f"It made only {schedule.updates} updates. Raise steps."
    if math.log(2) - loss < 0.05 * (math.log(2) - least):
        remedy = 'Try optimiser="bfgs".' if only_adam else "Add layers or demonstrations, or standardise."
        return f"Training barely left chance, as when a feature's noise dwarfs the signal. {remedy}"
    if robust_error(mixture, within_reach, epsilon) > bayes.error + FAR:
        return f"No weights of depth {data.depth} come near the Bayes rule on this mixture. Add layers."
    if loss < least or stopped == "separable tasks":
        return (
            f"It fits its {data.source.tasks:,} training tasks better than the Bayes rule would. Add tasks."
        )
    if only_adam and step < schedule.updates / 2:
        return (
            f"Adam made no progress after step {step}. One task on which the model blows up can cause that: "
            'Adam remembers the huge gradient, and its later steps are tiny. Try optimiser="bfgs" or another seed.'
        )
    if stopped == "converged":
        return "The loss stopped falling there. Try more layers, more tasks or another seed, or standardise."
    return f"Training stopped early ({stopped}). " + (
        'Try optimiser="bfgs".' if only_adam else "Raise steps."
    )
