"""The notebooks behind the measured rates of Theorems D.1 and F.1, at tiny sizes, against closed forms."""

import nbformat
import numpy as np
import pytest
from scipy.special import ndtr

import ricl_core as ricl
from tests.support import ROOT

pytestmark = pytest.mark.slow


def execute(name, folder, **parameters):
    names = {"__name__": "__main__"}
    for cell in nbformat.read(ROOT / f"notebooks/reproduce/{name}.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
        if "parameters" in cell.metadata.get("tags", ()):
            names |= parameters | {"seeds": 1, "output_dir": str(folder)}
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
