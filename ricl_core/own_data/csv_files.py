"""Reading delimited text as spreadsheets and data frames save it. Rows are numbered as in a spreadsheet."""

import csv
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from statistics import mode
from typing import IO, Any

import pandas as pd

from .cells import GAPS, fold, number, shortened
from .columns import ID_NAME
from .table import MAX_LINE, MAX_VALUES, check_size, label_key

_HEADER_WITHIN = 30  # rows
_SAMPLE = 1000  # lines that are looked at before the rest is read
_CHUNK = 2**20  # cells; read all at once, a file takes five times the memory of its numbers
_MAY_BE_GROUPED = re.compile(r"\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*")
# Before 3.1, pandas drops the last digits of a long number unless it is told not to. Later ones warn if told.
_IS_INEXACT = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EVERY_DIGIT: dict[str, Any] = {"float_precision": "round_trip"} if _IS_INEXACT else {}
_NO_HEADER = "If there is no header, set header to False, and label to its column's number, from 1."
Rows = list[list[str]]


@dataclass
class Reading:
    """How the reader wants a file read, and what reading it has shown. With no header, columns go by number."""

    label: str
    set_aside: Sequence[str]  # id_column and ignore
    header: bool
    thousands: str | None
    decimal: str = "."
    notes: list[str] = field(default_factory=list)

    def place(self, name: str, names: Sequence[str]) -> int:
        """Where the column that the reader named is."""
        folded = list(map(fold, names))
        wanted = fold(name if self.header else f"column {name}")
        if (count := folded.count(wanted)) != 1:
            found = f"the header has {count}: {list(names)!r:.400}"
            raise ValueError(f"One column named {name!r} is needed; {found}. {_NO_HEADER}")
        return folded.index(wanted)

    def features(self, names: Sequence[str]) -> list[int]:
        """The places of the columns that may be features."""
        others = {self.place(name, names) for name in (self.label, *self.set_aside)}
        return [place for place in range(len(names)) if place not in others]


def read_csv(file: IO[str], reading: Reading, separators: str = "\t;,| ") -> pd.DataFrame:
    """The cells of a text file. Columns of plain numbers come as numbers, and the others as text."""
    separator, sample, first = _find_table(list(islice(_lines(file), _SAMPLE)), reading, separators)
    top = first + 1 if reading.header else 0
    names = _names(sample[first], sample[top:], reading)
    features = reading.features(names)
    rows, widest = _data_rows(_records(file, separator), top, len(names), features)
    columns = {place: [cells[place] for cells in sample[top:] if len(cells) > place] for place in features}
    reading.decimal = _decimal_mark(columns.values(), separator, reading.thousands)
    numeric = [
        place
        for place, column in columns.items()
        if all(cell in GAPS or math.isfinite(number(cell, reading.decimal)) for cell in column)
        and not ID_NAME.fullmatch(names[place])  # identifiers stay as written, with any leading zeros
        and not any(re.match(r"0\d", cell) for cell in column)
    ]
    file.seek(0)
    list(islice(_records(file, separator), top))  # leaves the file just below the header
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # a word far down
        chunks = pd.read_csv(
            file,
            sep=separator,
            decimal=reading.decimal,
            names=range(widest),
            nrows=rows[-1] - top,
            dtype=dict.fromkeys({*range(widest)} - {*numeric}, str),
            na_values=dict.fromkeys(numeric, GAPS),  # type: ignore[arg-type]
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            chunksize=1 + _CHUNK // widest,
            **_EVERY_DIGIT,
        )
        cells = pd.concat(chunk.copy() for chunk in chunks)  # a copy joins the columns in one block of memory
    cells.index += top + 1
    if top > 1:
        reading.notes.append(f"The header is row {top}. What stands above it was skipped as a title.")
    if reading.decimal == ",":
        reading.notes.append("The decimal mark was taken to be a comma.")
    return cells.iloc[:, : len(names)].loc[rows].set_axis(names, axis=1)


def _lines(file: IO[str]) -> Iterator[str]:
    file.seek(0)
    while line := file.readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise ValueError(f"The size limit is {MAX_LINE:,} characters a line; one starts {line[:40]!r}.")
        yield line


