"""Chapters 6, 7 and 14 with a reader's own settings."""

import shutil

import pytest

import ricl_core as ricl
from tests.book.chapters import Chapter

MIXTURE = ricl.GaussianMixture([3, 6, 1], [[20, -15, 0], [-15, 20, 2], [0, 2, 1]])
pytestmark = pytest.mark.filterwarnings("ignore")


def percent(readout):
    return float(readout.removesuffix("%")) / 100


def test_a_move_trains_a_model_on_the_readers_mixture():
    chapter = Chapter("06_adversarial_training", mixture=MIXTURE, epsilon=1.5)
    for attack, spread in ((1.5, 1), (2.13, 0.77)):  # the second lies between the site's stops
        (plot,), readouts = chapter.shown("training_view", attack=attack, spread=spread)
        best = ricl.robust_bayes(MIXTURE.with_spread(spread), attack).error
        assert percent(readouts["Robust Bayes error"]) == pytest.approx(best, abs=6e-4)
        assert percent(readouts["Robust error on new tasks"]) == pytest.approx(best, abs=0.02)
        assert len(plot["data"][1]["y"]) == 3


def test_the_gap_is_that_of_the_readers_mixture():
    chapter = Chapter("07_standard_training", mixture=MIXTURE, epsilon=2.5, tasks=300)
    _, readouts = chapter.shown("gap_view")
    limit = ricl.robust_error(MIXTURE, ricl.standard_bayes(MIXTURE).direction, 2.5)
    assert percent(readouts["Limit"]) == pytest.approx(limit, abs=6e-4)
    _, readouts = chapter.shown("gap_view", layers=1)
    assert percent(readouts["Trained"]) == pytest.approx(
        ricl.robust_error(MIXTURE, MIXTURE.mean, 2.5), abs=6e-4
    )
    assert chapter.shown("gap_view", power=0)[1]["Gap"] == "none"


def test_the_studies_follow_a_readers_own_records(tmp_path):
    for path in ricl.recorded_results("beyond").glob("beyond-*-seed[01]-*.json"):
        shutil.copy(path, tmp_path)
    (plot,), _ = Chapter("15_beyond", folder=tmp_path).shown("other_length", demonstrations=200)
    own = ricl.load_records(tmp_path).query("study == 'mismatch' and method == 'nearest_mean'")
    at_200 = dict(zip(plot["data"][2]["x"], plot["data"][2]["y"], strict=True))[200]
    assert (len(own), at_200) == (2, pytest.approx(100 * own.robust_error.mean(), abs=1e-3))
