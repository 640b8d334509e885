"""From a folder of records to a table that says what it holds."""

import copy
import json

import pandas as pd
import pytest

import ricl_core as ricl
from ricl_core.experiments import (
    as_table,
    curves_of,
    export,
    labels_of,
    readable,
    summarise,
    title_of,
    with_bayes,
)
from ricl_core.images import CERTIFIED, RULES, accuracy_curve, by_rule, comparison
from tests.support import PAPER, ROOT

RECORD = json.loads((ROOT / "tests/fixtures/format-1.json").read_text(encoding="utf-8"))
SMALL = {"mean": [1.0, 1.0, 0.0], "covariance": [1.0, 2.0, 3.0]}


def run(error=0.25, **config):
    record = copy.deepcopy(RECORD)
    record["config"] |= {"mixture": SMALL, "epsilon": 0.15, "test_epsilon": 0.15, **config}
    record["metrics"]["robust_error"] = error
    return record


@pytest.mark.parametrize(
    ("change", "column"),
    [
        ({"epsilon": 0.4, "test_epsilon": 0.4}, "test_epsilon"),
        ({"epsilon": 0.4}, "epsilon"),
        ({"tasks": 7}, "tasks"),
        ({"optimiser": "bfgs"}, "optimiser"),
        ({"method": "plug_in_bayes"}, "method"),
        ({"mixture": SMALL | {"mean": [2.0, 1.0, 0.0]}}, "mixture"),
        ({"mixture": SMALL | {"mean": [1.0, 1.0, 1.0]}}, "krylov_dimension"),
        ({"loops": 4}, "loops"),
        ({"protocol": {"widths": [1, 2]}}, "protocol"),
    ],
)
def test_runs_whose_settings_differ_are_split_and_the_setting_named(change, column):
    runs = as_table([run(0.2, seed=0), run(0.3, seed=1), run(0.4, seed=2, **change)])
    summary = summarise(runs, "demonstrations")
    assert summary.columns[:4].tolist() == ["demonstrations", column, "training", "seeds"]
    assert sorted(zip(summary.seeds, summary.robust_accuracy.round(), strict=True)) == [(1, 60), (2, 75)]
    assert len(readable(with_bayes(summary, runs)).query("seeds != '-'")) == 2


def test_what_a_seed_decides_splits_nothing():
    runs = as_table([run(seed=seed, digest=str(seed), test_classes=[seed]) for seed in range(3)])
    assert summarise(runs, "depth")[["seeds"]].to_numpy().tolist() == [[3]]


def test_two_models_of_one_seed_are_not_averaged():
    on_gpu = run(0.4) | {"provenance": {"engine": "triton-cuda"}}
    for column, records in (
        ("engine", [run(0.2), on_gpu]),
        ("digest", [run(0.2, digest="a"), run(0.4, digest="b")]),
    ):
        summary = summarise(as_table(records), "depth")
        assert column in summary
        assert summary.robust_accuracy.tolist() == pytest.approx([80, 60])


def test_a_label_never_overwrites_a_column_of_the_table(tmp_path):
    runs = as_table([run(epsilon=0.1), run(epsilon=0.4)])
    summary = summarise(runs, "depth")
    export(summary, readable(summary), tmp_path, "table", labels_of(runs))
    assert pd.read_csv(tmp_path / "table.csv").epsilon.tolist() == [0.1, 0.4]


def test_table_1_stands_only_beside_its_own_problem():
    runs = ricl.load_records(ricl.recorded_results("images")).query("dataset == 'cifar100'")
    assert comparison(runs, "cifar100")["robust, paper"].tolist() == ["26.8 ± 3.4", "63.2 ± 1.8", "-", "-"]
    smaller = runs.protocol.map(lambda sizes: sizes | {"components": 32})
    for other in (runs.assign(test_epsilon=0.2), runs.assign(protocol=smaller)):
        assert "robust, paper" not in comparison(other, "cifar100")


