"""The whole method as a scikit-learn classifier: a pretrained transformer, with the rows as its prompt."""

import copy
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from scipy.special import softmax

from ..extras import require
from ..linear.moments import Moments
from ..linear.pretrained import shipped_model
from ..linear.rules import LinearRule
from ..linear.runtime.devices import threads_for_table
from ..theory.checks import Array
from .columns import as_frame, places_of
from .encoder import encode, feature_names, learn_encoder, sources
from .fit import admissible_radius, chosen_units, fit_rows
from .pairs import Pairs, half_gaps, moments_of_classes, moments_of_pairs
from .prompts import trained_boundary
from .table import MAX_FEATURES
from .temperature import fitted_temperature

require("sklearn", "data")
from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d  # noqa: E402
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

    >>> model = InContextClassifier(radius=0.5).fit([[1.0], [2.0], [8.0], [9.0]], ["low", "low", "high", "high"])
    >>> model.predict([[3.0], [9.5]]).tolist(), model.certified_radius([[3.0], [9.5]]).tolist()
    (['low', 'high'], [2.0, 4.5])

    Args:
        radius: the ℓ₂ length of the attack to expect; 0 is none. None is 0.2 of the largest admissible, which is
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
        temperature_: what ``predict_proba`` divides the log-odds by.
        features_: the names of the d features, after encoding. Unless a column became several, there is one for
            each column of the input, and a column that was left out has a weight of zero.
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
        fitted = copy.copy(self)  # so that a call that raises changes nothing
        table = as_frame(X)
        with threads_for_table(table.size):
            fitted._fit(X, table, y)
        self.__dict__ = fitted.__dict__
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
        """Each class's probability, (n, K), from the pairs' log-odds. That of ``predict``'s class is the greatest."""
        check_is_fitted(self, "temperature_", msg="This %(name)s has no probabilities yet. Call fit.")
        points = self._points(X)
        logits = self._log_odds.scores(points) / self.temperature_
        best = logits.max(axis=1)
        logits -= best[:, None]
        # Where no class wins all of its pairs, distances and log-odds can favour different ones.
        logits[best < 0, self._pairs.scores(points[best < 0]).argmax(axis=1)] = 1e-12
        return softmax(logits, axis=1)

    def certified_radius(self, X: ArrayLike | pd.DataFrame) -> Array:
        """For each row, the length of the shortest change that alters its predicted label."""
        points = self._points(X)
        if len(self.classes_) == 2:
            return self._pairs.scores(points).max(axis=1)
        return self._pairs.radii(points)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Earlier pickles have a scale for each feature alone, and take their probabilities from the distances."""
        earlier = {"_units": state.get("scale_"), "_log_odds": state.get("_pairs"), "_names": None}
        super().__setstate__(earlier | state if "coef_" in state else state)

    def _fit(self, X: Any, table: pd.DataFrame, y: Any) -> None:
        validate_data(self, X, y, skip_check_array=True)
        self._names = list(X.columns) if isinstance(X, pd.DataFrame) else None
        self.classes_, codes = _classes(table, y)
        self._encoder, self.notes_ = learn_encoder(table)
        places = sources(self._encoder)
        if min(shape := (len(table), len(places))) > MAX_SPAN:
            raise ValueError(f"Rows and features cannot both pass {MAX_SPAN:,}; got {shape}. Use a PCA.")
        points = encode(self._encoder, table)
        self._units = chosen_units(torch.from_numpy(points), self.radius, self.standardise).numpy()
        points /= self._units

        classes = moments_of_classes(points, codes)
        gaps = half_gaps(classes)  # a pair with equal means gets no boundary, and so is left out
        self.radius_ = admissible_radius(self.radius, min(gaps.values(), default=0))
        named = {name: getattr(self, name) for name in _TRAINING if getattr(self, name) is not None}
        self.runs_, self._trained = dict[Any, Any](), dict[Any, Any]()
        for pair in gaps if named else ():
            self._train(pair, *_rows_of(pair, points, codes), _TRAINING | named)
        self._pairs, self._log_odds = self._read(points, codes, classes)
        self.temperature_ = fitted_temperature(self._read, self._pairs, points, codes)
        self._line_up(table.columns, places)
        del self._trained  # its mixtures are d × d, and only a new prompt needs them

    def _line_up(self, columns: pd.Index, places: np.ndarray) -> None:
        """Give the public weights an entry for each column of the input, or if one was expanded, each feature."""
        names = np.array(list(map(str, columns)), object)
        if len(places) > len(self._encoder):
            places, names = np.arange(len(places)), np.empty(len(places), object)
        names[places] = feature_names(self._encoder.values())
        earlier, later = np.triu_indices(len(self.classes_), 1)
        self.features_, self.intercept_ = names.tolist(), self._pairs.offsets[later, earlier]
        self.scale_, self.coef_ = np.ones(len(names)), np.zeros((len(later), len(names)))
        self.scale_[places] = self._units
        self.coef_[:, places] = self._pairs.normals[later, earlier] / self._units

    def _read(self, points: Array, codes: np.ndarray, classes: list[Moments]) -> tuple[Pairs, Pairs]:
        """The distances and the log-odds that these rows give as a prompt, from their classes' moments."""

        def rule(pairs: np.ndarray, moments: Moments) -> LinearRule:
            if not self._trained:
                return moments.rule(shipped_model().read(moments, self.radius_), self.priors)
            normals = np.zeros(moments.centre.shape)
            for place, pair in enumerate(map(tuple, pairs)):
                if pair in self._trained:
                    rows, signs = _rows_of(pair, points, codes)
                    centred = rows - moments.centre[place].numpy()
                    normals[place], _ = trained_boundary(centred, signs, *self._trained[pair])
            return moments.rule(torch.from_numpy(normals), self.priors)

        rules = ((pairs, rule(pairs, moments)) for pairs, moments in moments_of_pairs(classes))
        return Pairs.of(rules, len(self.classes_), points.shape[1])

    def _train(self, pair: tuple[int, ...], rows: Array, signs: Array, settings: dict[str, Any]) -> None:
        """Pretrain a transformer on the mixture that fits one pair of classes."""
        from ..linear.training import train  # which loads the engines

        if rows.shape[1] > max(len(rows), MAX_FEATURES):  # too wide to fit, so fit it in the rows' span
            rows = rows @ np.linalg.qr(rows.T)[0]
        mixture = fit_rows(rows, signs, np.ones(len(rows), bool)).mixture
        run = train(
            mixture,
            self.radius_ / math.sqrt(mixture.dimension),
            demonstrations=len(rows),
            seed=check_random_state(self.random_state).randint(2**31 - 1),
            device=self.device,
            progress=False,
            **settings,
        )
        self.runs_[tuple(self.classes_[list(pair)].tolist())] = run
        self._trained[pair] = run.model, (mixture, len(rows))

    def _points(self, X: Any) -> Array:
        check_is_fitted(self, "coef_")
        table = as_frame(X)
        validate_data(self, X, reset=False, skip_check_array=True)  # which matches only names that are text
        if self._names and isinstance(X, pd.DataFrame) and list(X.columns) != self._names:
            table = table.iloc[:, places_of(self._names, table)]
        return encode(self._encoder, table) / self._units


def _rows_of(pair: tuple[int, ...], points: Array, codes: np.ndarray) -> tuple[Array, Array]:
    """The rows of two classes, and +1 for those of the later."""
    rows = np.isin(codes, pair)
    return points[rows], np.where(codes[rows] == pair[1], 1.0, -1.0)


def _classes(rows: pd.DataFrame, y: Any) -> tuple[np.ndarray, np.ndarray]:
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
