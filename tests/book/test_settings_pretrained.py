"""Chapter 13 with a reader's own settings."""

import numpy as np
import pytest

from tests.book.chapters import Chapter


@pytest.mark.slow
def test_the_chapter_follows_the_radius_and_the_digits_and_bears_out_its_advice():
    chapter = Chapter("13_pretrain_once", kappa=0.55, digits=(9, 4))

    def certified(**sliders):
        readouts = chapter.shown("table_view", **sliders)[1]
        return np.array([float(text.rstrip("%")) for text in readouts.values()])

    assert any("κ = 0.55" in text for text in chapter.prose)
    assert np.ptp(certified(share=0)) < 3
    for table in ("Tumours", "Digits"):
        told, untold, plug_in, logistic = certified(table=table)
        assert abs(told - plug_in) < 2 and told > max(untold, logistic)

    plug_in_weights = np.abs(chapter.shown("digit_view", share=0)[0][1]["data"][0]["z"])[::-1]
    assert (chapter.names["pixels"][:, plug_in_weights.argmax()] == 0).mean() > 0.9

    def tau(**sliders):
        return float(chapter.shown("response_view", **sliders)[1]["the model's:"])

    assert tau(share=0.2) < tau(share=0.4) < tau(share=0.4, noise=3) / 2
