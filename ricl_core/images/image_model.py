"""A trained image model, with the PCA that lets it take new pictures."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..experiments.records import DamagedRecord, Record
from ..linear.tensors import check_labels
from .cache import cache_path
from .features import features_key, keep_pca
from .learner import DiagonalTransformer
from .model import SoftmaxTransformer
from .pca import PCA
from .pictures import ImageSet, Picture, as_rows
from .protocol import Protocol
from .training import load_weights


class ImageModel(nn.Module):
    """A trained model, with the PCA that turns pictures into its features.

    `model(x, y, queries)` takes features (N, d), labels ±1 (N,) and features (M, d), and gives M scores whose
    signs are its answers. Each may have a first axis of tasks. `transformer` is the ``SoftmaxTransformer`` or the
    ``DiagonalTransformer`` inside it, and `config` is the record's.
    """

    def __init__(self, transformer: nn.Module, config: dict[str, Any], folders: list[Path]) -> None:
        super().__init__()
        self.transformer, self.config = transformer, config
        self.protocol = Protocol(**config["protocol"], epochs=config["epochs"])
        key = features_key(config["fingerprint"], self.protocol, config["seed"])
        files = [cache_path(folder, "pca", key) for folder in folders]
        self.pca_file = files[0]
        self.pca = next(filter(None, (PCA.saved(file, self.protocol.components) for file in files)), None)

    @classmethod
    def from_record(cls, record: Record, path: Path) -> Self:
        """Its files are sought in the record's ``cache_dir``, beside the record, and in a ``cache`` folder there."""
        config, places = record["config"], (record.get("cache_dir", "cache"), ".", "cache")
        folders = list(dict.fromkeys((path.parent / place).resolve() for place in places))
        protocol = Protocol(**config["protocol"], epochs=config["epochs"])
        if config["method"] == "diagonal_transformer":
            width, rows = protocol.components, record["step_sizes"]
            if len(rows) != record["selection"]["chosen"] or {len(row) for row in rows} != {width}:
                raise DamagedRecord(f"{path} is damaged: it does not have {width} step sizes for each layer.")
            learner = DiagonalTransformer(len(rows), torch.ones(width), config["epsilon"] * width**0.5)
            learner.start = torch.tensor(rows)  # an untrained learner's factors are all 1
            return cls(learner, config, folders).eval()
        if not (holders := [folder for folder in folders if (folder / record["weights"]).is_file()]):
            raise ValueError(
                f"Needed the weights of {path}, but {record['weights']} is not in "
                f"{' or '.join(map(str, folders))}. Copy it and its pca-*.safetensors there from the run's cache_dir. "
                "The book's recorded runs come without weights: notebooks/reproduce/images.ipynb trains them."
            )
        try:
            load_weights(transformer := SoftmaxTransformer(protocol), holders[0] / record["weights"])
        except DamagedRecord as damage:
            raise DamagedRecord(f"{damage} To train it again, remove {path} and repeat the run.") from damage
        return cls(transformer, config, [holders[0], *folders]).eval()

    def forward(self, x: Any, y: Any, queries: Any) -> Tensor:
        x, y, queries = (torch.as_tensor(part).to(next(self.parameters())) for part in (x, y, queries))
        width = self.protocol.components
        shaped = x.ndim == queries.ndim in (2, 3) and x.shape == (*y.shape, width) and x.numel()
        if not shaped or (*queries.shape[:-2], queries.shape[-1]) != (*x.shape[:-2], width):
            raise ValueError(
                f"Needed x (N, {width}), y (N,) and queries (M, {width}), all with or all without a first axis "
                f"of tasks, got {tuple(x.shape)}, {tuple(y.shape)} and {tuple(queries.shape)}."
            )
        check_labels("y", y, x)
        if x.ndim == 2:
            return self.transformer(x[None], y[None], queries[None])[0]
        return self.transformer(x, y, queries)

    def features(self, pictures: Picture | Iterable[Picture]) -> Tensor:
        """Files, PIL images or arrays of any size as features, (pictures, d).

        An array is (height, width) or (height, width, channels), in levels up to 255 or floats up to 1.
        """
        rows = as_rows(pictures, self.side)
        return torch.from_numpy(self._pca().features(rows)).to(next(self.parameters()))

    def pixels(self, features: Any, clip: bool = True) -> np.ndarray:
        """The pictures that features (..., d) stand for: (..., side, side, 3), from 0 for black to 1 for white.

        Without `clip` the map is affine, so a difference of two pictures is the image of a shift.
        """
        features = torch.as_tensor(features).float().numpy(force=True)
        if features.shape[-1:] != (self.protocol.components,):
            raise ValueError(f"Needed features (..., {self.protocol.components}), got {features.shape}.")
        planes = self._pca().rows(features).reshape(*features.shape[:-1], 3, self.side, self.side)
        pictures = np.moveaxis(planes, -3, -1) / 255
        return pictures.clip(0, 1) if clip else pictures

    @property
    def side(self) -> int:
        """The width and height at which the model sees a picture."""
        return math.isqrt(len(self._pca().mean) // 3)

    def recover_pca(self, images: ImageSet) -> None:
        """Fit a missing PCA again, from the data that trained the model, and save it beside the weights."""
        if images.fingerprint != self.config["fingerprint"]:
            raise ValueError(
                f"Needed the {self.config['dataset']} images with fingerprint {self.config['fingerprint']}, "
                f"got others with {images.fingerprint}."
            )
        self.pca = keep_pca(images, self.protocol, self.config["seed"], self.pca_file.parent)

    def _pca(self) -> PCA:
        if self.pca is None:
            dataset = self.config["dataset"]
            arguments = repr(dataset) + ("" if dataset == "tiles" else ", data_dir")
            raise ValueError(
                f"Pictures need the model's PCA, and there is no {self.pca_file}. To make it again, call "
                f"model.recover_pca(ricl_core.images.load_images({arguments})) once."
            )
        return self.pca
