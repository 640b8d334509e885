"""Whole runs of the playground's optimiser, in Node."""

import json
import os
import shutil
import subprocess

import pytest

import ricl_core as ricl
from ricl_core.display.assets import link
from tests.support import PAPER


def last_step(model, **changes):
    """Where one model ends, with these changes to the paper's settings."""
    if not shutil.which("node"):
        pytest.fail("No Node.") if os.environ.get("CI") else pytest.skip("No Node.")
    script = f"""
        const {{ Run }} = {link("playground/model/run.js")};
        const {{ PAPER, LAST_STEP }} = {link("playground/model/settings.js")};
        const run = new Run({{ ...PAPER, ...{json.dumps(changes)} }});
        console.log(JSON.stringify(run.progress("{model}", LAST_STEP)));
    """
    printed = subprocess.run(["node"], input=script, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    return json.loads(printed.stdout)


def test_a_second_start_rescues_a_run_that_stalls():
    """From its random weights alone, this one ends 34 points short."""
    mean, variances = [2.6, -0.29], [100, 0.034]
    end = last_step(
        "standard", mean=mean, variances=variances, dimension=2, epsilon=0, demonstrations=100_000, seed=22
    )
    assert end["jump"]
    assert 1 - end["clean"] < ricl.robust_bayes(ricl.GaussianMixture(mean, variances), 0).error + 0.005


def test_training_stops_before_its_weights_blow_up_on_new_prompts():
    """Trained for all 500 steps, this seed ends 5 points short."""
    end = last_step("adversarial", seed=4)
    assert end["step"] < 500
    assert 1 - end["robust"] < ricl.robust_bayes(PAPER, 0.08).error + 0.005
