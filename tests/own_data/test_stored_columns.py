"""Classifiers that 254d3ca pickled still read each kind of column as they did, even one that is now read otherwise."""

import pickle

import numpy as np
import pandas as pd
import pytest

from tests.support import ROOT

STEP = np.arange(36)
LABELS = STEP % 2
SIZE = np.sin(STEP) + LABELS


def cycle(*cells):
    return np.resize(np.array(cells, object), len(STEP))


INPUTS = {
    "frame": pd.DataFrame(
        {
            "size": SIZE,
            "counter": STEP,
            "lipid": STEP**2,
            "wait": pd.to_timedelta(STEP % 4, unit="D"),
            "flag": cycle(True, False, None, False),
            "area": pd.Categorical(cycle(528, 508, None, 508)),
            "gene": cycle("AA", "aa", "Aa", "NA"),
        }
    ),
    "integer names": pd.DataFrame({2021: SIZE, 0: np.cos(STEP)}),
    "codes": np.c_[SIZE, cycle("01", "02", "XX", "02")],
    "objects": np.c_[SIZE, cycle(True, False, 0.5, None), cycle("1.5", 2, "3")],
    "text": np.c_[SIZE, np.where(STEP % 5, np.cos(STEP), np.nan)].astype(str),
    "lists": np.c_[SIZE, cycle(1.0, 2.0, "3+", "3+"), cycle("red", np.nan, "blue", np.nan)].tolist(),
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", INPUTS)
def test_a_pickle_gives_the_scores_that_it_gave_then(name):
    model, scores = pickle.loads((ROOT / "tests/fixtures/columns-254d3ca.pickle").read_bytes())[name]
    np.testing.assert_allclose(model.decision_function(INPUTS[name]), scores, atol=1e-12)
