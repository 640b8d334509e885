"""Chapters 2, 4, 5, 8 and 9 follow a reader's settings: correlated noise, three features and a larger mean."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import ndtr

from ricl_core import GaussianMixture
from tests.book.chapters import Chapter
from tools.stray_marks import _strays

MEAN, EPSILON = np.array([3.0, -1.0, 2.0]), 0.9
COVARIANCE = np.array([[6.0, 3.0, 1.0], [3.0, 4.0, -1.0], [1.0, -1.0, 5.0]])
RADIUS = EPSILON * np.sqrt(3)


def ridge(radius, mean=MEAN, covariance=COVARIANCE):
    """Eq. 9's τ and its direction."""

    def direction(tau):
        return np.linalg.solve(covariance + tau * np.eye(len(mean)), mean)

    tau = brentq(lambda tau: tau * np.linalg.norm(direction(tau)) - radius, 0, 1e6)
    return tau, direction(tau)


def percent_error(h, radius, mean=MEAN, covariance=COVARIANCE):
    return 100 * ndtr(-(mean @ h - radius * np.linalg.norm(h)) / np.sqrt(h @ covariance @ h))


def number(readout):
    return float(readout.split()[0].rstrip("%"))


def trace(panel, name):
    found = next(entry for entry in panel["data"] if entry.get("name", "").startswith(name))
    return np.column_stack([found["x"], found["y"]]).astype(float)


def edited(stem, mean=MEAN, covariance=COVARIANCE, epsilon=EPSILON):
    return Chapter(stem, mixture=GaussianMixture(mean, covariance), epsilon=epsilon)


def shown(chapter, view, **moved):
    """What an explorer shows, once its marks are known to be within its axes."""
    figures, readouts = chapter.shown(view, **moved)
    assert [stray for panel in figures for stray in _strays(panel)] == []
    return figures, readouts


TAU, ROBUST = ridge(RADIUS)
STANDARD = np.linalg.solve(COVARIANCE, MEAN)
BAYES = percent_error(ROBUST, RADIUS)
EIGENVALUES = np.linalg.eigvalsh(COVARIANCE + np.outer(MEAN, MEAN))


def test_robust_bayes_draws_a_true_slice_of_three_dimensions():
    chapter = edited("02_robust_bayes")
    (plane,), readouts = shown(chapter, "plane_view")
    assert number(readouts["Robust Bayes error"]) == pytest.approx(BAYES, abs=0.05)
    assert number(readouts["Robust error of Σ⁻¹μ"]) == pytest.approx(
        percent_error(STANDARD, RADIUS), abs=0.05
    )
    centre, shifted = trace(plane, "Worst-case shift")
    assert centre == pytest.approx([np.linalg.norm(MEAN), 0], abs=1e-3)
    assert np.linalg.norm(centre - shifted) == pytest.approx(RADIUS, rel=1e-3)
    assert np.linalg.norm(shifted) == pytest.approx(np.linalg.norm(COVARIANCE @ ROBUST), rel=1e-3)

    (_, weights), readouts = shown(chapter, "weights_view", percentage=50)
    tau, direction = ridge(np.linalg.norm(MEAN) / 2)
    assert number(readouts["τ"]) == pytest.approx(tau, rel=5e-3)
    assert trace(weights, "Robust")[:, 1] == pytest.approx(direction / np.linalg.norm(direction), abs=1e-4)


def test_robust_bayes_tilts_its_ellipse_with_the_covariance():
    mean, covariance = np.array([3.0, 6.0]), np.array([[2, -1.5], [-1.5, 2]])
    (plane,), _ = shown(edited("02_robust_bayes", mean, covariance, 4.0), "plane_view")
    _, direction = ridge(4 * np.sqrt(2), mean, covariance)
    ellipse = trace(plane, "Equally hard")
    hardness = (ellipse @ np.linalg.inv(covariance) * ellipse).sum(axis=1)
    assert hardness == pytest.approx(direction @ covariance @ direction, rel=1e-3)


def test_krylov_runs_from_the_mean_to_the_bayes_rule():
    chapter = edited("04_krylov")
    for view, slider in (("polynomial_view", "terms"), ("layers_view", "depth")):
        for size, expected in ((1, percent_error(MEAN, RADIUS)), (3, BAYES)):
            (plot,), readouts = shown(chapter, view, **{slider: size})
            assert number(readouts["Robust error"]) == pytest.approx(expected, abs=0.01)
        stars = np.column_stack([EIGENVALUES, (EIGENVALUES[0] + TAU) / (EIGENVALUES + TAU)])
        assert trace(plot, "Active eigenvalues") == pytest.approx(stars, rel=1e-4)


