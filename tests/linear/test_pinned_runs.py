"""Runs that release 667ff87 recorded must come out again, and Adam's under the same file names."""

import json

import numpy as np
import pytest

import ricl_core as ricl
from ricl_core.experiments.linear_jobs import LinearJob
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")


def arithmetic(record):
    """What decides how a run rounds."""
    hardware, versions = (record["provenance"][key] for key in ("hardware", "versions"))
    return hardware["system"], hardware["processor"], *map(versions.get, ("numpy", "scipy", "numba", "torch"))


@pytest.mark.parametrize("seed", range(4))
def test_a_released_run_is_repeated(seed, tmp_path):
    (path,) = ROOT.glob(f"tests/fixtures/runs-667ff87/*-seed{seed}-*.json")
    pinned = json.loads(path.read_text(encoding="utf-8"))
    settings = {key: value for key, value in pinned["config"].items() if key not in ("method", "family")}
    job = LinearJob(**settings | {"mixture": ricl.GaussianMixture(**settings["mixture"]), "device": "cpu"})
    (record,) = ricl.experiments.run_sweep([job], tmp_path)
    (written,) = tmp_path.glob("*.json")
    assert (written.name == path.name) == (job.optimiser == "adam")  # BFGS has since gained a second start

    # Bit for bit on the processor and libraries that made it. Other draws would move the loss by a hundredth.
    slack = 0 if arithmetic(record) == arithmetic(pinned) else 1e-3
    assert np.abs(np.subtract(record["coefficients"], pinned["coefficients"])).max() <= 10 * slack
    for name, value in pinned["metrics"].items():
        assert record["metrics"][name] == pytest.approx(value, rel=0, abs=slack + 1e-14)
