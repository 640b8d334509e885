"""The model that is pretrained once: it is Eq. 4, it is safe on any prompt, and it keeps up with the plug-in rule."""

import numpy as np
import pytest
import torch

import ricl_core as ricl
from benchmarks.pretrained import extreme_cosines, extreme_prompt
from ricl_core.linear import PretrainedTransformer, compare_rules, pretraining, prompt_units
from ricl_core.linear.families import draw_prompts
from ricl_core.linear.pretrained import shipped_model
from ricl_core.linear.pretraining import stable_layers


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


def vast(rng):
    return ricl.GaussianMixture(np.ones(100_000), np.ones(100_000)), 0.1, 10**6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ricl.pretrain(vast), "dimension.*limit of 4,096; got 100000"),
        (lambda: compare_rules(shipped_model(), vast), "dimension.*limit of 4,096"),
        (lambda: ricl.pretrain(steps=10**12), "steps is past its limit of 1,000,000"),
        (lambda: ricl.pretrain(tasks=10**12), "tasks is past its limit of 1,000,000"),
        (lambda: compare_rules(shipped_model(), tasks=10**12), "tasks is past its limit of 1,000,000"),
    ],
)
def test_a_run_that_could_never_end_is_refused_at_once(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.cuda
@pytest.mark.parametrize("given", [{}, {"device": "auto"}, {"device": "cuda"}])
def test_pretraining_uses_a_gpu_only_when_asked(given, monkeypatch):
    places, training_set = [], pretraining._training_set
    monkeypatch.setattr(
        pretraining, "_training_set", lambda *args: places.append(args[-1]) or training_set(*args)
    )
    ricl.pretrain(one_shape, 2, 1, **given)
    assert places[0].type == ("cuda" if given.get("device") == "cuda" else "cpu")


def test_evaluate_refuses_the_bare_layers():
    with pytest.raises(ValueError, match=r"ricl\.pretrained\(model\)"):
        ricl.evaluate(shipped_model(), ricl.GaussianMixture([1], [1]), 0.1)


def test_weights_that_mix_the_eigenvectors_are_refused():
    with pytest.raises(ValueError, match="p_x = 0 or q_y = 0"):
        PretrainedTransformer.from_coefficients(torch.ones(2, 4))


@pytest.mark.slow
def test_the_shipped_weights_keep_up_with_the_plug_in_rule():
    errors = compare_rules(shipped_model(), tasks=600, seed=5)
    gaps = 100 * (errors.model - errors.plug_in)
    assert gaps.mean() < 0.3
    assert gaps.groupby(np.digitize(errors.kappa, [0, 0.15, 0.3, 0.5], right=True)).mean().max() < 0.5
    assert gaps[errors.demonstrations < 50].mean() < 0
    assert errors.no_attack.mean() > errors.model.mean() + 0.05


@pytest.mark.filterwarnings("error")
def test_no_extreme_prompt_overflows_or_turns_the_direction_against_m():
    assert (extreme_cosines(range(300)) > 0).all()


def test_any_weights_that_pretraining_can_reach_are_safe_too():
    rng = np.random.default_rng(0)
    prompts = [statistics(x, np.where(positive, 1, -1)) for x, positive in map(extreme_prompt, range(30))]
    for _ in range(10):
        model = PretrainedTransformer.from_coefficients(
            stable_layers(torch.tensor(rng.normal(0, 4, (16, 2))))
        )
        for _, m, covariance in (prompt for prompt in prompts if len(prompt[1]) < 50):
            assert model.directions(m, covariance, rng.random() * np.linalg.norm(m), 100) @ m > 0


def test_directions_take_a_batch_and_the_edges_of_their_range():
    model, m, covariance = shipped_model(), np.array([3.0, 4.0]), np.diag([1.0, 9.0])
    weak, at_limit, past_limit = model.directions([m] * 3, [covariance] * 3, [1, 5, 50], 100)
    assert weak == pytest.approx(model.directions(m, covariance, 1, 100))
    assert at_limit == pytest.approx(past_limit)
    assert weak @ m < at_limit @ m
    assert model.directions(m, 0 * covariance, 1, 2) == pytest.approx(m / 5)
    assert not model.directions(0 * m, covariance, 1, 100).any()
    with pytest.raises(ValueError, match="radius must be at least 0"):
        model.directions(m, covariance, -1, 100)
    with pytest.raises(ValueError, match="must have shapes"):
        model.directions(m, [1, 9], 1, 100)
