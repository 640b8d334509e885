import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st

import ricl_core as ricl
from ricl_core import LinearTransformer
from tests.seeded import seeded
from tests.support import random_weights, relative_error, rotated_mixture

sizes = given(st.integers(1, 6), st.integers(1, 9), st.integers(1, 4), st.integers(0, 999))


def unrestricted(d, depth, seed=0):
    return LinearTransformer.from_matrices(
        *np.random.default_rng(seed).normal(0, 0.1, (2, depth, d + 1, d + 1))
    )


def test_forward_is_eq_4_with_its_mask():
    model, task = unrestricted(3, 3), ricl.sample_tokens(rotated_mixture(3), 1, 5)
    Z = np.block([[task.x[0].numpy().T, task.queries[0].numpy().T], [task.y.numpy(), np.zeros((1, 1))]])
    M = np.diag([1.0] * 5 + [0.0])
    for P, Q in zip(model.P.detach().numpy(), model.Q.detach().numpy(), strict=True):
        Z = Z + P @ Z @ M @ Z.T @ Q @ Z / 5
    assert model(task.x, task.y, task.queries).item() == pytest.approx(Z[-1, -1], rel=1e-12)


@pytest.mark.parametrize("demonstrations", [1, 3, 40])
@pytest.mark.parametrize("family", ["scalar", "unrestricted"])
def test_dense_recursion_matches_tokens_in_value_and_gradient(family, demonstrations):
    model = (
        LinearTransformer.from_coefficients(random_weights(4)) if family == "scalar" else unrestricted(6, 4)
    )
    task = ricl.sample_tokens(rotated_mixture(6), 5, demonstrations, queries=3)
    literal = model(task.x, task.y, task.queries)
    dense = (task.queries @ model.direction(ricl.context_matrix(task.x, task.y))[..., None])[..., 0]
    assert relative_error(dense, literal) < 1e-12
    slopes = (
        torch.autograd.grad(scores.square().sum(), list(model.parameters())) for scores in (dense, literal)
    )
    for ours, reference in zip(*slopes, strict=True):
        assert relative_error(ours, reference) < 1e-11


@seeded
@sizes
def test_four_scalar_models_ignore_rotation_and_order(d, N, depth, seed):
    model = LinearTransformer.from_coefficients(random_weights(depth, seed))
    task = ricl.sample_tokens(rotated_mixture(d), 2, N, queries=2, seed=seed)
    U, order = task.rotations, np.random.default_rng(seed).permutation(N)
    moved = model((task.x @ U)[:, order], task.y[:, order], task.queries @ U)
    assert relative_error(moved, model(task.x, task.y, task.queries)) < 1e-9


@seeded
@sizes
def test_scores_are_linear_in_the_query(d, N, depth, seed):
    task = ricl.sample_tokens(rotated_mixture(d), 1, N, queries=2, seed=seed)
    a, b = task.queries[0]
    scores = unrestricted(d, depth, seed)(task.x[0], task.y[0], torch.stack([a, b, 2 * a - 3 * b])).tolist()
    assert scores[2] == pytest.approx(2 * scores[0] - 3 * scores[1], rel=1e-9, abs=1e-12)


def test_the_attack_is_the_worst_point_of_the_ball():
    model, task = unrestricted(4, 2), ricl.sample_tokens(rotated_mixture(4), 3, 8, queries=5)
    attacked = model.attack(task.x, task.y, task.queries, task.labels, epsilon=0.25)
    assert (attacked - task.queries).norm(dim=-1).numpy() == pytest.approx(0.5)
    worst = task.labels * model(task.x, task.y, attacked)
    shifts = torch.tensor(np.random.default_rng(0).normal(size=(500, 3, 5, 4)))
    others = task.labels * model(
        task.x, task.y, task.queries + 0.5 * shifts / shifts.norm(dim=-1, keepdim=True)
    )
    assert (others >= worst - 1e-12).all()


def test_a_zero_direction_is_not_attacked():
    model, task = (
        LinearTransformer.from_coefficients(np.zeros((2, 4))),
        ricl.sample_tokens(rotated_mixture(3), 2, 4),
    )
    assert torch.equal(model.attack(task.x, task.y, task.queries, task.labels, 0.3), task.queries)


@pytest.mark.parametrize(("given_as", "kept"), [(np.float32, torch.float32), (np.float64, torch.float64)])
def test_precision_is_kept(given_as, kept):
    model = LinearTransformer.from_coefficients(random_weights(2).astype(given_as))
    x = np.ones((3, 2), np.float32)
    assert model.coefficients.dtype == model(x, [1, -1, 1], x).dtype == kept


@pytest.mark.parametrize(
    ("x", "y", "queries", "message"),
    [
        (np.ones((3, 2)), [1, -1], np.ones((1, 2)), r"y must have shape \(3,\)"),
        (np.ones((2, 2)), [1, 0], np.ones((1, 2)), "−1 or \\+1; got 0"),
        (np.ones((2, 2)), [1, 1], np.ones((1, 3)), r"queries must have shape \(..., M, 2\)"),
        (np.ones((0, 2)), [], np.ones((1, 2)), "N, d ≥ 1"),
        (np.ones((2, 1, 2)), [[1], [1]], np.ones((3, 1, 2)), "leading shapes"),
        (torch.full((1, 2), torch.nan), [1], np.ones((1, 2)), "x must be finite"),
        (np.ones((1, 3)), [1], np.ones((1, 3)), "need d = 2 features; got 3"),
    ],
)
def test_bad_prompts_are_refused(x, y, queries, message):
    with pytest.raises(ValueError, match=message):
        unrestricted(2, 1)(x, y, queries)


def test_bad_weights_are_refused():
    for weights, message in ((np.ones((2, 3)), r"\(L, 4\)"), (np.full((1, 4), np.nan), "finite")):
        with pytest.raises(ValueError, match=message):
            LinearTransformer.from_coefficients(weights)
    with pytest.raises(ValueError, match=r"\(L, d\+1, d\+1\)"):
        LinearTransformer.from_matrices(np.ones((1, 3, 3)), np.ones((2, 3, 3)))
