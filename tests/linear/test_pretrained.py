"""The model that is pretrained once: it is Eq. 4, it is safe on any prompt, and it keeps up with the plug-in rule."""

import numpy as np
import pytest
import torch

import ricl_core as ricl
from ricl_core.linear import PretrainedTransformer, compare_rules, prompt_units
from ricl_core.linear.families import draw_prompts
from ricl_core.linear.pretrained import shipped_model


def statistics(x, y):
    high, low = x[y > 0].mean(axis=0), x[y < 0].mean(axis=0)
    residuals = x - np.where(y[:, None] > 0, high, low)
    return (high + low) / 2, (high - low) / 2, residuals.T @ residuals / len(x)


@pytest.mark.parametrize("kappa", [0, 0.1, 0.5, 0.99])
@pytest.mark.parametrize(("rows", "d"), [(2, 1), (5, 9), (300, 6)])
def test_the_direction_is_that_of_eq_4_on_centred_and_scaled_tokens(rows, d, kappa):
    rng, model = np.random.default_rng(0), shipped_model()
    y = np.where(np.arange(rows) % 3, -1.0, 1.0)
    x = 7 + rng.standard_normal((rows, d)) * np.geomspace(0.1, 10, d) + y[:, None] * rng.standard_normal(d)
    centre, m, covariance = statistics(x, y)
    length = np.linalg.norm(m)
    unit, label = prompt_units(np.linalg.norm(x - centre, 2) ** 2 / rows, length, kappa * length, rows)
    Z = np.block([[(x - centre).T / unit, np.eye(d)], [label * y, np.zeros(d)]])  # one query along each axis
    for P, Q in zip(*(stack.detach().numpy() for stack in model.matrices(d)), strict=True):
        Z = Z + P @ Z[:, :rows] @ Z[:, :rows].T @ Q @ Z / rows
    theta = Z[-1, rows:]
    assert model.directions(m, covariance, kappa * length, rows) == pytest.approx(
        theta / np.linalg.norm(theta), abs=1e-6
    )


def test_a_drawn_prompt_has_the_law_of_its_demonstrations():
    mixture = ricl.GaussianMixture([1, 2, 0], [0.5, 3, 1])
    prompts = list(draw_prompts(lambda rng: (mixture, 0, 4), 3000, np.random.default_rng(0)))
    gaps, covariances = (np.array([getattr(p, name) for p in prompts]) for name in ("half_gap", "covariance"))
    assert gaps.mean(axis=0) == pytest.approx(mixture.mean, abs=0.05)
    assert gaps.var(axis=0) == pytest.approx(mixture.variances / 4, rel=0.1)
    assert covariances.mean(axis=0) == pytest.approx(mixture.covariance * 2 / 4, rel=0.06, abs=0.04)
    assert set(np.linalg.matrix_rank(covariances)) == {2}


def one_shape(rng):
    return ricl.GaussianMixture([1, 0.3], [4, 0.01]), rng.uniform(0, 0.5), 200


@pytest.mark.cuda
def test_pretraining_on_a_gpu_gives_the_weights_of_the_cpu():
    cpu, gpu = (ricl.pretrain(one_shape, 8, 2, device=name).coefficients.detach() for name in ("cpu", "cuda"))
    torch.testing.assert_close(gpu, cpu)


def test_pretraining_learns_a_family_of_ones_own():
    before, after = (
        compare_rules(ricl.pretrain(one_shape, 64, steps, device="cpu"), one_shape, 50).mean()
        for steps in (1, 60)
    )
    assert after.model < before.model - 0.01
    assert after.bayes < after.model < after.nearest_mean - 0.1


@pytest.mark.parametrize(
    ("family", "message"),
    [
        (ricl.GaussianMixture([1], [1]), "family must be a function"),
        (lambda rng: ricl.GaussianMixture([1], [1]), "family must be a function"),
        (lambda rng: ([1], 0.1, 10), "GaussianMixture"),
        (lambda rng: (ricl.GaussianMixture([1], [1]), 1.0, 10), "radius"),
        (lambda rng: (ricl.GaussianMixture([1], [1]), 0.1, 1), "demonstrations"),
    ],
)
def test_a_bad_family_is_refused_by_name(family, message):
    with pytest.raises(ValueError, match=message):
        ricl.pretrain(family, tasks=2, steps=1)


def test_weights_that_mix_the_eigenvectors_are_refused():
    with pytest.raises(ValueError, match="p_x = 0 or q_y = 0"):
        PretrainedTransformer.from_coefficients(torch.ones(2, 4))
