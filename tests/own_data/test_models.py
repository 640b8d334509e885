import json
import warnings

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ricl_core as ricl
from ricl_core.experiments.linear_jobs import LinearJob
from ricl_core.experiments.store import Store
from ricl_core.experiments.sweep import run_sweep
from ricl_core.own_data import list_latest, read_table
from ricl_core.own_data.fit import fit_mixture
from ricl_core.own_data.jobs import OwnDataParameters
from ricl_core.own_data.predictor import Predictor
from tests.support import PAPER, rotated_mixture

pytestmark = pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")  # the models are tiny

TRUTH = rotated_mixture(4)
SMALL = {"seeds": 1, "depth": 3, "tasks": 64, "steps": 60, "test_tasks": 16, "device": "cpu"}


@pytest.fixture(scope="module")
def table(as_table, draw):
    x, y = draw(TRUTH, 200)
    return as_table(x * [1, 10, 100, 1], np.where(y > 0, "yes", "no"))


def sweep(table, folder, **changes):
    settings = OwnDataParameters.parse(**SMALL, **changes)
    fit = fit_mixture(table, standardise=settings.standardise)
    return fit, run_sweep(settings.jobs(table, fit), folder, scheduler=settings.scheduler)


@pytest.fixture(scope="module")
def saved(table, tmp_path_factory):
    fit, _ = sweep(table, folder := tmp_path_factory.mktemp("runs"), priors="equal")
    return fit, ricl.load_records(folder).set_index(["method", "training"]).path


def test_a_loaded_model_is_the_transformer_reading_the_training_rows(table, saved):
    fit, paths = saved
    model, x = ricl.load_model(paths["transformer", "adversarial"]), table.features
    points = (x - fit.centre) / fit.scale
    literal = model.transformer(points[fit.training], table.signs[fit.training], points).detach().numpy()
    labels, radii = model.predict(x)
    assert labels.tolist() == np.where(literal > 0, "yes", "no").tolist()
    assert np.mean(labels == table.labels) > 0.8
    np.testing.assert_allclose(radii / radii[0], np.abs(literal / literal[0]))
    again = model.prompt(x[fit.training], table.labels[fit.training])
    np.testing.assert_allclose(again.predict(x).radii, radii)
    shuffled = pd.DataFrame(x, columns=["X0", "x1", "x2", "x3"]).iloc[:, ::-1].assign(note="text")
    np.testing.assert_allclose(model.predict(shuffled).radii, radii)


@pytest.mark.parametrize("method", ["transformer", "pretrained", "plug_in_bayes"])
def test_a_certified_radius_is_exactly_where_the_label_turns(table, saved, method):
    model, x = ricl.load_model(saved[1][method, "adversarial"]), table.features
    labels, radii = model.predict(x)
    step = (np.where(labels == "yes", -1, 1) * radii)[:, None] * model.direction
    np.testing.assert_allclose(np.linalg.norm(step, axis=1), radii)
    assert (model.predict(x + 0.999 * step * model.scale).labels == labels).all()
    assert (model.predict(x + 1.001 * step * model.scale).labels != labels).all()


def test_a_synthetic_record_predicts_from_the_callers_demonstrations(tmp_path, draw):
    run_sweep([LinearJob("depth", TRUTH, 0.1, 0.1, 0, 3, 64, 100, 60, 16, "cpu")], tmp_path)
    model, (x, y) = ricl.load_model(next(tmp_path.glob("*.json"))), draw(TRUTH, 200)
    with pytest.raises(ValueError, match="no demonstrations"):
        model.predict(x)
    literal = model.transformer(x[:100] - 100, y[:100], x[100:] - 100).sign()
    assert model.prompt(x[:100] - 100, y[:100]).predict(x[100:] - 100).labels.tolist() == literal.tolist()
    names = np.where(y > 0, "cat", "dog")
    assert (
        np.mean(model.prompt(x[:100], names[:100], recentre=True).predict(x[100:]).labels == names[100:])
        > 0.8
    )


def test_a_model_that_overflows_certifies_nothing(draw):
    x, y = draw(TRUTH, 20)
    model = Predictor(ricl.LinearTransformer.from_coefficients(np.ones((8, 4))))
    with pytest.warns(UserWarning, match="overflowed"):
        model = model.prompt(x, y)
    with pytest.warns(UserWarning, match="overflowed"):
        assert not model.predict(x).radii.any()


def test_a_prompt_past_the_models_range_warns_before_it_overflows(draw):
    x, y = draw(TRUTH, 400)
    x, model = x - 100, Predictor(ricl.construct(TRUTH, 0.1, 3))
    outlier = x.copy()
    outlier[0, np.abs(TRUTH.mean).argmin()] = 999
    with warnings.catch_warnings(action="error"):
        model.prompt(x, y)
    for prompt in (outlier, 5 * x):
        with pytest.warns(UserWarning, match="of its own demonstrations"):
            assert model.prompt(prompt, y).direction.any()


