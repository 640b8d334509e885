import mpmath
import numpy as np
import pytest
from scipy.stats import ortho_group

import ricl_core as ricl
from ricl_core.theory.construction import active_spectrum, response
from ricl_core.theory.interpolation import interpolating_coefficients, population_direction

TAU = 0.05


def leading(r, dimension=None):
    """The first r coordinates of Eq. A1, then coordinates that carry no signal."""
    paper, rest = ricl.GaussianMixture.paper(), (0, (dimension or r) - r)
    variances = np.pad(paper.variances[:r], rest, constant_values=1e-3)
    return ricl.GaussianMixture(np.pad(paper.mean[:r], rest), variances)


def miss(r, digits):
    mixture = leading(r)
    theta = population_direction(interpolating_coefficients(mixture, TAU, r, digits=digits), mixture)
    target = mixture.mean / (mixture.variances + TAU)
    return np.abs(theta - target).max() / target.max()


@pytest.mark.parametrize("r", [1, 2, 3])
@pytest.mark.parametrize(("tau", "omega", "spare_layers"), [(TAU, 1, 0), (0, 2, 2)])
def test_tokens_of_a_rotated_task_are_scored_by_the_target(r, tau, omega, spare_layers):
    d = 6
    mixture, U = leading(r, d), ortho_group.rvs(d, random_state=r)
    offsets = np.diag(np.sqrt(d * mixture.variances))
    a = mixture.mean + np.vstack([offsets, -offsets])  # these 2d points have the population's moments
    y = np.resize([1.0, -1.0], 2 * d)
    rows = interpolating_coefficients(mixture, tau, r + spare_layers, omega)
    scores = ricl.LinearTransformer.from_coefficients(rows)(y[:, None] * a @ U.T, y, U.T)
    assert rows.shape == (r + spare_layers, 4)
    target = omega * mixture.mean / (mixture.variances + tau)
    np.testing.assert_allclose(scores.detach(), target, atol=1e-7)


def test_each_layer_settles_one_eigenvalue_and_leaves_the_earlier_ones():
    mixture, c = leading(4), 0.003
    s, _ = active_spectrum(mixture)
    rows = interpolating_coefficients(mixture, TAU, 4, c=c)
    for layer in (1, 2, 3):
        a, b = response(rows[:layer, 0], rows[:layer, 1], s)
        np.testing.assert_allclose(a[:layer], 0, atol=1e-10)
        np.testing.assert_allclose(b[:layer], c / (s[:layer] + TAU), rtol=1e-7)
        assert np.abs(a[layer:]).min() > 1


def test_one_layer_is_the_lemmas_special_case():
    rows = interpolating_coefficients(ricl.GaussianMixture([2.0, 0.0], [1.0, 3.0]), 1.0, 1)
    np.testing.assert_allclose(rows, [[0, 1, 0.5, 0]])


def test_float64_keeps_the_direction_up_to_four_eigenvalues():
    assert miss(4, None) < 1e-5


@pytest.mark.parametrize("r", [5, 6, 7, 10])
def test_float64_loses_it_beyond(r):
    assert not miss(r, None) < 0.1  # NaN is a loss too


@pytest.mark.parametrize(("r", "digits"), [(5, 60), (7, 300), (10, 4000)])
@pytest.mark.slow
def test_high_precision_keeps_it(r, digits):
    assert miss(r, digits) < 1e-12
    assert mpmath.mp.dps == 15  # the caller's own precision is untouched


def test_population_direction_is_the_models():
    mixture, rows = leading(5), np.random.default_rng(0).normal(0, 0.5, (3, 4))
    expected = ricl.LinearTransformer.from_coefficients(rows).direction(mixture.context).detach()
    np.testing.assert_allclose(population_direction(rows, mixture), expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"depth": 2}, "depth must be a whole number of at least 3; got 2"),
        ({"tau": -1}, "tau must be"),
        ({"omega": 0}, "must be positive"),
        ({"c": 0}, "must be positive"),
        ({"digits": 0}, "digits must be"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        interpolating_coefficients(leading(3), **{"tau": TAU, "depth": 3, **change})
