"""Means over seeds, as tables for pages, spreadsheets and LaTeX."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from ..theory import GaussianMixture, robust_bayes, robust_error, standard_bayes
from .files import write_atomically

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "±": r"$\pm$",
    "ε": r"$\epsilon$",
    "−": "$-$",
}
_SYMBOLS = {
    "epsilon": "ε",
    "depth": "L",
    "tasks": "T",
    "demonstrations": "N",
    "krylov_dimension": "r",
    "dimension": "d",
}
_SIZES = ["test_epsilon", "depth", "tasks", "demonstrations", "steps", "test_tasks", "optimiser"]
_MIXTURE = ["condition", "krylov_dimension", "dimension", "mixture"]
_OF_ONE_SEED = ("seed", "test_seed", "test_classes", "digest")  # keys of a config that are no settings


def differing_settings(runs: pd.DataFrame, by: list[str]) -> list[str]:
    """The settings that must join ``by``, so that the runs in a group differ only in their seeds.

    Sizes and mixtures also join if they differ between groups, which could otherwise be taken for comparable.
    """
    recorded = (name for config in runs.get("config", ()) for name in config if name not in _OF_ONE_SEED)
    names = [
        name for name in dict.fromkeys(["method", *_SIZES, *_MIXTURE, "epsilon", *recorded]) if name in runs
    ]
    runs, keys = _with_text(runs, names), list(by)
    for name in names:
        is_size = name in _SIZES + _MIXTURE and "method" in runs
        among = ["method", *(key for key in keys if key in _MIXTURE)] if is_size else keys
        if name not in keys and runs.groupby(among, dropna=False)[name].nunique(dropna=False).max() > 1:
            keys.append(name)
    return keys[len(by) :]


def _with_text(runs: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Lists and dicts in these columns become text, which can be grouped and exported."""
    return runs.assign(
        **{
            name: runs[name].map(lambda cell: str(cell) if isinstance(cell, dict | list) else cell)
            for name in columns
        }
    )


def summarise(runs: pd.DataFrame, by: str | list[str]) -> pd.DataFrame:
    """Mean and sample deviation (``*_sd``) over seeds, for each value of ``by`` and each kind of training.

    Runs whose settings differ are never averaged: each such setting gets a column, and each of its values a row.
    Accuracies are in percent. ``cosine`` is included where the runs have it.
    """
    values = {
        f"{kind}_accuracy": 100 * (1 - runs[f"{kind}_error"].astype(float)) for kind in ("clean", "robust")
    }
    if "cosine" in runs:
        values["cosine"] = runs["cosine"].astype(float)
    by = [by] if isinstance(by, str) else list(by)
    runs = runs.assign(**values).dropna(subset=by)
    keys = [*by, *differing_settings(runs, [*by, "training"]), "training"]
    columns = {
        name + suffix: (name, statistic)
        for name in values
        for suffix, statistic in (("", "mean"), ("_sd", "std"))
    }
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
    rows = []
    for definition, attack in zip(problems.definition, problems.test_epsilon, strict=True):
        mixture = GaussianMixture(**definition)
        rules = {"robust": robust_bayes(mixture, attack), "standard": standard_bayes(mixture)}
        rows.append(
            {
                f"{name}_bayes_{kind}_accuracy": 100 * (1 - robust_error(mixture, rule.direction, strength))
                for name, rule in rules.items()
                for kind, strength in (("clean", 0), ("robust", attack))
            }
        )
    return summary.join(pd.DataFrame(rows, summary.index))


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
    spread = [f"condition {labels['condition']:,.10g}"] if "condition" in labels else []
    return ", ".join([*([labels["mixture"]] if "mixture" in labels else []), *named, *spread])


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
    for kind in ("clean", "robust"):
        table[f"{kind} accuracy (%)"] = spread(summary, f"{kind}_accuracy")
        if paper is not None:
            theirs = summary[keys].merge(paper, how="left").set_index(summary.index)
            table[f"{kind}, paper"] = spread(theirs, f"{kind}_accuracy")
    if "cosine" in summary:
        table["cosine"] = spread(summary, "cosine", 4)
    if "robust_bayes_robust_accuracy" in summary:
        table = pd.concat([table.astype(object), _bayes_rows(summary)], ignore_index=True).fillna("-")
    return table


def _keys(summary: pd.DataFrame) -> list[str]:
    return list(summary.columns[: list(summary.columns).index("seeds")])


def _bayes_rows(summary: pd.DataFrame) -> pd.DataFrame:
    """Two rows for each problem. Of a summary's keys, only the mixture and the attack change that."""
    keys = [key for key in _keys(summary) if key in (*_MIXTURE, "test_epsilon")]
    problems = summary.drop_duplicates(keys) if keys else summary[:1]
    return pd.DataFrame(
        {key: problem[key] for key in keys}
        | {"training": f"{name} Bayes"}
        | {
            f"{kind} accuracy (%)": f"{problem[f'{name}_bayes_{kind}_accuracy']:.1f}"
            for kind in ("clean", "robust")
        }
        for _, problem in problems.iterrows()
        for name in ("robust", "standard")
    )


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV in which text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(cell: object) -> object:
        return "'" + cell if isinstance(cell, str) and re.match(r"\s*[=+@-]|[\t\r]", cell) else cell

    write_atomically(path, table.map(as_text).rename(columns=as_text).to_csv(index=False))


def write_latex(table: pd.DataFrame, path: Path, comment: str = "") -> None:
    """Write a ``tabular`` for the booktabs package, with every cell escaped."""
    lines = [
        " & ".join(str(cell).translate(str.maketrans(_LATEX)) for cell in row) + r" \\"
        for row in (table.columns.tolist(), *table.astype(object).to_numpy().tolist())
    ]
    top = rf"\begin{{tabular}}{{{'r' * table.shape[1]}}}"
    body = [top, r"\toprule", lines[0], r"\midrule", *lines[1:], r"\bottomrule", r"\end{tabular}", ""]
    write_atomically(path, (f"% {comment}\n" if comment else "") + "\n".join(body))


def export(
    summary: pd.DataFrame,
    table: pd.DataFrame,
    folder: Path,
    name: str,
    settings: dict[str, Any] | None = None,
) -> None:
    """Save the numbers as ``name.csv`` and the readable table as ``name.tex``. Both name their ``settings``."""
    settings = settings or {}
    write_csv(summary.assign(**settings), folder / f"{name}.csv")
    write_latex(table, folder / f"{name}.tex", ", ".join(f"{key}={value}" for key, value in settings.items()))
    print(f"Wrote {name}.csv and {name}.tex beside the records in {folder}.")
