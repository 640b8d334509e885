"""Theorem 3.2 in practice: a near-optimal transformer with no training."""

import math
import warnings

import numpy as np

from ..theory import robust_bayes
from ..theory.checks import Array
from ..theory.construction import fitted_stages, response
from ..theory.mixture import GaussianMixture, checked_mixture
from .diagnosis import ShortfallWarning, trial_prompts
from .model import LinearTransformer

_SLACK, _NEGLIGIBLE = 1.25, 1e-4  # a closer fit is kept until its excess passes a safer one's by both
_CLEAR_FACTOR, _CLEAR_GAIN = 3, 0.05  # the closest is best on long prompts, so it yields only to one of these
_BLUR = 2.0  # in standard deviations of a sampled eigenvalue, which are √(2/N) of it


def construct(
    mixture: GaussianMixture, epsilon: float, depth: int, demonstrations: int = 1000
) -> LinearTransformer:
    """A float64 model whose direction is close to the robust Bayes one, for this many demonstrations or more.

    Unlike Lemma B.7's weights, these survive floating point and sampled contexts. One layer can only give μ. A
    ``ShortfallWarning`` says when the depth is too small for the spectrum.
    """
    prompts = trial_prompts(checked_mixture(mixture), demonstrations)
    candidates, bayes = fitted_stages(mixture, epsilon, depth)[::-1], robust_bayes(mixture, epsilon).error

    def excess(rows: Array) -> float:
        with np.errstate(all="ignore"):  # an overflow counts as an error
            _, b = response(rows[:, 0], rows[:, 1], prompts.spectra[0])
            return max(prompts.error_of_response(b, epsilon) - bayes, 0.0)

    # An exact fit can be steep between the eigenvalues, where a real prompt's lie. So try it on some.
    if excess(candidates[0]) <= _SLACK * (prompts.attainable_error(epsilon) - bayes) + _NEGLIGIBLE:
        return LinearTransformer.from_coefficients(candidates[0])
    blur = min(_BLUR * math.sqrt(2 / demonstrations), 1.0)
    candidates += fitted_stages(mixture, epsilon, depth, blur)[::-1]
    excesses = np.array([excess(rows) for rows in candidates])
    chosen = int(np.argmax(excesses <= _SLACK * excesses.min() + _NEGLIGIBLE))
    if excesses[0] < min(_CLEAR_FACTOR * excesses[chosen], excesses[chosen] + _CLEAR_GAIN):
        chosen = 0

    if finding := prompts.shortfall(bayes + excesses[chosen], epsilon):
        remedy = f"Depth {depth} is too small for this spectrum: add layers, or standardise the features."
        warnings.warn(f"{finding} {remedy}", ShortfallWarning, stacklevel=2)
    return LinearTransformer.from_coefficients(candidates[chosen])
