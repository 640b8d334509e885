"""Many classes from one linear rule a pair: the scores that choose among them, and the exact certified radius."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

from ..theory.checks import Array

_LEADS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Pairs:
    """Class k leads class l by ``normals[k, l] @ x + offsets[k, l]``, and scores its least lead.

    So a class that wins all of its pairs is the answer, and otherwise the one that loses by least.
    """

    normals: Array  # (K, K, d)
    offsets: Array  # (K, K), infinite where a class meets itself

    def scores(self, points: Array) -> Array:
        """(n, K), a few rows at a time, since each has K² leads."""
        chunks = np.array_split(points, 1 + len(points) * self.offsets.size // _LEADS_AT_ONCE)
        return np.vstack(
            [(np.tensordot(rows, self.normals, (1, 2)) + self.offsets).min(axis=2) for rows in chunks]
        )

    def radii(self, points: Array) -> Array:
        """How far each point must move for another class to have the best score.

        A rival k overtakes the winner c where, for some j, every lead of k passes c's lead over j. Those
        places form one polyhedron for each k and j, and the radius is the distance to the nearest.
        """
        winners, radii = self.scores(points).argmax(axis=1), np.empty(len(points))
        for c in np.unique(winners):
            rivals = np.delete(np.arange(len(self.offsets)), c)
            lengths = np.array([cdist(self.normals[c, rivals], self.normals[k]) for k in rivals])
            for row in np.flatnonzero(winners == c):
                leads = self.normals @ points[row] + self.offsets
                gaps = leads[c, rivals, None] - leads[rivals, None]
                radii[row] = _nearest_polyhedron(self.normals[rivals], self.normals[c, rivals], lengths, gaps)
        return radii


@np.errstate(divide="ignore", invalid="ignore")  # parallel rules give a wall of length zero
def _nearest_polyhedron(theirs: Array, ours: Array, lengths: Array, gaps: Array) -> float:
    """The least ‖Δ‖ with ``(theirs[k] - ours[j]) @ Δ >= gaps[k, j]`` for some k and j."""
    at_least = np.where(gaps > 0, gaps / lengths, 0).max(axis=2)  # the farthest single wall
    nearest = np.inf
    for k, j in zip(*np.unravel_index(at_least.argsort(axis=None), at_least.shape), strict=True):
        if not 0 < at_least[k, j] < nearest:
            return float(min(nearest, at_least[k, j]))
        # Any mix of the walls bounds the distance from below, and Lawson and Hanson's mix attains it.
        walls, gap = (theirs[k] - ours[j])[np.isfinite(gaps[k, j])], gaps[k, j][np.isfinite(gaps[k, j])]
        mix, _ = nnls(np.vstack([walls.T, gap / at_least[k, j]]), np.append(np.zeros(walls.shape[1]), 1.0))
        nearest = min(nearest, max(at_least[k, j], mix @ gap / np.linalg.norm(mix @ walls)))
    return float(nearest)
