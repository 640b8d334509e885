"""The notebooks behind "Where the theory ends", at tiny sizes, against routes that they do not use."""

import warnings
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ricl_core as ricl
from ricl_core.images.datasets import load_images
from ricl_core.images.evaluation import final_episodes
from ricl_core.images.features import split_features
from ricl_core.images.protocol import Protocol
from tests.notebooks import code_cells, run_cells

pytestmark = pytest.mark.slow
MIXTURE = ricl.GaussianMixture.from_spectrum(dimension=10)
BAYES = ricl.robust_bayes(MIXTURE, 0.08)


def execute(name, folder, **parameters):
    with warnings.catch_warnings(
        action="ignore", category=ricl.linear.ShortfallWarning
    ):  # the sizes are tiny
        run_cells(code_cells(name, output_dir=str(folder), device="cpu", seeds=1, **parameters))
    tables = [path.read_text(encoding="utf-8") for path in folder.glob("*.tex")]
    assert tables and all(table.startswith("% epsilon=") for table in tables)
    return ricl.load_records(folder)


@pytest.fixture(scope="module")
def synthetic(tmp_path_factory):
    sizes = {"depth": 2, "tasks": 15, "demonstrations": 500, "steps": 60, "test_tasks": 100}
    return execute("beyond", tmp_path_factory.mktemp("beyond"), **sizes)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    with mock.patch.object(ricl.display, "say") as say:
        runs = execute("beyond_images", tmp_path_factory.mktemp("images"), depth="1, 2", tasks=40, steps=50)
    assert "generated tiles, not CIFAR-100" in str(say.mock_calls)
    return runs


@pytest.mark.parametrize(
    "name", ["beyond", "beyond_prompt", "beyond_softmax", "rates", "flow_rate", "prompt_length"]
)
def test_the_paper_preset_asks_for_just_the_recorded_runs(name, tmp_path):
    place = {} if name == "flow_rate" else {"device": "cpu"}
    with (
        mock.patch.object(ricl.experiments, "run_sweep", side_effect=InterruptedError) as sweep,
        pytest.raises(InterruptedError),
    ):
        run_cells(code_cells(name, preset="paper", output_dir=str(tmp_path), **place))
    path, runs = ricl.experiments.Store(tmp_path).path, ricl.load_records(ricl.recorded_results(name))
    recorded = {path(run.config, run.engine) for run in runs.itertuples() if run.experiment == name}
    assert {path(job.config, job.engine()) for job in sweep.call_args.args[0]} == recorded


def conditions(runs, query):
    (tests,) = runs.query(query).tests
    return pd.DataFrame(tests)


def test_training_lowers_the_loss_in_every_study(synthetic):
    trained = synthetic.dropna(subset="losses").query("epsilon == 0.08")
    assert set(trained.study) == {"variety", "noise", "mismatch", "structure"}
    assert all(losses[-1] < min(losses[0], np.log(2)) for losses in trained.losses)


def test_no_rule_beats_each_varied_tasks_own_bayes_rule(synthetic):
    variety = synthetic.query("study == 'variety'")
    best = conditions(variety, "method == 'robust_bayes'").robust_error
    assert best[0] == pytest.approx(BAYES.error, abs=1e-6)
    assert best.nunique() == len(best)
    for tests in variety.query("method != 'robust_bayes'").tests:
        assert (pd.DataFrame(tests).robust_error > best).all()
    assert (conditions(variety, "method == 'plug_in_bayes'").robust_error < best + 0.01).all()


def test_sampled_queries_follow_students_law(synthetic):
    for row in (
        conditions(synthetic, "study == 'noise' and method == 'robust_bayes'").fillna(1e9).itertuples()
    ):
        threshold = stats.norm.ppf(BAYES.error) * np.sqrt(row.freedom / (row.freedom - 2))
        assert row.robust_error == pytest.approx(stats.t.cdf(threshold, row.freedom), abs=0.012)


def test_wrong_labels_hurt_a_rule_that_reads_them(synthetic):
    errors = (
        conditions(synthetic, "study == 'noise' and method == 'plug_in_bayes'")
        .groupby("flipped")
        .robust_error
    )
    assert errors.mean()[0.4] > errors.mean()[0] + 0.05


def test_mismatched_conditions_agree_with_evaluate(synthetic):
    (run,) = synthetic.query("study == 'mismatch' and epsilon == 0.12").itertuples()
    model = ricl.LinearTransformer.from_coefficients(run.coefficients)
    errors = pd.DataFrame(run.tests).set_index(["attack", "length"]).robust_error
    for attack, length in ((0.16, 500), (0.08, 10_000)):
        score = ricl.evaluate(model, MIXTURE, attack, length, tasks=500, engine="torch")
        assert errors[attack, length] == pytest.approx(score.robust_error, abs=0.004)
    assert errors[0.08, 10] > errors[0.08, 10_000] + 0.005


