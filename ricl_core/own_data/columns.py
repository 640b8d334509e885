"""Deciding what each column holds: numbers, truth values, categories, or nothing that a model can use."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .cells import NUMBER_GAPS, faults_in, fold, number, numbers, truth, words

MAX_CATEGORIES = 50
_LARGEST = 1e60  # products of a few such values still fit in a float
_FEW = 10  # up to this many values, such as 1, 2 and 3+, may be the names of categories
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = rf"\d{{1,4}}[-/.]\d\d?[-/.]\d+|\d{{4}}-\d\d$|\d\d?:\d\d|\d\d?[- ]{_MONTH}[- ]\d|{_MONTH}[- ]\d"
_AMOUNT = r"[-+−(<>]?[$£€¥]?\s?[-−]?\d[\d.,'’\s]*(?:[%$£€¥)]|°?[a-zμ/]{1,7})?"  # with a unit or separator
_ID_NAME = r"(.* )?id|index|(unnamed: [\d.]+)?"  # the last is a frame's index, saved once or twice
POSSIBLE_ID_NAME = re.compile(rf"{_ID_NAME}|.*id|id .*")  # customerid, but also lipid


def identifies(column: pd.Series) -> bool:
    """Whether its name shows an identifier, or hints at one while no cell repeats or is a fraction."""
    if not POSSIBLE_ID_NAME.fullmatch(name := fold(column.name)):
        return False
    if re.fullmatch(_ID_NAME, name) or re.search(r"[a-z\d]I[dD]$", str(column.name)):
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
            usable[place] = pd.Series(numbers(words(column), truth), dtype="boolean", name=column.name)
        elif kind == "categories":
            usable[place] = column.astype(object)
        elif kind == "numbers":
            usable[place] = pd.Series(values := numbers(column, parse), name=column.name, copy=False)
            faults += faults_in(column, is_word := np.isinf(values))
            faults += faults_in(column, ~is_word & (abs(values) > _LARGEST), f"a size below {_LARGEST:g}")
        else:
            notes.append(f"{column.name or f'column {place + 1}'!r} was left out, since it holds {kind}.")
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
    if cells.isin(["false", "true"]).all():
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