def test_image_runs_whose_settings_differ_are_not_averaged():
    runs = ricl.load_records(ricl.recorded_results("images"))
    runs = runs.query("dataset == 'cifar100' and method == 'transformer' and epsilon > 0")
    mixed = runs.assign(epochs=runs.epochs.where(runs.seed > 1, 7))
    table = comparison(mixed, "cifar100").query("seeds > 0")
    assert dict(zip(table.rule, table.seeds, strict=True)) == {
        "Adversarial transformer, epochs 300": 3,
        "Adversarial transformer, epochs 7": 2,
    }
    with pytest.raises(ValueError, match="these differ in epochs"):
        accuracy_curve(mixed)


def test_rows_of_different_problems_get_their_own_bayes_rules_and_titles():
    runs = as_table([run(demonstrations=10), run(demonstrations=20, epsilon=0.4, test_epsilon=0.4)])
    summary = with_bayes(summarise(runs, "demonstrations"), runs)
    bayes = readable(summary).query("training == 'robust Bayes'")
    errors = (ricl.robust_bayes(ricl.GaussianMixture(**SMALL), attack).error for attack in bayes.test_epsilon)
    assert bayes["robust accuracy (%)"].tolist() == [f"{100 * (1 - error):.1f}" for error in errors]
    assert [title_of(own) for own, _ in curves_of(summary, "demonstrations")] == ["ε = 0.15", "ε = 0.4"]
    assert "epsilon" not in labels_of(runs)


def test_the_table_of_records_is_tidy():
    folders = (ricl.recorded_results(name) for name in ("tasks", "converged"))
    runs = pd.concat(map(ricl.load_records, folders), ignore_index=True)
    assert runs.groupby("optimiser").size().to_dict() == {"adam": 35, "bfgs": 150}
    assert set(zip(runs.dimension, runs.krylov_dimension, strict=True)) == {(100, 10)}
    assert runs.excess_error.tolist() == pytest.approx(
        runs.robust_error - ricl.robust_bayes(PAPER, 0.08).error
    )
    assert {"converged", "not recorded"} <= set(runs.stopped) and runs.stopped.notna().all()

    mixed = pd.concat([runs, as_table([run()])])
    sizes = {str(mixture): len(rows) for mixture, rows in mixed.groupby("mixture")}
    assert (sizes.pop("Eq. A1"), *sizes.values()) == (185, 1)
    assert ricl.GaussianMixture(**mixed.mixture.iloc[-1]).as_dict() == SMALL


def test_strays_in_a_folder_stop_nothing(tmp_path):
    (tmp_path / ".ipynb_checkpoints").mkdir()
    for name in ("a-seed0-1.json", ".ipynb_checkpoints/a-seed0-1-checkpoint.json"):
        (tmp_path / name).write_text(json.dumps(run() | {"diagnostics": None}), encoding="utf-8")
    (tmp_path / "settings.json").write_text('{"format": 3}', encoding="utf-8")
    (tmp_path / "link.json").symlink_to(tmp_path / "gone")
    (tmp_path / "folder.json").mkdir()
    with pytest.warns(UserWarning, match="It is left out") as caught:
        assert len(ricl.load_records(tmp_path)) == 1
    assert len(caught) == 3


def test_the_readme_gives_table_1_as_recorded_with_no_seed_left_out():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    runs = pd.concat(ricl.load_records(ricl.recorded_results(name)) for name in ("images", "image_studies"))
    cifar, tiny = (dict(by_rule(runs, name, RULES | CERTIFIED)) for name in ("cifar100", "tiny_imagenet"))
    for rule in ("standard", "adversarial", "prior"):
        cells = []
        for own in (cifar[rule], tiny[rule]):
            assert sorted(own.seed) == list(range(5))
            accuracy = 100 * (1 - own.robust_error)
            cells.append(f"{accuracy.mean():.1f} ± {accuracy.std():.1f}")
        assert f"| {' | '.join(cells)} |" in readme
