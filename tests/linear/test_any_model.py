"""Scoring models other than plain Eq. 4, under either norm, and looking inside one."""

import json
import math
from dataclasses import asdict

import numpy as np
import pytest
import torch
from scipy.special import ndtr

import ricl_core as ricl
from ricl_core import LinearTransformer
from ricl_core.linear import Tokens, pgd
from ricl_core.theory import as_coefficients, response
from tests.support import DEVICES, random_weights, rotated_mixture

MIXTURE, EPSILON = ricl.GaussianMixture([0.4, 0.7, 1, 0.2], [0.03, 0.3, 1.2, 0.5]), 0.2
GOOD = ricl.construct(MIXTURE, EPSILON, 4).coefficients.detach()
TASKS = ricl.sample_tokens(MIXTURE, 40, 100, queries=100, seed=3)
LAYER = [[-0.9, 0.1, 0.5, 0]]


def score(model, tasks=64, **options):
    return ricl.evaluate(model, MIXTURE, EPSILON, 200, tasks, **{"device": "cpu"} | options)


class Wrapped(torch.nn.Module):
    def __init__(self, after=lambda scores: scores):
        super().__init__()
        self.inner, self.after = LinearTransformer.from_coefficients(GOOD), after

    def forward(self, x, y, queries):
        return self.after(self.inner(x, y, queries))


class Negated(LinearTransformer):
    def direction(self, context):
        return -super().direction(context)


class Looped(LinearTransformer):
    def matrices(self, dimension):
        return tuple(layer.expand(4, -1, -1) for layer in super().matrices(dimension))


class LoopedByForward(LinearTransformer):
    def forward(self, x, y, queries):
        return LinearTransformer.from_coefficients(self.coefficients.detach().expand(4, 4))(x, y, queries)


def hooked():
    model = LinearTransformer.from_coefficients(GOOD)
    model.register_forward_hook(lambda module, given, scores: -scores)
    return model


def patched():
    model = LinearTransformer.from_coefficients(GOOD)
    model.direction = Negated.from_coefficients(GOOD).direction
    return model


@pytest.mark.parametrize("make", [lambda: Negated.from_coefficients(GOOD), hooked, patched])
def test_a_negated_model_is_nearly_always_wrong(make):
    assert score(LinearTransformer.from_coefficients(GOOD)).robust_error < 0.11
    assert score(make()).robust_error > 0.998
    assert ricl.evaluate(make(), TASKS, EPSILON).robust_error > 0.99


@pytest.mark.parametrize(("kind", "tolerance"), [(Looped, 1e-9), (LoopedByForward, 0.01)])
def test_a_looped_model_scores_as_its_layers_written_out(kind, tolerance):
    once, written_out = (score(LinearTransformer.from_coefficients(LAYER * count)) for count in (1, 4))
    assert abs(once.robust_error - written_out.robust_error) > 0.03
    assert score(kind.from_coefficients(LAYER)).robust_error == pytest.approx(
        written_out.robust_error, abs=tolerance
    )


@pytest.mark.slow
def test_a_compiled_model_scores_as_the_one_inside():
    model = LinearTransformer.from_coefficients(GOOD)
    assert score(torch.compile(model, backend="eager")) == score(model)
    assert (
        score(torch.compile(Wrapped(), backend="eager"), 8).robust_error == score(Wrapped(), 8).robust_error
    )


def test_the_cosine_of_unrestricted_weights_covers_every_rotation():
    # This layer multiplies the mean by a fixed matrix, which suits the unrotated task alone.
    P, Q = np.zeros((2, 1, 5, 5))
    P[0, -1, -1], Q[0, :-1, :-1] = 1, np.diag(ricl.robust_bayes(MIXTURE, EPSILON).direction / MIXTURE.mean)
    model, bayes = LinearTransformer.from_matrices(P, Q), ricl.robust_bayes(MIXTURE, EPSILON).direction
    assert model.direction(MIXTURE.context).tolist() == pytest.approx(bayes)
    U = ricl.sample_tokens(MIXTURE, 4000, 1).rotations.numpy()
    theta = (U @ MIXTURE.mean) @ Q[0, :-1, :-1]
    cosines = (theta * (U @ bayes)).sum(axis=1) / np.linalg.norm(theta, axis=1) / np.linalg.norm(bayes)
    assert score(model).cosine == pytest.approx(cosines.mean(), abs=0.05)
    assert cosines.mean() < 0.8

    equivariant = LinearTransformer.from_coefficients(GOOD)
    same = LinearTransformer.from_matrices(*(part.detach() for part in equivariant.matrices(4)))
    assert score(same).cosine == pytest.approx(score(equivariant).cosine)


