"""Deciding what each column holds: numbers, truth values, durations, categories, or nothing that a model can use."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ..extras import require
from .cells import DURATION, NUMBER_GAPS, Parser, faults_in, fold, number, seconds, truth, words

# The kinds that a model can use, and what each cell must then be. Any other kind says why a column is left out.
USABLE = {
    "number": "a finite number",
    "truth": "a finite number",
    "duration": "a duration",
    "category": "a word",
}
MAX_CATEGORIES = 50
_LARGEST = 1e60  # products of a few such values still fit in a float
_FEW = 10  # up to this many values, such as 1, 2 and 3+, may be the names of categories
_BLOCK = 2**20  # cells that are converted at once
_KIND_OF_DTYPE = {"b": "truth", "i": "number", "u": "number", "f": "number"}
_MONTH = (
    "(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec"
    "|january|february|march|april|june|july|august|september|october|november|december)"
)
_DATE = rf"\d{{1,4}}[-/.]\d\d?[-/.]\d+|\d{{4}}-\d\d$|\d\d?:\d\d|\d\d?[- ]{_MONTH}[- ]\d|{_MONTH}[- ]\d"
_AMOUNT = r"[-+−(<>]?[$£€¥]?\s?[-−]?\d[\d.,'’\s]*(?:[%$£€¥)]|°?[a-zμ/]{1,7})?"  # with a unit or separator
_NO_NAME = r"(?i:unnamed: [\d.]+|\s*)"  # a frame's index, saved once or twice
_ID_FIRST = r"(?i:id[ _].*)"
_OWNERS = (
    "account|case|client|customer|employee|member|order|passenger|patient|record|sample|student|subject|user"
)
# PetId, pet_id and USERID match, and lipid and amount_paid do not.
ID_NAME = re.compile(
    rf"(?i:(.*[\W_]|{_OWNERS})?id|index|row[ _]?(names?|number))\s*|.*[a-z\d]I[dD]|{_ID_FIRST}|{_NO_NAME}"
)


def as_frame(rows: Any) -> pd.DataFrame:
    """The caller's rows as a data frame. Text stays text, and a masked cell is a gap."""
    if isinstance(rows, list | tuple):
        rows = np.ma.asarray(rows, dtype=object)  # or one word would turn every number into text
    if isinstance(rows, pd.DataFrame) and not rows.empty:
        rows = rows.infer_objects() if any(dtype.kind == "O" for dtype in rows.dtypes) else rows
        # A copy joins the columns, which speeds up a wide table.
        return rows.copy() if rows.size < _BLOCK else rows
    cells = require("sklearn.utils", "data").check_array(rows, dtype=None, ensure_all_finite=False)
    if np.ma.is_masked(rows):
        cells = np.where(np.ma.getmask(rows), np.nan, cells.astype(object))
    if pd.api.types.infer_dtype(cells.ravel("K"), skipna=False) in ("floating", "mixed-integer-float"):
        cells = np.asarray(cells, float)
    return pd.DataFrame(cells, copy=False).infer_objects()


def places_of(names: Iterable[Any], table: pd.DataFrame) -> list[int]:
    """Where the table has each name: as it is spelt, or else without regard to letter case and spacing."""
    for spelling in (str, fold):
        ours = pd.Index(map(spelling, names))
        theirs = pd.Index(map(spelling, table.columns))
        is_found = ours.isin(theirs.drop_duplicates(keep=False)) & ~ours.duplicated()
        if is_found.all():
            return theirs.get_indexer_for(ours).tolist()
    raise ValueError(
        f"x lacks or repeats the columns {list(ours[~is_found])!r:.200}. Mend it, or pass an array."
    )


def column_kinds(
    table: pd.DataFrame, places: Iterable[int], parse: Parser = number
) -> tuple[dict[int, str], list[str], list[str]]:
    """What the columns at ``places`` hold, a note on each that is left out, and all faults."""
    names = list(map(str, table.columns))
    dtypes = list(table.dtypes)
    kinds = {at: _KIND_OF_DTYPE.get(dtypes[at].kind) or _kind(table.iloc[:, at], parse) for at in places}
    for place, kind in kinds.items():
        if (
            kind != "truth"
            and ID_NAME.fullmatch(names[place])
            and _bears_out_id_name(table.iloc[:, place], parse)
        ):
            kinds[place] = "identifiers"

    faults = []
    counters: list[int] = []
    for block, values in number_blocks(table, kinds, parse):
        is_word = np.isinf(values)
        faults += faults_in(table, block, is_word, USABLE[kinds[block[0]]])
        faults += faults_in(table, block, ~is_word & (abs(values) > _LARGEST), f"a size below {_LARGEST:g}")
        kinds |= dict.fromkeys(compress(block, np.isnan(values).all(axis=0)), "no values")
        counters += compress(block, _count_rows(values))
    if len(counters) < min(len(kinds), 4):  # a table that has no other columns, or many such, holds ranks
        kinds |= dict.fromkeys(counters, "identifiers")

    notes = [
        f"{names[place] or f'column {place + 1}'!r} was left out, since it holds {kind}."
        for place, kind in kinds.items()
        if kind not in USABLE
    ]
    if len(notes) == len(kinds):
        faults.append(" ".join(["A column of numbers or categories is needed.", *notes]))
    return kinds, notes, faults


