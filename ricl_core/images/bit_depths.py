"""Pictures with more than 8 bits a sample, brought down to 8.

Such a picture seldom says which value is white: a camera's 12 bits are often stored in 16. A range is taken
only where the values leave little doubt, and never stretched to fit, which would change the picture.
"""

import re

import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import BITSPERSAMPLE, PHOTOMETRIC_INTERPRETATION, SAMPLEFORMAT, TiffImageFile

_PNG_DEPTH = 24  # the byte of the header that holds it
_PPM_WHITE = re.compile(rb"P[2356](?:(?:\s|#.*\n)+(\d+)){3}")  # the last of width, height and white
_WHITE_IS_ZERO, _SIGNED = 0, 2  # values of TIFF's tags


class AmbiguousRange(ValueError):
    """A picture whose values do not show which of them is white."""


def as_bytes(values: np.ndarray, white: int | None = None) -> np.ndarray:
    """Samples of any type as uint8. Pass `white` if the picture's file declares it."""
    if values.dtype == np.uint8:
        return values
    white = white or _white(values)
    if white == 1:
        return np.rint(255.0 * values.clip(0, 1)).astype(np.uint8)
    return (values // ((white + 1) / 256)).astype(np.uint8)


def in_8_bits(image: Image.Image, content: bytes = b"") -> Image.Image:
    """`image` in a mode that Pillow converts without clipping. `content` is its file, if it has one."""
    tags = image.tag_v2 if isinstance(image, TiffImageFile) else {}
    bits, white = max(tags.get(BITSPERSAMPLE, [0])), None
    if content and image.format == "PNG":
        bits = content[_PNG_DEPTH]
    elif header := _PPM_WHITE.match(content):
        bits, white = (16, None) if int(header[1]) == 65535 else (0, 65535)  # Pillow scales to the latter
    elif bits == 12:
        white = 4095

    if not image.mode.startswith(("I", "F")):
        # Of 16-bit colour, Pillow keeps the upper byte, so even a picture that reads as black may not be.
        if bits == 16 and (brightest := int(np.asarray(image.convert("RGB")).max())) < 64:
            raise AmbiguousRange(f"its 16-bit values stay below {256 * (brightest + 1):,}")
        return image

    values = np.asarray(image)
    if image.mode == "I" and bits:  # Pillow puts integers of several types in this mode
        kind = "int" if _SIGNED in tags.get(SAMPLEFORMAT, []) else "uint"
        values = values.astype(f"{kind}{bits}")
    grey = as_bytes(values, white)
    if tags.get(PHOTOMETRIC_INTERPRETATION) == _WHITE_IS_ZERO:
        grey = 255 - grey
    opaque = values != image.info.get("transparency", np.nan)
    converted = Image.fromarray(np.dstack([grey, as_bytes(opaque, 1)]))
    converted.getexif()[Base.Orientation] = image.getexif().get(Base.Orientation, 1)
    return converted


def _white(values: np.ndarray) -> int:
    low, high = values.min().item(), values.max().item()
    if low == high == 0 or values.dtype == bool:
        return 1
    # Resampling and rounding leave floats a little outside their range.
    if values.dtype.kind == "f" and low >= -0.01 and 1 / 255 <= high <= 1.01:
        return 1
    if low >= 0 and np.array_equal(values, values.round()):
        if values.itemsize > 2 and 1 < high <= 255:
            return 255
        if values.dtype.name == "uint16" and not (values % 257).any():  # 8 bits, widened
            return 65535
        full = np.iinfo(values.dtype).max if values.dtype.kind in "iu" else 65535
        for white in (full, 65535):
            if (white + 1) / 4 <= high <= white:  # any lower, and it could be a bright picture of 14 bits
                return white
    raise AmbiguousRange(f"its {values.dtype.name} values run from {low:g} to {high:g}")
