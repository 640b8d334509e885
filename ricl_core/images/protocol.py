"""Every size and rate of the experiment, and the random streams and file names that follow from them."""

import hashlib
import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from .pictures import ImageSet

VERSION = 1  # Raise it whenever features or trained weights change: saved ones are then left alone.


@dataclass(frozen=True)
class Protocol:
    """Appendix A.2's values for CIFAR-100. The paper does not give the last two."""

    components: int = 256  # also the model's width
    held_out: int = 10  # classes for validation, and as many again for testing
    demonstrations: int = 50  # of each class
    queries: int = 10  # of each class
    layers: int = 6
    heads: int = 4
    hidden: int = 1024
    epochs: int = 300
    standard_rate: float = 3e-4
    adversarial_rate: float = 1e-3
    batch: int = 8  # tasks an update, at most
    validate_every: int = 15  # epochs

    @classmethod
    def paper(cls, dataset: str) -> "Protocol":
        """The paper's sizes. Data that it does not use gets CIFAR-100's."""
        if dataset in ("tiny_imagenet", "caltech256"):
            return cls(components=512, heads=8, hidden=2048)
        return cls()

    @classmethod
    def quick(cls, images: ImageSet) -> "Protocol":
        """A small model, with class splits and episodes cut down to what `images` can fill."""
        fewest_train, fewest_query = (min(map(len, part)) for part in (images.train, images.query))
        queries = max(1, min(10, fewest_train // 3, fewest_query))
        demonstrations = max(2, min(10, fewest_train - queries))
        held_out = max(2, min(5, (len(images.classes) - 1) // 3))
        fitted = (len(images.classes) - 2 * held_out) * fewest_train
        return cls(
            components=max(2, min(32, fitted // 4 * 2)),
            held_out=held_out,
            demonstrations=demonstrations,
            queries=queries,
            layers=2,
            heads=2,
            hidden=64,
            epochs=100,
            standard_rate=5e-3,
            adversarial_rate=3e-3,
        )

    def check(self, images: ImageSet) -> None:
        """Refuse data that cannot fill the class splits, the episodes or the PCA."""
        remedy = "The quick preset needs as few as 6 classes of 4 images."
        classes = 2 * self.held_out + 2
        if len(images.classes) < classes:
            raise ValueError(
                f"Needed at least {classes} classes ({self.held_out} to test, {self.held_out} to validate "
                f"and 2 to pretrain), got {len(images.classes)}: {', '.join(images.classes)}. {remedy}"
            )
        needed = self.demonstrations + self.queries
        for name, train, query in zip(images.classes, images.train, images.query, strict=True):
            if len(train) < needed or len(query) < self.queries:
                raise ValueError(
                    f"Needed at least {needed} training and {self.queries} query images in every class, "
                    f"got {len(train)} and {len(query)} in '{name}'. {remedy}"
                )
        fitted = sum(sorted(map(len, images.train))[: -2 * self.held_out])
        pixels = images.train[0].shape[1]
        if min(fitted, pixels) < self.components:
            raise ValueError(
                f"Needed at least {self.components} pretraining images and pixel values for as many PCA "
                f"components, got {fitted} images of {pixels} values. {remedy}"
            )


def stream(seed: int, purpose: str, block: int = 0) -> np.random.Generator:
    """Random numbers that depend on nothing drawn earlier, which is what lets training resume exactly."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), block])


def identity(**settings: Any) -> str:
    """A short name that changes with any of the settings."""
    return hashlib.sha256(json.dumps([VERSION, settings], sort_keys=True).encode()).hexdigest()[:16]
