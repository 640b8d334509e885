"""The defaults on the kinds of table that people bring, and the changes that must leave every answer alone."""

import copy
import doctest
import importlib

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import ricl_core as ricl
from ricl_core.linear import Moments, plug_in


def blobs(means, rows, seed=0, shares=None):
    random, means = np.random.default_rng(seed), np.array(means, float)
    y = random.choice(len(means), rows, p=shares) if shares else np.arange(rows) % len(means)
    return means[y] + random.normal(size=(rows, means.shape[1])), y


def answers(model, rows):
    return np.c_[model.predict(rows), model.certified_radius(rows), model.predict_proba(rows)]


def constant_up_to_rounding(random, rows):
    shares = random.dirichlet(np.ones(9), rows)
    return np.c_[
        np.full(rows, 7.1),
        random.choice([0.3, 0.1 + 0.2], rows),
        shares.sum(axis=1),
        1e20 * shares.sum(axis=1),
    ]


@pytest.mark.parametrize("radius", [None, 0, 0.01])
@pytest.mark.parametrize("seed", range(6))
def test_answers_do_not_change_with_what_should_not_matter(seed, radius):
    random = np.random.default_rng(seed)
    classes, (rows, d) = 2 + seed % 3, [(90, 4), (24, 40), (1000, 3)][seed // 2]
    units = 10 ** random.uniform(-1, 2, d)
    x, y = blobs(random.normal(size=(classes, d)), rows + 20, seed)
    x, y, queries = x[:rows] * units, y[:rows], x[rows:] * units
    model = ricl.InContextClassifier(radius).fit(x, y)
    expected = answers(model, queries)

    def check(change, order=slice(None)):
        found = answers(ricl.InContextClassifier(radius).fit(change(x)[order], y[order]), change(queries))
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)
        if classes == 2:
            prompted = ricl.pretrained().prompt(change(x)[order], y[order], radius=radius)
            np.testing.assert_allclose(np.c_[prompted.predict(change(queries))], expected[:, :2], rtol=1e-4)

    shift = random.choice([0, -3, 1e6], d)
    check(lambda rows: rows, random.permutation(rows))
    check(lambda rows: rows + shift)
    check(lambda rows: np.c_[rows, constant_up_to_rounding(random, len(rows))])
    if radius is None:
        check(lambda rows: rows * np.geomspace(1e-9, 1e9, d))

    alone = np.vstack([answers(model, query[None]) for query in queries[::-1]])
    np.testing.assert_allclose(alone[::-1], expected, atol=1e-9)
    for refused in ({"radius": 1e9}, {"priors": "auto"}):
        with pytest.raises(ValueError, match=next(iter(refused))):
            (other := copy.deepcopy(model)).set_params(**refused).fit(
                pd.DataFrame(5 * x[:, 1:]).add_prefix("f"), y + 1
            )
        np.testing.assert_array_equal(answers(other, queries), expected)


def test_a_first_fit_that_is_refused_leaves_it_unfitted():
    model, (x, y) = ricl.InContextClassifier(radius=99), blobs([[0], [1]], 20)
    with pytest.raises(ValueError, match="radius must stay below"):
        model.fit(x, y)
    assert vars(model) == model.get_params()
    with pytest.raises(NotFittedError):
        model.predict(x)


def test_the_smaller_class_is_found_about_as_often_as_logistic_regression_finds_it():
    x, y = blobs([[0, 0, 0], [1.5, 1.5, 0]], 6000, shares=[0.9, 0.1])
    ours, theirs = (
        model.fit(x[::2], y[::2]).predict(x[1::2][y[1::2] == 1]).mean()
        for model in (ricl.InContextClassifier(), LogisticRegression())
    )
    assert theirs > 0.4 and ours == pytest.approx(theirs, abs=0.03)


def test_a_radius_in_the_callers_units_costs_no_more_than_it_does_the_plug_in_rule():
    x, y = load_breast_cancer(return_X_y=True)
    assert (
        np.mean(ricl.pretrained().prompt(x[::2], y[::2], radius=0).predict(x[1::2]).labels == y[1::2]) > 0.93
    )
    x, y = blobs([[0, 0], [0, 2]], 1000)
    x[:, 0] *= 1e6
    for radius in (0, 1e-3, 0.3):
        direction = ricl.pretrained().prompt(x, y, radius=radius).direction
        best = plug_in(Moments.of(x / [1e3, 1], 2 * y - 1), radius).numpy() / [1e3, 1]
        assert np.corrcoef(x @ direction, x @ best)[0, 1] > 0.999


def test_prompt_takes_standardise():
    x, y = load_breast_cancer(return_X_y=True)
    scale, model = x.std(axis=0), ricl.pretrained()
    scaled = model.prompt(x / scale, y, radius=0.5).scores(x / scale)
    np.testing.assert_allclose(model.prompt(x, y, radius=0.5, standardise=True).scores(x), scaled)
    plain = model.prompt(x, y, standardise=False)
    assert plain.scale == 1 and plain.radius == pytest.approx(
        0.1 * np.linalg.norm(x[y == 1].mean(0) - x[y == 0].mean(0))
    )
    assert model.prompt(x, y).prompt(x, y, radius=0.5).scale == 1


