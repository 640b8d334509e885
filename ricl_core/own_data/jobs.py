"""The experiment on the reader's own data: its notebook's parameters, and one job for each rule."""

import csv
import hashlib
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from inspect import signature
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
import torch
from pydantic import BeforeValidator, Field, model_validator
from threadpoolctl import threadpool_limits

from ..experiments.linear_jobs import LinearJob
from ..experiments.parameters import IN_ANY_CASE, Count, Location, Real, Seed, Word
from ..experiments.records import Record, as_table
from ..experiments.store import Store
from ..experiments.synthetic import LinearParameters
from ..experiments.tables import write_csv
from ..extras import require
from ..linear import rules
from ..linear.model import LinearTransformer
from ..linear.moments import Moments
from ..linear.pretrained import SHIPPED, shipped_model
from ..theory.checks import Array
from .fit import Fit, admissible_radius
from .predictor import Predictor
from .prompts import trained_boundary
from .reading import read_table
from .table import Table

LATEST = "your_data-latest.csv"
_ROWS_AT_ONCE = 4096  # since a table may fill much of the memory


def _names(value: Any) -> Any:
    """Names from a list, or from text such as ``cat, big dog`` or ``["cat", "dog"]``."""
    if isinstance(value, str):
        text = value.strip()
        items = next(csv.reader([text[1:-1] if text[0] + text[-1] == "[]" else text], skipinitialspace=True))
        return [item.strip().strip("'") for item in items]
    return list(map(str, value)) if isinstance(value, list | tuple | np.ndarray) else [str(value)]


_Name = Annotated[str, BeforeValidator(str)]  # papermill turns a column called 2026 into an int
_Names = Annotated[list[str], BeforeValidator(_names)]


def unit(direction: Array | torch.Tensor) -> Array:
    """``direction`` with length one, or zeros if it has vanished or overflowed."""
    vector = (
        direction if isinstance(direction, torch.Tensor) else torch.from_numpy(np.array(direction, float))
    )
    return rules.unit(vector).numpy(force=True)


def held_out_errors(margins: Array, signs: Array, radius: float) -> dict[str, float]:
    """Errors from distances to the boundary, negative on its wrong side. Balanced ones weigh classes equally."""
    errors = {}
    for kind, wrong in (("clean", margins <= 0), ("robust", margins <= radius)):
        errors[f"{kind}_error"] = float(wrong.mean())
        errors[f"balanced_{kind}_error"] = float(wrong[signs < 0].mean() + wrong[signs > 0].mean()) / 2
    return errors


