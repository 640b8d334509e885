"""From a prompt to a rule: the moments, the directions that read them, and the boundary."""

import numpy as np
import pytest
import torch
from scipy.special import ndtr

import ricl_core as ricl
from ricl_core.linear import Moments, nearest_mean, plug_in
from ricl_core.linear.pretrained import shipped_model
from ricl_core.theory import plug_in_rule
from tests.support import random_weights, rotated_mixture

DIRECTIONS = {
    "nearest mean": nearest_mean,
    "plug-in": plug_in,
    "pretrained": shipped_model().read,
    "trained": ricl.LinearTransformer.from_coefficients(random_weights(2)).read,
}
each_direction = pytest.mark.parametrize("direction", DIRECTIONS.values(), ids=DIRECTIONS)


def prompt(*shape):
    """Rows about a centre of 3, with a third of them positive."""
    random, y = np.random.default_rng(0), np.where(np.arange(shape[-2]) % 3, -1.0, 1.0)
    x = 3 + random.normal(size=shape) * np.linspace(0.5, 1.5, shape[-1]) + y[:, None] * 0.5
    return torch.tensor(x), torch.tensor(y).expand(shape[:-1])


def by_hand(x, y):
    high, low = x[y > 0].mean(dim=0), x[y < 0].mean(dim=0)
    residuals = x - torch.where(y[:, None] > 0, high, low)
    return (high + low) / 2, (high - low) / 2, residuals.T @ residuals / len(x)


@pytest.mark.parametrize("rows", [6, 30, 600])
def test_the_moments_are_the_class_means_and_the_pooled_scatter_in_any_units(rows):
    x, y = prompt(rows, 4)
    x = x * torch.tensor([1e-8, 1, 1, 1e8])
    moments = Moments.of(x, y)
    for ours, theirs in zip(
        (moments.centre, moments.half_gap, moments.covariance), by_hand(x, y), strict=True
    ):
        torch.testing.assert_close(ours, theirs, rtol=1e-9, atol=0)
    assert moments.sizes.tolist() == [2 * rows / 3, rows / 3]


