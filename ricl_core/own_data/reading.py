"""Making a table of two classes and numeric features from the reader's file."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .cells import fold, number, words
from .columns import identifies, read_columns
from .csv_files import Request
from .encoder import Column, describe, encode, feature_names, merged_spellings
from .files import read_file
from .fit import split
from .table import Table, check_size


def read_table(
    data: str | Path,
    label: str | int | None = None,
    classes: Sequence[Any] | None = None,
    id_column: str | int | None = None,
    ignore: Sequence[str | int] = (),
    *,
    sheet: str | None = None,
    encoding: str = "utf-8",
    header: bool = True,
    thousands: str | None = None,
    held_out: float = 0.25,
    split_seed: int = 0,
) -> Table:
    """The rows of two classes. Anything that would lose or misread a row is a ValueError that locates it.

    The arguments are the parameters of ``your_data``. Categories, and the values that fill gaps, are learnt from
    the training rows that ``held_out`` and ``split_seed`` give, so pass the same two to ``fit_mixture``.
    """
    if thousands not in (None, ",", ".", " ", "'", "’"):
        raise ValueError(f"thousands must be a comma, a point, a space or an apostrophe; got {thousands!r}.")
    set_aside = [str(name) for name in (id_column, *ignore) if name is not None]
    request = Request("label" if label is None else str(label), set_aside, header, thousands)
    cells, file_notes, decimal = read_file(data, request, encoding, sheet)
    names = list(cells.columns)
    candidates = {place: cells.iloc[:, place] for place in request.features(names)}
    usable, notes, faults = read_columns(candidates, partial(number, decimal=decimal, thousands=thousands))
    if faults and usable:
        faults.append(
            f"Write numbers with no unit and with this file's decimal mark, {decimal!r}, and leave a missing one "
            "empty. Name a separator of digits in thousands, and a column that is not a feature in ignore."
        )
    notes = [
        *file_notes,
        *dict.fromkeys(notes),
        *([f"Left out as you asked: {set_aside}."] if set_aside else []),
    ]
    ids = [cells.iloc[:, request.place(str(id_column), names)]] if id_column is not None else []
    ids += sorted(filter(identifies, candidates.values()), key=lambda column: "id" not in fold(column.name))
    try:
        table = _labelled_rows(cells.iloc[:, request.place(request.label, names)], ids, notes).two_classes(
            classes
        )
    except ValueError as error:
        faults.append(str(error))
    if faults:
        raise ValueError("\n".join([*faults, *file_notes]))

    columns = list(usable.values())
    if len(table.labels) < len(cells):
        columns = [column.iloc[table.origin["position"]] for column in columns]
    training = split(table.signs, held_out, split_seed)
    encoder = [Column.learn(column, training, in_file=True) for column in columns]
    check_size(len(training), len(feature_names(encoder)))
    if merged := [line for lines in map(merged_spellings, encoder, columns) for line in lines]:
        warnings.warn(" ".join([*merged, "If they differ, rename them."]), stacklevel=2)
    notes = [*table.notes, *describe(encoder, columns), *merged]
    table = replace(table, features=encode(encoder, columns), columns=feature_names(encoder), notes=notes)
    is_plain = all(column == Column(column.name) for column in encoder)
    return table if is_plain else replace(table, encoder=tuple(encoder), learnt_from=training)


def _labelled_rows(labels: pd.Series, ids: list[pd.Series], notes: list[str]) -> Table:
    """The labels and where each came from, with no features yet. ``ids`` come best first."""
    origin = {"row": labels.index.to_numpy(), "position": np.arange(len(labels))}
    if filled := [column for column in ids if words(column).any()]:
        origin["id"] = filled[0].to_numpy(object, na_value="")
    features = np.empty((len(labels), 0))
    return Table(features, labels.to_numpy(object, na_value=""), [], str(labels.name), origin, notes)