def test_a_loaded_pretrained_model_reads_its_rows_as_it_did(table, saved):
    fit, paths = saved
    for training in ("standard", "adversarial"):
        model, x = ricl.load_model(paths["pretrained", training]), table.features
        again = model.prompt(x[fit.training], table.labels[fit.training])
        np.testing.assert_allclose(again.scores(x), model.scores(x), atol=1e-9)
        assert (model.radius > 0) == (training == "adversarial")


@pytest.fixture(scope="module")
def table_a1_model():
    runs = ricl.load_records(ricl.recorded_results("demonstrations"))
    return ricl.load_model(runs.query("demonstrations == 1000 and epsilon > 0 and seed == 0").path.item())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [1.2, 1.3, 1000])
def test_a_prompt_larger_than_the_model_has_met_is_scaled_down(table_a1_model, draw, size):
    x, y = draw(PAPER, 1000)
    usual, larger = (table_a1_model.prompt(factor * (x - 100), y) for factor in (1, size))
    errors = ricl.robust_error(PAPER, [usual.direction, larger.direction], 0.08)
    assert errors[1] == pytest.approx(errors[0], abs=0.002)
    np.testing.assert_allclose(larger.predict(size * larger.direction).radii, size)  # in the caller's units


@pytest.mark.filterwarnings("error")
def test_a_model_of_eq_a1_reads_a_standardised_table(table_a1_model):
    x, y = load_breast_cancer(return_X_y=True)
    x = StandardScaler().fit_transform(x)
    assert np.mean(table_a1_model.prompt(x, y).predict(x).labels == y) > 0.9


def test_a_record_that_does_not_define_its_mixture_still_opens(tmp_path):
    path = next(ricl.recorded_results("demonstrations").glob("*transformer*.json"))
    record = json.loads(path.read_bytes())
    record["config"]["mixture"] = "my own"
    assert ricl.load_model(Store(tmp_path).save(record)).transformer.depth == 10


def test_the_pretrained_model_refuses_a_radius_that_joins_the_class_means(draw):
    x, y = draw(TRUTH, 100)
    with pytest.raises(ValueError, match=r"radius must stay below 1\.[3-6]"):
        ricl.pretrained().prompt(x, y, radius=2)
    assert ricl.pretrained().prompt(x, y, radius=1).prompt(x[:50], y[:50]).radius == 1


@pytest.mark.slow
def test_evaluate_tells_the_pretrained_model_of_the_attack():
    score = ricl.evaluate(ricl.pretrained(), PAPER, 0.08, 1000, 10)
    assert score.attack == "exact"
    assert score.robust_error == pytest.approx(ricl.robust_bayes(PAPER, 0.08).error, abs=0.01)
    assert ricl.robust_error(PAPER, ricl.standard_bayes(PAPER).direction, 0.08) > score.robust_error + 0.1


def test_fields_are_matched_by_name_in_any_container(table, saved):
    model = ricl.load_model(saved[1]["transformer", "adversarial"])
    frame = pd.DataFrame(table.features, columns=table.columns)
    row, expected = frame.iloc[0, ::-1], model.predict(table.features[0])
    for form in (row, row.to_dict(), row.astype("Float64"), pd.Series(table.features[0])):
        assert model.predict(form) == expected
    for form in (row.astype("Float64").mask(row.index == "x2"), frame.astype(object).assign(x2=pd.NA)):
        with pytest.raises(ValueError, match="column 'x2': a finite number is needed; got '<NA>'"):
            model.predict(form)
    with pytest.raises(ValueError, match="repeats"):
        model.predict(pd.concat([frame, frame.x1], axis=1))
    points = (frame - model.centre) / model.scale
    bare = Predictor(model.transformer).prompt(points, table.labels)
    np.testing.assert_array_equal(bare.scores(points.iloc[:, ::-1]), bare.scores(points))


def test_swapped_labels_get_their_own_records_and_a_folder_gives_its_latest_run(table, as_table, tmp_path):
    swapped = as_table(table.features, np.where(table.labels == "yes", "no", "yes"))
    for rows, radius in ((table, 0.3), (swapped, 0.3), (table, 0.3), (swapped, 0)):  # the third is all reused
        fit, records = sweep(rows, tmp_path, standardise=True, radius=radius)
        list_latest(records, Store(tmp_path))
        model = ricl.load_model(tmp_path)
        wrong = (model.predict(rows.features).labels != rows.labels)[~fit.training]
        assert wrong.mean() == records[-1]["metrics"]["clean_error"] < 0.2
        assert model.radius == radius


