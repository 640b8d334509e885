"""A reader's own rows, as features and two classes, whatever file they came from."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..theory.checks import Array
from .cells import text
from .encoder import Column

MAX_BYTES, MAX_VALUES, MAX_ROWS, MAX_FEATURES = 2 * 10**9, 64 * 10**6, 10**6, 1024
MAX_LINE = 10**6  # characters
_WHOLE = re.compile(r"\+?(0|-?[1-9]\d{0,17})([.,]0+)?|[-+]?\d\.\d+e\+0\d")  # the last is numpy.savetxt's


@dataclass(frozen=True, eq=False)
class Table:
    """n labelled rows. ``origin`` has the columns, such as ``row``, that lead back to the source."""

    features: Array  # (n, d)
    labels: np.ndarray  # (n,)
    columns: list[str]
    origin: dict[str, np.ndarray]
    notes: list[str]  # whatever was left out or interpreted
    classes: tuple[Any, ...]  # those of y = −1 and y = +1
    encoder: tuple[Column, ...] = ()  # how the file's columns became features, unless all were plain numbers
    learnt_from: np.ndarray | None = None  # (n,): the rows that the encoder saw

    @property
    def signs(self) -> Array:
        return np.where(self.labels == self.classes[1], 1.0, -1.0)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the numbers and of which rows share a class, so it ignores how a file was saved."""
        digest = hashlib.sha256(np.ascontiguousarray(self.features).data)
        digest.update((self.labels == self.labels[0]).tobytes())
        return digest.hexdigest()[:16]


def two_classes(cells: pd.Series, chosen: Sequence[Any] | None, notes: list[str]) -> tuple[np.ndarray, Any]:
    """A column's labels, and the ``chosen`` classes or the only two. Any others are named in ``notes``."""
    # Labels stay text unless all are whole numbers or truth values, which a caller compares as such.
    labels = cells.to_numpy(object)
    keys = {label: label_key(label) for label in set(labels)}
    if all(isinstance(key, int) for key in keys.values()):
        labels = np.array([keys[label] for label in labels])
    elif set(keys) == {"False", "True"}:
        labels = labels == "True"
    counts = Counter(labels.tolist())
    if chosen is None and len(counts) > 2:
        third = counts.most_common(3)[2][0]
        raise ValueError(
            f"Row {cells.index[labels == third][0]}, column {cells.name!r}: {third!r} is a third class. Correct it, "
            f"or choose two with classes. The labels are {_tally(counts)}."
        )
    pair = tuple(sorted(counts) if chosen is None else (_find(name, counts) for name in chosen))
    kept = Counter({name: counts[name] for name in pair})
    if len(kept) != 2 or min(kept.values()) < 3:
        raise ValueError(f"Two classes with at least 3 rows each are needed; got {_tally(kept) or 'none'}.")
    if others := counts - kept:
        notes.append(f"Left out {others.total():,} rows of other classes: {_tally(others)}.")
    return labels, pair


def check_size(rows: int, features: int) -> None:
    """Refuse a table that is past the size limit."""
    if not 1 <= features <= MAX_FEATURES or rows > MAX_ROWS or rows * features > MAX_VALUES:
        raise ValueError(
            f"The size limit is 1 to {MAX_FEATURES:,} features, {MAX_ROWS:,} rows and {MAX_VALUES:,} values; "
            f"got {features:,} features{f' and at least {rows:,} rows' if rows else ''}. Keep fewer, or use "
            "InContextClassifier, which takes wider and longer tables."
        )


def label_key(label: Any) -> int | str:
    """A label without regard to letter case, or to how a whole number is written."""
    spelt = text(label).casefold()
    is_whole = _WHOLE.fullmatch(spelt) and (value := Decimal(spelt.replace(",", "."))) % 1 == 0
    return int(value) if is_whole else spelt


def _find(name: Any, counts: Counter[Any]) -> Any:
    matches = [name] if name in counts else [label for label in counts if label_key(label) == label_key(name)]
    if len(matches) != 1:
        raise ValueError(f"classes must name two of the labels {_tally(counts)}; got {name!r}.")
    return matches[0]


def _tally(counts: Counter[Any]) -> str:
    listed = ", ".join(f"{name!r:.60} × {count:,}" for name, count in counts.most_common(12))
    return listed + (f" and {len(counts) - 12:,} more" if len(counts) > 12 else "")
