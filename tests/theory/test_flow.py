import numpy as np
import pytest
import torch

import ricl_core as ricl
from ricl_core.theory.flow import gradient_flow, last_layer_direction

MIXTURE = ricl.GaussianMixture([1.2, 0.4, 0, 0], [1.2, 0.04, 0.4, 0.4])
EPSILON, RADIUS = 0.3, 0.6


@pytest.fixture(scope="module")
def tokens():
    return ricl.sample_tokens(MIXTURE, tasks=300, demonstrations=50, seed=0)


@pytest.fixture(scope="module")
def tasks(tokens):
    return ricl.context_matrix(tokens.x, tokens.y).numpy(), (tokens.labels * tokens.queries[:, 0]).numpy()


def transformer(Q):
    identity = np.eye(len(Q))
    return ricl.LinearTransformer.from_matrices(np.stack([identity, identity]), np.stack([identity, Q]))


def token_gradient(tokens, Q):
    """The gradient of Eq. 6 in the last Q, by autograd through Eq. 4 on attacked tokens."""
    model = transformer(Q)
    attacked = model.attack(tokens.x, tokens.y, tokens.queries, tokens.labels, EPSILON)
    torch.nn.functional.softplus(-tokens.labels * model(tokens.x, tokens.y, attacked)).mean().backward()
    return model.Q.grad[1].numpy()


def test_direction_scores_queries_as_eq_4_does(tokens, tasks):
    Q = np.random.default_rng(0).standard_normal((5, 5))
    scores = transformer(Q)(tokens.x, tokens.y, np.eye(4)).detach().numpy()
    np.testing.assert_allclose(last_layer_direction(tasks[0], Q), scores, rtol=1e-9, atol=1e-9)


def test_velocity_is_minus_the_gradient_through_eq_4(tokens, tasks):
    before, now, after = gradient_flow(*tasks, EPSILON, [0.099, 0.1, 0.101])
    gradient = token_gradient(tokens, now)
    assert np.linalg.norm((after - before) / 0.002 + gradient) < 1e-3 * np.linalg.norm(gradient)


def test_flow_starts_at_zero_and_rests_at_a_minimiser(tokens, tasks):
    start, end = gradient_flow(*tasks, EPSILON, [0, 1e4])
    np.testing.assert_allclose(start, 0, atol=1e-12)
    assert np.linalg.norm(token_gradient(tokens, start)) > 0.1
    assert np.linalg.norm(token_gradient(tokens, end)) < 1e-5


def test_flow_on_many_tasks_nears_the_robust_bayes_error():
    sample = ricl.sample_tokens(MIXTURE, tasks=3000, demonstrations=1, seed=1)
    turns = np.stack([np.pad(U, (0, 1)) for U in sample.rotations.numpy()])
    turns[:, -1, -1] = 1
    contexts, queries = turns @ MIXTURE.context @ turns.mT, sample.labels * sample.queries[:, 0]
    theta = last_layer_direction([MIXTURE.context], gradient_flow(contexts, queries, EPSILON, [0, 1e3]))
    start, end = ricl.robust_error(MIXTURE, theta[:, 0], EPSILON) - ricl.robust_bayes(MIXTURE, EPSILON).error
    assert end < 0.003 < 0.01 < start


def test_flow_on_few_tasks_is_unbounded(tasks):
    path = gradient_flow(tasks[0][:3], np.full((3, 4), RADIUS), EPSILON, [1e2, 1e4, 1e6, 1e8])
    growth = np.diff(np.linalg.norm(path, axis=(1, 2)))
    assert growth.min() > 0.5 * growth.max() > 0


def test_flow_rests_on_the_kink_when_no_direction_can_win():
    contexts, short_query = [MIXTURE.context], [[RADIUS / 2, 0, 0, 0]]
    theta = last_layer_direction(contexts, gradient_flow(contexts, short_query, EPSILON, [1e3]))
    assert np.linalg.norm(theta) < 1e-3


@pytest.mark.parametrize("count", [10, 30])
def test_flow_on_large_features_arrives_and_never_climbs(count):
    large = ricl.GaussianMixture([10, 20], [[40, 15], [15, 300]])
    sample = ricl.sample_tokens(large, tasks=count, demonstrations=10_000, seed=0)
    contexts, queries = ricl.context_matrix(sample.x, sample.y), sample.labels * sample.queries[:, 0]
    theta = last_layer_direction(contexts, gradient_flow(contexts, queries, 4, np.logspace(-26, 4, 31)))
    margins = (theta * queries.numpy()).sum(-1) - large.radius(4) * np.linalg.norm(theta, axis=-1)
    risks = np.logaddexp(0, -margins).mean(-1)
    assert np.diff(risks).max() < 1e-5
    assert risks[-1] < np.log(2) < risks[0]


def test_a_flow_that_cannot_be_followed_stops_with_a_remedy(tasks, monkeypatch):
    monkeypatch.setattr("ricl_core.theory.flow._MOST_EVALUATIONS", 50)
    with pytest.raises(ValueError, match="Divide the features and epsilon"):
        gradient_flow(*tasks, EPSILON, [1e4])


def test_a_repeated_task_gives_the_flow_of_one():
    once, thrice = (
        gradient_flow([MIXTURE.context] * n, [MIXTURE.mean] * n, EPSILON, [1, 100]) for n in (1, 3)
    )
    np.testing.assert_allclose(thrice, once, atol=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"contexts": MIXTURE.context}, r"contexts must have shape .* got \(5, 5\)"),
        ({"queries": [[1, 2]]}, r"queries must have shape \(1, 4\)"),
        ({"epsilon": -1}, "epsilon must be"),
        ({"times": [2, 1]}, "times must be"),
        ({"times": [0]}, "times must be"),
        ({"times": []}, "times must be"),
    ],
)
def test_bad_arguments_are_named(change, message):
    arguments = {"contexts": [MIXTURE.context], "queries": [MIXTURE.mean], "epsilon": EPSILON, "times": [1]}
    with pytest.raises(ValueError, match=message):
        gradient_flow(**arguments | change)


def test_a_matrix_of_the_wrong_size_is_named():
    with pytest.raises(ValueError, match=r"Q must have shape \(\.\.\., 5, 5\)"):
        last_layer_direction([MIXTURE.context], np.eye(4))
