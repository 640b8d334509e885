"""Image files as arrays of pixels, grouped by class."""

import hashlib
import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

import numpy as np
from PIL import Image, ImageOps

GREY = (128, 128, 128)
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM")
# Pillow cannot read HEIC. It is listed so that a phone's photographs are refused and not skipped as strays.
SUFFIXES = {".jpg", ".jfif", ".tif", ".pgm", ".heic"} | {f".{name.lower()}" for name in FORMATS}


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


def is_image(path: PurePosixPath) -> bool:
    return path.suffix.lower() in SUFFIXES


def read_image(path: PurePosixPath, content: Callable[[], bytes], side: int) -> np.ndarray:
    """One row of 3·side² pixels: upright, RGB, centred on a grey square and resized bicubically."""
    try:
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(content()), formats=FORMATS))
        if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to white
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        image = image.convert("RGBA")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(
            f"Needed a whole image in one of the formats {', '.join(FORMATS)}, but {path} is not one. "
            "Convert it, replace it or remove it."
        ) from error
    square = Image.new("RGB", (max(image.size),) * 2, GREY)
    square.paste(image, ((square.width - image.width) // 2, (square.height - image.height) // 2), mask=image)
    return np.asarray(square.resize((side, side), Image.Resampling.BICUBIC)).transpose(2, 0, 1).ravel()
