"""From a table's columns to a model's features: gaps are filled, and categories become zeros and ones."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .cells import Parser, faults_in, number, words
from .columns import USABLE, column_kinds, number_blocks

_NO_FILL = "A gap cannot be filled in a column where the model's own table had none."
_MEANINGS = {
    "number": "numbers",
    "truth": "True and False, which became 1 and 0",
    "duration": "durations, which became seconds",
}


@dataclass(frozen=True)
class Column:
    """How one column becomes features. It is plain data, so that a record can hold it."""

    name: str
    kind: str = "number"  # or truth, duration or category
    fill: Any = None  # what stands in for a gap; with None, numbers refuse one and categories include it
    categories: Sequence[str] = ()  # a gap is the empty one
    exact: bool = False  # whether letter case and the spellings of a gap tell categories apart

    @property
    def features(self) -> list[str]:
        """Two categories need only one feature."""
        if not self.categories:
            return [self.name]
        marked = self.categories[1:] if len(self.categories) == 2 else self.categories
        return [f"{self.name}={category or '(gap)'}" for category in marked]

    def one_hot(self, cells: pd.Series) -> np.ndarray:
        """The features of a column of categories, (n, k)."""
        written = words(cells, self.exact)
        is_text = np.array([isinstance(cell, str) for cell in cells], bool)
        for word in set(written[~is_text]) - set(self.categories):
            # pandas reads the code 01 as the number 1 unless another row holds a word, and NumPy writes a gap as nan.
            same = [
                name for name in self.categories if number(name) == number(word) or name == (word or "nan")
            ]
            if len(same) == 1:
                written[~is_text & (written == word)] = same[0]
        if self.fill is not None:  # stored models may have one, and it stands in for unseen categories too
            written = written.where(written.isin(self.categories), self.fill)
        if unseen := sorted(set(written) - set(self.categories)):
            message = f"No training row has {unseen!r:.200} in column {self.name!r}"
            warnings.warn(f"{message}, so such a cell counts as none of its categories.", stacklevel=2)
        marks = np.column_stack([written == category for category in self.categories]).astype(float)
        # With one feature for two categories, a cell that is neither lies half-way.
        return (1 + marks[:, 1:] - marks[:, :1]) / 2 if len(self.categories) == 2 else marks


Encoder = Mapping[int, Column]  # by each column's place in the table


def learn_encoder(table: pd.DataFrame) -> tuple[dict[int, Column], list[str]]:
    """The encoder of a caller's data frame, and what it does with each column."""
    kinds, left_out, faults = column_kinds(table, range(table.shape[1]))
    if faults:
        raise ValueError("\n".join(faults))
    if left_out:
        warnings.warn(" ".join(left_out), stacklevel=4)
    encoder, notes = learn_columns(table, kinds)
    return encoder, left_out + notes


def learn_columns(
    table: pd.DataFrame,
    kinds: Mapping[int, str],
    training: Any = slice(None),
    parse: Parser = number,
    in_file: bool = False,
) -> tuple[dict[int, Column], list[str]]:
    """The encoder that the training rows give for columns of these kinds, and what it does with each."""
    names = list(map(str, table.columns))
    encoder = {}
    gaps: dict[int, int] = {}
    for block, values in number_blocks(table, kinds, parse):
        gaps |= dict(zip(block, np.isnan(values).sum(axis=0).tolist(), strict=True))
        for place, median in zip(block, _medians(values[training]), strict=True):
            fill = float(median > 0.5) if kinds[place] == "truth" else median
            refuses_gaps = in_file and kinds[place] != "truth" and not gaps[place]
            encoder[place] = Column(names[place], kinds[place], None if refuses_gaps else fill)
    for place, kind in kinds.items():
        if kind == "category":
            encoder[place] = _learn_categories(table.iloc[:, place], training, in_file)
    encoder = dict(sorted(encoder.items()))

    notes = {place: _describe(column, gaps.get(place, 0)) for place, column in encoder.items()}
    plain = [repr(names[place]) for place, note in notes.items() if not note]
    rest = f" and {len(plain) - 12:,} more" if len(plain) > 12 else ""
    summary = f"Used as numbers: {', '.join(plain[:12])}{rest}." if plain else ""
    return encoder, list(filter(None, [summary, *notes.values()]))


