"""The whole method as a scikit-learn classifier: a pretrained transformer, with the rows as its prompt."""

import math
import warnings
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ..extras import require
from ..theory.checks import Array
from .columns import read_columns
from .encoder import Column, describe, encode, feature_names
from .fit import admissible_radius, chosen_units, fit_rows
from .pairs import Pairs
from .predictor import Predictor, pretrained
from .table import MAX_FEATURES

require("sklearn", "data")
from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

MAX_CLASSES = 100
MAX_SPAN = 4096  # the rows or the features, whichever are fewer
_TRAINING: dict[str, Any] = {"depth": 4, "tasks": 1024, "steps": 1500, "optimiser": "bfgs"}


@dataclass(eq=False, repr=False)
class InContextClassifier(ClassifierMixin, BaseEstimator):
    """An adversarially trained linear transformer with your rows as its prompt, and exact certified radii.

    By default it is ``ricl.pretrained()``, so ``fit`` trains nothing. Naming ``depth``, ``tasks``, ``steps`` or
    ``optimiser`` pretrains on the mixture that fits your table instead. Truth values and categories are encoded,
    gaps are filled, and text, dates and identifiers are left out with a warning. With more than two classes, up
    to 100, each pair is a prompt, and the answer is the class whose worst pair is best.

    Args:
        radius: the ℓ₂ length of the attack to expect; 0 is none. None is 0.4 of the largest admissible, which is
            half the distance between the two nearest class means.
        standardise: measure each feature, and so every radius, in its standard deviations. None does so unless
            you give ``radius``.
        priors: ``data`` allows for the sizes of the classes; ``equal`` puts a boundary midway between them.
        depth: layers, L; 4 if only another of these four is named.
        tasks: pretraining tasks, T; likewise 1,024.
        steps: the most updates of training; likewise 1,500.
        optimiser: ``bfgs`` or ``adam``; likewise ``bfgs``.
        device: where to pretrain: ``cpu``, ``auto``, ``cuda`` or ``cuda:N``.
        random_state: fixes the tasks and the initial weights of that.

    Attributes:
        classes_: the labels, in the order of the scores.
        radius_: the radius that the rules expect.
        temperature_: what ``predict_proba`` divides the scores by.
        features_: the names of the d features, after encoding.
        scale_: the unit of each, (d,). A change Δ has length ``norm(Δ / scale_)``.
        coef_: each pair's rule, (pairs, d). ``x @ coef_.T + intercept_`` is positive for the later class.
        intercept_: (pairs,).
        runs_: for each pair of labels, in the order of ``coef_``, the ``Run`` of its transformer, if any.
        notes_: what was done to each column.
    """

    radius: float | None = None
    _: KW_ONLY
    standardise: bool | None = None
    priors: str = "data"
    depth: int | None = None
    tasks: int | None = None
    steps: int | None = None
    optimiser: str | None = None
    device: str = "cpu"
    random_state: int | np.random.RandomState | None = 0

    def fit(self, X: ArrayLike | pd.DataFrame, y: ArrayLike) -> Self:
        """Read rows X and their labels y as demonstrations."""
        columns = self._columns(X, y, reset=True)
        classes, codes = _classes(columns[0], y)
        points = self._learn_features(columns)
        self.scale_ = chosen_units(points, self.radius, self.standardise)
        points /= self.scale_

        K, pairs = len(classes), list(combinations(range(len(classes)), 2))
        means = np.array([points[codes == code].mean(axis=0) for code in range(K)])
        nearest = min((means[high] - means[low] for low, high in pairs), key=np.linalg.norm)
        self.radius_, self.runs_ = admissible_radius(self.radius, nearest / 2), dict[Any, Any]()
        normals, offsets = np.zeros((K, K, points.shape[1])), np.diag(np.full(K, np.inf))
        for low, high in pairs:
            rows = (codes == low) | (codes == high)
            signs, names = np.where(codes[rows] == high, 1, -1), tuple(classes[[low, high]].tolist())
            normals[high, low], offsets[high, low] = self._boundary(points[rows], signs, names)
            normals[low, high], offsets[low, high] = -normals[high, low], -offsets[high, low]

        self._pairs, later_first = Pairs(normals, offsets), np.triu_indices(K, 1)[::-1]
        self.classes_, self.temperature_ = classes, _temperature(self._pairs, points, codes)
        self.coef_, self.intercept_ = normals[later_first] / self.scale_, offsets[later_first]
        return self

    def decision_function(self, X: ArrayLike | pd.DataFrame) -> Array:
        """Signed distances: for two classes to their boundary, (n,), and for more, each class's least, (n, K)."""
        points = self._points(X)
        scores = self._pairs.scores(points)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike | pd.DataFrame) -> np.ndarray:
        """The label of each row."""
        points = self._points(X)
        return self.classes_[self._pairs.scores(points).argmax(axis=1)]

    def predict_proba(self, X: ArrayLike | pd.DataFrame) -> Array:
        """Each class's probability, (n, K): a softmax of the scores, at the temperature that suits the prompt."""
        check_is_fitted(self, "temperature_", msg="This %(name)s has no probabilities yet. Call fit.")
        return softmax(self._pairs.scores(self._points(X)) / self.temperature_, axis=1)

    def certified_radius(self, X: ArrayLike | pd.DataFrame) -> Array:
        """For each row, the length of the shortest change that alters its predicted label."""
        points = self._points(X)
        if len(self.classes_) == 2:
            return self._pairs.scores(points).max(axis=1)
        return self._pairs.radii(points)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _boundary(self, points: Array, signs: np.ndarray, pair: tuple[Any, ...]) -> tuple[Any, float]:
        """The unit normal and offset of one pair's boundary."""
        named = {name: getattr(self, name) for name in _TRAINING if getattr(self, name) is not None}
        if not named:
            model = pretrained().prompt(points, signs, radius=self.radius_, priors=self.priors)
        elif points.shape[1] > max(len(points), MAX_FEATURES):  # too wide to fit, so work in the rows' span
            basis = np.linalg.qr(points.T)[0]
            normal, offset = self._boundary(points @ basis, signs, pair)
            return basis @ normal, offset
        else:
            from ..linear.training import train  # which loads the engines

            fit = fit_rows(points, signs, np.ones(len(signs), bool))
            self.runs_[pair] = run = train(
                fit.mixture,
                self.radius_ / math.sqrt(points.shape[1]),
                demonstrations=len(signs),
                seed=check_random_state(self.random_state).randint(2**31 - 1),
                device=self.device,
                progress=False,
                **_TRAINING | named,
            )
            model = Predictor(run.model, radius=self.radius_, trained_on=(fit.mixture, len(signs)))
            model = model.prompt(points, signs, recentre=True, priors=self.priors)
        return model.direction, float(model.scores(np.zeros(points.shape[1])))

    def _points(self, X: Any) -> Array:
        check_is_fitted(self, "coef_")
        columns = self._columns(X)
        return encode(list(self._encoder.values()), [columns[place] for place in self._encoder]) / self.scale_

    def _columns(self, X: Any, y: Any = "no_validation", reset: bool = False) -> list[pd.Series]:
        if not isinstance(X, pd.DataFrame) or X.empty:
            X = check_array(X, dtype=None, ensure_all_finite="allow-nan", estimator=self)
            with suppress(ValueError):  # an array with words in it is read as a data frame is
                X = X.astype(float)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        return [cells for _, cells in pd.DataFrame(X, copy=False).rename(columns=str).items()]

    def _learn_features(self, columns: list[pd.Series]) -> Array:
        usable, left_out, faults = read_columns(dict(enumerate(columns)))
        if faults:
            raise ValueError("\n".join(faults))
        if left_out:
            warnings.warn(" ".join(left_out), stacklevel=3)
        self._encoder = {place: Column.learn(cells) for place, cells in usable.items()}
        encoder, kept = list(self._encoder.values()), list(usable.values())
        self.features_, self.notes_ = feature_names(encoder), [*left_out, *describe(encoder, kept)]
        if min(shape := (len(kept[0]), len(self.features_))) > MAX_SPAN:
            raise ValueError(f"Rows and features cannot both pass {MAX_SPAN:,}; got {shape}. Use a PCA.")
        return encode(encoder, kept)


