import io
from pathlib import PurePosixPath

import numpy as np
import pytest
from PIL import Image

from ricl_core.images.pictures import read_image


def encoded(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def read(content, side=8):
    return read_image(PurePosixPath("cats/tom.jpg"), lambda: content, side).reshape(3, side, side)


ORANGE = Image.new("RGB", (8, 8), (255, 102, 0))


@pytest.mark.parametrize(
    ("content", "colour"),
    [
        (encoded(ORANGE), (255, 102, 0)),
        (encoded(ORANGE.quantize(), "GIF"), (255, 102, 0)),
        (encoded(ORANGE.convert("CMYK"), "JPEG", quality=100), (255, 102, 0)),
        (encoded(ORANGE.convert("RGBA"), "WEBP", lossless=True), (255, 102, 0)),
        (encoded(Image.new("L", (8, 8), 70)), (70, 70, 70)),
        (encoded(Image.new("I;16", (8, 8), 70 * 257)), (70, 70, 70)),
        (encoded(Image.new("RGBA", (8, 8), (255, 0, 0, 0))), (128, 128, 128)),
        (encoded(ORANGE.quantize(), transparency=0), (128, 128, 128)),
    ],
    ids=["rgb", "palette", "cmyk", "alpha", "grey", "16-bit", "transparent", "transparent palette"],
)
def test_every_colour_mode_gives_the_colour_that_a_viewer_shows(content, colour):
    assert np.abs(read(content).transpose(1, 2, 0).astype(int) - colour).max() <= 1


def test_a_photograph_is_turned_upright():
    upright = Image.fromarray(np.random.default_rng(0).integers(0, 256, (8, 8, 3), dtype=np.uint8))
    exif = Image.Exif()
    exif[0x0112] = 6  # stored a quarter turn anticlockwise
    sideways = encoded(upright.transpose(Image.Transpose.ROTATE_90), exif=exif)
    assert np.array_equal(read(sideways), np.asarray(upright).transpose(2, 0, 1))


def test_a_wide_image_is_centred_on_grey():
    rows = read(encoded(Image.new("RGB", (8, 4))))[0, :, 0]
    assert rows.tolist() == [128, 128, 0, 0, 0, 0, 128, 128]


def test_shrinking_averages_fine_stripes():
    stripes = np.tile(np.array([0, 255], dtype=np.uint8), (64, 32))
    assert np.abs(read(encoded(Image.fromarray(stripes)))[:, :, 1:-1] - 127.5).max() < 2


NOISE = encoded(Image.effect_noise((64, 64), 50), "JPEG")


@pytest.mark.parametrize(
    "content",
    [b"", b"<html>", NOISE[: len(NOISE) // 2], encoded(ORANGE, "EPS")],
    ids=["empty", "page", "cut short", "PostScript"],
)
def test_a_corrupt_image_is_refused_by_name(content):
    with pytest.raises(ValueError, match=r"cats/tom\.jpg"):
        read(content)
