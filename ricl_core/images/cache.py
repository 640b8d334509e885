"""Files of named arrays, which carry a checksum. A damaged one is named, and never used."""

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..experiments.files import replacing, set_aside
from ..experiments.records import DamagedRecord

Arrays = dict[str, np.ndarray]
Layout = dict[str, tuple[int, ...]]  # each array's shape
_ZEROS = 256  # bytes in a row, which neither features nor trained weights have


class Saved(NamedTuple):
    arrays: Arrays
    notes: dict[str, Any]


def cache_path(folder: Path, kind: str, key: str) -> Path:
    return folder / f"{kind}-{key}.safetensors"


def write(path: Path, arrays: Arrays, **notes: Any) -> None:
    """Save `arrays`, and `notes` as JSON."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    texts = {name: json.dumps(note) for name, note in notes.items()}
    with replacing(path) as draft:
        draft.write_bytes(save(arrays, {**texts, "sha256": _checksum(arrays, texts)}))


def read(path: Path, fits: Callable[[Layout], bool], notes: Sequence[str] = ()) -> Saved:
    """The file's contents, which must have a layout that `fits`, and all of `notes`."""
    try:
        with safe_open(path, "np") as file:
            texts, names = file.metadata() or {}, file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
        saved = Saved(arrays, {name: json.loads(texts[name]) for name in notes})
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DamagedRecord(f"{path} is damaged: it cannot be read ({error}).") from error
    if not fits({name: array.shape for name, array in arrays.items()}):
        raise DamagedRecord(f"{path} is damaged: it does not hold the arrays that it should.")
    if checksum := texts.pop("sha256", None):
        if checksum != _checksum(arrays, texts):
            raise DamagedRecord(f"{path} is damaged: its contents do not match their checksum.")
    elif not _looks_sound(path, arrays):
        raise DamagedRecord(
            f"{path} is damaged: it holds a stretch of zeros, or numbers that are not finite."
        )
    return saved


def reuse(
    path: Path, fits: Callable[[Layout], bool], notes: Sequence[str] = (), not_before: float = 0.0
) -> Saved | None:
    """As `read`, or None if the file is absent, older than the Unix time `not_before`, or damaged."""
    if not path.exists() or path.stat().st_mtime < not_before:
        return None
    try:
        return read(path, fits, notes)
    except DamagedRecord as damage:
        set_aside(path, damage)
        return None


def _checksum(arrays: Arrays, texts: dict[str, str]) -> str:
    digest = hashlib.sha256(json.dumps(texts, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()


def _looks_sound(path: Path, arrays: Arrays) -> bool:
    """What can be told of a file from an earlier release, which wrote no checksum."""
    zeros = bytes(min(_ZEROS, sum(array.nbytes for array in arrays.values())))
    return zeros not in path.read_bytes() and all(np.isfinite(array).all() for array in arrays.values())
