import warnings
from pathlib import Path

import numpy as np
import pytest

from ricl_core.experiments.sweep import run_sweep
from ricl_core.experiments.synthetic import DemonstrationsSweep, TasksSweep

parse = DemonstrationsSweep.parse


@pytest.mark.parametrize(
    ("name", "spellings", "value"),
    [
        ("test_tasks", [100000, 1e5, "1e5", " 100000 ", "100_000", [100000], "[100000]"], 100_000),
        ("epsilon", [0.001, "1e-3", " .001"], [0.001]),
        (
            "demonstrations",
            [[10, 50], "[10, 50]", "10,50", "10, 50,", "10 50", "(10,5e1)", ["1e1", 50, 50]],
            [10, 50],
        ),
        ("demonstrations", [10, "10", 1e1], [10]),
        ("force", [False, "false", "False", "no", 0, None], False),
        ("force", [True, "true", "TRUE", 1], True),
        ("seeds", [3, "3", 3.0, "0,1,2", "[0, 1, 2]", range(3)], [0, 1, 2]),
        ("seeds", [[3], "[3]", "3,"], [3]),
        ("preset", ["paper", " Paper"], "paper"),
        ("output_dir", [2026, "2026"], Path("2026")),
        ("output_dir", ["~/runs"], Path.home() / "runs"),
        ("scheduler", [None, "", "null", "None"], None),
    ],
)
def test_spellings_agree(name, spellings, value):
    for spelling in spellings:
        assert getattr(parse(**{name: spelling}), name) == value


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"depht": 4}, "Unknown parameter 'depht'. Did you mean 'depth'"),
        ({"seed": 4}, "Did you mean 'seeds'"),
        ({"preset": "full"}, "'quick' or 'paper'; got 'full'"),
        ({"demonstrations": "1,000"}, "write 1000 rather than 1,000"),
        ({"demonstrations": "3,162"}, "one number or a list"),
        ({"mean": "1,5 0,5", "covariance": "1 1"}, "one number or a list"),
        ({"tasks": "40,000"}, "write 1000 rather than 1,000"),
        ({"steps": "40,000"}, "no commas"),
        ({"epsilon": "0,08"}, "0.08 rather than 0,08"),
        ({"steps": [1, 2]}, "steps: one number is needed"),
        ({"output_dir": 0.1}, "output_dir: .*with -r in place of -p"),
        ({"epsilon": [0.1, 0.3]}, r"\[0, 0.196214\)"),
        ({"bayes_error": 20}, "bayes_error.*less than 0.5"),
        ({"krylov_dimension": "2, 200"}, "dimension must be .* at least 200"),
        ({"mean": [1], "covariance": [1], "condition": 10}, "cannot be combined"),
        ({"depth": 2.5}, "depth.*fractional"),
        ({"depth": 1e4}, "depth: the limit is 1,000"),
        ({"test_tasks": 1e12}, "test_tasks: the limit is 100,000,000"),
        ({"depth": True}, "depth: a number is needed"),
        ({"demonstrations": "[]"}, "at least 1 item"),
        ({"seeds": 0}, r"a list such as \[0\]"),
        ({"epsilon": "nan"}, "finite"),
        ({"epsilon": 0.3}, r"\[0, 0.196214\)"),
        ({"force": "maybe"}, "force.*'maybe'"),
        ({"mean": [1, 1]}, "together"),
        ({"mean": [1, 1], "covariance": [1, -1]}, "positive definite"),
        ({"mean": "absent.npy", "covariance": [1]}, "mean.*absent.npy"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        parse(**given)


def test_a_mixture_of_ones_own(tmp_path):
    mean, matrix = [1, 1], [[2, 0.001], [0.001, 1]]
    np.save(tmp_path / "mean.npy", mean)
    np.save(tmp_path / "matrix.npy", matrix)
    for given in (
        (mean, matrix),
        ("1,1", "[[2, 1e-3], [.001, 1]]"),
        ("[1. 1.]", "[[2. 0.001]\n [0.001 1.]]"),
        ("(1,1)", "((2,1e-3),(1e-3,1))"),
        ("[1, 1]", [[2, "1e-3"], ["1e-3", 1]]),
        (str(tmp_path / "mean.npy"), tmp_path / "matrix.npy"),
    ):
        assert parse(mean=given[0], covariance=given[1]).jobs()[0].config["mixture"] == {
            "mean": mean,
            "covariance": matrix,
        }


@pytest.mark.parametrize(
    ("given", "message"),
    [({"tasks": "10, 1e13"}, r"needs about [\d,.]+ GB"), ({"device": "cuda:99"}, "device must be")],
)
def test_what_cannot_run_is_refused_before_any_work(tmp_path, given, message):
    with pytest.raises(ValueError, match=message):
        run_sweep(TasksSweep.parse(**given).jobs(), tmp_path)
    assert not list(tmp_path.iterdir())


def from_cells(*cells):
    namespace = {"In": [f"# Parameters\n{cell}" for cell in cells]}
    for cell in namespace["In"]:
        exec(cell, namespace)
    return DemonstrationsSweep.from_notebook(namespace)


def test_a_cell_that_python_reads_as_a_pair_is_checked_as_it_was_typed():
    with pytest.raises(ValueError, match="one number or a list"):
        from_cells("demonstrations = 1,500  # N", "seeds = 1")
    for typed in ("[1,500]", "1, 500", "(1,500)"):
        assert from_cells("demonstrations = 1,500", f"demonstrations = {typed}").demonstrations == [1, 500]


@pytest.mark.parametrize(
    ("output_dir", "opened_in"), [("runs", "runs"), ("runs/a", "runs"), ("runs/a", "runs/a")]
)
def test_a_notebook_rerun_from_its_own_folder_finds_its_records(tmp_path, monkeypatch, output_dir, opened_in):
    (tmp_path / output_dir).mkdir(parents=True)
    (tmp_path / output_dir / "depth-transformer-seed0-0.json").touch()
    np.save(tmp_path / "ones.npy", [1, 1])
    monkeypatch.chdir(tmp_path / opened_in)
    settings = from_cells(f"output_dir = {output_dir!r}; mean = covariance = 'ones.npy'")
    assert (settings.output_dir, settings.mean.tolist()) == (tmp_path / output_dir, [1, 1])
    assert Path.cwd() == tmp_path / opened_in
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert from_cells(f"output_dir = {output_dir!r}").output_dir == tmp_path / "elsewhere" / output_dir
    with pytest.raises(ValueError, match=r"ones\.npy"):
        from_cells("mean = covariance = 'ones.npy'")


def test_a_new_output_dir_is_the_same_folder_before_and_after_a_restart(tmp_path, monkeypatch):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/depth-transformer-seed0-0.json").touch()
    np.save(tmp_path / "ones.npy", [1, 1])
    monkeypatch.chdir(tmp_path / "runs")
    first, edited = (f"output_dir = {name!r}; mean = covariance = 'ones.npy'" for name in ("runs", "new"))
    from_cells(first)
    before = from_cells(first, edited).output_dir
    before.mkdir()
    (before / "depth-transformer-seed0-0.json").touch()
    monkeypatch.chdir(tmp_path / "runs")
    assert from_cells(edited).output_dir == before == tmp_path / "runs/new"


def test_an_edit_that_papermills_cell_overrides_is_named():
    own, injected = 'preset = "quick"\nseeds = None\nepsilon = {}', 'preset = "paper"\nepsilon = 0.1'
    with pytest.warns(UserWarning, match=r"^epsilon is 0\.1, and not 0\.05: papermill's cell") as caught:
        assert from_cells(own.format(None), injected, own.format(0.05), injected).epsilon == [0.1]
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        from_cells(own.format(None), injected)
        assert from_cells(own.format(0.05), own.format(0.12)).epsilon == [0.12]


def test_a_folder_that_papermill_made_a_fraction_is_refused():
    with pytest.raises(ValueError, match="with -r in place of -p"):
        from_cells("output_dir = 0.1")
