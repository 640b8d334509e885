"""A transformer with its demonstrations, predicting on NumPy arrays with certified radii."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..linear.model import LinearTransformer
from ..linear.pretrained import PretrainedTransformer, shipped_model
from ..theory import GaussianMixture
from ..theory.checks import Array, finite_array
from .cells import fold
from .encoder import Column, encode
from .fit import admissible_radius, chosen_units
from .prompts import REMEDY, pretrained_direction, threshold_for, trained_direction

_OVERFLOWED = (
    f"The model overflowed on its prompt, so its labels mean nothing and every radius is 0. {REMEDY}"
)


class Prediction(NamedTuple):
    """For each row, its label and its distance to the boundary: no shorter change alters the label.

    A change Δ has length ‖Δ / scale‖₂: your own units, or standard deviations if the run standardised.
    """

    labels: np.ndarray
    radii: Array


@dataclass(frozen=True, eq=False)
class Predictor:
    """Given its demonstrations, a model is the sign of ``(x - centre) / scale @ direction - threshold`` (Eq. A49).

    The fields of a data frame, a Series or a dict are matched by name, and encoded as the model's table was.
    An array holds the features themselves, in the order of ``columns``.

    Attributes:
        transformer: the model itself; None for a plug-in rule or logistic regression.
        classes: the labels of a negative and a positive score.
        columns: the names of the features, if the record has them.
        centre: the midpoint of the class means.
        scale: the unit of each feature; 1 unless the run standardised them.
        direction: the boundary's unit normal; zero if the model overflowed, and None before any demonstrations.
        threshold: how far along ``direction`` the boundary lies from the centre.
        priors: ``equal`` keeps the threshold at zero. With ``data``, a prompt's class sizes move it.
        radius: of the attack that the model was trained for, or told of; None if it has yet to be told.
        encoder: how the table's columns became features, unless all were plain numbers.
        trained_on: the mixture and prompt length of its training, if it had just one.
    """

    transformer: LinearTransformer | None
    classes: tuple[Any, ...] = (-1, 1)
    columns: tuple[str, ...] = ()
    centre: Array | float = 0.0
    scale: Array | float = 1.0
    direction: Array | None = None
    threshold: float = 0.0
    priors: str = "equal"
    radius: float | None = 0.0
    encoder: tuple[Column, ...] = ()
    trained_on: tuple[GaussianMixture, int] | None = None

    def prompt(
        self,
        x: ArrayLike,
        y: ArrayLike,
        recentre: bool = False,
        *,
        radius: float | None = None,
        priors: str | None = None,
    ) -> "Predictor":
        """The same weights with other demonstrations: rows x (N, d), and labels y (N,) of two classes.

        The pretrained model takes the attack's ``radius``, in the units of x. With none, it standardises the
        features and takes 0.4 of half the distance between the class means. Later prompts keep those units.

        Any other model has the radius of its training. Rows that are larger than it has met are scaled down, and
        radii stay in your units. ``recentre`` moves its centre to the midpoint of the class means, which the
        pretrained model always does. It warns if it overflows, or labels the rows much worse than their medians do.
        """
        transformer, model = self.transformer, replace(self, priors=priors or self.priors)
        if transformer is None:
            raise ValueError("Only a transformer takes demonstrations; this is a plug-in rule or a baseline.")
        is_pretrained = isinstance(transformer, PretrainedTransformer)
        if radius is not None and not is_pretrained:
            raise ValueError("This model was trained for one radius. ricl.pretrained() takes any.")
        if np.ndim(self.scale) == 0:  # with no table of its own, it takes its columns from the prompt
            names = tuple(getattr(x, "columns", ()))
            model = replace(model, columns=names if all(isinstance(name, str) for name in names) else ())
        points = model._rows(x, len(model.columns) or np.size(self.scale) * np.ndim(self.scale))
        classes, positive = self._classes(np.asarray(y), points, recentre or is_pretrained)
        if radius is None and self.radius is None:
            model = replace(model, scale=chosen_units(points, None, standardise=True))
        if recentre or is_pretrained:
            high, low = points[positive].mean(axis=0), points[~positive].mean(axis=0)
            chosen = admissible_radius(radius, (high - low) / 2 / model.scale)
            model = replace(model, centre=(high + low) / 2)
        radius = self.radius if radius is None and self.radius is not None else chosen
        points -= model.centre
        points /= model.scale
        if isinstance(transformer, PretrainedTransformer):
            direction = pretrained_direction(transformer, points, positive, radius)
        else:
            direction = trained_direction(transformer, points, positive, self.trained_on)
        if not direction.any():
            warnings.warn(_OVERFLOWED, stacklevel=2)
        threshold = threshold_for(points @ direction, positive, radius, model.priors)
        return replace(model, classes=classes, direction=direction, threshold=threshold, radius=radius)

    def scores(self, x: ArrayLike) -> Array:
        """Signed distances of rows x (..., d) to the boundary, positive on the side of ``classes[1]``."""
        if self.direction is None:
            raise ValueError("This model has no demonstrations. Call model.prompt(x, y).predict(queries).")
        rows = self._rows(x, len(self.direction))
        if not self.direction.any():
            warnings.warn(_OVERFLOWED, stacklevel=2)
        rows -= self.centre
        return rows @ (self.direction / self.scale) - self.threshold

    def predict(self, x: ArrayLike) -> Prediction:
        """The labels of rows x (..., d), and the radius within which each is certain to stay."""
        scores = self.scores(x)
        return Prediction(np.array(self.classes)[(scores > 0).astype(int)], np.abs(scores))

    def under_attack(self, radius: float) -> Any:
        """What ``evaluate`` scores: the transformer, which is told of the radius if it is the pretrained one."""
        if not isinstance(self.transformer, PretrainedTransformer):
            return self.transformer

        def scores(x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
            told = Predictor(self.transformer, priors=self.priors, radius=radius)
            rules = [told.prompt(rows, signs.cpu()) for rows, signs in zip(x, y, strict=True)]
            directions = queries.new_tensor(np.array([rule.direction for rule in rules]))
            offsets = queries.new_tensor([rule.scores(np.zeros(x.shape[-1])) for rule in rules])
            return torch.einsum("tmd,td->tm", queries, directions) + offsets[:, None]

        return scores

    def _classes(self, labels: np.ndarray, rows: Array, need_both: bool) -> tuple[Any, np.ndarray]:
        """The two classes, and which rows have the second."""
        if rows.ndim != 2 or labels.shape != rows.shape[:1]:
            raise ValueError(f"x and y need shapes (N, d) and (N,); got {rows.shape} and {labels.shape}.")
        if (is_missing := pd.isna(labels)).any():
            raise ValueError(f"y needs a label for every row; got none at position {is_missing.argmax()}.")
        present = tuple(np.unique(labels).tolist())
        classes = self.classes if set(present) <= set(self.classes) else present
        if len(classes) != 2 or (need_both and len(present) != 2):
            raise ValueError(
                f"y must hold two classes; got {len(present)}: {present!r:.80}. InContextClassifier takes more."
            )
        return classes, labels == classes[1]

    def _rows(self, x: Any, d: int) -> Array:
        is_row = isinstance(x, dict) or (isinstance(x, pd.Series) and not isinstance(x.index, pd.RangeIndex))
        if self.columns and is_row:
            return self._rows(pd.Series(x, dtype=object).to_frame().T, d)[0]
        if self.columns and hasattr(x, "columns"):
            encoder = self.encoder or list(map(Column, self.columns))
            ours, theirs = [fold(column.name) for column in encoder], list(map(fold, x.columns))
            if wrong := [name for name in ours if not theirs.count(name) == ours.count(name) == 1]:
                raise ValueError(f"x lacks or repeats the columns {wrong!r:.200}. Mend it, or pass an array.")
            return encode(encoder, [x.iloc[:, theirs.index(name)] for name in ours])
        rows = finite_array("x", x)
        if d and rows.shape[-1:] != (d,):
            raise ValueError(f"x must have {d} features in each row; got shape {rows.shape}.")
        return rows


def pretrained(model: PretrainedTransformer | None = None) -> Predictor:
    """One transformer for any table and radius: ``pretrained().prompt(x, y, radius=0.5).predict(queries)``.

    It was pretrained on synthetic mixtures alone. ``model`` replaces it with one that you have pretrained.
    """
    if not isinstance(model, PretrainedTransformer | None):
        raise ValueError(f"model must be one that ricl.pretrain made; got {type(model).__name__}.")
    return Predictor(shipped_model() if model is None else model, priors="data", radius=None)
