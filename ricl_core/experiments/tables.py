"""Means over seeds, as tables for pages, spreadsheets and LaTeX."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from ..theory import GaussianMixture, robust_bayes, robust_error, standard_bayes
from .files import write_atomically

_LATEX = str.maketrans(  # what pandas leaves unescaped
    {"±": r"$\pm$", "ε": r"$\epsilon$", "−": "$-$", "<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}"}
)
_SYMBOLS = {
    "epsilon": "ε",
    "training_epsilon": "training ε",
    "depth": "L",
    "tasks": "T",
    "demonstrations": "N",
    "krylov_dimension": "r",
    "dimension": "d",
    "condition": "condition",
}
_SIZES = ["test_epsilon", "depth", "tasks", "demonstrations", "steps", "test_tasks", "optimiser"]
_MIXTURE = ["condition", "krylov_dimension", "dimension", "mixture"]
_KINDS = ("clean", "robust")
_OF_ONE_SEED = ["engine", "test_seed", "test_classes", "digest"]  # these may change from seed to seed


def differing_settings(runs: pd.DataFrame, by: list[str]) -> list[str]:
    """The settings that must join ``by``, so that the runs in a group differ only in their seeds."""
    recorded = (name for config in runs.get("config", ()) for name in config if name not in _OF_ONE_SEED)
    settings = dict.fromkeys(["method", *_SIZES, *_MIXTURE, "epsilon", *recorded, *_OF_ONE_SEED])
    names = [name for name in settings if name in runs and name not in ("seed", *by)]
    runs, keys = _with_text(runs, [*by, *names]), list(by)
    for name in names:
        among = [*keys, "seed"] if name in _OF_ONE_SEED else keys
        if name in _SIZES + _MIXTURE and "method" in runs:  # or rows of different sizes would look comparable
            among = ["method", *(key for key in keys if key in _MIXTURE)]
        if runs.groupby(among, dropna=False)[name].nunique(dropna=False).max() > 1:
            keys.append(name)
    return keys[len(by) :]


def _with_text(runs: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Lists and dicts in these columns become text, which can be grouped and exported."""
    return runs.assign(**runs[columns].map(lambda cell: str(cell) if isinstance(cell, dict | list) else cell))


def summarise(runs: pd.DataFrame, by: str | list[str]) -> pd.DataFrame:
    """Mean and sample deviation (``*_sd``) over seeds, for each value of ``by`` and each kind of training.

    Runs whose settings differ are never averaged: each such setting gets a column, and each of its values a row.
    Accuracies are in percent. ``cosine`` is included where the runs have it.
    """
    errors = runs[["clean_error", "robust_error"]].astype(float)
    values = (100 * (1 - errors)).set_axis(["clean_accuracy", "robust_accuracy"], axis="columns")
    values = values.assign(**runs.filter(["cosine"]).astype(float))
    by = [by] if isinstance(by, str) else list(by)
    runs = runs.assign(**values).dropna(subset=by)
    keys = [*by, *differing_settings(runs, [*by, "training"]), "training"]
    statistics = {"": "mean", "_sd": "std"}
    columns = {f"{name}{suffix}": (name, kind) for name in values for suffix, kind in statistics.items()}
    groups = _with_text(runs, keys).groupby(keys, dropna=False)
    summary = groups.agg(seeds=("seed", "nunique"), **columns).reset_index()
    return summary.sort_values(keys, ascending=[key != "training" for key in keys], ignore_index=True)


