"""Image files as arrays of pixels, grouped by class."""

import hashlib
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from .bit_depths import AmbiguousRange, as_bytes, in_8_bits

Picture = str | PathLike | Image.Image | np.ndarray
GREY = (128, 128, 128)
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM")
# Pillow cannot read HEIC. It is listed so that a phone's photographs are refused and not skipped as strays.
SUFFIXES = {".jpg", ".jfif", ".tif", ".pgm", ".heic"} | {f".{name.lower()}" for name in FORMATS}
_CHANNELS = (1, 3, 4)


@dataclass(frozen=True)
class ImageSet:
    """For each class, its training and its query images as uint8 rows in channel-height-width order."""

    classes: list[str]
    train: list[np.ndarray]
    query: list[np.ndarray]

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the pixels and their grouping. File names and the archive's format play no part."""
        digest = hashlib.sha256()
        for rows in self.train + self.query:
            digest.update(str(rows.shape).encode())
            digest.update(np.ascontiguousarray(rows).data)
        return digest.hexdigest()[:16]


def in_content_order(rows: Iterable[np.ndarray]) -> np.ndarray:
    """Stack images by the digest of their pixels: a shuffle that is the same for every copy of the data."""
    return np.array(sorted(rows, key=lambda row: hashlib.sha256(row.tobytes()).digest()), dtype=np.uint8)


def read_image(path: PurePath, content: Callable[[], bytes], side: int) -> np.ndarray:
    """One row of 3·side² pixels: upright, RGB, centred on a grey square and resized bicubically."""
    with _refusing(path):
        file = content()
        return _row(in_8_bits(Image.open(io.BytesIO(file), formats=FORMATS), file), side)


def as_rows(pictures: Picture | Iterable[Picture], side: int) -> np.ndarray:
    """One picture or several, each treated as a data set's files are: (pictures, 3·side²)."""
    several: Any = [pictures] if _is_one(pictures, side) else pictures
    rows = [_any_row(picture, f"picture {index}", side) for index, picture in enumerate(several)]
    if not rows:
        raise ValueError("Needed at least one picture, got none.")
    return np.stack(rows)


def _is_one(pictures: Any, side: int) -> bool:
    shape: tuple[int, ...] = getattr(pictures, "shape", ())
    if len(shape) == 2:
        return shape[1] != 3 * side**2
    if len(shape) == 3:
        return shape[2] in _CHANNELS
    return shape == (3 * side**2,) or isinstance(pictures, str | PathLike | Image.Image)


def _any_row(picture: Picture, name: str, side: int) -> np.ndarray:
    if isinstance(picture, str | PathLike):
        path = Path(picture).expanduser()
        if not path.is_file():
            raise ValueError(f"Needed {name} to be an image file, but there is no file {path.absolute()}.")
        return read_image(path, path.read_bytes, side)
    if isinstance(picture, Image.Image):
        with _refusing(name):
            return _row(in_8_bits(picture), side)
    values = np.asarray(picture)
    if values.shape == (3 * side**2,):  # a row of an ImageSet
        values = values.reshape(3, side, side).transpose(1, 2, 0)
    if values.shape[2:] == (1,):
        values = values[..., 0]
    shaped = values.ndim == 2 or (values.ndim == 3 and values.shape[2] in _CHANNELS)
    if not (shaped and values.size and values.dtype.kind in "biuf"):
        raise ValueError(
            f"Needed {name} to be a file, a PIL image or numbers of shape (height, width) or "
            f"(height, width, 1, 3 or 4 channels), got {values.dtype.name} of shape {values.shape}."
        )
    with _refusing(name):
        return _row(Image.fromarray(as_bytes(values)), side)


def _row(image: Image.Image, side: int) -> np.ndarray:
    image = ImageOps.exif_transpose(image).convert("RGBA")
    square = Image.new("RGB", (max(image.size),) * 2, GREY)
    square.paste(image, ((square.width - image.width) // 2, (square.height - image.height) // 2), mask=image)
    return np.asarray(square.resize((side, side), Image.Resampling.BICUBIC)).transpose(2, 0, 1).ravel()


@contextmanager
def _refusing(name: PurePath | str) -> Iterator[None]:
    try:
        yield
    except AmbiguousRange as error:
        raise ValueError(
            f"The range of {name} is ambiguous: {error}, which does not show what value is white. "
            "Convert it to 8 bits, or to floats from 0 to 1."
        ) from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(
            f"Needed a whole image in one of the formats {', '.join(FORMATS)}, but {name} is not one. "
            "Convert it, replace it or remove it."
        ) from error
