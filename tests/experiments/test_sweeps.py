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
    batches,
    run_sweep,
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
        (DepthSweep, OWN, "240da8a5f7fc"),
        (TasksSweep, OWN, "cc26377bdd2f"),
        (DemonstrationsSweep, OWN, "677363538786"),
        (GridSweep, {"epsilon": [0, 0.04, 0.1]}, "1c1f746afcad"),
    ],
)
def test_other_settings_keep_the_names_that_readers_records_have(names, kind, given, digest):
    found = names(kind, preset="paper", seeds=[3], steps=7, **given)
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


@pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")
@pytest.mark.parametrize("optimiser", ["adam", "bfgs"])
def test_a_model_is_trained_once_for_all_of_its_test_attacks(tmp_path, monkeypatch, optimiser):
    sizes = OWN | {"seeds": 1, "depth": 2, "tasks": 64, "steps": 40, "test_tasks": 64, "device": "cpu"}
    sizes |= {"optimiser": optimiser}
    (usual,) = run_sweep(SyntheticSweep.parse(**sizes).jobs(), tmp_path / "usual")
    trained, train_each = [], batches.train_each
    monkeypatch.setattr(
        batches, "train_each", lambda sets, *rest: trained.extend(sets) or train_each(sets, *rest)
    )
    sweep = SyntheticSweep.parse(**sizes | {"epsilon": "0, 0.3", "test_epsilon": "0, 0.3, 0.5"})
    records = run_sweep(sweep.jobs(), tmp_path)
    assert len(trained) == 2
    by_attacks = {(own["config"]["epsilon"], own["config"]["test_epsilon"]): own for own in records}
    assert list(by_attacks) == list(product([0, 0.3], [0, 0.3, 0.5]))
    assert by_attacks[0.3, 0.3] | {"provenance": None} == usual | {"provenance": None}
    clean, weak, strong = (by_attacks[0.3, test]["metrics"]["robust_error"] for test in (0, 0.3, 0.5))
    assert usual["metrics"]["clean_error"] == clean < weak < strong


@pytest.mark.parametrize(
    ("kind", "attack", "message"), [(SyntheticSweep, [0.1, 5], "epsilon"), (DepthSweep, 0.1, "sweep.ipynb")]
)
def test_a_test_attack_that_cannot_be_used_is_refused(kind, attack, message):
    with pytest.raises(ValueError, match=message):
        kind.parse(test_epsilon=attack)


def test_the_bayes_error_is_held_and_the_spectrum_kept():
    given = {"krylov_dimension": "1, 3", "condition": "10, 1e4", "epsilon": "0, 0.1", "bayes_error": 0.2}
    jobs = SyntheticSweep.parse(seeds=1, **given).jobs()
    spectra = [(job.config["krylov_dimension"], job.config["condition"]) for job in jobs]
    assert spectra[::2] == [(1, 1), (3, 10), (3, 1e4)]
    for job, (r, condition) in zip(jobs, spectra, strict=True):
        active = job.mixture.reduced.variances
        assert (len(active), active.max() / active.min()) == (r, pytest.approx(condition))
        assert ricl.robust_bayes(job.mixture, job.test_epsilon).error == pytest.approx(0.2, abs=1e-5)
