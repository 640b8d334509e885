"""Deciding what each column holds: numbers, truth values, categories, or nothing that a model can use."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .cells import NUMBER_GAPS, TRUTH, fold, not_numbers, number, words

MAX_CATEGORIES = 50
_LARGEST = 1e60  # products of a few such values still fit in a float
_FEW = 10  # up to this many values, such as 1, 2 and 3+, may be the names of categories
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = rf"\d{{1,4}}[-/.]\d\d?[-/.]\d+|\d{{4}}-\d\d$|\d\d?:\d\d|\d\d?[- ]{_MONTH}[- ]\d|{_MONTH}[- ]\d"
_AMOUNT = r"[-+−(<>]?[$£€¥]?\s?[-−]?\d[\d.,'’\s]*(?:[%$£€¥)]|°?[a-zμ/]{1,7})?"  # with a unit or separator
_ID_NAME = re.compile(
    r"(.* )?id|index|(unnamed: [\d.]+)?"
)  # the last is a frame's index, saved once or twice
_JOINED_ID_NAME = re.compile(r".*[a-z\d](Id|ID)")
_POSSIBLE_ID_NAME = re.compile(r".*id|id .*")  # customerid, but also lipid


def may_identify(name: str) -> bool:
    return any(pattern.fullmatch(fold(name)) for pattern in (_ID_NAME, _POSSIBLE_ID_NAME))


def identifies(column: pd.Series) -> bool:
    """Whether its name shows an identifier, or hints at one while no cell repeats or is a fraction."""
    if not may_identify(name := str(column.name)):
        return False
    if _ID_NAME.fullmatch(fold(name)) or _JOINED_ID_NAME.fullmatch(name):
        return True
    cells = words(column)
    return len(cells) > _FEW and cells.is_unique and not cells.str.contains(r"\d[.,]\d").any()


def read_columns(
    columns: Mapping[int, pd.Series], parse: Callable[[Any], float] = number
) -> tuple[dict[int, pd.Series], list[str], list[str]]:
    """The usable columns as floats, truth values or objects, a note on each other one, and all faults."""
    usable, notes, faults = {}, [], []
    for place, column in columns.items():
        kind = "identifiers" if identifies(column) else _kind(column, parse)
        if kind == "truth values":
            usable[place] = pd.Series(words(column).map(TRUTH), dtype="boolean", name=column.name)
        elif kind == "categories":
            usable[place] = column.astype(object)
        elif kind != "numbers":
            notes.append(f"{column.name or f'column {place + 1}'!r} was left out, since it holds {kind}.")
        elif column.dtype.kind in "iuf":
            usable[place] = column.astype(float)
        else:
            usable[place] = column.astype(object).map(parse).astype(float)
            faults += not_numbers(column[usable[place].isna() & ~words(column).isin(NUMBER_GAPS)])
        if kind == "numbers" and (is_huge := np.abs(usable[place].to_numpy()) > _LARGEST).any():
            faults += [*not_numbers(column[is_huge]), f"The size limit for a value is {_LARGEST:g}."]
    if not usable:
        faults.append(" ".join(["A column of numbers or categories is needed.", *notes]))
    return usable, notes, faults


def _kind(column: pd.Series, parse: Callable[[Any], float]) -> str:
    """What a column holds, from the cells that are not gaps. Among "numbers", a word is a fault."""
    if column.dtype.kind in "iuf":
        return "numbers" if column.count() else "no values"
    cells = words(column.reset_index(drop=True))
    cells = cells[cells != ""]
    # A number with the wrong decimal mark is still no category.
    is_number = cells.map(parse).notna() | cells.str.fullmatch(r"[-+−]?\d*[.,]\d+")
    others, distinct = cells[~is_number & ~cells.isin(NUMBER_GAPS)], cells.nunique()
    if others.empty and not is_number.any():  # NA and None, say, unless they are all alike
        return "categories" if words(column, exact=True).nunique() > 1 else "no values"
    if cells.isin(TRUTH).all():
        return "truth values"
    if column.dtype == "category":
        return "categories" if distinct <= MAX_CATEGORIES else f"more than {MAX_CATEGORIES} categories"
    if others.empty:
        return "numbers"
    if cells.str.match(_DATE).mean() > 0.5:
        return "dates or times"

    repeats = distinct <= len(cells) / 2
    no_word_is_rare = others.value_counts().min() >= max(3, len(cells) / 20)
    if repeats and distinct <= _FEW and (no_word_is_rare or is_number.mean() < 0.5):
        return "categories"

    is_amount = is_number | cells.str.fullmatch(_AMOUNT)
    mostly_amounts = is_amount.mean() >= 0.5 or cells[is_amount].nunique() > distinct / 2
    many_codes = cells[~is_amount].nunique() > max(2 * _FEW, distinct / 10)  # as among ticket numbers
    if mostly_amounts and not many_codes:
        return "numbers"
    if repeats and distinct <= MAX_CATEGORIES:
        return "categories"
    return f"free text or identifiers ({distinct:,} different values)"
