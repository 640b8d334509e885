"""The reproduce notebooks as someone at a keyboard uses them."""

import nbformat
import pandas as pd
import pytest
from tqdm import tqdm

import ricl_core as ricl
from ricl_core.experiments import DemonstrationsSweep, run_sweep
from ricl_core.linear.runtime import progress
from tests.support import ROOT

SMALL = {"seeds": 1, "depth": 2, "tasks": 64, "demonstrations": 50, "steps": 40, "test_tasks": 64}
pytestmark = pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")


@pytest.mark.parametrize("name", ["demonstrations", "depth", "tasks"])
def test_after_an_interrupted_sweep_the_old_numbers_keep_their_own_labels(name, tmp_path, monkeypatch):
    cells = nbformat.read(ROOT / f"notebooks/reproduce/{name}.ipynb", 4).cells
    parameters, set_up, sweep, *results = (cell.source for cell in cells if cell.cell_type == "code")
    said, names = [], {}
    monkeypatch.setattr(ricl.display, "say", said.append)
    exec(parameters, names)
    names |= {**SMALL, "epsilon": 0.05, "optimiser": " BFGS", "output_dir": tmp_path}
    exec(f"{set_up}\n{sweep}", names)
    names |= {"epsilon": 0.12, "output_dir": tmp_path / "new"}
    exec("\n".join([set_up, *results]), names)
    table = pd.read_csv(tmp_path / f"{name}.csv")
    assert set(zip(table.epsilon, table.optimiser, table.mixture, strict=True)) == {(0.05, "bfgs", "Eq. A1")}
    assert "% epsilon=0.05," in (tmp_path / f"{name}.tex").read_text("utf-8")
    assert "Eq. A1, ε = 0.05" in said[0]
    assert "(ε = 0.05, " in (tmp_path / f"{name}.svg").read_text("utf-8")
    assert "paper" not in (tmp_path / f"{name}.tex").read_text("utf-8")
    assert not (tmp_path / "new").exists()


def test_a_sweep_shows_one_bar_on_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(progress, "tqdm", lambda **given: tqdm(**given | {"delay": 0, "mininterval": 0}))
    run_sweep(DemonstrationsSweep.parse(**SMALL).jobs(), tmp_path)
    shown = capsys.readouterr().err
    assert "\n" not in shown
    assert all(part in shown for part in ("runs", "2/2", "training 80/80", "testing 64/64"))


def test_a_sweep_repeats_its_models_warnings_also_from_reused_records(tmp_path):
    jobs = DemonstrationsSweep.parse(**SMALL | {"depth": 1, "steps": 200}).jobs()
    for _ in range(2):
        with pytest.warns(
            ricl.linear.ShortfallWarning, match=r"2 of 2 models.*:\n  epsilon=0.0, seed=0: The model.*depth 1"
        ) as caught:
            run_sweep(jobs, tmp_path)
        assert sum(warning.category is ricl.linear.ShortfallWarning for warning in caught) == 1