def test_a_second_prompt_chooses_a_default_radius_again_and_refuses_a_given_one_that_is_too_long():
    far, (near, y) = blobs([[0, 0], [20, 0]], 400), blobs([[0, 0], [1.5, 0]], 400)
    first = ricl.pretrained().prompt(*far, standardise=False)
    second = first.prompt(near, y)
    assert first.radius > 1.5 and second.radius == pytest.approx(0.15, abs=0.03)
    assert np.mean(second.predict(near).labels == y) > 0.7
    with pytest.raises(ValueError, match=r"radius must stay below 0\.\d+.*got 2\. Name a shorter one"):
        ricl.pretrained().prompt(*far, radius=2).prompt(near, y)


def test_a_trained_model_with_no_radius_reads_a_prompt():
    x, y = blobs([[-1, 0], [1, 0]], 200)
    model = ricl.own_data.Predictor(ricl.construct(ricl.GaussianMixture([1, 0], [1, 1]), 0.1, 2), radius=None)
    assert np.mean(model.prompt(x, y).predict(x).labels == y) > 0.8
    with pytest.raises(ValueError, match="trained for one radius"):
        model.prompt(x, y, standardise=True)


def test_two_classes_that_overlap_among_four_spoil_no_probability():
    x, y = blobs([[0, 0], [2.5, 0], [30, 0], [0, 30]], 2000)
    ours, theirs = (
        log_loss(y[1000:], model.fit(x[:1000], y[:1000]).predict_proba(x[1000:]))
        for model in (ricl.InContextClassifier(), LogisticRegression())
    )
    assert ours < theirs + 0.02


def test_with_few_rows_a_class_it_is_about_as_confident_as_it_is_right():
    x, y = blobs(np.random.default_rng(1).normal(0, 0.33, (10, 256)), 1050)
    model = ricl.InContextClassifier().fit(x[:50], y[:50])
    assert model.predict_proba(x[50:]).max(axis=1).mean() == pytest.approx(
        model.score(x[50:], y[50:]), abs=0.08
    )


def test_the_prediction_is_the_most_probable_class_even_where_none_wins_all_of_its_pairs():
    x, y = load_digits(return_X_y=True)
    model = ricl.InContextClassifier().fit(x[:40], y[:40])
    assert (model.decision_function(x).max(axis=1) < 0).sum() > 20
    np.testing.assert_array_equal(model.predict_proba(x).argmax(axis=1), model.predict(x))


def test_a_class_of_one_row_still_gets_probabilities():
    for x, y in (([[0.0], [4.0]], "ab"), ([[0.0], [4.0], [5.0], [9.0]], "abbc")):
        probabilities = ricl.InContextClassifier().fit(x, list(y)).predict_proba(x)
        assert 0.5 < probabilities.max(axis=1).min() <= probabilities.max() < 0.999


@pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")
@pytest.mark.parametrize(
    "given", [{}, {"radius": 0.5}, pytest.param({"depth": 1, "tasks": 16}, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(("copies", "likelier"), [(1, "a"), (3, "b")])
def test_two_classes_with_equal_means_among_three_share_their_probability(given, copies, likelier):
    a, b, c = [[0, 0.3], [1, -0.1]], [[0, -0.1], [1, 0.1 + 0.2]], [[5, 3], [6, 4]]
    x, y = np.array(10 * a + 10 * copies * b + 10 * c), list(20 * "a" + 20 * copies * "b" + 20 * "c")
    model = ricl.InContextClassifier(**given).fit(x, y)
    assert model.predict([*a, *c]).tolist() == [likelier, likelier, "c", "c"]
    first, second, _ = model.predict_proba(a).T
    np.testing.assert_allclose(second / first, copies ** (1 / model.temperature_))
    assert model.certified_radius([*a, *c]).min() > 0.5


def test_the_weights_line_up_with_the_columns_when_one_is_left_out():
    x, y = blobs([[0, 0, 0], [0, 3, 0]], 200)
    frame = pd.DataFrame({"id": np.arange(200), "a": x[:, 0], "empty": np.nan, "b": x[:, 1], "c": x[:, 2]})
    with pytest.warns(UserWarning, match="'id'.*'empty'"):
        selector = SelectFromModel(ricl.InContextClassifier(), max_features=1).fit(frame, y)
    model = selector.estimator_
    assert selector.get_feature_names_out().tolist() == ["b"]
    assert model.features_ == list(frame) and model.scale_.shape == (5,)
    np.testing.assert_allclose(
        frame.fillna(0) @ model.coef_[0] + model.intercept_, model.decision_function(frame)
    )


def test_columns_named_by_integers_are_matched_by_name_and_a_masked_cell_is_a_gap():
    x, y = blobs([[0, 0], [3, 1]], 60)
    frame = pd.DataFrame(x, columns=[2020, 2021])
    model, prompted = ricl.InContextClassifier().fit(frame, y), ricl.pretrained().prompt(frame, y)
    for scores in (model.decision_function, prompted.scores):
        np.testing.assert_array_equal(scores(frame[[2021, 2020]]), scores(x))
    masked = np.ma.masked_equal([[-999, 1.0]], -999)
    assert model.decision_function(masked) == model.decision_function([[np.nan, 1.0]])
    with pytest.raises(ValueError, match="must be finite"):
        prompted.scores(masked)


@pytest.mark.parametrize("module", ["linear.moments", "own_data.estimator", "own_data.predictor", "saving"])
def test_the_examples_in_the_docstrings_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(f"ricl_core.{module}"))
    assert attempted and not failed
