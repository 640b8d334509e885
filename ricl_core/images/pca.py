"""Principal components: the map from a picture's pixels to its features, and back."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .cache import reuse, write


@dataclass(frozen=True)
class PCA:
    """The `mean` picture, in levels up to 255, and orthonormal `axes`, (components, 3·side²)."""

    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, classes: list[np.ndarray], components: int, seed: int, **accuracy: int) -> "PCA":
        from sklearn.utils.extmath import randomized_svd  # slow to import, and cached features do without it

        pixels = np.concatenate(classes, dtype=np.float32)
        mean = pixels.mean(axis=0, dtype=np.float64).astype(np.float32)
        pixels -= mean
        *_, axes = randomized_svd(pixels, components, random_state=seed, **accuracy)
        return cls(mean, axes)

    @classmethod
    def saved(cls, path: Path, components: int) -> "PCA | None":
        """The PCA at `path`, unless it is absent or damaged."""
        found = reuse(
            path, lambda got: got == {"mean": got.get("mean"), "axes": (components, *got.get("mean", ()))}
        )
        return cls(**found.arrays) if found else None

    def save(self, path: Path) -> None:
        write(path, {"mean": self.mean, "axes": self.axes})

    def features(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.mean) @ self.axes.T / 255

    def rows(self, features: np.ndarray) -> np.ndarray:
        return self.mean + 255 * features @ self.axes
