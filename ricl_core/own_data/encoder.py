"""From a table's columns to a model's features: gaps are filled, and categories become zeros and ones."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ..theory.checks import Array
from .cells import faults_in, number, numbers, truth, words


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
            for ways in words(cells, exact=True).groupby(words(cells, exact).to_numpy()).unique():
                if len(ways) > 1:
                    merged = f"In {name!r}, {sorted(ways)} were merged into one category."
                    warnings.warn(f"{merged} If they differ, rename them.", stacklevel=2)
            return cls(name, "category", None, sorted(set(words(known, exact))), exact)
        values = numbers(cells)[training]
        known = values[~np.isnan(values)]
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
        if self.kind == "category":
            return self._one_hot(cells)
        values = numbers(cells, truth if self.kind == "truth" else number)
        if self.fill is not None:
            values = np.where(np.isnan(values), self.fill, values)
        if faults := faults_in(cells, ~np.isfinite(values)):
            gaps = ["The model's own table had no missing value there, so it has none to fill in."]
            raise ValueError("\n".join(faults + gaps if np.isnan(values).any() else faults))
        return values[:, None]

    def _one_hot(self, cells: pd.Series) -> Array:
        written = words(cells, self.exact)
        if self.fill is not None:  # stored models may have one, and it stands in for unseen categories too
            written = written.where(written.isin(self.categories), self.fill)
        if unseen := sorted(set(written) - set(self.categories)):
            message = f"No training row has {unseen!r:.200} in column {self.name!r}"
            warnings.warn(f"{message}, so such a cell counts as none of its categories.", stacklevel=2)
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
    return np.hstack([column.encode(cells) for column, cells in zip(encoder, columns, strict=True)])


def describe(encoder: Sequence[Column], columns: Sequence[pd.Series]) -> list[str]:
    """What ``encode`` does to each column."""
    notes = [column.describe(cells) for column, cells in zip(encoder, columns, strict=True)]
    plain = [repr(column.name) for column, note in zip(encoder, notes, strict=True) if not note]
    rest = f" and {len(plain) - 12:,} more" if len(plain) > 12 else ""
    return [f"Used as numbers: {', '.join(plain[:12])}{rest}."] * bool(plain) + list(filter(None, notes))


def switch_lengths(encoder: Sequence[Column], scale: Array) -> dict[str, float]:
    """For each encoded column, the radius that covers any change of its value. ``scale`` is the model's."""
    steps = np.split(1 / scale, np.cumsum([len(column.features) for column in encoder]))
    # A change among several categories moves two features, and the longest moves the two with the longest steps.
    return {
        column.name: math.hypot(*sorted(own)[-2:])
        for column, own in zip(encoder, steps, strict=False)
        if column.kind != "number"
    }