def test_priors_from_the_data_beat_naming_the_larger_class(as_table, draw, tmp_path):
    table = as_table(*draw(ricl.GaussianMixture([0.7, 0.5], [1, 1]), 4000, share=0.1))
    errors = {}
    for priors in ("equal", "data"):
        fit, records = sweep(table, tmp_path, priors=priors, radius=0.1)
        errors[priors] = [record["metrics"]["clean_error"] for record in records]
    assert max(errors["data"]) < np.mean(table.signs[~fit.training] > 0) < min(errors["equal"])
    list_latest(records, Store(tmp_path))
    model, x = ricl.load_model(tmp_path), table.features
    assert np.mean((model.predict(x).labels != table.labels)[~fit.training]) == errors["data"][-1]
    again = model.prompt(x[fit.training], table.labels[fit.training])
    assert again.threshold == pytest.approx(model.threshold, rel=0.02)


def test_a_record_from_before_the_boundary_was_best_with_no_attack_is_not_reused(table, tmp_path):
    _, records = sweep(table, tmp_path / "now")
    for record in records:
        config = {key: value for key, value in record["config"].items() if key != "boundary"}
        Store(tmp_path).save(record | {"config": config, "rule": record["rule"] | {"threshold": 99.0}})
    assert [record["rule"] for record in sweep(table, tmp_path)[1]] == [record["rule"] for record in records]


def test_the_logistic_record_is_scikit_learns_rule_with_exact_radii(table, tmp_path):
    fit, x = fit_mixture(table, standardise=True), table.features
    run_sweep([OwnDataParameters.parse().logistic_job(table, fit)], tmp_path)
    theirs = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        x[fit.training], table.labels[fit.training]
    )
    distances = theirs.decision_function(x) / np.linalg.norm(theirs[-1].coef_)
    np.testing.assert_allclose(ricl.load_model(next(tmp_path.glob("*.json"))).scores(x), distances, atol=1e-8)


def test_a_saved_model_encodes_new_rows_as_it_did_its_table(pets, tmp_path):
    pets.to_csv(tmp_path / "pets.csv", index=False, na_rep="?")
    table = read_table(tmp_path / "pets.csv")
    list_latest(sweep(table, tmp_path)[1], Store(tmp_path))
    model = ricl.load_model(tmp_path)
    for frame in (pets.iloc[:, ::-1], pd.read_csv(tmp_path / "pets.csv")):
        np.testing.assert_array_equal(model.scores(frame), model.scores(table.features))


@pytest.mark.parametrize(
    "damage",
    [{"coefficients": None}, {"rule": None}, {"rule": {"centre": [0], "scale": [1], "direction": [1]}}],
)
def test_a_record_without_its_whole_model_is_neither_loaded_nor_reused(saved, tmp_path, damage):
    record, store = (
        json.loads(saved[1]["transformer", "standard"].read_text(encoding="utf-8")),
        Store(tmp_path),
    )
    store.save({**record, **damage})
    with pytest.raises(ValueError, match="is damaged"):
        ricl.load_model(next(tmp_path.glob("*.json")))
    with pytest.warns(UserWarning, match="is damaged"):
        assert store.find(record["config"], record["provenance"]["engine"]) is None


def test_bad_calls_and_damaged_records_are_explained(table, saved, tmp_path):
    path, x = saved[1]["transformer", "standard"], table.features
    model, record = ricl.load_model(path), json.loads(path.read_text(encoding="utf-8"))
    del record["rule"]["centre"]
    (tmp_path / "cut.json").write_text(json.dumps(record), encoding="utf-8")
    for message, call in {
        "must have 4 features": lambda: model.predict(x[:, :1]),
        "must be finite": lambda: model.predict(x * np.nan),
        "lacks.*'x3'": lambda: model.predict(pd.DataFrame(x[:, :3], columns=table.columns[:3])),
        "labels of one type": lambda: model.prompt(x[:2], np.array([1, "n"], object)),
        "two classes; got 3": lambda: model.prompt(x[:3], [0, 1, 2]),
        "plug-in rule": lambda: ricl.load_model(saved[1]["plug_in_bayes", "standard"]).prompt(
            x, table.labels
        ),
        "is damaged": lambda: ricl.load_model(tmp_path / "cut.json"),
        "there is no file": lambda: ricl.load_model(tmp_path),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.slow
def test_a_cluster_gives_the_same_records_and_new_data_gets_new_ones(table, as_table, tmp_path):
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        dashboard_address=None,
        host="127.0.0.1",
        protocol="tcp",
    ) as cluster:
        _, remote = sweep(table, tmp_path / "remote", demonstrations=50, scheduler=cluster.scheduler_address)
    fit, local = sweep(table, tmp_path / "local", demonstrations=50)
    assert [record["rule"] for record in remote] == [record["rule"] for record in local]
    assert local[-1]["config"]["demonstrations"] == 50
    sweep(
        as_table(table.features + ~fit.training[:, None], table.labels), tmp_path / "local", demonstrations=50
    )
    assert len(ricl.load_records(tmp_path / "local")) == 2 * len(local)