@pytest.mark.parametrize("norm", [2, math.inf])
@pytest.mark.slow
def test_pgd_finds_the_exact_attack_on_a_linear_rule(norm):
    # asinh hides the linearity, and leaves every sign as it is.
    exact, searched = (
        ricl.evaluate(Wrapped(f), TASKS, EPSILON, norm=norm) for f in (torch.clone, torch.asinh)
    )
    assert (exact.attack, searched.attack) == ("exact", "pgd")
    assert exact.robust_error > exact.clean_error + 0.03
    assert searched.robust_errors == pytest.approx(exact.robust_errors)

    theta = Wrapped().inner.direction(ricl.context_matrix(TASKS.x, TASKS.y)).detach()[:, None]
    cost = 2 * EPSILON * theta.norm(dim=-1) if norm == 2 else EPSILON * theta.abs().sum(dim=-1)
    margins = TASKS.labels * (theta * TASKS.queries).sum(dim=-1) - cost
    assert exact.robust_errors == pytest.approx((margins <= 0).double().mean(dim=1).numpy())


def test_a_slope_that_leads_away_from_the_error_does_not_hide_it():
    def misleading(x, y, queries):  # it falls gently to the right, and through zero only to the left
        return 1 - 0.1 * queries[..., 0] - 10 * (-queries[..., 0]).relu()

    origin, ones = torch.zeros(500, 1), torch.ones(500)
    found = ricl.evaluate(misleading, (origin, ones, origin, ones), 1.0)
    assert found.clean_error == 0
    assert found.robust_error > 0.95  # one start finds half


@pytest.mark.parametrize("norm", [2, "inf"])
def test_pgd_stays_in_its_ball(norm):
    points = torch.zeros(50, 3, dtype=torch.float64)
    moved = pgd(lambda z: (3 * z + 1).sin().sum(dim=-1), points, 1, 0.3, 20, np.random.default_rng(0), norm)
    assert torch.linalg.vector_norm(moved, float(norm), dim=-1).max() == pytest.approx(0.3)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("norm", [2, math.inf])
@pytest.mark.slow
def test_contexts_tokens_and_pgd_agree_on_a_mixture(norm, device):
    plain = LinearTransformer.from_coefficients(GOOD)
    unrestricted = LinearTransformer.from_matrices(*(part.detach() for part in plain.matrices(4)))
    models = plain, unrestricted, Wrapped().float(), Wrapped(torch.asinh)
    first, *others = (score(model, norm=norm, device=device) for model in models)
    assert [each.attack for each in others] == ["exact", "exact", "pgd"]
    for other in others:
        slack = 4 * math.hypot(first.standard_error, other.standard_error)
        assert other.robust_error == pytest.approx(first.robust_error, abs=slack)
        assert slack < 0.015
    assert all(next(model.parameters()).is_cpu for model in models)


def test_a_bias_is_part_of_the_exact_error():
    one = ricl.GaussianMixture([1], [0.25])

    def biased(x, y, queries):
        return (y * x[..., 0]).mean(dim=1, keepdim=True).sign() * queries[..., 0] + 0.3

    found = ricl.evaluate(biased, one, 0.2, 50, 4)
    assert found.attack == "exact"
    assert found.robust_errors == pytest.approx(ndtr(-(np.array([1.1, 0.5])) / 0.5).mean())
    assert (
        ricl.evaluate(lambda x, y, queries: 0 * queries[..., 0] + y[:, :1], one, 0.2, 5, 4).robust_error
        == 0.5
    )


def test_any_radius_can_be_tested():
    model = LinearTransformer.from_coefficients(GOOD)
    assert score(model, radius=2 * EPSILON) == score(model)
    huge = ricl.evaluate(model, MIXTURE, 5, 200, 8)
    assert huge.robust_error > 0.999
    assert math.isnan(huge.cosine)


