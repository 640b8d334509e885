"""Which jobs a synthetic sweep stands for."""

import hashlib
from itertools import groupby, product

import pytest

import ricl_core as ricl
from ricl_core.experiments import (
    DemonstrationsSweep,
    DepthSweep,
    GridSweep,
    Store,
    SyntheticSweep,
    TasksSweep,
)

OWN = {"mean": [1, 2], "covariance": [[2, 0.5], [0.5, 1]], "epsilon": 0.3}


@pytest.fixture
def names(tmp_path):
    return lambda kind, **given: [
        Store(tmp_path).path(job.config, "numba").name for job in kind.parse(**given).jobs()
    ]


@pytest.mark.parametrize("kind", [DepthSweep, TasksSweep, DemonstrationsSweep, GridSweep])
def test_the_paper_preset_names_the_recorded_runs(names, kind):
    recorded = ricl.recorded_results(kind.experiment).glob("*.json")
    assert sorted(names(kind, preset="paper")) == sorted(path.name for path in recorded)


@pytest.mark.parametrize(
    ("kind", "given", "digest"),
    [
        (DepthSweep, OWN, "ce72b2f0eaa7"),
        (TasksSweep, OWN, "cb1012eaf22f"),
        (DemonstrationsSweep, OWN, "d26240d5b3fa"),
        (GridSweep, {"epsilon": [0, 0.04, 0.1]}, "f5a24f05438e"),
    ],
)
def test_other_settings_keep_the_names_that_readers_records_have(names, kind, given, digest):
    found = names(kind, preset="paper", optimiser="bfgs", seeds=[3], steps=7, **given)
    assert hashlib.sha256(" ".join(found).encode()).hexdigest()[:12] == digest


def test_the_paper_preset_is_the_papers_protocol():
    depth, tasks, table = (
        kind.parse(preset="paper").jobs() for kind in (DepthSweep, TasksSweep, DemonstrationsSweep)
    )
    assert [len(jobs) for jobs in (depth, tasks, table)] == [18, 35, 50]
    protocols = {
        (job.optimiser, job.steps, job.test_tasks, job.test_epsilon) for job in depth + tasks + table
    }
    assert protocols == {("adam", 2500, 40_000, 0.08)}
    assert {(job.tasks, job.demonstrations) for job in depth} == {(40_000, 100_000)}
    assert {job.depth for job in depth if not job.epsilon} == {10}


def test_epsilon_zero_trains_each_model_once():
    assert len(DemonstrationsSweep.parse(epsilon=0, seeds=1, demonstrations=10).jobs()) == 1
    assert len(GridSweep.parse(epsilon="0, 0.1", depth=1, condition=1).jobs()) == 2


@pytest.mark.parametrize("kind", [SyntheticSweep, DemonstrationsSweep])
def test_lists_give_the_runs_of_each_of_their_values(names, kind):
    lists = {
        "epsilon": [0.05, 0.1],
        "depth": [1, 2],
        "tasks": [8, 16],
        "demonstrations": [5, 9],
        "krylov_dimension": [2, 3],
        "condition": [10, 100],
    }
    shared = {"seeds": 1, "dimension": 4}
    singly = [
        name
        for values in product(*lists.values())
        for name in names(kind, **shared, **dict(zip(lists, values, strict=True)))
    ]
    assert sorted(names(kind, **shared, **lists)) == sorted(set(singly)) == sorted(singly)


def test_jobs_that_draw_the_same_tasks_are_neighbours():
    jobs = DemonstrationsSweep.parse(
        epsilon="0.05, 0.1", depth="1, 2", tasks="8, 16", condition="1, 10"
    ).jobs()
    for draws in ("seed", "mixture", "demonstrations"), ("seed", "mixture", "demonstrations", "tasks"):
        keys = [tuple(getattr(job, name) for name in draws) for job in jobs]
        assert len(list(groupby(keys))) == len(set(keys)) == 2 ** len(draws)


def test_the_bayes_error_is_held_and_the_spectrum_kept():
    given = {"krylov_dimension": "1, 3", "condition": "10, 1e4", "epsilon": "0, 0.1", "bayes_error": 0.2}
    jobs = SyntheticSweep.parse(seeds=1, **given).jobs()
    spectra = [(job.config["krylov_dimension"], job.config["condition"]) for job in jobs]
    assert spectra[::2] == [(1, 1), (3, 10), (3, 1e4)]
    for job, (r, condition) in zip(jobs, spectra, strict=True):
        active = job.mixture.reduced.variances
        assert (len(active), active.max() / active.min()) == (r, pytest.approx(condition))
        assert ricl.robust_bayes(job.mixture, job.test_epsilon).error == pytest.approx(0.2, abs=1e-5)