def test_only_unrestricted_weights_wobble_and_they_come_back_from_their_record(synthetic):
    structure = synthetic.query("study == 'structure'")
    assert structure.query("method == 'transformer'").wobble.max() < 1e-3
    run = structure.query("method == 'unrestricted_transformer' and tasks == 15").iloc[0]
    assert run.wobble > 1
    model = ricl.LinearTransformer.from_matrices(run.P, run.Q)
    score = ricl.evaluate(
        model, ricl.GaussianMixture(**run.mixture), 0.08, 500, 100, 0, "cpu", engine="torch"
    )
    assert score.robust_error == pytest.approx(run.robust_error)


def test_generated_images_are_labelled_and_records_hold_no_path(images):
    assert set(images.dataset) == {"tiles"}
    folder = images.path[0].parent
    assert not any(str(folder) in path.read_text(encoding="utf-8") for path in images.path)


def test_one_layer_is_the_nearest_mean_rule(images):
    (baseline,) = images.query("method == 'nearest_mean'").curve
    for curve in images.query("depth == 1").curve:
        assert curve["robust_error"] == pytest.approx(baseline["robust_error"])


def test_certified_error_is_the_error_under_the_exact_attack_on_table_1s_episodes(images):
    tiles = load_images("tiles")
    protocol = Protocol.quick(tiles)
    x, y, queries, answers = final_episodes(split_features(tiles, protocol, 0), protocol, 0)
    centre = x.mean(dim=1, keepdim=True)
    x, queries = x - centre, queries - centre
    (run,) = images.query("depth == 2 and epsilon > 0").itertuples()
    model = ricl.LinearTransformer.from_coefficients(run.coefficients)
    margins = answers * model(x, y, model.attack(x, y, queries, answers, 0.1))
    assert run.clean_error < run.robust_error == pytest.approx((margins <= 0).double().mean().item())


def test_a_shifted_prompt_hurts_every_rule_and_the_vote_least(tmp_path):
    sizes = {"steps": 40, "test_tasks": 16, "shifts": "0, 2", "depth": 2, "moved": 5}
    runs = execute("beyond_prompt", tmp_path, **sizes)
    mixture = ricl.GaussianMixture(**runs.mixture[0])
    bayes = ricl.robust_bayes(mixture, 0.2).error
    for method in ("plug_in_bayes", "pretrained"):
        errors = conditions(runs, f"method == '{method}'").robust_error
        assert bayes < errors[0] < bayes + 0.01 < errors[4] - 0.02
    for run in runs.query("method == 'transformer'").itertuples():
        errors = pd.DataFrame(run.tests).robust_error
        assert (errors.diff()[1:] > 0).all()
        score = ricl.evaluate(ricl.load_model(run.path).transformer, mixture, 0.2, 200, 500, engine="torch")
        assert errors[0] == pytest.approx(score.robust_error, abs=0.01)
    (vote,) = runs.query("method == 'vote'").itertuples()
    furthest = runs.set_index("method").tests.str[-1].str["robust_error"]
    assert furthest.idxmin() == "vote"
    assert bayes < vote.robust_error < furthest["vote"] < vote.certified_error < 0.5
    assert (tmp_path / "beyond-prompt.pdf").is_file()


def test_the_study_of_prompts_takes_a_mixture_in_any_units(tmp_path):
    sizes = {"steps": 30, "test_tasks": 16, "shifts": 0, "depth": 2, "demonstrations": 60}
    mixture = ricl.GaussianMixture([300, 100], [[9e4, 5e4], [5e4, 4e4]])
    given = {"mean": "300, 100", "covariance": "[[9e4, 5e4], [5e4, 4e4]]", "epsilon": 40}
    runs = execute("beyond_prompt", tmp_path, **sizes, **given).set_index("method")
    assert set(runs.index) == {"transformer", "plug_in_bayes", "pretrained"}  # 60 rows cannot fill the parts
    excess = runs.robust_error - ricl.robust_bayes(mixture, 40).error
    assert excess.between(0, 0.04).all()
    score = ricl.evaluate(ricl.load_model(runs.path["transformer"]), mixture, 40, 60, 500, engine="torch")
    assert runs.robust_error["transformer"] == pytest.approx(score.robust_error, abs=0.01)


def test_softmax_is_attacked_by_pgd_and_the_linear_rules_exactly(tmp_path):
    runs = execute("beyond_softmax", tmp_path, steps=60, test_tasks=16, depth=2).set_index("method")
    assert runs.attack.dropna().to_dict() == {
        "softmax_transformer": "pgd",
        **dict.fromkeys(("transformer", "plug_in_bayes", "nearest_mean"), "exact"),
    }
    mixture, errors = ricl.GaussianMixture.from_spectrum(2, dimension=2), runs.robust_error
    assert errors["robust_bayes"] < errors["plug_in_bayes"] < errors["robust_bayes"] + 0.02
    assert errors["nearest_mean"] == pytest.approx(ricl.robust_error(mixture, mixture.mean, 0.08), abs=0.02)
    assert runs.clean_error["softmax_transformer"] < errors["softmax_transformer"] < 0.48
