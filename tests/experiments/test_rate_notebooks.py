"""The notebooks behind the measured rates and the least depth, at tiny sizes, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import ricl_core as ricl
from tests.notebooks import code_cells, run_cells

pytestmark = pytest.mark.slow


def execute(name, folder, **parameters):
    run_cells(code_cells(name, seeds=1, output_dir=str(folder), **parameters))
    return ricl.load_records(folder)


def test_a_flow_starts_as_the_mean_rule_and_ends_near_bayes(tmp_path):
    runs = execute("flow_rate", tmp_path, demonstrations=[20], tasks=1000, test_tasks=200)
    assert sorted(runs.r) == [1, 2, 3]
    (run,) = runs.query("r == 2").itertuples()
    mixture, (short, endless) = ricl.GaussianMixture(**run.mixture), (test["excess"] for test in run.tests)
    of_mean = ricl.robust_error(mixture, mixture.mean, 0.3) - ricl.robust_bayes(mixture, 0.3).error
    assert endless[0] == pytest.approx(of_mean, abs=0.01)
    assert 0 < endless[-1] < of_mean / 3
    assert short[-1] > endless[-1] + 0.005


def test_one_trained_layer_needs_the_mean_rules_prompt(tmp_path):
    sizes = {"dimensions": [16, 64], "conditions": [1], "depths": [1], "tasks": 300}
    (tests,) = execute("prompt_length", tmp_path, device="cpu", **sizes).tests
    for test in tests:
        d = test["dimension"]
        theta = 1 + np.random.default_rng(0).normal(size=(5000, d)) / np.sqrt(test["needed"])
        margins = theta.sum(axis=1) / np.linalg.norm(theta, axis=1) - (np.sqrt(d) - 1)
        assert ndtr(-margins).mean() - ndtr(-1) == pytest.approx(0.05, abs=0.004)


def test_layers_are_added_until_a_model_is_within_half_a_point(tmp_path):
    runs = execute(
        "least_depth", tmp_path, epsilon=0.08, krylov_dimension=[1, 2], condition=1000, device="cpu"
    )
    assert pd.read_csv(tmp_path / "least_depth.csv").least_depth.tolist() == [1, 2]
    assert sorted(zip(runs.krylov_dimension, runs.depth, strict=True)) == [(1, 1), (2, 1), (2, 2)]
    assert runs.robust_bayes_error.tolist() == pytest.approx([0.2] * 3, abs=1e-5)


def test_the_fit_finds_exponents_that_are_planted_above_a_floor(tmp_path):
    sizes = {"tasks": "20,80,320", "demonstrations": "10,40,160", "depth": 2, "steps": 35, "test_tasks": 50}
    *training, fitting, drawing = code_cells(
        "rates", output_dir=str(tmp_path), device="cpu", seeds=2, **sizes
    )
    names = run_cells(training)
    assert run_cells(training)["records"] == names["records"]  # found again, with the same finishing times
    bayes = ricl.robust_bayes(names["mixture"], 0.08).error
    tests = [test for record in names["records"] for test in record["tests"]]
    assert len(tests) == 18 and all(bayes < test["robust_error"] < 0.5 for test in tests)

    for test in tests:
        test["robust_error"] = bayes + 0.1 * test["tasks"] ** -0.7 + 0.5 * test["demonstrations"] ** -1.2
    run_cells([fitting, drawing], names)
    of_T, of_N, *ignoring_the_floor = pd.read_csv(tmp_path / "rates-exponents.csv").value
    assert (of_T, of_N) == pytest.approx((0.7, 1.2), abs=1e-4)
    assert max(ignoring_the_floor) < 0.6


def test_the_recorded_table_of_rates_holds_the_means_of_the_records():
    folder, keys = ricl.recorded_results("rates"), ["tasks", "demonstrations"]
    runs = ricl.load_records(folder)
    bayes = ricl.robust_bayes(ricl.GaussianMixture(**runs.mixture[0]), 0.08).error
    means = pd.DataFrame(runs.tests.sum()).groupby(keys).robust_error.mean()
    assert pd.read_csv(folder / "rates.csv").value.tolist() == pytest.approx(list(100 * (means - bayes)))
