"""Every size and rate of the experiment, and the random streams and file names that follow from them."""

import hashlib
import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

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


def stream(seed: int, purpose: str, block: int = 0) -> np.random.Generator:
    """Random numbers that depend on nothing drawn earlier, which is what lets training resume exactly."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), block])


def identity(**settings: Any) -> str:
    """A short name that changes with any of the settings."""
    return hashlib.sha256(json.dumps([VERSION, settings], sort_keys=True).encode()).hexdigest()[:16]
