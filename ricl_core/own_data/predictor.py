"""A transformer with its demonstrations, predicting on NumPy arrays with certified radii."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..experiments.records import DamagedRecord, Record
from ..linear.model import LinearTransformer
from ..linear.moments import Moments
from ..linear.pretrained import PretrainedTransformer, shipped_model
from ..linear.rules import LinearRule
from ..linear.runtime.devices import threads_for_table
from ..linear.tensors import append_queries, as_tensor, context_tokens
from ..linear.votes import moments_of_parts, radius_of_parts, vote
from ..theory import GaussianMixture
from ..theory.checks import Array, finite_array, real_number
from .columns import places_of
from .encoder import Column, encode
from .fit import DEFAULT_REACH, admissible_radius, chosen_units
from .prompts import REMEDY, trained_boundary

_NO_RULE = (
    "The model overflowed on its prompt, or no part of it holds both classes. Its labels mean nothing, and every "
    "radius is 0. "
)


class Prediction(NamedTuple):
    """For each row, its label and a radius: no shorter change alters the label.

    A change Δ has length ‖Δ / scale‖₂: your own units, or standard deviations if the run standardised.
    """

    labels: np.ndarray
    radii: Array


@dataclass(frozen=True, eq=False)
class Predictor:
    """Given its demonstrations, a model is the sign of ``(x - centre) / scale @ direction - threshold`` (Eq. A49).

    The fields of a data frame, a Series or a dict are matched by name, and encoded as the model's table was.
    An array holds the features themselves, in the order of ``columns``. A prompt in several parts has a
    ``centre``, a ``direction`` and a ``threshold`` for each, along a first axis.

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
        keeps_radius: whether a later prompt keeps ``radius``. A default one is chosen again.
        parts: how many parts of a prompt vote.
    """

    transformer: LinearTransformer | None
    classes: tuple[Any, ...] = (-1, 1)
    columns: tuple[str, ...] = ()
    centre: Array | float = 0.0
    scale: Array | float = 1.0
    direction: Array | None = None
    threshold: Array | float = 0.0
    priors: str = "equal"
    radius: float | None = 0.0
    encoder: tuple[Column, ...] = ()
    trained_on: tuple[GaussianMixture, int] | None = None
    keeps_radius: bool = True
    parts: int = 1

    @classmethod
    def from_record(cls, record: Record, path: Path) -> Self:
        """The linear model in a record, with the rule and the columns of its table if ``your_data`` made it."""
        config, transformer = record["config"], None
        is_pretrained = config["experiment"] == "pretrain" or config["method"] == "pretrained"
        try:
            if record.get("coefficients"):
                kind = PretrainedTransformer if is_pretrained else LinearTransformer
                transformer = kind.from_coefficients(record["coefficients"])
            elif "P" in record or "Q" in record:
                transformer = LinearTransformer.from_matrices(record["P"], record["Q"])
        except ValueError as error:
            raise DamagedRecord(f"{path} is damaged in its weights: {error}") from error
        model = cls(transformer, priors="data", radius=None) if is_pretrained else cls(transformer)
        with suppress(KeyError, TypeError, ValueError):  # a reader's own job need not say what it trained on
            length = int(config.get("demonstrations") or config["test_demonstrations"])
            model = replace(model, trained_on=(GaussianMixture(**config["mixture"]), length))
        if config["experiment"] != "your_data":
            return model
        return replace(
            model,
            classes=(config["classes"][0], config["classes"][1]),
            columns=tuple(config["columns"]),
            centre=np.array(record["rule"]["centre"], float),
            scale=np.array(record["rule"]["scale"], float),
            direction=np.array(record["rule"]["direction"], float),
            threshold=record["rule"].get("threshold", 0.0),
            priors=config.get("priors", "equal"),
            radius=config["radius"] if config["epsilon"] else 0.0,
            encoder=tuple(Column(**part) for part in config.get("encoder", ())),
        )

    def prompt(
        self,
        x: ArrayLike,
        y: ArrayLike,
        recentre: bool = False,
        *,
        radius: float | None = None,
        standardise: bool | None = None,
        priors: str | None = None,
        parts: int | None = None,
    ) -> Self:
        """The same weights with other demonstrations: rows x (N, d), and labels y (N,) of two classes.

        Any model but the pretrained one has the radius of its training. Rows that are larger than it has met are
        scaled down, and radii stay in your units. It warns if it overflows, or labels the rows much worse than
        their medians do.

        >>> x, y = [[1.0], [2.0], [8.0], [9.0]], ["small", "small", "large", "large"]
        >>> labels, radii = pretrained().prompt(x, y, radius=0.5).predict([[3.0], [9.5]])
        >>> labels.tolist(), radii.tolist()
        (['small', 'large'], [2.0, 4.5])

        Args:
            x: the rows.
            y: their labels.
            recentre: move the centre to the midpoint of the class means, as the pretrained model always does.
            radius: of the attack that the pretrained model should expect. None is 0.2 of half the distance
                between the class means.
            standardise: measure each feature, and so every radius, in its standard deviations. None does so
                unless you give ``radius``. A later prompt that gives neither keeps the units, and a given radius.
            priors: ``data`` or ``equal``, in place of the model's own.
            parts: an odd number of parts that the rows are dealt into. Each is a prompt of its own, and the answer
                is the majority's. ``predict`` can then certify against bad demonstrations. A later prompt keeps it.
        """
        model = self._with(radius, standardise, parts, priors)
        # With no table of its own, it takes its columns from the prompt.
        if np.ndim(self.scale) == 0 and not self.encoder:
            model = replace(model, columns=tuple(map(str, getattr(x, "columns", ()))))
        points = model._rows(x, len(model.columns) or np.size(self.scale) * np.ndim(self.scale))
        is_pretrained = isinstance(self.transformer, PretrainedTransformer)
        classes, signs = self._classes(np.asarray(y), points, recentre or is_pretrained)
        if is_pretrained:
            model = model._prompted_as_pretrained(points, signs, radius, standardise)
        else:
            model = model._prompted_as_trained(points, signs, recentre)
        model._rules()  # warns if it found none
        return replace(model, classes=classes)

    def scores(self, x: ArrayLike) -> Array:
        """Signed distances of rows x (..., d) to the boundary, positive on the side of ``classes[1]``.

        For a prompt in parts, each is the median of the parts' distances.
        """
        return self._vote(x)[0]

    def predict(self, x: ArrayLike, altered: int = 0) -> Prediction:
        """The labels of rows x (..., d), and the radius within which each is certain to stay.

        For a prompt in parts, the radius holds whatever finite rows, of either class, replace any ``altered``
        demonstrations. It is 0 where that cannot be promised. Rows that are added or removed are not covered.

        >>> x = [[-3.0], [3.0]] * 50
        >>> model = pretrained().prompt(x, ["no", "yes"] * 50, radius=1, parts=5)
        >>> labels, radii = model.predict([[2.0]], altered=2)
        >>> labels.tolist(), radii.round(9).tolist()
        (['yes'], [2.0])
        """
        scores, radii = self._vote(x, altered)
        return Prediction(np.array(self.classes)[(scores > 0).astype(int)], radii)

    def __call__(
        self, x: Tensor, y: Tensor, queries: Tensor, *, radius: float | None = None, parts: int | None = None
    ) -> Tensor:
        """Score queries (..., M, d) after reading x (..., N, d) with labels ±1 (..., N), as a torch model does.

        The pretrained model gives what ``prompt(x, y, radius=radius, parts=parts).scores(queries)`` would, with
        gradients for x and the queries. It refuses no prompt: one with a single class scores 0.
        """
        model = self._with(radius, None, parts)
        if not isinstance(self.transformer, PretrainedTransformer):
            return model.under_attack(0)(x, y, queries)
        tokens, queries = context_tokens(x, y).double(), as_tensor("queries", queries)
        append_queries(tokens[..., :1, :], queries)  # checks their shapes
        scale, _, _, rules = model._read(tokens[..., :-1], tokens[..., -1], radius, None)
        return vote(rules, queries / torch.atleast_1d(scale)[..., None, :])[0].to(queries)

    def under_attack(self, radius: float) -> Any:
        """What ``evaluate`` scores: the transformer, which is told of the radius if it is the pretrained one."""
        if isinstance(self.transformer, PretrainedTransformer):
            return partial(self, radius=radius)
        return self.transformer

    def _with(
        self, radius: float | None, standardise: bool | None, parts: int | None, priors: str | None = None
    ) -> Self:
        """This model with a call's ``parts`` and ``priors``, once it is known to take what the call gives."""
        if self.transformer is None:
            raise ValueError("Only a transformer takes demonstrations; this is a plug-in rule or a baseline.")
        is_plain = radius is None and standardise is None and parts in (None, 1)
        if not (is_plain or isinstance(self.transformer, PretrainedTransformer)):
            raise ValueError(
                "This model was trained for one radius. ricl.pretrained() takes radius, standardise and parts."
            )
        return replace(self, parts=self.parts if parts is None else parts, priors=priors or self.priors)

    def _read(
        self, x: Tensor, y: Tensor, radius: float | None, standardise: bool | None
    ) -> tuple[Tensor, float | None, Moments, LinearRule]:
        """The pretrained model's units and given radius, if any, and the moments and the rule of each part."""
        assert self.transformer is not None
        if radius is None and standardise is None and self.radius is not None:
            scale, radius = x.new_tensor(self.scale), self.radius if self.keeps_radius else None
        else:
            scale = chosen_units(x, radius, standardise)
        if self.parts != 1 and (radius is None or scale.ndim or self.encoder):
            raise ValueError(
                "parts needs a radius in your own units, since a bad row could sway a standard deviation, a default "
                "radius or an encoding. Call ricl.pretrained().prompt(x, y, radius=..., parts=...) on plain numbers."
            )
        moments = moments_of_parts(x / torch.atleast_1d(scale)[..., None, :], y, self.parts)
        default = DEFAULT_REACH * moments.half_gap.norm(dim=-1)
        expected = default if radius is None else radius_of_parts(moments, real_number("radius", radius))
        return scale, radius, moments, moments.rule(self.transformer.read(moments, expected), self.priors)

    @torch.inference_mode()
    def _prompted_as_pretrained(
        self, points: Array, signs: Array, radius: float | None, standardise: bool | None
    ) -> Self:
        x, y = torch.from_numpy(points), torch.from_numpy(signs)
        with threads_for_table(points.size):
            scale, given, moments, rules = self._read(x, y, radius, standardise)
        # A bad row could bring the class means together, so a vote refuses no radius.
        radius = admissible_radius(given, float(moments.half_gap.norm())) if self.parts == 1 else given
        centre, direction, threshold = (
            torch.as_tensor(field).squeeze(0).numpy()[()]  # one part has no axis of its own
            for field in (rules.centre * scale, rules.normal, rules.threshold)
        )
        return replace(
            self,
            centre=centre,
            scale=scale.numpy()[()],
            direction=direction,
            threshold=threshold,
            radius=radius,
            keeps_radius=given is not None,
        )

    def _prompted_as_trained(self, points: Array, signs: Array, recentre: bool) -> Self:
        assert self.transformer is not None
        centre = Moments.of(points, signs).centre.numpy() if recentre else self.centre
        points = (points - centre) / self.scale
        direction, threshold = trained_boundary(points, signs, self.transformer, self.trained_on, self.priors)
        return replace(self, centre=centre, direction=direction, threshold=threshold)

    def _rules(self) -> LinearRule:
        """The rule of each part, on rows in the caller's units."""
        if self.direction is None:
            raise ValueError("This model has no demonstrations. Call model.prompt(x, y).predict(queries).")
        if not self.direction.any():
            warnings.warn(_NO_RULE + REMEDY, stacklevel=3)
        normal = np.atleast_2d(self.direction / self.scale)
        return LinearRule(
            *(torch.tensor(np.asarray(field, float)) for field in (normal, self.centre, self.threshold))
        )

    def _vote(self, x: ArrayLike, altered: int = 0) -> list[Array]:
        rules = self._rules()
        rows = self._rows(x, d := rules.normal.shape[-1])
        with threads_for_table(rows.size):
            answers = vote(rules, torch.from_numpy(rows.reshape(-1, d)), altered)
        return [answer.numpy().reshape(rows.shape[:-1])[()] for answer in answers]

    def _classes(self, labels: np.ndarray, rows: Array, need_both: bool) -> tuple[Any, np.ndarray]:
        """The two classes, and +1 for each row of the second, or else −1."""
        if rows.ndim != 2 or labels.shape != rows.shape[:1]:
            raise ValueError(f"x and y need shapes (N, d) and (N,); got {rows.shape} and {labels.shape}.")
        if (is_missing := pd.isna(labels)).any():
            raise ValueError(f"y needs a label for every row; got none at position {is_missing.argmax()}.")
        try:
            present = tuple(np.unique(labels).tolist())
        except TypeError as error:
            raise ValueError(
                f"y must hold labels of one type, such as all text; got {set(labels)!r:.80}."
            ) from error
        classes = self.classes if set(present) <= set(self.classes) else present
        if len(classes) != 2 or (need_both and len(present) != 2):
            raise ValueError(
                f"y must hold two classes; got {len(present)}: {present!r:.80}. InContextClassifier takes more."
            )
        return classes, np.where(labels == classes[1], 1.0, -1.0)

    def _rows(self, x: Any, d: int) -> Array:
        is_row = isinstance(x, dict) or (isinstance(x, pd.Series) and not isinstance(x.index, pd.RangeIndex))
        if self.columns and is_row:
            return self._rows(pd.Series(x, dtype=object).to_frame().T, d)[0]
        if self.columns and hasattr(x, "columns"):
            encoder = self.encoder or list(map(Column, self.columns))
            return encode(
                dict(zip(places_of([column.name for column in encoder], x), encoder, strict=True)), x
            )
        rows = finite_array("x", x.astype(float).filled(np.nan) if np.ma.is_masked(x) else x)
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
