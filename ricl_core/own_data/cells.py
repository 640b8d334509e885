"""What a single cell may hold: a gap, a truth value, a duration, a word, or a number as people write it."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

GAPS = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
NUMBER_GAPS = ("", "-", "–", "—", ".", "none", "n.a.")  # among words, all but the first are categories
DURATION = r"-?\d{1,5} days?(?:,? \+?\d\d?:\d\d:\d\d(?:\.\d+)?)?"  # as pandas writes one
_FOLDED_GAPS = {gap.casefold() for gap in GAPS}
_LISTED = 20  # faults of one kind that a message spells out
Parser = Callable[[Any], float]


def text(cell: Any) -> str:
    """A cell or a name as text. An accent has two encodings that look alike, and this picks one."""
    return normalize("NFC", str(cell).strip())


def fold(name: Any) -> str:
    """A column's name without regard to letter case, spacing, underscores or a comment's mark."""
    return " ".join(text(name).removeprefix("# ").replace("_", " ").casefold().split())


def words(column: pd.Series, exact: bool = False) -> pd.Series:
    """Each cell as text, which is empty for a gap. Unless ``exact``, it is in lower case and NA is a gap."""

    def word(cell: Any) -> str:
        spelt = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
        if exact:
            return spelt
        folded = normalize("NFKC", spelt.strip()).casefold()
        return "" if folded in _FOLDED_GAPS else folded

    return pd.Series(map(word, column.astype(object).to_numpy(na_value="")), column.index, object)


def number(cell: Any, decimal: str = ".", thousands: str | None = None) -> float:
    """The cell's value, or NaN if it is neither a number nor one written with these marks."""
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, Real | Decimal | np.bool_) else math.nan
    if thousands:
        cell = " ".join(cell.split())  # spreadsheets use spaces that do not break
        mark = re.escape(thousands)
        if re.fullmatch(rf"[-+−]?[1-9]\d{{0,2}}({mark}\d\d)*({mark}\d{{3}})+([{decimal}]\d*)?", cell):
            cell = cell.replace(thousands, "")
    if "_" not in cell and (decimal == "." or "." not in cell):  # Python reads 1_2 as 12
        with suppress(ValueError):
            return float(cell.replace(decimal, ".").replace("−", "-"))
    return math.nan


def truth(cell: Any) -> float:
    """1 for True and 0 for False, in any letter case, and otherwise the cell's number."""
    return {"false": 0.0, "true": 1.0}.get(text(cell).casefold(), number(cell))


def seconds(cell: Any) -> float:
    """The length of a duration, or NaN for anything else. A bare number has no unit, so it is not one."""
    spelt = text(cell).casefold()
    return pd.Timedelta(spelt) / pd.Timedelta(seconds=1) if re.fullmatch(DURATION, spelt) else math.nan


def faults_in(table: pd.DataFrame, places: list[int], is_wrong: np.ndarray, needed: str) -> list[str]:
    """A line for each wrong cell of the columns at ``places``. The table's index holds their rows."""
    faults = []
    line = "Row {}, column {!r}: {} is needed; got {!r:.80}."
    for at in np.flatnonzero(is_wrong.any(axis=0)):
        wrong = table.iloc[is_wrong[:, at], places[at]]
        faults += shortened(
            [line.format(row, str(wrong.name), needed, str(cell)) for row, cell in wrong.items()]
        )
    return faults


def shortened(faults: list[str]) -> list[str]:
    """The first faults, and how many follow."""
    rest = len(faults) - _LISTED
    return faults[:_LISTED] + ([f"There are {rest:,} more like these."] if rest > 0 else [])
