import warnings

import numpy as np
import pytest
import torch

import ricl_core as ricl
from ricl_core import LinearTransformer
from ricl_core.linear.engines.engine import NumbaEngine
from ricl_core.linear.scoring import held_out
from ricl_core.theory.construction import as_coefficients, fitted_stages, response
from tests.support import PAPER, random_weights, rotated_mixture

MEAN_RULE = LinearTransformer.from_coefficients([[0, 1, 1, 0]])


@pytest.mark.parametrize("family", ["scalar", "unrestricted"])
def test_exact_errors_match_attacked_tokens(family):
    mixture = rotated_mixture(4)
    model = ricl.construct(mixture, 0.25, 2)
    if family == "unrestricted":
        noise = torch.tensor(np.random.default_rng(0).normal(0, 0.05, (2, 2, 5, 5)))
        model = LinearTransformer.from_matrices(*(torch.stack(model.matrices(4)).detach() + noise))
    task, score = (
        ricl.sample_tokens(mixture, 8000, 12, queries=30),
        ricl.evaluate(model, mixture, 0.25, 12, 8000),
    )
    attacked = model.attack(task.x, task.y, task.queries, task.labels, 0.25)
    for queries, exact in ((task.queries, score.clean_error), (attacked, score.robust_error)):
        wrong = (task.labels * model(task.x, task.y, queries) <= 0).double().mean(dim=1)
        assert exact == pytest.approx(wrong.mean().item(), abs=6 * wrong.std().item() / np.sqrt(8000))


def test_cosine_is_taken_at_the_population_context():
    assert ricl.evaluate(MEAN_RULE, PAPER, 0.08, 2, 5).cosine == pytest.approx(0.790562971467, rel=1e-11)


def test_an_overflow_counts_as_an_error():
    score = ricl.evaluate(LinearTransformer.from_coefficients(np.full((9, 4), 5.0)), PAPER, 0.08, 20, 10)
    assert (score.overflows, score.clean_error, score.robust_error) == (10, 1, 1)
    assert np.isnan(score.cosine)


def test_response_is_the_models_direction():
    mixture, kappa, eta = rotated_mixture(5), [-0.1, 0.05, -0.2], [0.3, -0.2, 0.5]
    s, vectors = np.linalg.eigh(mixture.context[:-1, :-1])
    theta = LinearTransformer.from_coefficients(as_coefficients(kappa, eta)).direction(mixture.context)
    assert theta.tolist() == pytest.approx(vectors @ (response(kappa, eta, s)[1] * (mixture.mean @ vectors)))


@pytest.mark.slow
def test_constructed_excess_error_falls_as_one_over_n():
    model, sizes = ricl.construct(PAPER, 0.08, 10), [10**3, 10**4, 10**5, 10**6, 10**7]
    excess = [
        ricl.evaluate(model, PAPER, 0.08, N, 400).robust_error - ricl.robust_bayes(PAPER, 0.08).error
        for N in sizes
    ]
    assert 0 < excess[1] < 1e-3
    assert np.polyfit(np.log(sizes), np.log(excess), 1)[0] == pytest.approx(-1, abs=0.03)


@pytest.mark.parametrize("fraction", [0, 0.4, 0.99])
@pytest.mark.parametrize(
    "mixture",
    [
        PAPER,
        rotated_mixture(1),
        rotated_mixture(20),
        ricl.GaussianMixture([1, 1, 0], [0.1, 2, 500]),
        ricl.GaussianMixture(PAPER.mean * 1e6, PAPER.variances * 1e12),
    ],
    ids=["paper", "one feature", "full rank", "loud inactive axis", "large units"],
)
@pytest.mark.slow
def test_construction_works_for_any_mixture(mixture, fraction):
    epsilon = fraction * mixture.max_epsilon
    model, bayes = ricl.construct(mixture, epsilon, 10), ricl.robust_bayes(mixture, epsilon).error
    assert ricl.robust_error(mixture, model.direction(mixture.context), epsilon) - bayes < 1e-7
    assert ricl.evaluate(model, mixture, epsilon, 10**6, 16).robust_error - bayes < 1e-3


@pytest.mark.slow
def test_shallow_constructions_improve_on_the_mean():
    errors = [
        ricl.robust_error(PAPER, ricl.construct(PAPER, 0.08, L).direction(PAPER.context), 0.08)
        for L in (1, 2, 3, 5)
    ]
    assert errors[0] == pytest.approx(ricl.robust_error(PAPER, PAPER.mean, 0.08))
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] - ricl.robust_bayes(PAPER, 0.08).error < 1e-7


def excess(model, mixture, epsilon, N=1000):
    return (
        ricl.evaluate(model, mixture, epsilon, N, 1000).robust_error
        - ricl.robust_bayes(mixture, epsilon).error
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("mixture", "epsilon", "depth"),
    [
        (ricl.GaussianMixture.from_spectrum(4, 1000, 12), 0.08, 3),
        (ricl.GaussianMixture([0.1, 0.3, 0.6, 1], np.geomspace(0.01, 3, 4)), 0, 4),
    ],
)
@pytest.mark.slow
def test_a_construction_is_safe_on_real_prompts_where_the_exact_fit_is_not(mixture, epsilon, depth):
    exact = LinearTransformer.from_coefficients(fitted_stages(mixture, epsilon, depth)[-1])
    assert excess(exact, mixture, epsilon) > 0.1
    assert excess(ricl.construct(mixture, epsilon, depth), mixture, epsilon) < 0.004
    assert excess(ricl.construct(mixture, epsilon, depth, demonstrations=100), mixture, epsilon, 100) < 0.025


def test_an_exact_fit_is_kept_with_a_warning_where_no_safer_one_is_much_better():
    mixture = ricl.GaussianMixture([0.6, 0.5, 0.4, 0.7, 0.0], [0.1, 0.5, 0.5, 2.0, 1.0])
    with pytest.warns(ricl.linear.ShortfallWarning, match="Depth 2 is too small"):
        theta = ricl.construct(mixture, 0.1, 2).direction(mixture.context)
    assert ricl.robust_error(mixture, theta, 0.1) - ricl.robust_bayes(mixture, 0.1).error < 1e-12


@pytest.mark.slow
def test_an_extreme_spectrum_gets_a_usable_model_and_a_warning_until_the_depth_suffices():
    variances = np.geomspace(1e-8, 1, 5)
    mixture = ricl.GaussianMixture(np.sqrt(variances), variances)
    with pytest.warns(ricl.linear.ShortfallWarning, match="Depth 10 is too small"):
        assert excess(ricl.construct(mixture, 0, 10), mixture, 0) < 0.035
    with warnings.catch_warnings(action="error"):
        assert excess(ricl.construct(mixture, 0, 20), mixture, 0) < 0.001


def test_models_share_test_contexts_and_score_as_if_they_had_not(monkeypatch):
    mixture, compress, drawn = rotated_mixture(6), NumbaEngine.compress, []
    monkeypatch.setattr(
        NumbaEngine, "compress", lambda *given: drawn.append(given[1].tasks) or compress(*given)
    )
    models = [LinearTransformer.from_coefficients(random_weights(3, seed)) for seed in (0, 1)]
    shared = [ricl.evaluate(model, mixture, 0.1, 30, 300, device="cpu") for model in models]
    assert drawn.count(300) == 1
    monkeypatch.setattr(held_out, "_MOST_KEPT", 0)
    assert shared == [ricl.evaluate(model, mixture, 0.1, 30, 300, device="cpu") for model in models]
    assert drawn.count(300) == 3
