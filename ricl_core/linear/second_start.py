"""A second start for BFGS, for when the useful variances lie far below the largest.

From small random weights BFGS then stalls, because the steps that it needs span many powers of ten. Here each layer
shrinks the largest variances that remain, and each weight moves in units that suit its own layer.
"""

import math
from itertools import product

import numpy as np

from ..theory import closed_form_layers
from ..theory.checks import Array
from .optimiser import Objective
from .sampling import TaskSource

_SHRINKAGES = (1.2, 1.5, 2, 2.5, 3, 4, 5, 6)  # of the largest variance, in each layer
_MOST_SHRINKAGE = 1e9  # in all the layers together; float32 cannot follow more
_HEIGHTS = np.geomspace(0.01, 100, 9)  # of the last layer's read-out
CANDIDATES = len(_SHRINKAGES) * len(_HEIGHTS)


def second_start(loss: Objective, source: TaskSource, depth: int) -> tuple[Array, Array]:
    """The closed-form layers with the least training loss, and the unit in which each weight should move.

    Of the mixture, it uses only a bound on the largest eigenvalue of a prompt's S. It needs two layers or more.
    """
    mixture = source.mixture
    spread = math.sqrt(mixture.variances.max()) + math.sqrt(mixture.variances.sum() / source.demonstrations)
    largest = 1.1 * float(spread**2 + mixture.mean @ mixture.mean)

    def layers(shrinkage: float, height: float) -> Array:
        total = math.exp(min((depth - 1) * math.log(shrinkage), math.log(_MOST_SHRINKAGE)))
        kappa, _ = closed_form_layers(largest, largest / (total - 1), depth)
        weights = np.zeros((depth, 4))
        weights[:-1, 0], weights[:-1, 2] = -1, -kappa[:-1]  # p_x q_x = κ
        weights[-1, 1:3] = height, total / largest  # p_y q_x = η
        return weights

    candidates = [layers(*choice) for choice in product(_SHRINKAGES, _HEIGHTS)]
    best = candidates[int(np.nan_to_num([loss(each)[0] for each in candidates], nan=np.inf).argmin())]
    units = np.full_like(best, 0.1)
    units[:, 2] *= best[:, 2]
    return best, units
