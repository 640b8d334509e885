"""Whole runs of the playground's optimiser, in Node."""

import json
import os
import shutil
import subprocess

import pytest

import ricl_core as ricl
from ricl_core.display.assets import link
from tests.support import PAPER

STANDARD_BAYES = 1 - ricl.robust_error(PAPER, ricl.robust_bayes(PAPER, 0).direction, 0.08)  # under attack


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
    """With five layers, training from random weights stalls far from the line."""
    end = last_step("standard", depth=5)
    assert end["jump"]
    assert end["robust"] == pytest.approx(STANDARD_BAYES, abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_standard_training_arrives_at_the_standard_bayes_rule(seed):
    """Accuracy under attack is the keenest measure of θ. Seed 0 blows up on held-out prompts on the way."""
    end = last_step("standard", seed=seed)
    assert end["robust"] == pytest.approx(STANDARD_BAYES, abs=0.025)
    assert end["overflows"] == 0
