"""InContextClassifier beside logistic regression, both with their defaults: time, memory and accuracy.

It also times a prompt in 21 parts beside the same rows as one.

Usage: python -m benchmarks.estimator
"""

import statistics
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ricl_core as ricl

MODELS: dict[str, Callable[[], Any]] = {
    "in context": ricl.InContextClassifier,
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
}
SIZES = [(1000, 30, 2), (62, 2000, 2), (20_000, 16, 26), (100_000, 16, 30)]  # rows, features, classes


def wall_ms(call: Callable[[], Any]) -> float:
    """The median of five calls. CPU time would count the BLAS threads that spin while they wait."""
    return 1000 * statistics.median(timeit.repeat(call, number=1, repeat=5))


def costs(name: str, rows: int, features: int, classes: int) -> dict[str, Any]:
    X, y = datasets.make_classification(rows, features, n_informative=12, n_classes=classes, random_state=0)
    model = MODELS[name]()
    times = {"fit ms": wall_ms(partial(model.fit, X, y)), "predict ms": wall_ms(partial(model.predict, X))}
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"table": f"{rows:,} × {features:,}", "classes": classes, "model": name, **times, "MB": peak / 1e6}


def prompt_times() -> dict[str, float]:
    X, y = datasets.make_classification(10_000, 30, n_informative=12, random_state=0)
    prompt = partial(ricl.pretrained().prompt, X, y, radius=0.1)
    return {f"10,000 × 30 in {parts} part(s), ms": wall_ms(partial(prompt, parts=parts)) for parts in (1, 21)}


def accuracy(name: str, table: str) -> dict[str, Any]:
    X, y = getattr(datasets, f"load_{table}")(return_X_y=True)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_validate(MODELS[name](), X, y, cv=folds, scoring=["accuracy", "neg_log_loss"])
    return {
        "table": table,
        "model": name,
        "accuracy (%)": 100 * scores["test_accuracy"].mean(),
        "log loss": -scores["test_neg_log_loss"].mean(),
    }


if __name__ == "__main__":
    print(pd.DataFrame([costs(name, *size) for size in SIZES for name in MODELS]).round(1))
    print(pd.Series(prompt_times()).round(1).to_string())
    tables = ("breast_cancer", "wine", "iris", "digits")
    print(pd.DataFrame([accuracy(name, table) for table in tables for name in MODELS]).round(3))
