import numpy as np
import pytest
from PIL import Image

from ricl_core.images.datasets import load_images
from ricl_core.images.features import split_features
from ricl_core.images.protocol import Protocol


@pytest.fixture(scope="session")
def tiles():
    return load_images("tiles")


@pytest.fixture(scope="session")
def small():
    """A model that trains in a moment."""
    return Protocol(
        components=12,
        held_out=5,
        demonstrations=6,
        queries=5,
        layers=2,
        heads=2,
        hidden=24,
        epochs=4,
        standard_rate=1e-2,
        batch=20,
        validate_every=2,
    )


@pytest.fixture(scope="session")
def split(tiles, small):
    return split_features(tiles, small, seed=0)


@pytest.fixture
def write_images():
    """Write a different noise image to each path, and return their pixels as (height, width, 3)."""
    rng = np.random.default_rng(0)

    def write(paths, size=(32, 32)):
        written = []
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            written.append(rng.integers(0, 256, (*size, 3), dtype=np.uint8))
            Image.fromarray(written[-1]).save(path)
        return written

    return write
