import re
import subprocess
import sys

import nbformat
import pandas as pd
import papermill
import pytest

import ricl_core as ricl
from tests.support import ROOT

NOTEBOOKS = ROOT / "notebooks/reproduce"
TINY = ["-p", "steps", "4e1", "-p", "test_tasks", "50", "-p", "force", "false"]


def run(name, folder, *arguments):
    command = [sys.executable, "-m", "papermill", NOTEBOOKS / f"{name}.ipynb", "out.ipynb", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_every_notebook_declares_the_common_parameters(path):
    common = {"preset", "output_dir", "device", "scheduler", "force", "seeds", "epsilon"}
    linear = (
        set()
        if path.stem in ("images", "image_splits", "certified_images")
        else {"depth", "tasks", "demonstrations", "steps", "test_tasks"}
    )
    assert common | linear <= papermill.inspect_notebook(str(path)).keys()


def test_the_default_run_shows_the_gap_beside_the_papers_table(tmp_path):
    result = run("demonstrations", tmp_path)
    assert result.returncode == 0, result.stderr
    errors = ricl.load_records(tmp_path / "runs").pivot_table(
        "robust_error", ["seed", "demonstrations"], "training"
    )
    assert (errors.standard > errors.adversarial + 0.01).all()
    shown = str(nbformat.read(tmp_path / "out.ipynb", 4))
    assert "76.6 ± 0.1" in shown and "ShortfallWarning" not in shown
    assert "% epsilon=0.08, depth=10, tasks=1000" in (tmp_path / "runs/demonstrations.tex").read_text(
        encoding="utf-8"
    )
    assert r"76.6 $\pm$ 0.1" in (tmp_path / "runs/demonstrations.tex").read_text(encoding="utf-8")
    assert re.search(
        r"robust Bayes & - & 94\.3 & - & 77\.8 ",
        (tmp_path / "runs/demonstrations.tex").read_text(encoding="utf-8"),
    )
    numbers = pd.read_csv(tmp_path / "runs/demonstrations.csv")
    assert numbers.standard_bayes_robust_accuracy.tolist() == pytest.approx([5.4] * 4, abs=0.05)


@pytest.mark.parametrize(
    ("name", "arguments", "column", "values"),
    [
        ("depth", ["-p", "depth", "1,3", "-y", "epsilon: [1e-3, 0.1]"], "depth", [1, 1, 3, 3, 3, 3]),
        (
            "tasks",
            ["-p", "tasks", "[10, 50]", "-p", "mean", "1,2", "-p", "covariance", "[1, 3]"],
            "tasks",
            [10, 50],
        ),
        ("grid", ["-p", "depth", "2", "-p", "condition", "10"], "condition", [10, 10]),
        (
            "sweep",
            ["-p", "krylov_dimension", "2,3", "-p", "epsilon", "0,0.1", "-p", "depth", "2"],
            "krylov_dimension",
            [2, 2, 3, 3],
        ),
    ],
)
def test_sweeps_take_parameters_as_typed(tmp_path, name, arguments, column, values):
    result = run(name, tmp_path, *TINY, "-p", "seeds", "1", "-p", "output_dir", "my runs", *arguments)
    assert result.returncode == 0, result.stderr
    assert pd.read_csv(tmp_path / f"my runs/{name}.csv")[column].tolist() == values
    assert len(ricl.load_records(tmp_path / "my runs")) == len(values)
    assert "robust Bayes" in (tmp_path / f"my runs/{name}.tex").read_text(encoding="utf-8")
    assert (tmp_path / f"my runs/{name}.pdf").read_bytes().startswith(b"%PDF")
    assert "<svg" in (tmp_path / f"my runs/{name}.svg").read_text(encoding="utf-8")


def test_a_misspelled_name_fails_with_a_suggestion(tmp_path):
    result = run("depth", tmp_path, "-p", "depht", "4")
    assert result.returncode != 0
    assert "Did you mean 'depth'?" in result.stderr
    assert not (tmp_path / "runs").exists()
