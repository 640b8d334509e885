"""Disjoint class splits, and PCA features that know only the pretraining classes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock
from scipy.linalg import orthogonal_procrustes

from .cache import Arrays, cache_path, reuse, write
from .pca import PCA
from .pictures import ImageSet
from .protocol import Protocol, identity, stream


class ForeignFeatures(ValueError):
    """Cached features that the images' PCA does not give."""


@dataclass(frozen=True)
class Classes:
    """Some classes' names, and for each its training and query features, (images, components)."""

    names: list[str]
    train: list[np.ndarray]
    query: list[np.ndarray]


@dataclass(frozen=True)
class Split:
    """One seed's three groups of classes. `key` identifies the features in them."""

    key: str
    pretraining: Classes
    validation: Classes
    test: Classes


def split_features(
    images: ImageSet, protocol: Protocol, seed: int, cache: Path | None = None, not_before: float = 0.0
) -> Split:
    """Deal the classes into three groups, and project all images on the pretraining group's components.

    With a `cache` folder the features are computed once and then read from it. They are computed again if
    their file is damaged, or older than the Unix time `not_before`.
    """
    protocol.check(images)
    key = features_key(images.fingerprint, protocol, seed)
    if cache is None:
        features = _project(images, _fit(images, protocol, seed))
    else:
        path = cache_path(cache, "features", key)
        with FileLock(path.with_suffix(".lock")):
            features = _cached(path, images, protocol, not_before)
            if not features:
                pca = _fit(images, protocol, seed)
                pca.save(cache_path(cache, "pca", key))
                features = _project(images, pca)
                write(path, features)

    def group(members: np.ndarray) -> Classes:
        train, query = ([features[f"{part}.{index}"] for index in members] for part in ("train", "query"))
        return Classes([images.classes[index] for index in members], train, query)

    return Split(key, *map(group, deal(len(images.classes), protocol, seed)))


def keep_pca(images: ImageSet, protocol: Protocol, seed: int, cache: Path) -> PCA:
    """The PCA behind the features in `cache`. If its file is absent or damaged, it is fitted and saved."""
    key = features_key(images.fingerprint, protocol, seed)
    path = cache_path(cache, "features", key)
    with FileLock(path.with_suffix(".lock")):
        if pca := PCA.saved(cache_path(cache, "pca", key), protocol.components):
            return pca
        pca = _fit(images, protocol, seed)
        if features := _cached(path, images, protocol):
            pca = _aligned(pca, images, features, path)
        pca.save(cache_path(cache, "pca", key))
    return pca


def features_key(fingerprint: str, protocol: Protocol, seed: int) -> str:
    return identity(data=fingerprint, seed=seed, components=protocol.components, held_out=protocol.held_out)


def deal(classes: int, protocol: Protocol, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The indices of a seed's pretraining, validation and test classes."""
    order = stream(seed, "classes").permutation(classes)
    test, validation, pretraining = np.split(order, [protocol.held_out, 2 * protocol.held_out])
    return pretraining, validation, test


def _fit(images: ImageSet, protocol: Protocol, seed: int) -> PCA:
    pretraining, _, _ = deal(len(images.classes), protocol, seed)
    classes, start = [images.train[index] for index in pretraining], int(stream(seed, "pca").integers(2**32))
    return PCA.fit(classes, protocol.components, start, n_oversamples=32, n_iter=7)


def _named(images: ImageSet) -> Arrays:
    parts = {"train": images.train, "query": images.query}
    return {f"{part}.{index}": rows for part in parts for index, rows in enumerate(parts[part])}


def _project(images: ImageSet, pca: PCA) -> Arrays:
    return {name: pca.features(rows) for name, rows in _named(images).items()}


def _cached(path: Path, images: ImageSet, protocol: Protocol, not_before: float = 0.0) -> Arrays:
    layout = {name: (len(rows), protocol.components) for name, rows in _named(images).items()}
    found = reuse(path, lambda shapes: shapes == layout, not_before=not_before)
    return found.arrays if found else {}


def _aligned(pca: PCA, images: ImageSet, features: Arrays, path: Path) -> PCA:
    """Turn the axes to give `features`. Another machine's rounding can flip an axis, or mix two of equal variance."""
    ours = np.concatenate(list(_project(images, pca).values()))
    theirs = np.concatenate([features[name] for name in _named(images)])
    turn, _ = orthogonal_procrustes(ours, theirs)
    gap = np.linalg.norm(ours @ turn - theirs) / np.linalg.norm(theirs)
    if gap > 0.01:
        raise ForeignFeatures(
            f"The PCA behind {path} cannot be recovered: fitted again, it misses those features by {gap:.0%}. "
            "Use the library versions that wrote them, or set force to compute features and weights again."
        )
    return PCA(pca.mean, turn.T @ pca.axes)
