"""Random streams, keyed so that no run's data depends on what else is drawn."""

import numpy as np

_PURPOSES = ("weights", "training", "evaluation", "tokens", "rotations", "diagnosis")


def stream(seed: int, purpose: str, block: int = 0) -> np.random.Generator:
    """The generator for one seed, purpose and block of tasks."""
    key = np.random.SeedSequence(seed, spawn_key=(_PURPOSES.index(purpose), block))
    return np.random.Generator(np.random.SFC64(key))