def test_the_standard_error_is_the_spread_of_the_mean_between_seeds():
    scores = [score(LinearTransformer.from_coefficients(GOOD), 16, seed=seed) for seed in range(40)]
    spread = np.std([each.robust_error for each in scores], ddof=1)
    assert math.sqrt(np.mean([each.standard_error**2 for each in scores])) == pytest.approx(spread, rel=0.35)
    assert scores[0].robust_errors.shape == scores[0].clean_errors.shape == (16,)
    assert json.loads(json.dumps(asdict(scores[0])))["robust_error"] == scores[0].robust_errors.mean()


def test_dropout_is_off_while_scoring_and_on_again_afterwards():
    model = Wrapped(torch.nn.Dropout(0.5))
    assert score(model, 8).robust_error == score(Wrapped(), 8).robust_error
    assert model.training and model.after.training


def test_own_tasks_come_in_any_of_their_forms():
    parts = TASKS.x, TASKS.y, TASKS.queries, TASKS.labels
    whole = ricl.evaluate(Wrapped(), Tokens(*parts), EPSILON).robust_errors
    assert ricl.evaluate(Wrapped(), [part.numpy() for part in parts], EPSILON).robust_errors == pytest.approx(
        whole
    )
    assert ricl.evaluate(Wrapped(), tuple(part[3] for part in parts), EPSILON).robust_error == whole[3]


@pytest.mark.parametrize("after", [torch.clone, torch.asinh])
def test_a_task_that_overflows_is_wholly_wrong_and_spoils_no_other(after):
    x = TASKS.x[:3] * torch.tensor([1, 1e30, 1])[:, None, None]
    found = ricl.evaluate(Wrapped(after), (x, TASKS.y[:3], TASKS.queries[:3], TASKS.labels[:3]), EPSILON)
    assert (found.overflows, found.robust_errors[1]) == (1, 1)
    assert found.robust_errors[[0, 2]].max() < 0.25


def with_far_row(distance):
    x = TASKS.x[:3].clone()
    x[1, 0] *= distance
    return x, TASKS.y[:3], TASKS.queries[:3], TASKS.labels[:3]


@pytest.mark.parametrize("precision", [torch.float64, torch.float32])
def test_a_linear_transformer_is_attacked_exactly_however_far_a_row_lies(precision):
    model = LinearTransformer.from_coefficients(GOOD.to(precision))
    x, y, queries, labels = (part[[0, 2]] for part in with_far_row(1))
    margins = labels * model(x, y, model.attack(x, y, queries, labels, EPSILON))
    distances = [*np.logspace(0, 12, 49), torch.finfo(precision).max / 100]
    scores = [ricl.evaluate(model, with_far_row(distance), EPSILON) for distance in distances]
    for found in scores:
        assert found.attack == "exact"
        assert found.robust_errors[[0, 2]] == pytest.approx((margins <= 0).double().mean(dim=1).numpy())
    assert (scores[0].overflows, scores[-1].overflows, scores[-1].robust_errors[1]) == (0, 1, 1)


def test_scores_that_overflow_at_some_queries_start_no_search():
    gains = torch.tensor([[1], [1e308], [1]], dtype=torch.float64)
    found = ricl.evaluate(lambda x, y, queries: gains * queries[..., 0], with_far_row(1), EPSILON)
    assert (found.attack, found.overflows, found.robust_errors[1]) == ("exact", 1, 1)