def test_a_long_prompt_of_repeated_and_constant_columns_keeps_its_scatter():
    x, y = prompt(6000, 2)
    x = torch.cat([x @ torch.tensor(np.random.default_rng(1).normal(size=(2, 300))), 0 * x], dim=1)
    moments = Moments.of(x, y)
    assert len(moments.residuals) == 302
    torch.testing.assert_close(moments.covariance, by_hand(x, y)[2], rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("labels", ["both", "one"])
def test_about_an_origin_they_give_the_papers_context(labels):
    x, y = prompt(30, 4)
    y = y if labels == "both" else y.abs()
    torch.testing.assert_close(Moments.of(x, y).about(2.0).context, ricl.context_matrix(x - 2, y))


@each_direction
@pytest.mark.parametrize(("rows", "d"), [(30, 4), (6, 9), (300, 2)])
def test_a_batch_gives_what_each_of_its_prompts_gives_alone(direction, rows, d):
    x, y = prompt(2, 3, rows, d)
    x[0, 0, :, 0] *= 1000
    together = (moments := Moments.of(x, y)).rule(direction(moments, 0.2), "data").scores(x)
    for place in np.ndindex(2, 3):
        alone = Moments.of(x[place], y[place])
        torch.testing.assert_close(
            alone.rule(direction(alone, 0.2), "data").scores(x[place]), together[place]
        )


@each_direction
@pytest.mark.parametrize(
    ("rows", "d", "loudness", "radius"), [(12, 3, 1, 0.3), (12, 3, 100, 0.3), (4, 6, 1, 2.0)]
)
def test_the_gradient_is_that_of_the_direction_without_one(direction, rows, d, loudness, radius):
    x, y = prompt(rows, d)
    x[:, 0] *= loudness if direction is not DIRECTIONS["trained"] else 1
    step, weights = (torch.tensor(np.random.default_rng(1).normal(size=shape)) for shape in (x.shape, d))

    def value(rows):
        moments = Moments.of(rows, y)
        rule = moments.rule(direction(moments, radius), "data")
        return rule.scores(weights[None])[0]

    tracked = value(moving := x.clone().requires_grad_())
    (gradient,) = torch.autograd.grad(tracked, moving)
    assert tracked.item() == pytest.approx(value(x).item(), abs=1e-6)
    slope = (value(x + 1e-4 * step) - value(x - 1e-4 * step)).item() / 2e-4
    assert (gradient * step).sum().item() == pytest.approx(slope, rel=1e-3)


@pytest.mark.parametrize("rows", [6, 42])
@pytest.mark.parametrize("radius", [0.3, 1.0, 50.0])
def test_the_plug_in_direction_needs_only_the_prompts_span(rows, radius):
    x, y = prompt(rows, 12)
    dense = plug_in_rule(*(part.numpy() for part in by_hand(x, y)[1:]), radius)
    assert plug_in(Moments.of(x, y), radius).numpy() == pytest.approx(dense / np.linalg.norm(dense), abs=1e-6)


def test_the_plug_in_direction_is_the_robust_bayes_direction_of_the_prompt():
    x, y = prompt(51, 9)
    expected = ricl.robust_bayes(ricl.GaussianMixture(*by_hand(x, y)[1:]), 0.2).direction
    assert plug_in(Moments.of(x, y), 0.2 * 3).numpy() == pytest.approx(expected / np.linalg.norm(expected))


@pytest.mark.parametrize("share", [0.1, 0.99, 1.5])
def test_the_plug_in_direction_is_optimal_for_a_singular_covariance(share):
    moments = Moments.of(*prompt(6, 9))
    length = moments.half_gap.norm().item()
    gap, deviation = moments.along(plug_in(moments, share * length))
    if share == 0.1:  # a direction without variance clears the ball
        assert deviation < 1e-6 and gap > share * length
    else:
        assert gap > 0.99 * length


def test_the_threshold_makes_the_fewest_mistakes_with_no_attack_and_the_slope_gives_log_odds():
    truth, random = rotated_mixture(6), np.random.default_rng(0)
    y = np.where(random.random(20_000) < 0.15, 1, -1)
    moments = Moments.of(
        y[:, None] * truth.mean + random.multivariate_normal([0] * 6, truth.covariance, len(y)), y
    )
    normal = plug_in(moments, 0.8).numpy()
    mean, variance = normal @ truth.mean, normal @ truth.covariance @ normal
    grid = np.linspace(-1, 1, 2001)
    missed, false_alarms = (ndtr((side * grid - mean) / variance**0.5) for side in (1, -1))
    rule = moments.rule(torch.tensor(normal), "data")
    assert rule.threshold.item() == pytest.approx(
        grid[np.argmin(0.15 * missed + 0.85 * false_alarms)], rel=0.05
    )
    assert rule.slope.item() == pytest.approx(2 * mean / variance, rel=0.05)
    assert moments.rule(rule.normal).threshold == 0


@each_direction
@pytest.mark.parametrize("fault", ["one class", "huge", "equal means up to rounding"])
@pytest.mark.parametrize("tracked", [False, True])
def test_a_prompt_that_says_nothing_gets_no_direction_and_spoils_no_other(direction, fault, tracked):
    x, y = (part.clone() for part in prompt(2, 6, 3))
    if fault == "one class":
        y[0] = 1
    elif fault == "huge":
        x[0, 0] = 1.7e308
    else:
        x[0] = torch.where(y[0, :, None] > 0, *x.new_tensor([0.3, 0.1 + 0.2]))
    normals = direction(Moments.of(x.requires_grad_(tracked), y), 0.1)
    assert not normals[0].any()
    torch.testing.assert_close(normals[1], direction(Moments.of(x[1], y[1]), 0.1))
