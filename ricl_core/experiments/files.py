"""Writing files so that readers see the old one or the new one, never a part, even after a kill."""

import os
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden draft to write to, which then takes the place of ``path``."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        error.add_note(f"{path.absolute()} was not written. Running again computes only what is missing.")
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def set_aside(path: Path, damage: Exception) -> None:
    """Make way for a sound file, without losing the damaged one."""
    warnings.warn(f"{damage} It is renamed to *.damaged, and computed again.", stacklevel=3)
    with suppress(FileNotFoundError):  # another process moved it first
        path.replace(path.with_suffix(".damaged"))