def number_blocks(
    table: pd.DataFrame, kinds: Mapping[int, str], parse: Parser = number
) -> Iterator[tuple[list[int], np.ndarray]]:
    """The places and values (n, k) of the columns whose kind gives numbers, as many at once as is cheap.

    A gap gives NaN, and a cell that cannot be read gives infinity.
    """
    parsers = {"number": parse, "truth": truth, "duration": seconds}
    dtypes = list(table.dtypes)
    plain = []
    for place, kind in kinds.items():
        if kind in ("number", "truth") and dtypes[place].kind in _KIND_OF_DTYPE:
            plain.append(place)
        elif kind in parsers:
            cells = table.iloc[:, place].astype(object)
            values = np.fromiter(map(parsers[kind], cells), float)
            unread = np.isnan(values)
            values[unread] = np.where(words(cells[unread]).isin(NUMBER_GAPS), np.nan, np.inf)
            yield [place], values[:, None]
    width = 1 + _BLOCK // max(len(table), 1)
    for start in range(0, len(plain), width):
        block = plain[start : start + width]
        yield block, table.take(block, axis=1).to_numpy(float, na_value=np.nan)


def _bears_out_id_name(column: pd.Series, parse: Parser) -> bool:
    """A pipe's ID or a price index has fractions, and an id_type repeats. A column with no name needs no more."""
    name = str(column.name)
    cells = words(column)
    is_measured = any(parse(cell) % 1 > 0 for cell in cells.unique())
    is_attribute = re.fullmatch(_ID_FIRST, name) and not cells.is_unique
    return bool(re.fullmatch(_NO_NAME, name)) or not (is_measured or is_attribute)


@np.errstate(invalid="ignore")  # infinity less infinity
def _count_rows(values: np.ndarray) -> np.ndarray:
    """Which columns are row counters, even if the rows were shuffled or some were held out.

    Measurements that lie 1 apart also tie, half as often. So 20 such steps and no tie are not chance.
    """
    steps = np.diff(np.sort(values, axis=0), axis=0)
    needed = np.clip(len(steps), _FEW, 20)
    return ((steps == 1).sum(axis=0) >= needed) & (steps != 0).all(axis=0)


def _kind(column: pd.Series, parse: Parser) -> str:
    """What a column of objects holds, from the cells that are not gaps. Among numbers, a word is a fault."""
    if column.dtype.kind == "O" and any(map(pd.api.types.is_list_like, column.to_numpy(object))):
        return "lists"
    cells = words(column.reset_index(drop=True))
    cells = cells[cells != ""]
    # A number with the wrong decimal mark is still no category.
    is_number = cells.map(parse).notna() | cells.str.fullmatch(r"[-+−]?\d*[.,]\d+")
    others = cells[~is_number & ~cells.isin(NUMBER_GAPS)]
    distinct = cells.nunique()
    if others.empty and not is_number.any():  # NA and None, say, unless they are all alike
        return "category" if words(column, exact=True).nunique() > 1 else "no values"
    if cells.isin(["false", "true"]).all():
        return "truth"
    if column.dtype == "category":
        return "category" if distinct <= MAX_CATEGORIES else f"more than {MAX_CATEGORIES} categories"
    if others.empty:
        return "number"
    if cells.str.match(_DATE).mean() > 0.5:
        return "dates or times"

    repeats = distinct <= len(cells) / 2
    is_duration = cells.str.fullmatch(DURATION)
    no_word_is_rare = others.value_counts().min() >= max(3, len(cells) / 20)
    is_short_list = repeats and distinct <= _FEW and (no_word_is_rare or is_number.mean() < 0.5)
    if is_duration.all() or (is_duration.mean() > 0.5 and not is_short_list):
        return "duration"
    if not is_short_list and _are_amounts(cells, is_number):
        return "number"
    if repeats and distinct <= MAX_CATEGORIES:
        return "category"
    return f"free text or identifiers ({distinct:,} different values)"


def _are_amounts(cells: pd.Series, is_number: pd.Series) -> bool:
    """Whether words were meant as numbers, as 5 kg and $12 are, and are not codes such as 26F or PC 17599."""
    is_amount = is_number | cells.str.fullmatch(_AMOUNT)
    mostly_amounts = is_amount.mean() >= 0.5 or cells[is_amount].nunique() > cells.nunique() / 2
    many_codes = cells[~is_amount].nunique() > max(2 * _FEW, cells.nunique() / 10)
    # Amounts share a unit or a few. The letters of seats, flats and postcodes vary.
    letters = cells.str.extract(r"^\d+ ?([a-z]+)$", expand=False).dropna()
    most_units = 1 if (letters.str.len() == 1).all() else 3
    are_lettered = len(letters) > len(cells) / 2 and letters.nunique() > most_units
    return bool(mostly_amounts and not many_codes and not are_lettered)
