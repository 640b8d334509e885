import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import minimize

import ricl_core as ricl
from tests.seeded import seeded
from tests.support import PAPER, rotated_mixture

ROBUST, STANDARD = ricl.robust_bayes(PAPER, 0.08), ricl.standard_bayes(PAPER)


def test_values_for_eq_a1_match_high_precision():
    expected_and_ours = [
        (1.02226742228, ROBUST.tau),
        (0.221622568156, ROBUST.error),
        (0.00696550678522, STANDARD.error),
        (0.945814436237, ricl.robust_error(PAPER, STANDARD.direction, 0.08)),
        (0.0566808874339, ricl.robust_error(PAPER, ROBUST.direction, 0)),
        (0.292110809384, ricl.robust_error(PAPER, PAPER.mean, 0.08)),
        (0.464197537536, ricl.margin_risk(PAPER, 2 * ROBUST.direction, 0.08)),
        (0.0192435379601, ricl.margin_risk(PAPER, 2 * STANDARD.direction, 0)),
    ]
    for expected, ours in expected_and_ours:
        assert isinstance(ours, float)
        assert ours == pytest.approx(expected, rel=1e-11)


@seeded
@given(st.integers(1, 12), st.integers(0, 999), st.floats(1e-9, 1 - 1e-9))
def test_no_direction_beats_bayes(d, seed, fraction):
    mixture = rotated_mixture(d, seed)
    epsilon = fraction * mixture.max_epsilon
    bayes = ricl.robust_bayes(mixture, epsilon)
    assert bayes.tau * np.linalg.norm(bayes.direction) == pytest.approx(epsilon * np.sqrt(d), rel=1e-10)
    assert (mixture.covariance + bayes.tau * np.eye(d)) @ bayes.direction == pytest.approx(mixture.mean)
    nudges = np.random.default_rng(seed).normal(size=(200, d)) * np.geomspace(1e-5, 10, 200)[:, None]
    rivals = bayes.direction + nudges * np.linalg.norm(bayes.direction)
    assert ricl.robust_error(mixture, rivals, epsilon).min() >= bayes.error - 1e-13
    assert ricl.robust_error(mixture, bayes.direction, epsilon) == pytest.approx(bayes.error)


def test_error_formula_matches_attacked_samples():
    mixture, h = rotated_mixture(4), np.array([0.3, -1, 2, 0.5])
    x = np.random.default_rng(0).multivariate_normal(mixture.mean, mixture.covariance, 400_000)
    margins = (x - 0.2 * 2 * h / np.linalg.norm(h)) @ h
    assert ricl.robust_error(mixture, h, 0.2) == pytest.approx(np.mean(margins <= 0), abs=0.003)
    assert ricl.margin_risk(mixture, h, 0.2) == pytest.approx(np.logaddexp(0, -margins).mean(), rel=0.01)


def test_margin_risk_is_least_along_the_bayes_direction():
    mixture = rotated_mixture(3)
    found = minimize(lambda h: ricl.margin_risk(mixture, h, 0.4), mixture.mean, tol=1e-9).x
    assert found == pytest.approx(2 * ricl.robust_bayes(mixture, 0.4).direction, abs=1e-4)


def test_each_bayes_rule_loses_at_the_others_game_unless_r_is_one():
    for mixture, gap in (
        (ricl.GaussianMixture([1, 2], [3, 3]), False),
        (ricl.GaussianMixture([1, 2], [1, 3]), True),
    ):
        robust, standard = ricl.robust_bayes(mixture, 0.5), ricl.standard_bayes(mixture)
        assert (ricl.robust_error(mixture, standard.direction, 0.5) > robust.error + 1e-9) == gap
        assert (ricl.robust_error(mixture, robust.direction, 0) > standard.error + 1e-9) == gap


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_errors_do_not_depend_on_units(scale):
    scaled = ricl.GaussianMixture(PAPER.mean * scale, PAPER.variances * scale**2)
    assert ricl.robust_bayes(scaled, 0.08 * scale).error == pytest.approx(ROBUST.error, rel=1e-11)
    assert ricl.robust_error(PAPER, ROBUST.direction * scale**2, 0.08) == pytest.approx(ROBUST.error)


def test_the_zero_rule_is_always_wrong():
    assert ricl.robust_error(PAPER, np.zeros(100), 0) == 1
    assert ricl.margin_risk(PAPER, np.zeros(100), 0.08) == pytest.approx(np.log(2))


@pytest.mark.parametrize("epsilon", [PAPER.max_epsilon, 0.5])
def test_a_radius_that_reaches_the_mean_is_refused_with_the_range(epsilon):
    with pytest.raises(ValueError, match=r"\[0, 0.196214\).*reaches ‖μ‖"):
        ricl.robust_bayes(PAPER, epsilon)


@pytest.mark.parametrize("epsilon", [-0.1, np.nan, np.inf, "0.1", None, True])
def test_other_bad_epsilons_are_refused(epsilon):
    with pytest.raises(ValueError, match="epsilon must be a finite number"):
        ricl.robust_bayes(PAPER, epsilon)


@pytest.mark.parametrize(("direction", "message"), [(np.ones(3), "100"), (np.full(100, np.nan), "finite")])
def test_bad_directions_are_refused(direction, message):
    with pytest.raises(ValueError, match=message):
        ricl.robust_error(PAPER, direction, 0.08)


def test_the_plug_in_rule_is_bayes_on_true_moments_and_survives_bad_estimates():
    mixture, plug_in_rule = rotated_mixture(4), ricl.theory.plug_in_rule
    ours = plug_in_rule(mixture.mean, mixture.covariance, mixture.radius(0.2))
    assert ours == pytest.approx(ricl.robust_bayes(mixture, 0.2).direction)
    assert plug_in_rule(mixture.mean, mixture.covariance, 9) == pytest.approx(mixture.mean)
    singular = plug_in_rule(np.ones(2), np.diag([1.0, 0.0]), 0.1)
    assert singular / np.linalg.norm(singular) == pytest.approx([0, 1], abs=1e-9)
