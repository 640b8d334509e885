import numpy as np
import pytest

import ricl_core as ricl
from ricl_core.own_data.fit import fit_mixture
from ricl_core.own_data.jobs import OwnDataParameters, held_out_errors
from tests.support import rotated_mixture

TRUTH = rotated_mixture(6)


def test_unbalanced_classes_still_give_the_midpoint_and_the_bayes_rule(as_table, draw):
    fit = fit_mixture(as_table(*draw(TRUTH, 20_000, share=0.1)))
    np.testing.assert_allclose(fit.centre, 100, atol=0.06)
    best = ricl.robust_bayes(TRUTH, 0.3).error
    assert ricl.robust_error(TRUTH, fit.plug_in(0.3), 0.3) == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("standardise", [False, True])
def test_the_fit_sees_neither_held_out_rows_nor_the_names_of_classes(as_table, draw, standardise):
    x, y = draw(TRUTH, 100)
    fit = fit_mixture(as_table(x, y), standardise=standardise)
    other = fit_mixture(as_table(np.where(fit.training[:, None], x, 0), -y), standardise=standardise)
    assert (~fit.training).sum() == 25
    np.testing.assert_array_equal(other.mixture.context, fit.mixture.context)
    np.testing.assert_array_equal(other.centre, fit.centre)
    np.testing.assert_array_equal(other.plug_in(0.1), -fit.plug_in(0.1))


def test_shrinkage_does_not_depend_on_the_units_of_a_feature(as_table, draw):
    x, y = draw(TRUTH, 40)
    fits = [fit_mixture(as_table(x * units, y)) for units in (1, np.geomspace(0.01, 100, 6))]
    first, second = (ricl.standard_bayes(fit.mixture).error for fit in fits)
    assert fits[0].shrinkage > 0.05 and first == pytest.approx(second, rel=1e-4)


@pytest.mark.parametrize("standardise", [False, True])
def test_constant_and_repeated_columns_and_few_rows_leave_a_sound_rule(as_table, draw, standardise):
    truth = ricl.GaussianMixture(np.full(60, 0.6), np.ones(60))
    x, y = draw(truth, 24)
    fit = fit_mixture(as_table(np.c_[x, x[:, 0], np.full(24, 0.1)], y), standardise=standardise)
    rule = fit.plug_in(0) / fit.scale
    assert abs(rule[-1]) < 1e-6 and rule[0] == pytest.approx(rule[-2])
    assert ricl.robust_error(truth, rule[:60], 0) < 0.01


def test_equal_means_are_refused(as_table):
    with pytest.raises(ValueError, match="class means must differ"):
        fit_mixture(as_table(np.full((10, 2), 0.1), np.arange(10) % 2))


def test_the_attack_comes_from_either_parameter_or_from_the_fit(as_table, draw):
    fit = fit_mixture(as_table(*draw(rotated_mixture(4), 4000)))
    assert OwnDataParameters.parse(radius=0.5).attack(fit) == (0.25, 0.5)
    assert OwnDataParameters.parse(epsilon=0.25).attack(fit) == (0.25, 0.5)
    assert OwnDataParameters.parse().attack(fit)[1] == pytest.approx(0.2 * 1.5, abs=0.03)
    for given, message in (
        ({"radius": 2}, "radius must stay below 1.[45]"),
        ({"radius": 1, "epsilon": 1}, "not both"),
    ):
        with pytest.raises(ValueError, match=message):
            OwnDataParameters.parse(**given).attack(fit)


def test_features_are_standardised_unless_a_length_is_given_without_it():
    given = {}, {"radius": 0}, {"epsilon": 0.1}, {"radius": 1, "standardise": True}, {"standardise": False}
    assert [OwnDataParameters.parse(**each).standardise for each in given] == [
        True,
        False,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "typed", ["big dog,3", "[big dog, 3]", "['big dog', '3']", '["big dog", 3]', ["big dog", 3]]
)
def test_classes_as_people_type_them(typed):
    assert OwnDataParameters.parse(classes=typed).classes == ["big dog", "3"]


def test_balanced_errors_weigh_the_classes_equally():
    errors = held_out_errors(np.array([0.0, 0.5, 2, 2]), np.array([-1, 1, 1, 1]), radius=0.5)
    assert list(errors.values()) == pytest.approx([1 / 4, 1 / 2, 1 / 2, 2 / 3])


@pytest.mark.parametrize("place", [0, 3, 6])
def test_a_column_in_other_units_spoils_no_other(as_table, draw, place):
    x, y = draw(TRUTH, 400)
    time = np.random.default_rng(1).normal(size=400)
    rules = []
    for column in (time, 1.7e12 + 1e10 * time):
        wide = np.c_[np.insert(x, place, column, axis=1), np.ones(400), x[:, 0]]
        fit = fit_mixture(as_table(wide, y))
        rules.append((wide - fit.centre) @ fit.plug_in(0))
    np.testing.assert_allclose(*rules, atol=1e-5)


@pytest.mark.parametrize(("typed", "mark"), [(" ", " "), ("Space", " "), (".", ".")])
def test_a_separator_of_digits_as_people_type_it(tmp_path, typed, mark):
    (tmp_path / "t.csv").write_text("a;label\n" + f"1{mark}440;cat\n2;dog\n" * 3, encoding="utf-8")
    assert OwnDataParameters.parse(data=tmp_path / "t.csv", thousands=typed).read().features.max() == 1440
