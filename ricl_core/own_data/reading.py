"""Making a table of two classes and numeric features from the reader's file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .cells import faults_in, fold, number, text, words
from .columns import column_kinds
from .csv_files import Reading
from .encoder import Column, encode, feature_names, learn_columns
from .files import read_file
from .fit import split
from .table import Table, check_size, two_classes

_ADVICE = (
    "Write numbers with no unit and with this file's decimal mark, {!r}, and leave a missing one empty. Name a "
    "separator of digits in thousands, and a column that is not a feature in ignore."
)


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
    thousands = " " if thousands == "space" else thousands
    if thousands not in (None, ",", ".", " ", "'", "’"):
        raise ValueError(f"thousands must be a comma, a point, a space or an apostrophe; got {thousands!r}.")
    set_aside = [str(name) for name in (id_column, *ignore) if name is not None]
    reading = Reading("label" if label is None else str(label), set_aside, header, thousands)
    try:
        cells = read_file(data, reading, encoding, sheet)
        names = list(cells.columns)
        parse = partial(number, decimal=reading.decimal, thousands=thousands)
        kinds, left_out, faults = column_kinds(cells, reading.features(names), parse)
        if faults and len(left_out) < len(kinds):
            faults.append(_ADVICE.format(reading.decimal))
        label_column = cells.iloc[:, [reading.place(reading.label, names)]]
        written = label_column.astype(object).map(text).mask(label_column.isna(), "")
        faults += faults_in(written, [0], written.isin(["", "nan"]).to_numpy(), "a label")
        if faults:
            raise ValueError("\n".join(faults))
        labels, pair = two_classes(written.iloc[:, 0], classes, reading.notes)
    except ValueError as error:  # the sheet or the header that was taken may explain it
        raise ValueError("\n".join([str(error), *reading.notes])) from error

    kept = np.flatnonzero((labels == pair[0]) | (labels == pair[1]))
    cells = cells.iloc[kept]
    training = split(np.where(labels[kept] == pair[1], 1.0, -1.0), held_out, split_seed)
    encoder, used = learn_columns(cells, kinds, training, parse, in_file=True)
    features = feature_names(encoder.values())
    check_size(len(kept), len(features))

    ids = [place for place, kind in kinds.items() if kind == "identifiers"]
    ids.sort(key=lambda place: "id" not in fold(names[place]))
    if id_column is not None:
        ids.insert(0, reading.place(str(id_column), names))
    origin = {"row": cells.index.to_numpy(), "position": kept}
    if ids := [place for place in ids if words(cells.iloc[:, place]).any()]:
        origin["id"] = cells.iloc[:, ids[0]].astype(object).to_numpy(na_value="")

    left_out += [f"Left out as you asked: {set_aside}."] if set_aside else []
    notes = [*reading.notes, *dict.fromkeys(left_out), *used]
    is_plain = all(column == Column(column.name) for column in encoder.values())
    table = Table(encode(encoder, cells, parse), labels[kept], features, origin, notes, pair)
    return table if is_plain else replace(table, encoder=tuple(encoder.values()), learnt_from=training)