def _medians(values: np.ndarray) -> list[float]:
    """Each column's, or 0 if it has only gaps. This is several times as fast as ``np.nanmedian``."""
    known = (~np.isnan(values)).sum(axis=0)
    middle = np.take_along_axis(np.sort(values, axis=0), np.array([known - 1, known]) // 2, axis=0)
    return np.nan_to_num(middle.mean(axis=0)).tolist()


def _learn_categories(cells: pd.Series, training: Any, in_file: bool) -> Column:
    """Spellings in a file are merged, unless they are all that varies, as with the genotypes AA and aa."""
    name = str(cells.name)
    spelt = words(cells, exact=True).to_numpy()
    folded = words(cells).to_numpy()
    is_known = folded[training] != ""
    if not in_file or len(set(folded[training][is_known])) == 1 < len(set(spelt[training][is_known])):
        return Column(name, "category", None, sorted(set(spelt[training])), exact=True)
    for ways in pd.Series(spelt).groupby(folded).unique():
        if len(ways) > 1:
            merged = f"In {name!r}, {sorted(ways)} were merged into one category."
            warnings.warn(f"{merged} If they differ, rename them.", stacklevel=2)
    return Column(name, "category", None, sorted(set(folded[training])))


def _describe(column: Column, gaps: int) -> str:
    """What ``encode`` does to a column, or nothing if it holds plain numbers."""
    if column.kind == "category":
        return f"{column.name!r} holds categories, and became zeros and ones: {column.features}."
    done = f"{column.name!r} holds {_MEANINGS[column.kind]}."
    if gaps:
        return f"{done} Missing cells ({gaps:,}) got the training rows' median, {column.fill:.6g}."
    return "" if column.kind == "number" else done


def feature_names(columns: Iterable[Column]) -> list[str]:
    return [name for column in columns for name in column.features]


def sources(encoder: Encoder) -> np.ndarray:
    """For each feature, the place of the column that it comes from."""
    return np.repeat(list(encoder), [len(column.features) for column in encoder.values()])


def encode(encoder: Encoder, table: pd.DataFrame, parse: Parser = number) -> np.ndarray:
    """The features (n, d) of the table's rows, in a new array. A row's features depend on no other row."""
    source = sources(encoder)
    features = np.zeros((len(table), len(source)))
    feature_of = dict(zip(source.tolist(), range(len(source)), strict=True))
    kinds = {place: column.kind for place, column in encoder.items()}
    faults = []
    for block, values in number_blocks(table, kinds, parse):
        fills = np.array([encoder[place].fill for place in block], float)  # NaN for None
        values = np.where(np.isnan(values), fills, values)
        features[:, [feature_of[place] for place in block]] = values
        faults += faults_in(table, block, ~np.isfinite(values), USABLE[kinds[block[0]]])
    if faults:
        raise ValueError("\n".join([*faults, _NO_FILL] if np.isnan(features).any() else faults))
    for place, column in encoder.items():
        if column.kind == "category":
            features[:, source == place] = column.one_hot(table.iloc[:, place])
    return features


def switch_lengths(encoder: Sequence[Column], scale: np.ndarray) -> dict[str, float]:
    """For each encoded column, the radius that covers any change of its value. ``scale`` is the model's."""
    steps = np.split(1 / scale, np.cumsum([len(column.features) for column in encoder]))
    # A change among several categories moves two features, and the longest moves the two with the longest steps.
    return {
        column.name: math.hypot(*sorted(own)[-2:])
        for column, own in zip(encoder, steps, strict=False)
        if column.kind in ("truth", "category")
    }