def with_bayes(summary: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """The summary of synthetic runs, with the clean and robust accuracy of both Bayes rules as further columns.

    ``readable`` turns those into rows of their own.
    """
    keys = _keys(summary)
    distinct = _with_text(runs.assign(definition=runs.mixture), keys).drop_duplicates(keys)
    problems = summary[keys].merge(distinct, how="left", on=keys)
    accuracies = map(_bayes_accuracies, problems.definition, problems.test_epsilon)
    return summary.join(pd.DataFrame(accuracies, summary.index))


def _bayes_accuracies(definition: dict[str, Any], attack: float) -> dict[str, Any]:
    mixture = GaussianMixture(**definition)
    return {
        f"{name}_bayes_{kind}_accuracy": 100 * (1 - robust_error(mixture, rule.direction, strength))
        for name, rule in (("robust", robust_bayes(mixture, attack)), ("standard", standard_bayes(mixture)))
        for kind, strength in (("clean", 0), ("robust", attack))
    }


def labels_of(runs: pd.DataFrame) -> dict[str, Any]:
    """The settings that all of these runs share, read from their records. ``epsilon`` is the test's.

    A notebook's parameters may have changed since its last sweep finished, so tables take their labels from here.
    """
    names = [name for name in (*_SIZES, *_MIXTURE) if name in runs]
    columns = _with_text(runs, names)[names].astype(object).rename(columns={"test_epsilon": "epsilon"})
    return {str(name): values.dropna().iloc[0] for name, values in columns.items() if values.nunique() == 1}


def title_of(labels: dict[str, Any]) -> str:
    """Settings as text, such as ``Eq. A1, ε = 0.08, L = 10``."""
    named = [f"{symbol} = {labels[name]:,.10g}" for name, symbol in _SYMBOLS.items() if name in labels]
    return ", ".join([labels["mixture"], *named] if "mixture" in labels else named)


def curves_of(summary: pd.DataFrame, swept: str) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Split a summary into parts that vary only in ``swept`` and in the training, each with its other settings."""
    others = [key for key in _keys(summary) if key not in (swept, "training")]
    names = ["epsilon" if key == "test_epsilon" else key for key in others]
    for values, rows in summary.groupby(others, dropna=False) if others else [((), summary)]:
        yield dict(zip(names, values, strict=True)), rows


def spread(summary: pd.DataFrame, column: str, digits: int = 1) -> pd.Series:
    """A column as text such as ``77.6 ± 0.1``. One seed has no deviation, and a missing mean is a dash."""
    cells = [
        "-" if pd.isna(mean) else f"{mean:.{digits}f}" + ("" if pd.isna(sd) else f" ± {sd:.{digits}f}")
        for mean, sd in zip(summary[column], summary[f"{column}_sd"], strict=True)
    ]
    return pd.Series(cells, summary.index)


def readable(summary: pd.DataFrame, paper: pd.DataFrame | None = None) -> pd.DataFrame:
    """A summary as text, with the paper's figure beside each of ours if ``paper`` is given."""
    keys = _keys(summary)
    table = summary[[*keys, "seeds"]].copy()
    for kind in _KINDS:
        table[f"{kind} accuracy (%)"] = spread(summary, f"{kind}_accuracy")
        if paper is not None:
            theirs = summary[keys].merge(paper, how="left").set_index(summary.index)
            table[f"{kind}, paper"] = spread(theirs, f"{kind}_accuracy")
    if "cosine" in summary:
        table["cosine"] = spread(summary, "cosine", 4)
    if "robust_bayes_robust_accuracy" in summary:
        table = pd.concat([table.astype(object), _bayes_rows(summary)], ignore_index=True)
        table = table.where(table.notna(), "-")
    return table


def _keys(summary: pd.DataFrame) -> list[str]:
    return list(summary.columns[: list(summary.columns).index("seeds")])


def _bayes_rows(summary: pd.DataFrame) -> pd.DataFrame:
    """Two rows for each problem. Of a summary's keys, only the mixture and the attack change that."""
    keys = [key for key in _keys(summary) if key in (*_MIXTURE, "test_epsilon")]
    return pd.DataFrame(
        {**problem[keys], "training": f"{name} Bayes"}
        | {f"{kind} accuracy (%)": f"{problem[f'{name}_bayes_{kind}_accuracy']:.1f}" for kind in _KINDS}
        for _, problem in (summary.drop_duplicates(keys) if keys else summary[:1]).iterrows()
        for name in ("robust", "standard")
    )


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV in which text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(cell: object) -> object:
        return "'" + cell if isinstance(cell, str) and re.match(r"\s*[=+@-]|[\t\r]", cell) else cell

    write_atomically(path, table.map(as_text).rename(columns=as_text).to_csv(index=False))


def write_latex(table: pd.DataFrame, path: Path, comment: str = "") -> None:
    """Write a ``tabular`` for the booktabs package, with every cell escaped."""
    style = table.astype(str).style.hide().format(escape="latex").format_index(escape="latex", axis="columns")
    tabular = style.to_latex(column_format="r" * table.shape[1], hrules=True).translate(_LATEX)
    write_atomically(path, (f"% {comment}\n" if comment else "") + tabular)


def export(
    summary: pd.DataFrame, table: pd.DataFrame, folder: Path, name: str, settings: dict | None = None
) -> None:
    """Save the numbers as ``name.csv`` and the readable table as ``name.tex``. Both name their ``settings``."""
    settings = settings or {}
    write_csv(summary.assign(**settings).assign(**summary), folder / f"{name}.csv")
    write_latex(table, folder / f"{name}.tex", ", ".join(f"{key}={value}" for key, value in settings.items()))
    print(f"Wrote {name}.csv and {name}.tex beside the records in {folder}.")