def test_a_hook_that_acts_only_on_a_far_row_is_scored():
    model = LinearTransformer.from_coefficients(GOOD)
    model.register_forward_pre_hook(lambda module, given: (given[0].clamp(-6, 6), *given[1:]))
    x, *rest = with_far_row(1e20)
    clamped = ricl.evaluate(Wrapped(), (x.clamp(-6, 6), *rest), EPSILON)
    assert ricl.evaluate(model, (x, *rest), EPSILON).robust_error == clamped.robust_error


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: score(GOOD), "model must map"),
        (lambda: score(Wrapped(), norm=1), "norm must be 2 or"),
        (lambda: score(Wrapped(), radius=-1), "radius must be"),
        (lambda: score(Wrapped(torch.sum)), "one score a query"),
        (lambda: ricl.evaluate(Wrapped(), "paper"), "mixture must be a GaussianMixture, or tasks"),
        (
            lambda: ricl.evaluate(Wrapped(), (TASKS.x, TASKS.y, TASKS.queries[:2], TASKS.labels)),
            "must have shapes",
        ),
        (
            lambda: ricl.evaluate(Wrapped(), (TASKS.x, TASKS.y, TASKS.queries, TASKS.labels.relu())),
            "2 . y − 1",
        ),
        (lambda: response(GOOD, GOOD, 1.0), "use model.response"),
        (
            lambda: LinearTransformer.from_matrices(*np.ones((2, 1, 5, 5))).response(MIXTURE),
            "Only four-scalar",
        ),
    ],
)
def test_a_bad_argument_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_trace_is_eq_4_layer_by_layer():
    P, Q = np.random.default_rng(0).normal(0, 0.3, (2, 3, 5, 5))
    x, y, queries = (part[:2, :7].numpy() for part in (TASKS.x, TASKS.y, TASKS.queries))
    traced = LinearTransformer.from_matrices(P, Q).trace(x, y, queries[:, :2]).detach().numpy()
    assert traced.shape == (4, 2, 5, 9)
    Z, M = np.vstack([np.hstack([x[1].T, queries[1, :2].T]), [*y[1], 0, 0]]), np.diag([1] * 7 + [0] * 2)
    assert traced[0, 1] == pytest.approx(Z)
    for layer in range(3):
        Z = Z + P[layer] @ Z @ M @ Z.T @ Q[layer] @ Z / 7
        assert traced[layer + 1, 1] == pytest.approx(Z)


@pytest.mark.parametrize("kind", [LinearTransformer, Looped, Negated])
def test_response_gives_the_direction_at_the_population_context(kind):
    mixture, model = rotated_mixture(5), kind.from_coefficients(random_weights(1 if kind is Looped else 4))
    values, vectors = np.linalg.eigh(mixture.context[:-1, :-1])
    s, b = model.response(mixture)
    assert s == pytest.approx(values)
    assert vectors @ (b * (mixture.mean @ vectors)) == pytest.approx(
        model.direction(mixture.context).tolist()
    )


def test_response_between_the_eigenvalues_is_eq_a54_for_constructed_layers():
    kappa, eta, s = [-0.1, 0.05, -0.2], [0.3, -0.2, 0.5], np.linspace(0, 4, 9)
    model = LinearTransformer.from_coefficients(as_coefficients(kappa, eta))
    assert model.response(MIXTURE, s)[1] == pytest.approx(response(kappa, eta, s)[1])


def test_cutting_a_gradient_is_announced_and_the_remedy_works():
    weights = GOOD.clone().requires_grad_()
    with pytest.warns(UserWarning, match="no gradient will reach your tensor"):
        model = LinearTransformer.from_coefficients(weights)
    given = TASKS.x[0], TASKS.y[0], TASKS.queries[0]
    torch.func.functional_call(model, {"coefficients": weights}, given).sum().backward()
    assert weights.grad.abs().sum() > 0


def test_fit_under_the_largest_shift_finds_that_norms_rule():
    # Under ℓ∞, a feature whose mean is below the radius is best ignored. Under ℓ₂ it is not.
    mixture = ricl.GaussianMixture([1, 0.2], [1, 1])
    queries = torch.tensor(np.random.default_rng(0).normal(mixture.mean, 1, (1, 20_000, 2)))
    G, shares = torch.tensor(mixture.context)[None], {}
    for norm in (2, math.inf):
        model = LinearTransformer.from_matrices(*np.random.default_rng(0).normal(0, 0.1, (2, 1, 3, 3)))
        ricl.linear.fit(model, G, queries, 0.3, steps=120, norm=norm)
        first, second = model.direction(G)[0].tolist()
        shares[norm] = second / first
    assert shares == pytest.approx({2: 0.2, math.inf: 0}, abs=0.03)


def test_a_loaded_model_is_scored_on_tasks_of_your_own(tmp_path):
    model = ricl.LinearTransformer.from_coefficients([[0, 1, 1, 0]])
    tasks = ricl.sample_tokens(ricl.GaussianMixture([1, 0.5], [1, 2]), 3, 20, queries=30)
    score = ricl.evaluate(model, tasks, 0.2)
    loaded = ricl.load_model(ricl.save_model(model, score, tmp_path))
    assert ricl.evaluate(loaded, tasks, 0.2).robust_error == score.robust_error > score.clean_error
