"""The reproduce notebooks from the command line."""

import re
import subprocess
import sys

import nbformat
import pandas as pd
import papermill
import pytest

import ricl_core as ricl
from tests.notebooks import NOTEBOOKS, code_cells, run_cells
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")


def assert_exported(folder, name, column, values):
    assert pd.read_csv(folder / f"{name}.csv")[column].tolist() == values
    assert (ricl.load_records(folder).experiment == name).sum() == len(values)
    assert "robust Bayes" in (folder / f"{name}.tex").read_text(encoding="utf-8")
    assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    assert "<svg" in (folder / f"{name}.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_every_notebook_declares_the_common_parameters(path):
    needed = {"preset", "output_dir", "scheduler", "force", "seeds"}
    if re.fullmatch(r".*image.*|demonstrations|depth|tasks|grid|sweep|your_data|beyond.*", path.stem):
        needed |= {"device", "epsilon"}
    if re.fullmatch(r"demonstrations|depth|tasks|grid|sweep|your_data|beyond.*", path.stem):
        needed |= {"depth", "tasks", "demonstrations", "steps", "test_tasks"}
    assert needed <= papermill.inspect_notebook(str(path)).keys()


@pytest.mark.slow
def test_the_quick_preset_is_sound_and_shows_the_gap_beside_the_papers_table(tmp_path):
    command = [sys.executable, "-m", "papermill", NOTEBOOKS / "demonstrations.ipynb", "out.ipynb"]
    command += ["-p", "seeds", "1"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    errors = ricl.load_records(tmp_path / "runs").pivot_table(
        "robust_error", ["seed", "demonstrations"], "training"
    )
    assert (errors.standard > errors.adversarial + 0.01).all()
    shown = str(nbformat.read(tmp_path / "out.ipynb", 4))
    assert "76.6 ± 0.1" in shown and "ShortfallWarning" not in shown
    latex = (tmp_path / "runs/demonstrations.tex").read_text(encoding="utf-8")
    assert "% epsilon=0.08, depth=10, tasks=1000" in latex and r"76.6 $\pm$ 0.1" in latex
    assert re.search(r"robust Bayes & - & 94\.3 & - & 77\.8 ", latex)
    numbers = pd.read_csv(tmp_path / "runs/demonstrations.csv")
    assert numbers.standard_bayes_robust_accuracy.tolist() == pytest.approx([5.4] * 4, abs=0.05)


@pytest.mark.slow
def test_make_reproduce_takes_parameters_as_typed_and_keeps_its_whole_log(tmp_path):
    typed = (
        "-p steps 4e1 -p test_tasks 50 -p force false -p seeds 1 -p depth 1,3 -p tasks '[10, 50]' "
        "-y 'epsilon: [1e-3, 0.1]' -p mean 1,2 -p covariance '[1, 3]'"
    )
    folder, log = tmp_path / "my runs", tmp_path / "log"
    variables = [
        "READY=",
        f"RUN={sys.executable} -m",
        "SWEEPS=tasks depth",
        f"OUTPUT={folder}",
        f"ARGS={typed}",
    ]
    with log.open("wb") as file:
        status = subprocess.call(["make", "reproduce", *variables], cwd=ROOT, stdout=file, stderr=file)
    text = log.read_text(encoding="utf-8")
    assert status == 0, text
    assert "tools.reproduce" in text.partition("tasks.ipynb")[0]
    assert text.count("ShortfallWarning: ") == 2
    for name in ("tasks", "depth"):
        printed = text.partition(f"## {name}\n")[2]
        assert all(
            f" {value:.1f} " in printed for value in pd.read_csv(folder / f"{name}.csv").robust_accuracy
        )
    assert_exported(folder, "tasks", "tasks", [10] * 4 + [50] * 4)
    assert_exported(folder, "depth", "depth", [1] * 4 + [3] * 8)


@pytest.mark.parametrize(
    ("name", "parameters", "column", "values"),
    [
        ("grid", {"condition": 10}, "condition", [10, 10]),
        ("sweep", {"krylov_dimension": "2,3", "epsilon": "0,0.1"}, "krylov_dimension", [2, 2, 3, 3]),
    ],
)
@pytest.mark.slow
def test_a_sweep_over_mixtures_exports_its_table_and_figure(tmp_path, name, parameters, column, values):
    sizes = {"steps": 40, "test_tasks": 50, "tasks": 64, "seeds": 1, "depth": 2}
    run_cells(code_cells(name, output_dir=str(tmp_path), **sizes, **parameters))
    assert_exported(tmp_path, name, column, values)


def test_a_misspelled_name_fails_with_a_suggestion(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=r"Did you mean 'depth'\?"):
        run_cells(code_cells("depth", depht=4))
    assert not (tmp_path / "runs").exists()
