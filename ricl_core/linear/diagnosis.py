"""Telling when a model is far from what its prompts allow, and why."""

import math
from functools import cached_property, lru_cache

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from ..theory import GaussianMixture, best_in_krylov, margin_risk, robust_bayes, robust_error
from ..theory.checks import Array
from .optimiser import Schedule
from .sampling import TaskSource
from .training_set import TrainingSet

NEAR, FAR = 0.005, 0.02  # of robust error: training goes on past the first, and warns past the second
_RIDGES = 40  # tried between the least variance and the greatest, and a little beyond


class ShortfallWarning(UserWarning):
    """A model's error is over two points above that of a ridge rule that reads the same prompts."""


class TrialPrompts:
    """Fresh tasks to judge a model on: 256, or as few as 8 where dense matrices are large."""

    def __init__(self, mixture: GaussianMixture, demonstrations: int) -> None:
        tasks = int(np.clip(3e8 / mixture.dimension**3, 8, 256))
        self.source = source = TaskSource(mixture.aligned, tasks, demonstrations, 0, "diagnosis")
        self.compressed = lru_cache(1)(lambda order: source.draw(source.blocks).compress(order))

    @cached_property
    def spectra(self) -> tuple[Array, Array, Array]:
        """The eigenvalues and eigenvectors of each prompt's S, and its mean m along those."""
        G = self.source.draw(self.source.blocks).matrices().numpy()
        with threadpool_limits(1):
            eigenvalues, axes = np.linalg.eigh(G[:, :-1, :-1])
        return eigenvalues.clip(0), axes, (G[:, -1:, :-1] @ axes)[:, 0]

    def error(self, directions: Array, epsilon: float) -> float:
        """The mean robust error of one direction for each prompt. An overflow counts as wholly wrong."""
        finite = np.isfinite(directions).all(axis=-1, keepdims=True)
        return float(robust_error(self.source.mixture, np.where(finite, directions, 0), epsilon).mean())

    def error_of_response(self, b: Array, epsilon: float) -> float:
        """The error of θ = b(S) m, given b at each prompt's eigenvalues."""
        _, axes, means = self.spectra
        return self.error((axes @ (b * means)[..., None])[..., 0], epsilon)

    def attainable_error(self, epsilon: float) -> float:
        """What N demonstrations allow: the error of the Bayes rule's form, (S + tI)⁻¹m, at the best t."""
        s = self.spectra[0]
        ridges = np.geomspace(self.source.mixture.variances.min() / 100, 100 * s.max(), _RIDGES)
        return min(self.error_of_response(1 / (s + t), epsilon) for t in ridges)

    def shortfall(self, error: float, epsilon: float, by: float = FAR) -> str | None:
        """A sentence if ``error`` is that far above what these prompts allow, and otherwise None."""
        bayes = robust_bayes(self.source.mixture, epsilon).error
        if error <= bayes + by or error <= (allowed := self.attainable_error(epsilon)) + by:
            return None
        return (
            f"The model's error at ε = {epsilon:g} is about {error:.1%}, where {self.source.demonstrations:,} "
            f"demonstrations allow {allowed:.1%} and the Bayes rule has {bayes:.1%}."
        )


trial_prompts = lru_cache(1)(TrialPrompts)  # a sweep or a slider asks for the same ones again


def trial_error(data: TrainingSet, weights: Array) -> float:
    """The error on fresh prompts of weights that are in the training set's units."""
    prompts = trial_prompts(data.mixture, data.source.demonstrations)
    directions = prompts.compressed(data.order).directions(torch.tensor(data.unscaled(weights)))
    return prompts.error(directions.numpy(), data.epsilon)


def shortfall(data: TrainingSet, weights: Array, by: float = FAR) -> str | None:
    """A sentence if those weights are that far from what the prompts allow, and otherwise None."""
    prompts = trial_prompts(data.mixture, data.source.demonstrations)
    return prompts.shortfall(trial_error(data, weights), data.epsilon, by)


def likely_cause(data: TrainingSet, schedule: Schedule, stopped: str, only_adam: bool) -> str:
    """Why a schedule fell short, and what to do about it."""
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
    remedy = 'Try optimiser="bfgs".' if only_adam else "Raise steps."
    return f"Training stopped early ({stopped}). {remedy}"
