import warnings

import numpy as np
import pytest
import torch

import ricl_core as ricl
from benchmarks.optimisers import arrives, beside_construct, random_problem
from ricl_core.linear import ShortfallWarning, fit
from ricl_core.linear.engines.cpu_engine import Objective
from ricl_core.linear.optimiser import bfgs, why_stopped
from tests.support import DEVICES, PAPER, rotated_mixture


def test_adversarial_bfgs_converges_near_the_bayes_error_in_a_few_hundred_updates():
    run = ricl.train(PAPER, 0.08, optimiser="bfgs", device="cpu")
    assert (run.stopped, run.warning, run.schedule) == ("converged", None, "bfgs")
    assert run.updates < 400
    assert ricl.evaluate(run.model, PAPER, tasks=1000).robust_error == pytest.approx(0.2216, abs=0.006)


@pytest.mark.parametrize(
    ("mixture", "epsilon", "depth", "tasks", "N", "seed"),
    [
        (ricl.GaussianMixture([2, 0.1], [1, 1e4]), 0.08, 10, 1000, 1000, 1),
        (ricl.GaussianMixture.from_spectrum(10, 1e5, 20), 0.02, 6, 2000, 10**6, 0),
    ],
)
@pytest.mark.slow
def test_bfgs_arrives_where_the_useful_variances_are_tiny(mixture, epsilon, depth, tasks, N, seed):
    run = ricl.train(mixture, epsilon, depth, tasks, N, seed, device="cpu", optimiser="bfgs")
    error = ricl.evaluate(run.model, mixture, epsilon, N, 256).robust_error
    assert error < ricl.robust_bayes(mixture, epsilon).error + 0.005
    assert run.warning is None


def test_standard_bfgs_finds_the_fragile_rule_of_theorem_3_5():
    mixture = ricl.GaussianMixture([1.5, 0.3], [1.0, 0.03])
    run = ricl.train(mixture, 0, depth=5, tasks=8000, demonstrations=10**5, optimiser="bfgs")
    limit = ricl.robust_error(mixture, ricl.standard_bayes(mixture).direction, 0.3)
    assert limit > ricl.robust_bayes(mixture, 0.3).error + 0.2
    assert ricl.evaluate(run.model, mixture, 0.3, 10**5, 200).robust_error == pytest.approx(limit, abs=0.06)


@pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("engine", ["auto", "torch"])
@pytest.mark.slow
def test_it_says_why_it_stopped(device, engine):
    given = {
        "mixture": rotated_mixture(3),
        "depth": 2,
        "optimiser": "bfgs",
        "device": device,
        "engine": engine,
    }
    short = ricl.train(**given, epsilon=0.4, tasks=48, steps=40)
    assert (short.stopped, short.updates) == ("out of steps", 40)
    few = ricl.train(**given, epsilon=0, tasks=4)
    assert few.stopped == "separable tasks"
    contexts = ricl.sample_contexts(given["mixture"], 4, 1000)
    assert ((few.model.direction(contexts.matrices) * contexts.queries).sum(-1) > 0).all()


def test_a_smaller_tolerance_trains_for_longer():
    given = {"mixture": ricl.GaussianMixture.from_spectrum(3, 10, 3), "depth": 3, "optimiser": "bfgs"}
    usual, strict = ricl.train(**given), ricl.train(**given, tolerance=1e-5)
    assert strict.loss < usual.loss and strict.stopped == "converged"
    assert ricl.train(**given, steps=usual.updates, tolerance=1e-5).stopped == "out of steps"


def test_it_steps_back_from_an_overflow():
    overflows = []

    def bowl_beside_a_cliff(w):
        if w.max() > 0.35:
            overflows.append(w)
            return np.nan, np.full_like(w, np.inf)
        return 0.1 + ((w - 0.3) ** 2).sum(), 2 * (w - 0.3)

    schedule = bfgs(bowl_beside_a_cliff, np.zeros((1, 4)), 500, 100, lambda: None)
    assert overflows
    assert why_stopped(schedule, 100) == "converged"
    assert schedule.weights[-1] == pytest.approx(0.3, abs=1e-3)


@pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")
@pytest.mark.parametrize("seed", [29, 59, 88])  # each needs the second start
@pytest.mark.slow
def test_bfgs_keeps_up_with_construct_on_the_benchmarks_hard_problems(seed):
    row = beside_construct(seed)
    assert arrives(row), row


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow
def test_on_a_random_mixture_a_run_ends_near_the_bayes_error_or_warns(seed):
    mixture, epsilon = random_problem(seed, most_features=40)
    with warnings.catch_warnings(record=True, action="always") as caught:
        run = ricl.train(mixture, epsilon, 4, 1000, 10**5, seed, optimiser="bfgs")
    excess = (
        ricl.evaluate(run.model, mixture, epsilon, 10**5, 256).robust_error
        - ricl.robust_bayes(mixture, epsilon).error
    )
    warned = any(issubclass(warning.category, ShortfallWarning) for warning in caught)
    assert warned == bool(run.warning)
    assert excess > 0.015 if warned else excess < 0.025


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"depth": 1}, "No weights of depth 1"),
        ({"tasks": 32, "optimiser": "bfgs", "steps": 2500}, "Add tasks"),
        ({"steps": 5}, "only 5 updates"),
    ],
)
def test_the_warning_names_the_cause(arguments, cause):
    with pytest.warns(ShortfallWarning, match=f"demonstrations allow 22.*Bayes rule has 22.2%.*{cause}"):
        ricl.train(PAPER, **{"tasks": 256, "steps": 200, **arguments})


@pytest.mark.slow
def test_bfgs_takes_over_from_a_frozen_adam_unless_adam_was_named(monkeypatch):
    calls, honest = iter(range(10**6)), Objective.__call__

    def spiked(self, weights):
        loss, gradient = honest(self, weights)
        return loss, -1e12 * gradient if next(calls) in (25, 226) else gradient

    monkeypatch.setattr(Objective, "__call__", spiked)
    with pytest.warns(ShortfallWarning, match="Adam made no progress after step .*bfgs"):
        ricl.train(PAPER, tasks=500, steps=200, device="cpu", optimiser="adam")
    calls = iter(range(10**6))
    run = ricl.train(PAPER, tasks=500, steps=200, device="cpu")
    assert [schedule.name for schedule in run.schedules][:3] == ["constant", "cosine", "bfgs after adam"]
    assert run.schedule.startswith("bfgs") and run.warning is None


@pytest.mark.slow
def test_the_default_arrives_where_the_papers_adam_can_freeze():
    run = ricl.train(PAPER, 0.05, demonstrations=100, device="cpu")
    assert ricl.evaluate(run.model, PAPER, 0.05, 100, 1000).robust_error < 0.146  # Adam alone has 18.0%


@pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")
def test_the_default_keeps_adams_model_where_bfgs_only_overfits():
    default, adam, bfgs = (
        ricl.train(PAPER, tasks=32, steps=600, device="cpu", optimiser=name)
        for name in (None, "adam", "bfgs")
    )
    assert bfgs.loss < adam.loss == default.loss
    assert "Add tasks" in default.warning


def test_short_prompts_alone_bring_no_warning():
    run = ricl.train(PAPER, 0.08, depth=4, demonstrations=10, optimiser="bfgs")
    assert ricl.evaluate(run.model, PAPER, 0.08, 10, 500).robust_error > 0.3
    assert run.warning is None


@pytest.mark.parametrize("shape", [(2, 4), (2, 2, 3, 3)], ids=["four scalars", "unrestricted"])
def test_fit_trains_any_weights_on_a_readers_own_contexts(shape):
    mixture = ricl.GaussianMixture([0.8, 0.4], [0.8, 0.1])
    tokens, start = ricl.sample_tokens(mixture, 200, 500, 32), np.random.default_rng(0).normal(0, 0.01, shape)
    build = ricl.LinearTransformer
    model = build.from_coefficients(start) if len(shape) == 2 else build.from_matrices(*start)
    contexts, queries = ricl.context_matrix(tokens.x, tokens.y), tokens.labels[..., None] * tokens.queries
    with torch.no_grad():
        schedule = fit(model, contexts, queries, mixture.radius(0.15))
    theta = model.direction(contexts)[:, None]
    margins = (theta * queries).sum(-1) - mixture.radius(0.15) * theta.norm(dim=-1)
    assert torch.nn.functional.softplus(-margins).mean().item() == pytest.approx(schedule.losses[-1])
    error = ricl.evaluate(model, mixture, 0.15, 500, 200).robust_error
    assert (
        error < ricl.robust_bayes(mixture, 0.15).error + 0.01 < ricl.robust_error(mixture, mixture.mean, 0.15)
    )
    with pytest.raises(ValueError, match=r"queries must have shape \(200, 2\)"):
        fit(model, contexts, queries[:5], 0.1)