def certified_rows(model: Predictor, table: Table, fit: Fit) -> pd.DataFrame:
    """Each row's prediction and distance to the boundary. Its certified radius is zero if it is wrong."""
    chunks = np.array_split(table.features, 1 + len(table.features) // _ROWS_AT_ONCE)
    predictions, distances = map(np.concatenate, zip(*map(model.predict, chunks), strict=True))
    return pd.DataFrame(
        {
            **table.origin,
            "part": np.where(fit.training, "training", "held out"),
            "label": table.labels,
            "prediction": predictions,
            "distance": distances,
            "certified_radius": np.where(predictions == table.labels, distances, 0.0),
        }
    )


def list_latest(records: Sequence[Record], store: Store) -> pd.DataFrame:
    """Write down which records make up this run, so that ``load_model(folder)`` finds it, and return the list."""
    names = [store.path(record["config"], record["provenance"]["engine"]).name for record in records]
    listed = as_table(records)[["method", "training", "seed"]].assign(record=names)
    write_csv(listed, store.folder / LATEST)
    return listed


@dataclass(frozen=True, eq=False)
class OwnDataJob:
    """One rule, scored on the held-out rows. It carries the table, so a worker needs no file."""

    config: dict[str, Any]
    table: Table
    fit: Fit
    pretraining: LinearJob | None = None  # for a transformer of this table's own

    def engine(self) -> str:
        return self.pretraining.engine() if self.pretraining else "numpy-float64"

    def run(self) -> dict[str, Any]:
        fit, outcome, transformer = self.fit, dict[str, Any](), None
        if self.pretraining:
            outcome = self.pretraining.run()
            outcome["on_mixture"] = outcome["metrics"]
            transformer = LinearTransformer.from_coefficients(outcome["coefficients"])
        elif self.config["method"] == "pretrained":
            transformer = shipped_model()
            outcome["coefficients"] = transformer.state_dict()["coefficients"].tolist()
        direction, threshold = self._boundary(transformer)
        points, signs = self._rows(~fit.training)
        metrics = held_out_errors(signs * (points @ direction - threshold), signs, self.config["radius"])
        rule = {"centre": fit.centre, "scale": fit.scale, "direction": direction, "threshold": threshold}
        return {**outcome, "metrics": {**metrics, "held_out_rows": len(signs)}, "rule": rule}

    def _boundary(self, transformer: LinearTransformer | None) -> tuple[Any, float]:
        """The rule's unit normal and threshold, in the fit's coordinates."""
        config, fit, rows = self.config, self.fit, np.flatnonzero(self.fit.training)
        if config["method"] == "logistic_regression":
            return _logistic_boundary(*self._rows(rows))
        count = config.get("demonstrations", len(rows))
        moments = fit.moments
        if count < len(rows):
            rows = np.random.default_rng(config["seed"]).choice(rows, count, replace=False)
            moments = Moments.of(*self._rows(rows))
        if transformer is not None and self.pretraining:
            sample = self._rows(np.random.default_rng(0).permutation(rows)[:_ROWS_AT_ONCE])
            return trained_boundary(*sample, transformer, (fit.mixture, count), config["priors"], moments)
        radius = fit.mixture.radius(config["epsilon"])
        normal = transformer.read(moments, radius) if transformer else unit(fit.plug_in(config["epsilon"]))
        return np.asarray(normal), float(moments.rule(torch.as_tensor(normal), config["priors"]).threshold)

    def _rows(self, rows: np.ndarray) -> tuple[Array, Array]:
        """The chosen rows, centred and scaled, and their signs."""
        points = self.table.features[rows].astype(float, copy=False)
        points -= self.fit.centre
        points /= self.fit.scale
        return points, self.table.signs[rows]


def _logistic_boundary(points: Array, signs: Array) -> tuple[Array, float]:
    """Scikit-learn's default model on standardised features, which knows of no attack."""
    scaler = require("sklearn.preprocessing", "data").StandardScaler(copy=False)
    model = require("sklearn.linear_model", "data").LogisticRegression(max_iter=1000)
    for chunk in np.array_split(points, 1 + len(points) // _ROWS_AT_ONCE):
        scaler.partial_fit(chunk)  # fit would copy the rows
    with threadpool_limits(1):
        model.fit(scaler.transform(points), signs)
    weights = model.coef_[0] / scaler.scale_
    return unit(weights), float((weights @ scaler.mean_ - model.intercept_[0]) / np.linalg.norm(weights))


class OwnDataParameters(LinearParameters):
    """What ``your_data.ipynb`` takes."""

    presets: ClassVar = {
        # At depth 4 the Lanczos order is at most 40, whatever the data, and that bounds the time.
        "quick": {"seeds": 2, "depth": 4, "tasks": 512, "steps": 1500, "test_tasks": 256},
        "paper": {**LinearParameters.presets["paper"], "demonstrations": None},
    }

    data: Location = Path("breast_cancer")
    label: _Name | None = None
    classes: Annotated[_Names, Field(min_length=2, max_length=2)] | None = None
    id_column: _Name | None = None
    ignore: _Names = Field(default=[])
    sheet: _Name | None = None
    encoding: _Name = "utf-8"
    header: bool = True
    thousands: Word | None = None
    priors: Annotated[Literal["equal", "data"], IN_ANY_CASE] = "data"
    optimiser: Annotated[Literal["adam", "bfgs"], IN_ANY_CASE] = "bfgs"
    epsilon: Real | None = None  # type: ignore[assignment]
    radius: Real | None = None
    demonstrations: Count | None = None  # type: ignore[assignment]
    held_out: Annotated[Real, Field(gt=0, lt=1)] = 0.25
    split_seed: Seed = 0
    # A length that the reader gives stays in the reader's units.
    standardise: bool = Field(default_factory=lambda got: got.get("radius") is got.get("epsilon") is None)

    @model_validator(mode="after")
    def _one_attack(self) -> Self:
        if self.epsilon is not None and self.radius is not None:
            raise ValueError(f"Give epsilon or radius, not both; got {self.epsilon:g} and {self.radius:g}.")
        return self

    @classmethod
    def parse(cls, **given: Any) -> Self:
        if str(given.get("thousands")).isspace():  # blank text would count as not given
            given["thousands"] = "space"
        return super().parse(**given)

    def read(self) -> Table:
        """The table that these parameters name."""
        return read_table(**self.model_dump(include=set(signature(read_table).parameters)))

    def attack(self, fit: Fit) -> tuple[float, float]:
        """The attack's ε and its radius ε√d, from whichever was given."""
        if self.epsilon is not None:
            return self.epsilon, fit.mixture.radius(self.epsilon)
        radius = admissible_radius(self.radius, float(np.linalg.norm(fit.mixture.mean)))
        radius = float(f"{radius:.2g}") if self.radius is None else radius  # a round number, for the tables
        return radius / math.sqrt(fit.mixture.dimension), radius

    def jobs(self, table: Table, fit: Fit) -> list[OwnDataJob]:
        """With and without the attack in mind: the plug-in rule, the pretrained model, and a transformer a seed."""
        attack, jobs = self.attack(fit)[0], []
        # Records with no "boundary" placed theirs for the attack, so they must not be reused.
        about = self._about(table, fit) | {"priors": self.priors, "boundary": "best with no attack"}
        count = min(self.demonstrations or len(table.labels), int(fit.training.sum()))
        weights = hashlib.sha256(SHIPPED.read_bytes()).hexdigest()[:16]
        for epsilon in sorted({0.0, attack}):
            run = {"epsilon": epsilon, "test_epsilon": attack}
            for method in ({"method": "plug_in_bayes"}, {"method": "pretrained", "digest": weights}):
                config = {"experiment": "your_data", **method, **run, "seed": self.split_seed, **about}
                jobs.append(OwnDataJob(config, table, fit))
            for seed in self.seeds:
                job = self.job("your_data", fit.mixture, **run, seed=seed, demonstrations=count, labels=about)
                jobs.append(OwnDataJob(job.config, table, fit, job))
        return jobs

    def logistic_job(self, table: Table, fit: Fit) -> OwnDataJob:
        """Logistic regression on the same training rows, under the same attack."""
        run = {"epsilon": 0.0, "test_epsilon": self.attack(fit)[0], "seed": self.split_seed}
        config = {"experiment": "your_data", "method": "logistic_regression", **run}
        return OwnDataJob(config | self._about(table, fit), table, fit)

    def _about(self, table: Table, fit: Fit) -> dict[str, Any]:
        """What every rule's record depends on."""
        return {
            "radius": self.attack(fit)[1],
            "fingerprint": table.fingerprint,
            "first_label": table.labels[0],  # the fingerprint says which rows share a class, but not which
            "classes": table.classes,
            "columns": table.columns,
            "encoder": [asdict(column) for column in table.encoder],
            **self.model_dump(include={"held_out", "split_seed", "standardise"}),
        }
