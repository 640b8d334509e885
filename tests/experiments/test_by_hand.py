"""The reproduce notebooks as someone at a keyboard uses them."""

import pandas as pd
import pytest
from tqdm import tqdm

import ricl_core as ricl
from ricl_core.experiments import DemonstrationsSweep, run_sweep
from ricl_core.linear.runtime import progress
from tests.notebooks import NOTEBOOKS, code_cells, run_cells

SMALL = {"seeds": 1, "depth": 2, "tasks": 64, "demonstrations": 50, "steps": 40, "test_tasks": 64}
pytestmark = pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")


@pytest.mark.parametrize("name", ["demonstrations", "depth", "tasks"])
@pytest.mark.slow
def test_after_an_interrupted_sweep_the_old_numbers_keep_their_own_labels(name, tmp_path, monkeypatch):
    given = SMALL | {"epsilon": 0.05, "optimiser": " BFGS", "output_dir": str(tmp_path)}
    own, injected, set_up, sweep, *results = code_cells(name, **given)
    said = []
    monkeypatch.setattr(ricl.display, "say", said.append)
    names = run_cells([own, injected, set_up, sweep])
    run_cells([f"epsilon, output_dir = 0.12, {str(tmp_path / 'new')!r}", set_up, *results], names)
    table = pd.read_csv(tmp_path / f"{name}.csv")
    assert set(zip(table.epsilon, table.optimiser, table.mixture, strict=True)) == {(0.05, "bfgs", "Eq. A1")}
    assert "% epsilon=0.05," in (tmp_path / f"{name}.tex").read_text("utf-8")
    assert "Eq. A1, ε = 0.05" in said[0]
    assert "(ε = 0.05, " in (tmp_path / f"{name}.svg").read_text("utf-8")
    assert "paper" not in (tmp_path / f"{name}.tex").read_text("utf-8")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_after_its_sweep_no_notebook_reads_output_dir_again(path):
    """Or an interrupted sweep into a new folder would get the table of the one before."""
    cells = code_cells(path.stem)
    last = max((index for index, cell in enumerate(cells) if "run_sweep(" in cell), default=len(cells))
    assert not [cell for cell in cells[last + 1 :] if "settings.output_dir" in cell]


def test_a_sweep_shows_one_bar_on_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("ricl_core.linear.engines.compiling._Notice.said", True)  # in case the cache is empty
    monkeypatch.setattr(progress, "tqdm", lambda **given: tqdm(**given | {"delay": 0, "mininterval": 0}))
    run_sweep(DemonstrationsSweep.parse(**SMALL, device="cpu").jobs(), tmp_path)  # a GPU trains both at once
    shown = capsys.readouterr().err
    assert "\n" not in shown
    assert all(part in shown for part in ("runs", "2/2", "training 80/80", "testing 64/64"))


def test_a_sweep_repeats_its_models_warnings_also_from_reused_records(tmp_path):
    jobs = DemonstrationsSweep.parse(**SMALL | {"depth": 1, "steps": 200, "seeds": 2}).jobs()
    line = r"^4 of 4 models fell short \(epsilon=0.0; epsilon=0.08\)\. The first: .*depth 1.*Add layers\.$"
    for _ in range(2):
        with pytest.warns(ricl.linear.ShortfallWarning, match=line) as caught:
            run_sweep(jobs, tmp_path)
        assert sum(warning.category is ricl.linear.ShortfallWarning for warning in caught) == 1
