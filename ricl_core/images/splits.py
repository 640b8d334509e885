"""Both baselines on many class splits, under the paper's protocol and under changes to it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from torch import Tensor

from ..linear.moments import Moments
from ..linear.tokens import Tokens
from .baselines import linear_distances
from .episodes import held_out_episodes
from .features import Classes, deal
from .pca import PCA
from .pictures import ImageSet
from .protocol import Protocol, stream

WIDTH, SAMPLED = 2, 25_000  # the subspace's size over the protocol's, and about how many images find it


class Subspace:
    """Every image on a wide set of principal axes, inside which a split's own PCA takes a moment."""

    def __init__(self, images: ImageSet, protocol: Protocol) -> None:
        stride = math.ceil(sum(map(len, images.train)) / SAMPLED)
        wide = PCA.fit([rows[::stride] for rows in images.train], WIDTH * protocol.components, 0, n_iter=2)
        self.names, self.pixels = images.classes, len(wide.mean)
        self.train, self.query = (list(map(wide.features, part)) for part in (images.train, images.query))
        self.sums = np.array([rows.sum(axis=0, dtype=np.float64) for rows in self.train])
        self.scatter = sum((rows.T @ rows).astype(np.float64) for rows in self.train)
        self.of_every_class = self.pca(np.array([], dtype=int), protocol.components)

    def pca(self, left_out: np.ndarray, components: int) -> tuple[np.ndarray, np.ndarray]:
        """The leading variances, and their axes as columns, of the classes that are not left out."""
        count = np.delete([len(rows) for rows in self.train], left_out).sum()
        mean = np.delete(self.sums, left_out, axis=0).sum(axis=0) / count
        scatter = self.scatter - sum(self.train[index].T @ self.train[index] for index in left_out)
        variances, axes = np.linalg.eigh(scatter / count - np.outer(mean, mean))
        return variances[::-1][:components], axes[:, ::-1][:, :components].astype(np.float32)

    def classes(self, members: np.ndarray, axes: np.ndarray) -> Classes:
        """Features along `axes`. They lack the PCA's shift, which no baseline notices."""
        train, query = ([part[index] @ axes for index in members] for part in (self.train, self.query))
        return Classes([self.names[index] for index in members], train, query)


def split_errors(
    subspace: Subspace, protocol: Protocol, epsilon: float, seed: int
) -> Iterator[tuple[str, str, float, float]]:
    """For one seed's class split: each variant and baseline, with its clean and its robust error."""
    for variant, (episodes, radius) in _variants(subspace, protocol, epsilon, seed).items():
        moments = Moments.of(episodes.x, episodes.y)
        for rule, made_for in (("nearest_mean", None), ("plug_in", radius)):
            distances = linear_distances(episodes, made_for, moments)
            yield variant, rule, float(np.mean(distances <= 0)), float(np.mean(distances <= radius))


def _variants(
    subspace: Subspace, protocol: Protocol, epsilon: float, seed: int
) -> dict[str, tuple[Tokens, float]]:
    _, validation, members = deal(len(subspace.names), protocol, seed)
    variances, axes = subspace.pca(np.concatenate([members, validation]), protocol.components)
    test = subspace.classes(members, axes)

    def draw(classes: Classes, purpose: str = "test", sizes: Protocol = protocol) -> Tokens:
        return held_out_episodes(classes, sizes, stream(seed, purpose))

    def changed(features: Callable[[Tensor], Tensor]) -> Tokens:
        return replace(episodes, x=features(episodes.x), queries=features(episodes.queries))

    episodes, radius = draw(test), epsilon * math.sqrt(protocol.components)
    half = protocol.components // 2
    fewer = replace(protocol, demonstrations=max(2, protocol.demonstrations // 2))
    # A direction with no variance beyond rounding is dropped, not magnified.
    scale = np.where(variances > 1e-6 * variances[0], variances, np.inf) ** -0.5
    return {
        "protocol": (episodes, radius),
        "redrawn": (draw(test, "second test"), radius),
        "leaked": (draw(subspace.classes(members, subspace.of_every_class[1])), radius),
        "training_queries": (draw(_without_query_images(test, protocol)), radius),
        "half_components": (changed(lambda x: x[..., :half]), epsilon * math.sqrt(half)),
        "half_demonstrations": (draw(test, sizes=fewer), radius),
        "half_radius": (episodes, radius / 2),  # doubling the pixels' range doubles every distance
        "wider_radius": (episodes, 1.5 * radius),
        "double_radius": (episodes, 2 * radius),
        "pixel_radius": (episodes, epsilon * math.sqrt(subspace.pixels)),
        "whitened": (changed(lambda x: x * x.new_tensor(scale)), radius),
    }


def _without_query_images(classes: Classes, protocol: Protocol) -> Classes:
    """Set aside training images as queries: a fifth of each class, if that leaves enough on both sides."""
    train, query = [], []
    for rows in classes.train:
        count = np.clip(len(rows) // 5, protocol.queries, len(rows) - protocol.demonstrations)
        train.append(rows[count:])
        query.append(rows[:count])
    return Classes(classes.names, train, query)
