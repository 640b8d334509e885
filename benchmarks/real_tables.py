"""The shipped model on real tables, beside its rivals. Figures are in percent, over three folds.

Usage: python -m benchmarks.real_tables FOLDER [defaults] [rivals] [units] [votes]

Each CSV file in FOLDER has a header, and a label of two classes in its last column.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

import ricl_core as ricl
from ricl_core.linear import Moments, nearest_mean, plug_in
from ricl_core.own_data.fit import fit_rows
from ricl_core.theory.checks import Array

Scorer = Callable[[Array], Array]  # signed distances to a boundary
Rows = Iterator[dict[str, Any]]
MODEL, DRAWS = ricl.pretrained(), 10  # that many short prompts of each length, from each fold


class Fold(NamedTuple):
    """A prompt and its queries. The smaller class has the label +1."""

    x: Array
    y: Array
    queries: Array
    labels: Array

    def standardised(self) -> "Fold":
        scaler = StandardScaler().fit(self.x)
        return self._replace(x=scaler.transform(self.x), queries=scaler.transform(self.queries))

    def share_of_m(self, kappa: float) -> float:
        return kappa * float(Moments.of(self.x, self.y).half_gap.norm())

    def balanced(self, is_right: np.ndarray) -> float:
        return 50 * (is_right[self.labels > 0].mean() + is_right[self.labels < 0].mean())


def folds(path: Path) -> Iterator[Fold]:
    """Categories become zeros and ones, and a gap gets the prompt's median."""
    table = pd.read_csv(path)
    features, labels = pd.get_dummies(table.iloc[:, :-1], dtype=float), table.iloc[:, -1]
    signs = np.where(labels == labels.value_counts().idxmin(), 1.0, -1.0)
    for shown, held in StratifiedKFold(3, shuffle=True, random_state=0).split(features, signs):
        filled = SimpleImputer(strategy="median").fit(features.iloc[shown]).transform(features)
        yield Fold(filled[shown], signs[shown], filled[held], signs[held])


def from_moments(
    direction: Callable[..., Any], x: Array, y: Array, radius: float, priors: str = "equal"
) -> Scorer:
    moments = Moments.of(x, y)
    rule = moments.rule(direction(moments, radius), priors)
    return lambda queries: rule.scores(torch.tensor(queries)).numpy()


def shrunk_plug_in(x: Array, y: Array, radius: float) -> Scorer:
    fit = fit_rows(x, y, np.ones(len(y), bool))
    normal = ricl.own_data.unit(fit.plug_in(radius / np.sqrt(x.shape[1])))
    return lambda queries: (queries - fit.centre) @ normal


def logistic(x: Array, y: Array, radius: float) -> Scorer:
    model = LogisticRegression(class_weight="balanced", max_iter=1000).fit(x, y)
    return lambda queries: model.decision_function(queries) / np.linalg.norm(model.coef_)


def adversarially_trained(x: Array, y: Array, radius: float) -> Scorer:
    """Eq. 6's loss over one linear rule on the table itself, with balanced weights and a ridge of 1/2N."""
    weights = np.where(y > 0, 0.5 / np.sum(y > 0), 0.5 / np.sum(y < 0))

    def loss_and_gradient(rule: Array) -> tuple[float, Array]:
        w, bias, length = rule[:-1], rule[-1], np.linalg.norm(rule[:-1])
        margins = y * (x @ w + bias) - radius * length
        pulls = weights * expit(-margins)
        slope = -(pulls * y) @ x + (pulls.sum() * radius / length + 1 / len(y)) * w
        return weights @ np.logaddexp(0, -margins) + w @ w / (2 * len(y)), np.append(slope, -pulls @ y)

    m = (weights * y) @ x
    rule = minimize(loss_and_gradient, np.append(m / (m @ m), 0), jac=True, method="L-BFGS-B").x
    return lambda queries: (queries @ rule[:-1] + rule[-1]) / np.linalg.norm(rule[:-1])


RIVALS: dict[str, Callable[[Array, Array, float], Scorer]] = {
    "pretrained": lambda x, y, radius: MODEL.prompt(x, y, radius=radius, priors="equal").scores,
    "no attack": lambda x, y, radius: MODEL.prompt(x, y, radius=0, priors="equal").scores,
    "adversarial training": adversarially_trained,
    "plug-in": partial(from_moments, plug_in),
    "shrunk plug-in": shrunk_plug_in,
    "nearest mean": partial(from_moments, nearest_mean),
    "logistic": logistic,
}


def defaults(fold: Fold) -> Rows:
    """InContextClassifier() beside logistic regression on standardised features, at the former's radius."""
    ours, scaled = ricl.InContextClassifier().fit(fold.x, fold.y), fold.standardised()
    theirs = LogisticRegression(max_iter=1000).fit(scaled.x, scaled.y)
    for rule, model, queries, length in (
        ("pretrained", ours, fold.queries, 1),
        ("logistic", theirs, scaled.queries, np.linalg.norm(theirs.coef_)),
    ):
        margins = fold.labels * model.decision_function(queries) / length
        yield {
            "row": rule,
            "column": "log loss × 100",
            "value": 100 * log_loss(fold.labels, model.predict_proba(queries)),
        }
        yield {"row": rule, "column": "accuracy", "value": 100 * np.mean(margins > 0)}
        yield {"row": rule, "column": "recall", "value": 100 * np.mean(margins[fold.labels > 0] > 0)}
        yield {"row": rule, "column": "certified", "value": 100 * np.mean(margins > ours.radius_)}