def _records(file: IO[str], separator: str) -> Iterator[list[str]]:
    row = 1
    try:
        for cells in csv.reader(_lines(file), delimiter=separator, skipinitialspace=True, strict=True):
            yield cells
            row += 1
    except csv.Error as error:
        raise ValueError(f"Row {row}: a quoted cell must end with its closing quote ({error}).") from error


def _find_table(head: list[str], reading: Reading, separators: str) -> tuple[str, Rows, int]:
    """The separator under which a table starts soonest, the rows that it gives, and that start."""
    found = []
    for separator in separators:
        rows: Rows = []
        with suppress(csv.Error):  # the rows above a cell that is too long still count
            rows.extend(csv.reader(head, delimiter=separator, skipinitialspace=True))
        for start, cells in enumerate(rows[:_HEADER_WITHIN]):
            is_wide = sum(bool(cell.strip()) for cell in cells) > 1
            if is_wide and (not reading.header or fold(reading.label) in map(fold, cells)):
                found.append((separator, rows, start))
    if not found:
        needed = f"A header with a column named {reading.label!r}" if reading.header else "A row of two cells"
        raise ValueError(
            f"{needed} is needed in the first {_HEADER_WITHIN} rows. In a text file, cells are split by commas, "
            f"semicolons, tabs, bars or spaces. Set label to the name of the column of classes. {_NO_HEADER} "
            f"The file starts {''.join(head)[:400]!r}."
        )
    return min(found, key=lambda table: (table[0] == " ", table[2]))  # any title has spaces


def _names(first: list[str], below: Rows, reading: Reading) -> list[str]:
    """The names of the columns. A header that is really a row of data is refused."""
    if not reading.header:
        return [f"column {place + 1}" for place in range(mode(len(cells) for cells in below if any(cells)))]
    names = [cell.strip() for cell in first]
    names[0] = names[0].removeprefix("# ")  # numpy.savetxt writes the header as a comment
    while not names[-1]:
        names.pop()
    below = [cells for cells in below if len(cells) >= len(names)]

    def recurs(place: int) -> bool:
        return label_key(names[place]) in (label_key(cells[place]) for cells in below)

    is_numbered = names == [str(place) for place in range(len(names))]  # as pandas numbers a frame's columns
    if not is_numbered and recurs(reading.place(reading.label, names)):
        values = sum(
            recurs(i) or math.isfinite(number(name.replace(",", "."))) for i, name in enumerate(names)
        )
        if values > len(names) / 2:
            raise ValueError(
                f"The header looks like data, since {reading.label!r} is one of its column's values. "
                f"{_NO_HEADER} Otherwise remove any repeat of the header, or rename the column."
            )
    return names


def _data_rows(
    records: Iterator[list[str]], top: int, width: int, features: list[int]
) -> tuple[list[int], int]:
    """The numbers of the rows with data, and the most cells in any. pandas would let a row's cells slip."""
    rows = []
    faults = []
    widest = width
    check_size(0, len(features))
    for row, cells in islice(enumerate(records, 1), top, None):
        widest = max(widest, len(cells))
        if row * widest > 4 * MAX_VALUES:
            raise ValueError(f"The size limit is {4 * MAX_VALUES:,} cells, counting empty and unused ones.")
        if any(map(str.strip, cells)):
            rows.append(row)
            check_size(len(rows), len(features))
            if len(cells) <= features[-1] or any(map(str.strip, cells[width:])):
                faults.append(f"Row {row} has {len(cells)} cells, not {width}: {cells!r:.200}.")
    if faults:
        advice = "Name every column, give each row a cell in each, and quote a cell that holds the separator."
        raise ValueError("\n".join([*shortened(faults), advice]))
    if not rows:
        raise ValueError("Two classes with at least 3 rows each are needed; got no rows.")
    return rows, widest


def _decimal_mark(columns: Iterable[list[str]], separator: str, thousands: str | None) -> str:
    """The mark that most numbers show, or else the one that goes with the separator."""
    cells = [cell for column in columns for cell in column if not _MAY_BE_GROUPED.fullmatch(cell)]
    marks = [mark for mark in (",." if separator == ";" else ".,") if mark != thousands]
    return max(
        marks, key=lambda m: sum(m in cell and math.isfinite(number(cell, m, thousands)) for cell in cells)
    )