def _temperature(pairs: Pairs, points: Array, codes: np.ndarray) -> float:
    """The divisor of the scores with the least log loss on up to 2,000 rows."""
    rows = np.random.default_rng(0).permutation(len(codes))[:2000]
    scores, classes = pairs.scores(points[rows]), len(pairs.offsets)
    # Smoothed targets, as in Platt's scaling, keep separable rows from driving it to zero.
    targets = (len(rows) * np.eye(classes)[codes[rows]] + 1) / (len(rows) + classes)
    size = math.log(np.abs(scores).mean() or 1)

    def loss(log_temperature: float) -> float:
        return -np.vdot(targets, log_softmax(scores / math.exp(log_temperature), axis=1))

    return math.exp(minimize_scalar(loss, bounds=(size - 20, size + 5), options={"xatol": 0.01}).x)


def _classes(rows: pd.Series, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, and each row's place among them."""
    labels = column_or_1d(y, warn=True)
    check_consistent_length(rows, labels)
    if (is_missing := pd.isna(labels)).any():
        raise ValueError(f"y needs a label for every row; got NaN at position {is_missing.argmax()}.")
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if not 2 <= len(classes) <= MAX_CLASSES:
        found = f"{len(classes):,} classes" if len(classes) > 1 else f"1 class, {classes.tolist()[0]!r}"
        raise ValueError(f"y must hold 2 to {MAX_CLASSES} classes, as each pair needs a rule; got {found}.")
    return classes, codes
