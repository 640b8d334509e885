"""Many classes from one linear rule a pair: the scores that choose among them, and the exact certified radius."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
import torch
from scipy.optimize import nnls
from scipy.spatial.distance import cdist
from torch.nn.utils.rnn import pad_sequence

from ..linear.moments import Moments
from ..linear.rules import LinearRule
from ..theory.checks import Array

_NUMBERS_AT_ONCE = 2**20


def moments_of_classes(points: Array, codes: np.ndarray) -> list[Moments]:
    """Each class's rows as a prompt of one class. This is the only pass over the rows that the pairs need."""
    members = (torch.from_numpy(points[codes == code]) for code in range(codes.max() + 1))
    return [Moments.of(rows, torch.ones(len(rows))) for rows in members]


def moments_of_pairs(classes: list[Moments]) -> Iterator[tuple[np.ndarray, Moments]]:
    """Every pair of classes, as (n, 2) codes with the earlier first, and its moments. They come a few at a time."""
    means, sizes = torch.stack([own.centre for own in classes]), torch.stack([own.rows for own in classes])
    residuals = pad_sequence([own.residuals for own in classes], batch_first=True)
    pairs = np.array(list(combinations(range(len(classes)), 2)))
    for some in np.array_split(
        pairs, min(len(pairs), 1 + len(pairs) * residuals[0].numel() // _NUMBERS_AT_ONCE)
    ):
        yield (
            some,
            Moments.between(means[some, :], residuals[some, :].flatten(1, 2), sizes[torch.from_numpy(some)]),
        )


def half_gaps(classes: list[Moments]) -> dict[tuple[int, ...], float]:
    """‖m‖ of each pair of classes whose means differ."""
    return {
        tuple(pair): length
        for pairs, moments in moments_of_pairs(classes)
        for pair, length in zip(pairs.tolist(), moments.half_gap.norm(dim=-1).tolist(), strict=True)
        if length
    }


@dataclass(frozen=True, eq=False)
class Pairs:
    """Class k leads class l by ``normals[k, l] @ x + offsets[k, l]``, and scores its least lead.

    So a class that wins all of its pairs is the answer, and otherwise the one that loses by least.
    """

    normals: Array  # (K, K, d)
    offsets: Array  # (K, K), infinite where a class meets itself
    slopes: Array | float = 1.0  # (K, K): what ``scores`` multiplies each lead by

    @classmethod
    def of(cls, rules: Iterable[tuple[np.ndarray, LinearRule]], classes: int, d: int) -> tuple[Self, Self]:
        """From the rule of each pair: the leads as distances, and as log-odds against the likeliest class."""
        normals, (offsets, slopes) = np.zeros((classes, classes, d)), np.zeros((2, classes, classes))
        for some, rule in rules:
            low, high = some.T
            normals[high, low], offsets[high, low], slopes[high, low] = rule.normal, rule.offset, rule.slope
        distances = cls(normals - normals.swapaxes(0, 1), offsets - offsets.T + np.diag([np.inf] * classes))
        return distances, replace(distances, offsets=offsets - offsets.T, slopes=slopes + slopes.T)

    def scores(self, points: Array) -> Array:
        """(n, K), a few rows at a time, since each has K² leads."""
        chunks = np.array_split(points, 1 + len(points) * self.offsets.size // _NUMBERS_AT_ONCE)
        leads = (np.tensordot(rows, self.normals, (1, 2)) + self.offsets for rows in chunks)
        return np.vstack([np.multiply(lead, self.slopes, out=lead).min(axis=2) for lead in leads])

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
