import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from ricl_core.images import attacks
from ricl_core.images.attacks import attack, tasks_at_once
from ricl_core.images.baselines import linear_distances
from ricl_core.images.evaluation import evaluate_baseline, evaluate_transformer, final_episodes
from ricl_core.images.training import pretrain
from ricl_core.linear import Tokens


def gaussian_episodes(tasks, demonstrations, queries, width):
    generator = torch.Generator().manual_seed(0)
    means = 2 * torch.nn.functional.normalize(torch.randn(tasks, 1, width, generator=generator), dim=-1)
    fields = []
    for count in (demonstrations, queries):
        labels = torch.tensor([-1.0, 1.0]).repeat(tasks, count // 2)
        fields += [labels[..., None] * means + torch.randn(tasks, count, width, generator=generator), labels]
    return Tokens(*fields)


def nearest_mean(gain):
    def reader(x, y):
        centre, direction = x.mean(dim=1, keepdim=True), (y[..., None] * x).mean(dim=1, keepdim=True)
        return lambda queries: gain * ((queries - centre) * direction).sum(dim=-1)

    return reader


@pytest.mark.parametrize("methods", [("fab", "apgd"), ("fab",), ("apgd",), ("pgd",)], ids="+".join)
@pytest.mark.parametrize(("gain", "extent"), [(1, 1), (200, 50), (1e-6, 50)])
@pytest.mark.slow
def test_attacks_on_a_linear_scorer_reach_its_exact_robust_accuracy(methods, gain, extent):
    x, y, queries, labels = gaussian_episodes(11, 20, 40, 32)
    scale = extent / queries.abs().max().item()
    episodes, radius, reader = (
        Tokens(scale * x, y, scale * queries, labels),
        1.6 * scale,
        nearest_mean(gain),
    )
    exact = linear_distances(episodes, None)
    assert 0.3 < np.mean(exact > radius) < np.mean(exact > 0) - 0.3

    outcome = attack(reader, episodes, radius, 0, methods)
    broken = outcome.distances <= radius
    assert np.mean(broken.numpy() != (exact <= radius)) < 0.01
    assert outcome.shifts.double().norm(dim=-1).max() <= radius
    assert torch.equal(labels * reader(episodes.x, y)(episodes.queries + outcome.shifts) <= 0, broken)
    if "fab" in methods:
        assert outcome.distances.numpy() == pytest.approx(exact, rel=0.02, abs=1e-3 * radius)


def test_attacks_repeat_and_leave_the_global_generator_alone():
    episodes, before = gaussian_episodes(2, 10, 10, 8), torch.get_rng_state()
    first, second = (attack(nearest_mean(1), episodes, 1.5, 0, ["apgd"]).shifts for _ in range(2))
    assert first.any() and torch.equal(first, second)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.slow
def test_any_gpu_attacks_a_whole_test_of_the_paper_at_once(monkeypatch):
    assert tasks_at_once(torch.device("cuda:0"), 120) == tasks_at_once(torch.device("cuda:1"), 120) >= 45
    episodes, batches = gaussian_episodes(45, 100, 20, 8), []

    def reader(x, y):
        batches.append(len(x))
        return nearest_mean(1)(x, y)

    on_cpu = attack(reader, episodes, 1.5, 0, ["fab"])
    monkeypatch.setattr(
        attacks, "tasks_at_once", lambda _, tokens: tasks_at_once(torch.device("cuda"), tokens)
    )
    as_on_gpu = attack(reader, episodes, 1.5, 0, ["fab"])
    assert batches == [45, 9, 9, 9, 9, 9, 45, 45]
    torch.testing.assert_close(as_on_gpu.distances, on_cpu.distances, atol=1e-3, rtol=0)


@pytest.mark.parametrize("gain", [0, math.nan])
def test_a_score_with_no_sign_is_an_error(gain):
    assert not attack(nearest_mean(gain), gaussian_episodes(2, 10, 10, 8), 1.0, 0).distances.any()


@pytest.mark.slow
def test_on_a_trained_model_the_suite_is_at_least_as_strong_as_pgd(split, small, tmp_path):
    protocol = replace(small, epochs=60, batch=8, validate_every=30)
    model = pretrain(split, protocol, 0.0, 0, tmp_path, torch.device("cpu")).model
    result = evaluate_transformer(model, final_episodes(split, protocol, 0), 0.15, 0)
    metrics, curve = result["metrics"], result["curve"]
    assert metrics["clean_error"] < 0.3
    assert metrics["robust_error"] >= metrics["pgd_robust_error"] > metrics["clean_error"] + 0.1
    assert curve["robust_error"][curve["test_epsilon"].index(0.15)] == metrics["robust_error"]


def test_baselines_measure_the_distance_to_the_boundary():
    x = torch.tensor([[[1.0, 0, 0, 0], [3, 0, 0, 0], [7, 0, 0, 0], [9, 0, 0, 0]]])
    queries = torch.tensor([[[4.0, 8, 0, 0], [6, 0, 0, 0], [5.3, 0, 0, 0], [9, 0, 0, 0]]])
    labels = torch.tensor([[-1.0, -1, 1, 1]])
    episodes = Tokens(x, labels, queries, labels)
    assert linear_distances(episodes, None)[0] == pytest.approx([1, 0, 0.3, 4])
    assert evaluate_baseline(episodes, 0, 0.2)["metrics"] == {"clean_error": 0.25, "robust_error": 0.5}
