"""Theorem 3.2 in practice: a near-optimal transformer with no training."""

from ..theory import GaussianMixture
from ..theory.construction import stable_coefficients
from .model import LinearTransformer


def construct(mixture: GaussianMixture, epsilon: float, depth: int) -> LinearTransformer:
    """A float64 model whose direction at the population context is close to the robust Bayes one.

    Unlike Lemma B.7's weights, these survive floating point and sampled contexts. One layer can only give μ.
    """
    return LinearTransformer.from_coefficients(stable_coefficients(mixture, epsilon, depth))
