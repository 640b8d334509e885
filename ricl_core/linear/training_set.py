"""What one run of training starts from: its tasks, in units that suit the optimiser, and its initial weights."""

import math

import numpy as np

from ..theory.checks import MAX_DEPTH, Array, whole_number
from ..theory.mixture import GaussianMixture, checked_mixture
from .lanczos import orders_to_try
from .sampling import TaskSource
from .streams import stream

_INITIAL_DEVIATION = 0.01


class TrainingSet:
    """T tasks of N demonstrations and one query each. Their numbers are made when an engine compresses them.

    The features in ``source`` are the mixture's divided by ``scale``, and so is ``radius``. ``order`` is Lanczos's.
    """

    def __init__(
        self, mixture: GaussianMixture, epsilon: float, depth: int, tasks: int, demonstrations: int, seed: int
    ) -> None:
        self.mixture, self.epsilon = checked_mixture(mixture), epsilon
        self.depth = whole_number("depth", depth, most=MAX_DEPTH)
        self.scale = feature_scale(mixture, whole_number("demonstrations", demonstrations))
        self.radius = mixture.radius(epsilon) / self.scale
        scaled = GaussianMixture(mixture.aligned.mean / self.scale, mixture.variances / self.scale**2)
        self.source = TaskSource(scaled, tasks, demonstrations, seed, "training")
        self.order = orders_to_try(mixture.dimension, self.source.demonstrations, self.depth)[0]

    @property
    def start(self) -> Array:
        """Small random weights, (L, 4), as in Appendix A.1."""
        return stream(self.source.seed, "weights").normal(0, _INITIAL_DEVIATION, (self.depth, 4))

    def unscaled(self, weights: Array) -> Array:
        """The same weights for the mixture's own units. Dividing the features by s is dividing q_x by s²."""
        return weights * np.array([1, 1, self.scale**-2, 1])


def feature_scale(mixture: GaussianMixture, demonstrations: int) -> float:
    """The least divisor that leaves signal and noise no larger than in Eq. A1, which the paper's rates suit."""

    def signal_and_noise(of: GaussianMixture) -> Array:
        return np.array([(of.mean**2).sum(), of.variances.max() + of.variances.sum() / demonstrations])

    return math.sqrt(max(signal_and_noise(mixture) / signal_and_noise(GaussianMixture.paper())))