def test_the_krylov_figure_gives_the_answers_to_its_exercise():
    chapter = Chapter("04_krylov")

    def excess_read_off(terms, epsilon):
        _, readouts = chapter.shown("polynomial_view", terms=terms, epsilon=epsilon)
        return number(readouts["Robust error"]) - number(readouts["Robust Bayes error"])

    for epsilon, terms, _ in chapter.names["table"].itertuples(index=False):
        # Each readout is rounded to 0.01.
        assert excess_read_off(terms, epsilon) < 0.24 < 0.26 < excess_read_off(terms - 1, epsilon)


def test_construction_freezes_the_readers_eigenvalues():
    chapter = edited("05_construction")
    (_, gain), _ = shown(chapter, "layer_view", r=3, layers=1)
    after_one_layer = np.column_stack([EIGENVALUES, EIGENVALUES / EIGENVALUES[0] - 1])
    assert trace(gain, "Active eigenvalues") == pytest.approx(after_one_layer, rel=1e-4, abs=2e-4)
    assert shown(chapter, "layer_view", r=3, layers=3)[1]["Stars hit"] == "3 of 3"

    (plot,), _ = shown(chapter, "rate_view", depth=1)
    assert 100 * trace(plot, "Mean")[-1, 1] == pytest.approx(percent_error(MEAN, RADIUS) - BAYES, rel=0.01)


def test_gradient_flow_starts_at_the_mean_and_nears_the_bayes_rule():
    mean, covariance = np.array([2.0, -0.5, 0.8]), 0.6 * np.eye(3) + 1.2  # two distinct eigenvalues
    chapter, radius = edited("08_gradient_flow", mean, covariance, 0.3), 0.3 * np.sqrt(3)
    best = ridge(radius, mean, covariance)[1]
    of_mean = percent_error(mean, radius, mean, covariance) - percent_error(best, radius, mean, covariance)
    (curve, matrix), _ = shown(chapter, "flow_view")
    first, last = trace(curve, "Gradient flow")[[0, -1], 1]
    assert first == pytest.approx(of_mean, rel=0.1)
    assert last < of_mean / 10
    assert np.shape(matrix["data"][0]["z"]) == (4, 4)
    assert number(shown(chapter, "norm_view", epsilon=0.3, T=3000)[1]["Final excess"]) == round(last, 2)
    assert "$r = 2$" in chapter.prose[0]


@pytest.mark.slow
def test_gradient_flow_finishes_on_large_features():
    chapter = edited("08_gradient_flow", [10, 20], [[40, 15], [15, 300]], 4)
    few, many = (number(shown(chapter, "flow_view", T=T)[1]["Excess"]) for T in (10, 3000))
    assert 0 < many < few / 5


def test_accuracy_prices_the_readers_mixture():
    chapter = edited("09_accuracy")
    (plot,), readouts = shown(chapter, "frontier_view")
    ends = np.array([[percent_error(h, 0), percent_error(h, RADIUS)] for h in (STANDARD, ROBUST)])
    assert trace(plot, "Frontier")[[0, -1]] == pytest.approx(ends, rel=1e-4)
    assert number(readouts["Clean accuracy paid"]) == pytest.approx(ends[1, 0] - ends[0, 0], abs=0.005)
    assert number(shown(chapter, "frontier_view", spread=0)[1]["Clean accuracy paid"]) == 0


@pytest.mark.parametrize(
    ("stem", "settings", "message"),
    [
        *[
            (stem, {"epsilon": 9}, "could erase the mean")
            for stem in ("02_robust_bayes", "04_krylov", "05_construction", "08_gradient_flow", "09_accuracy")
        ],
        ("05_construction", {"epsilon": 0}, "epsilon must be above 0"),
        ("08_gradient_flow", {"mixture": GaussianMixture.paper(), "epsilon": 0.08}, "at most 8 features"),
        ("08_gradient_flow", {"demonstrations": 3}, "more than the 4 features"),
    ],
)
def test_impossible_settings_are_refused(stem, settings, message):
    with pytest.raises(ValueError, match=message):
        Chapter(stem, **settings)
