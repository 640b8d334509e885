"""From a table's columns to a model's features: gaps are filled, and categories become zeros and ones."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from ..theory.checks import Array
from .cells import NUMBER_GAPS, TRUTH, not_numbers, number, words


@dataclass(frozen=True)
class Column:
    """How one column becomes features. It is plain data, so that a record can hold it."""

    name: str
    kind: str = "number"  # or truth, or category
    fill: Any = None  # what stands in for a gap; with None, numbers refuse one and categories include it
    categories: Sequence[str] = ()  # a gap is the empty one
    exact: bool = False  # whether letter case and the spellings of a gap tell categories apart

    @classmethod
    def learn(cls, cells: pd.Series, training: Any = slice(None), in_file: bool = False) -> Self:
        """From the training rows of a column that ``read_columns`` gave."""
        name = str(cells.name)
        if cells.dtype == object:
            # Spellings in a file are merged, unless they are all that varies, as with the genotypes AA and aa.
            folded, known = words(cells[training]), cells[training]
            exact = not in_file or folded[folded != ""].nunique() == 1 < known[folded != ""].nunique()
            return cls(name, "category", None, sorted(set(words(known, exact))), exact)
        values = cells.to_numpy(float, na_value=np.nan)
        known = values[training][~np.isnan(values[training])]
        median = float(np.median(known)) if len(known) else 0.0
        if cells.dtype.kind == "b":
            return cls(name, "truth", float(median > 0.5))
        return cls(name, "number", None if in_file and not cells.hasnans else median)

    @property
    def features(self) -> list[str]:
        """Two categories need only one feature."""
        marked = self.categories[1:] if len(self.categories) == 2 else self.categories
        return [f"{self.name}={category or '(gap)'}" for category in marked] or [self.name]

    def encode(self, cells: pd.Series) -> Array:
        """The features of these cells, (n, k)."""
        return self._one_hot(cells) if self.kind == "category" else self._numbers(cells)[:, None]

    def _numbers(self, cells: pd.Series) -> Array:
        if cells.dtype.kind in "biuf":
            is_gap = np.isnan(values := cells.to_numpy(float, na_value=np.nan))
        else:
            written, values = words(cells), cells.astype(object).map(number).to_numpy(float)
            if self.kind == "truth":
                values = np.where(written.isin(TRUTH), written == "true", values)
            is_gap = written.isin(NUMBER_GAPS).to_numpy()
        if self.fill is not None:
            values = np.where(is_gap, self.fill, values)
        if not (is_finite := np.isfinite(values)).all():
            faults = not_numbers(cells[~is_finite].rename(self.name))
            if self.fill is None and is_gap.any():
                faults.append("The model's own table had no missing value there, so it has none to fill in.")
            raise ValueError("\n".join(faults))
        return values

    def _one_hot(self, cells: pd.Series) -> Array:
        written = words(cells, self.exact)
        if self.fill is not None:  # stored models may have one, and it stands in for unseen categories too
            written = written.where(written.isin(self.categories), self.fill)
        if unseen := sorted(set(written) - set(self.categories)):
            warnings.warn(
                f"No training row has {unseen!r:.200} in column {self.name!r}, so such a cell counts as none "
                "of its categories.",
                stacklevel=2,
            )
        marks = np.column_stack([written == category for category in self.categories]).astype(float)
        # With one feature for two categories, a cell that is neither lies half-way.
        return (1 + marks[:, 1:] - marks[:, :1]) / 2 if len(self.categories) == 2 else marks

    def describe(self, cells: pd.Series) -> str:
        """What ``encode`` does to these cells, or nothing if they are plain numbers."""
        if self.kind == "category":
            return f"{self.name!r} holds categories, and became zeros and ones: {self.features}."
        done = f"{self.name!r} holds {'True and False, which became 1 and 0' if self.kind == 'truth' else 'numbers'}."
        if gaps := len(cells) - cells.count():
            return f"{done} Missing cells ({gaps:,}) got the training rows' median, {self.fill:.6g}."
        return done if self.kind == "truth" else ""


def feature_names(encoder: Sequence[Column]) -> list[str]:
    return [name for column in encoder for name in column.features]


def encode(encoder: Sequence[Column], columns: Sequence[pd.Series]) -> Array:
    """The features (n, d) of ``columns``, which come in the encoder's order."""
    features, start = np.empty((len(columns[0]), len(feature_names(encoder)))), 0
    for column, cells in zip(encoder, columns, strict=True):
        end = start + len(column.features)
        features[:, start:end], start = column.encode(cells), end
    return features


def describe(encoder: Sequence[Column], columns: Sequence[pd.Series]) -> list[str]:
    """What ``encode`` does to each column."""
    notes = [column.describe(cells) for column, cells in zip(encoder, columns, strict=True)]
    plain = [repr(column.name) for column, note in zip(encoder, notes, strict=True) if not note]
    rest = f" and {len(plain) - 12:,} more" if len(plain) > 12 else ""
    return [f"Used as numbers: {', '.join(plain[:12])}{rest}."] * bool(plain) + list(filter(None, notes))


def merged_spellings(column: Column, cells: pd.Series) -> list[str]:
    """A line for each category that these cells spell in several ways."""
    if column.kind != "category":
        return []
    groups = words(cells, exact=True).groupby(words(cells, column.exact)).unique()
    return [
        f"In {column.name!r}, {sorted(ways)} were merged into one category."
        for ways in groups
        if len(ways) > 1
    ]


def switch_lengths(encoder: Sequence[Column], scale: Array) -> dict[str, float]:
    """For each encoded column, the radius that covers any change of its value. ``scale`` is the model's."""
    lengths, start = {}, 0
    for column in encoder:
        steps = 1 / scale[start : start + len(column.features)]
        start += len(steps)
        if column.kind != "number":
            pairs = (math.hypot(*pair) for pair in combinations(steps, 2))
            lengths[column.name] = float(max(pairs, default=steps[0]))
    return lengths