def rivals(fold: Fold) -> Rows:
    """Balanced certified accuracy at κ = 0.4 by the rows a class, then with all rows the clean one and the time."""
    fold, random = fold.standardised(), np.random.default_rng(0)
    radius, classes = fold.share_of_m(0.4), [np.flatnonzero(fold.y == sign) for sign in (-1, 1)]
    for size in (5, 10, 25):
        for _ in range(DRAWS):
            rows = np.concatenate([random.permutation(members)[:size] for members in classes])
            short = fold._replace(x=fold.x[rows], y=fold.y[rows])
            for rule, fit in RIVALS.items():
                # The attack stays that of the whole table, but no rule can be told of one past its own ‖m‖.
                scores = fit(short.x, short.y, min(radius, short.share_of_m(0.99)))(fold.queries)
                yield {"row": rule, "column": size, "value": fold.balanced(fold.labels * scores > radius)}
    for rule, fit in RIVALS.items():
        start = time.process_time()
        scorer = fit(fold.x, fold.y, radius)
        yield {"row": rule, "column": "CPU ms", "value": 1000 * (time.process_time() - start)}
        for column, reach in (("all", radius), ("clean", 0)):
            yield {
                "row": rule,
                "column": column,
                "value": fold.balanced(fold.labels * scorer(fold.queries) > reach),
            }


def units(fold: Fold) -> Rows:
    """Certified accuracy in the table's own units, with priors from the data."""
    deviations, length = fold.x.std(axis=0), fold.share_of_m(1)
    median = np.median(deviations[deviations > 0])
    radii = {
        "0": 0,
        "0.1 sd": 0.1 * median,
        "0.3 sd": 0.3 * median,
        "0.1 m": 0.1 * length,
        "0.4 m": 0.4 * length,
    }
    for column, radius in radii.items():
        if radius < length:  # a longer one is refused
            ours = MODEL.prompt(fold.x, fold.y, radius=radius).scores
            for rule, scorer in (
                ("pretrained", ours),
                ("plug-in", from_moments(plug_in, *fold[:2], radius, "data")),
            ):
                margins = fold.labels * scorer(fold.queries)
                yield {"row": rule, "column": column, "value": 100 * np.mean(margins > radius)}


def votes(fold: Fold) -> Rows:
    """Balanced accuracy at κ = 0.2 with equal priors: clean, with one row that reverses m, and certified."""
    if np.sum(fold.y > 0) + np.sum(fold.labels > 0) < 100:
        return
    fold = fold.standardised()  # these count as the caller's units, and no bad row changes them
    radius, spoilt = fold.share_of_m(0.2), fold.x.copy()
    spoilt[np.argmax(fold.y > 0)] -= 4 * np.sum(fold.y > 0) * Moments.of(fold.x, fold.y).half_gap.numpy()
    for parts in (1, 11, 21):
        model, hijacked = (
            MODEL.prompt(x, fold.y, radius=radius, priors="equal", parts=parts) for x in (fold.x, spoilt)
        )
        is_right = model.predict(fold.queries).labels == fold.labels
        results = {"clean": is_right, "one bad row": hijacked.predict(fold.queries).labels == fold.labels}
        for altered in (0, 1, 2, 5):
            radii = model.predict(fold.queries, altered).radii if 2 * altered < parts else 0
            results[f"certified, {altered} rows"] = is_right & (radii > radius)
        yield from (
            {"row": parts, "column": name, "value": fold.balanced(own)} for name, own in results.items()
        )


def report(study: Callable[[Fold], Rows], paths: list[Path]) -> None:
    """The mean over the tables, and how far the first rule is behind each other one on its worst table."""
    rows = pd.DataFrame(
        {"table": path.stem, **row} for path in paths for fold in folds(path) for row in study(fold)
    )
    by_table = rows.pivot_table("value", ["row", "table"], "column", sort=False)
    print(f"\n{study.__doc__}\nTables: {by_table.loc[rows.row[0]].count().to_dict()}")
    print(by_table.groupby(level="row", sort=False).mean().round(2).to_string())
    lead = by_table.rsub(by_table.loc[rows.row[0]], level="table")
    least = lead.groupby(level="row", sort=False).min().round(1).iloc[1:]
    print(f"The least lead of {rows.row[0]} on any table:", least.to_string(), sep="\n")
    wins = (lead > 0).groupby(level="row", sort=False).sum().iloc[1:]
    print("Tables on which its figure is the greater:", wins.to_string(), sep="\n")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (defaults, rivals, units, votes)}
    tables = sorted(Path(sys.argv[1]).glob("*.csv")) if sys.argv[1:] else []
    if not tables or set(sys.argv[2:]) - set(studies):
        sys.exit(__doc__)
    warnings.filterwarnings("ignore", "Skipping features without any observed values")
    for name in sys.argv[2:] or studies:
        report(studies[name], tables)
