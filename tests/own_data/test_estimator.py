import pickle
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import ricl_core as ricl
from ricl_core.own_data.pairs import Pairs
from tests.support import ROOT, rotated_mixture

TRUTH = rotated_mixture(6)


def random_pairs(classes, random):
    normals, offsets = random.normal(size=(classes, classes, 2)), random.normal(size=(classes, classes))
    return Pairs(normals - normals.swapaxes(0, 1), offsets - offsets.T + np.diag([np.inf] * classes))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_checks():
    check_estimator(ricl.InContextClassifier())


@pytest.mark.slow
def test_the_default_loads_no_engine():
    script = (
        "import sys, ricl_core as ricl; ricl.InContextClassifier().fit([[0], [1], [5], [7]], [0, 0, 1, 1]);"
        "print([name for name in sys.modules if name == 'numba' or 'linear.engines' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], encoding="utf-8").strip() == "[]"


def test_the_default_is_the_pretrained_model_and_is_near_the_bayes_rule(draw):
    (x, y), epsilon = draw(TRUTH, 2000), 0.5 / 6**0.5
    model = ricl.InContextClassifier(radius=0.5).fit(x, y)
    assert ricl.robust_error(TRUTH, model.coef_[0], epsilon) < ricl.robust_bayes(TRUTH, epsilon).error + 0.005
    assert not model.runs_
    for radius in (0.5, None):
        scores = ricl.InContextClassifier(radius).fit(x, y).decision_function(x)
        np.testing.assert_allclose(scores, ricl.pretrained().prompt(x, y, radius=radius).scores(x), atol=1e-9)


def test_naming_a_size_pretrains_a_transformer_for_the_table(draw):
    (x, y), epsilon = draw(TRUTH, 2000), 0.5 / 6**0.5
    model = ricl.InContextClassifier(radius=0.5, priors="equal", depth=4).fit(x, y)
    assert ricl.robust_error(TRUTH, model.coef_[0], epsilon) < ricl.robust_bayes(TRUTH, epsilon).error + 0.005
    points = x - (x[y > 0].mean(axis=0) + x[y < 0].mean(axis=0)) / 2
    literal = model.runs_[-1, 1].model(points, y, points).detach().numpy()
    scores = model.decision_function(x)
    np.testing.assert_allclose(scores, literal * abs(scores[0] / literal[0]), atol=1e-9)


def test_units_change_no_answer_unless_a_radius_is_given_in_them():
    x, y = load_wine(return_X_y=True)
    assert cross_val_score(ricl.InContextClassifier(), x, y).mean() > 0.95
    radii = [ricl.InContextClassifier().fit(rows, y).certified_radius(rows) for rows in (x, x / x[0] + 7)]
    np.testing.assert_allclose(*radii, atol=1e-8)
    assert (ricl.InContextClassifier(radius=0.1).fit(x, y).scale_ == 1).all()


def test_the_default_does_not_lose_to_naming_the_larger_class(draw):
    x, y = draw(ricl.GaussianMixture([0.7, 0.5], [1, 1]), 4000, share=0.1)
    ours, equal = (ricl.InContextClassifier(**given).fit(x, y) for given in ({}, {"priors": "equal"}))
    assert equal.score(x, y) < np.mean(y < 0) <= ours.score(x, y)


def test_probabilities_are_near_the_posterior_and_never_certain_on_separable_rows(draw):
    x, y = draw(TRUTH, 4000, share=0.3)
    posterior = expit(2 * (x - 100) @ np.linalg.solve(TRUTH.covariance, TRUTH.mean) + np.log(0.3 / 0.7))
    assert np.abs(ricl.InContextClassifier(0).fit(x, y).predict_proba(x)[:, 1] - posterior).mean() < 0.005
    x, y = [[0], [1], [9], [10]], list("aabb")
    assert 0.7 < ricl.InContextClassifier().fit(x, y).predict_proba([[1]])[0, 0] < 0.95


@pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")  # the trained model is tiny
@pytest.mark.parametrize("training", [{}, {"depth": 1, "tasks": 16}], ids=["pretrained", "trained"])
@pytest.mark.slow
def test_features_may_outnumber_the_rows(training):
    x, y = make_blobs(80, 1100, centers=2, center_box=(-0.5, 0.5), random_state=0)
    assert ricl.InContextClassifier(**training).fit(x[:30], y[:30]).score(x[30:], y[30:]) == 1


def test_many_classes_are_predicted_in_little_memory():
    random = np.random.default_rng(0)
    pairs, x = random_pairs(30, random), random.normal(size=(20_000, 2))
    tracemalloc.start()
    scores, peak = pairs.scores(x), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # all the leads at once would take 144 MB
    np.testing.assert_allclose(scores[-1], (pairs.normals @ x[-1] + pairs.offsets).min(axis=1))


@pytest.mark.parametrize(("classes", "priors"), [(2, "equal"), (2, "data"), (4, "equal"), (4, "data")])
def test_a_step_just_inside_a_radius_keeps_the_label_and_one_just_outside_turns_it(classes, priors):
    random = np.random.default_rng(0)
    y = np.minimum(random.integers(classes + 1, size=300), classes - 1)
    x = (random.normal(size=(300, 2)) + np.array([[0, 0], [3, 0], [0, 3], [2, 2]])[y]) * [1, 50]
    model = ricl.InContextClassifier(priors=priors).fit(x, y)
    leads = x @ model.coef_.T + model.intercept_  # the first pairs are those of the first class
    first = model.decision_function(x)[:, 0] if classes > 2 else -model.decision_function(x)
    np.testing.assert_allclose(first, -leads[:, : classes - 1].max(axis=1), atol=1e-9)
    angles = np.linspace(0, 2 * np.pi, 2000)
    circle = np.c_[np.cos(angles), np.sin(angles)] * model.scale_
    for row, label, radius in zip(x[:40], model.predict(x), model.certified_radius(x), strict=False):
        assert (model.predict(row + 0.999 * radius * circle) == label).all()
        assert (model.predict(row + 1.01 * radius * circle) != label).any()


def test_the_radius_is_exact_where_no_class_wins_all_of_its_pairs():
    random = np.random.default_rng(1)
    pairs, points = random_pairs(4, random), random.normal(size=(40, 2))
    assert (pairs.scores(points).max(axis=1) < 0).sum() > 5
    angles = np.linspace(0, 2 * np.pi, 4000)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    for point, label, radius in zip(
        points, pairs.scores(points).argmax(axis=1), pairs.radii(points), strict=True
    ):
        for share in (0.3, 0.7, 0.999):
            assert (pairs.scores(point + share * radius * circle).argmax(axis=1) == label).all()
        assert (pairs.scores(point + 1.01 * radius * circle).argmax(axis=1) != label).any()


def test_it_works_in_a_pipeline_a_search_and_a_pickle():
    x, y = load_iris(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler(), ricl.InContextClassifier())
    assert cross_val_score(pipeline, x, y, cv=2).mean() > 0.85
    search = GridSearchCV(pipeline, {"incontextclassifier__radius": [0, 0.3]}, cv=2, error_score="raise").fit(
        x, y
    )
    restored = pickle.loads(pickle.dumps(search))
    np.testing.assert_array_equal(restored.decision_function(x), search.decision_function(x))


def test_a_data_frame_goes_in_as_it_is(pets):
    x, y = pets.drop(columns="label"), pets.label
    with pytest.warns(UserWarning, match="'name'.*'arrived'.*'customerid'"):
        model = ricl.InContextClassifier().fit(x, y)
    assert model.features_ == [
        "mass",
        "lipid",
        "indoor",
        "coat=(gap)",
        "coat=long",
        "coat=short",
        "coat=spiny",
    ]
    assert model.score(x, y) > 0.75
    radii = [model.certified_radius(x.assign(lipid=value)) for value in (None, x.lipid.median())]
    np.testing.assert_allclose(*radii)
    with pytest.raises(ValueError, match="same order"):
        model.predict(x.iloc[:, ::-1])
    with pytest.raises(ValueError, match=r"Row 0, column 'mass'.*'heavy'"):
        model.predict(x.assign(mass="heavy"))


@pytest.mark.parametrize("values", [("NA", "EU"), ("NA", "None"), ("AA", "aa"), (None, "red"), (528, 508)])
def test_a_data_frames_categories_are_taken_as_they_are(values):
    y = np.arange(40) % 2
    x = pd.DataFrame({"noise": np.sin(np.arange(40)), "kind": pd.Categorical(np.array(values)[y])})
    model = ricl.InContextClassifier().fit(x, y)
    assert model.score(x, y) == 1 and "'kind' holds categories" in model.notes_[-1]


def test_an_unseen_category_is_none_of_the_known_ones(pets):
    x = pets[["mass", "coat"]].fillna({"coat": "long"})
    model = ricl.InContextClassifier().fit(x, pets.label)
    with pytest.warns(UserWarning, match="No training row has .'bald'. in column 'coat'"):
        score = model.decision_function(pd.DataFrame({"mass": [4], "coat": ["bald"]}))
    assert score == pytest.approx(4 * model.coef_[0, 0] + model.intercept_)


def test_an_array_of_objects_is_read_as_its_data_frame(pets):
    x = pets[["mass", "lipid", "coat"]].dropna()
    scores = [
        model.fit(x, pets.label[x.index]).decision_function(x)
        for model in (
            ricl.InContextClassifier(),
            make_pipeline(SimpleImputer(strategy="most_frequent"), ricl.InContextClassifier()),
        )
    ]
    np.testing.assert_allclose(*scores)


def test_the_manuals_example_runs():
    manual = (ROOT / "book/manual/your_data.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], names := {})
    assert names["model"].score(names["X"][1::2], names["y"][1::2]) > 0.9


def test_too_many_classes_are_refused():
    with pytest.raises(ValueError, match=r"2 to 100 classes.*got 101"):
        ricl.InContextClassifier().fit(np.arange(505)[:, None], np.arange(505) % 101)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"radius": 9}, "radius must stay below"),
        ({"priors": "auto"}, "equal or data"),
        ({"standardise": "no"}, "True"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        ricl.InContextClassifier(**given).fit(*load_iris(return_X_y=True))
