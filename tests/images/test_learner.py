"""The certified learner and the prior rule, against literal Eq. 4 and against attacks."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import ricl_core as ricl
from ricl_core.experiments.records import read_record, write_record
from ricl_core.experiments.sweep import run_sweep
from ricl_core.images import CertifiedParameters, attack, final_episodes, studies
from ricl_core.images.baselines import Prior
from ricl_core.images.certificates import centred, certified_radii, fitted_thresholds
from ricl_core.images.features import Classes
from ricl_core.images.learner import pretrain_learners
from ricl_core.linear import Tokens
from tests.cuda_stand_in import Card

RADIUS = 0.45


@pytest.fixture(scope="module")
def learner(split, small):
    return pretrain_learners(split.pretraining, replace(small, epochs=40), RADIUS, [3], seed=0)[0]


@pytest.fixture(scope="module")
def episodes(split, small):
    return final_episodes(split, small, 0)


def sweep(folder, **given):
    settings = CertifiedParameters.parse(device="cpu", epochs=10, output_dir=folder, **given)
    return settings, run_sweep(settings.jobs(), folder)


def test_the_learners_direction_is_eq_4s(learner, episodes):
    x, y, queries, _ = task = centred(episodes)
    literal = ricl.LinearTransformer.from_matrices(*learner.matrices())(x, y, queries)
    ours = (queries * learner.directions(task)[:, None]).sum(-1)
    torch.testing.assert_close(ours, literal, rtol=1e-4, atol=1e-5)


@pytest.mark.slow
def test_no_attack_breaks_a_certified_query_and_the_others_all_fall(learner, episodes):
    x, y, queries, answers = episodes
    distances = answers * learner(x, y, queries)
    found = attack(
        lambda x, y: lambda moved: learner(x, y, moved), episodes, RADIUS, 0, ("fab", "apgd", "pgd")
    )
    certified, broken = distances > RADIUS, found.distances <= RADIUS
    assert 0.2 < certified.float().mean() < 0.95
    assert not broken[certified].any()
    assert broken[distances < 0.98 * RADIUS].all()


def test_pretraining_finds_the_components_in_which_classes_differ(small):
    random = np.random.default_rng(0)
    centres = random.normal(size=(40, 12)) * (np.arange(12) < 3)
    rows = [random.normal(centre, size=(60, 12)).astype("f") for centre in centres]
    (learner,) = pretrain_learners(Classes([""] * 40, rows, rows), replace(small, epochs=100), RADIUS, [1], 0)
    assert learner.start[0, :3].max() < learner.start[0, 3:].min()
    assert learner.steps()[0, :3].min() > 2 * learner.steps()[0, 3:].max()


def test_polish_certifies_more_of_the_prompt(learner, episodes):
    task = centred(episodes)
    prompts = replace(task, queries=task.x, labels=task.y)
    rough, final = (
        (certified_radii(prompts, theta, fitted_thresholds(task, theta, RADIUS)) > RADIUS).sum()
        for theta in (learner.directions(task), learner.polished_directions(task))
    )
    assert final > rough


def test_the_boundary_moves_towards_the_tighter_class():
    y = torch.tensor([-1.0, 1.0]).repeat_interleave(2000)
    x = 3 * y + torch.where(y > 0, 0.3, 2.0) * torch.randn(4000, generator=torch.Generator().manual_seed(0))
    task = Tokens(x[None, :, None], y[None], x[None, :, None], y[None])
    direction = torch.ones(1, 1)
    threshold = fitted_thresholds(task, direction, 0.5)
    assert 0 < threshold.item() < 2
    fitted, midpoint = (
        (certified_radii(task, direction, at) > 0.5).float().mean() for at in (threshold, 0.0)
    )
    assert fitted > midpoint + 0.01


def test_the_prior_drops_a_component_in_which_class_means_never_differ():
    random = np.random.default_rng(0)
    rows = [random.normal([random.normal(0, 3), 0], size=(400, 2)).astype("f") for _ in range(50)]
    prior = Prior.of(Classes([""] * 50, rows, rows))
    assert prior.within == pytest.approx(np.eye(2), abs=0.05)
    y = torch.tensor([[-1.0, -1, 1, 1]])
    x = y[..., None] + torch.tensor([[[0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]]])  # the mean is (1, 1)
    (direction,) = prior.directions(Tokens(x, y, x, y), radius=0.1, weight=1.0)
    assert abs(direction[1]) < 0.05 * direction[0]


def test_a_record_opens_as_the_learner_that_made_its_errors(tmp_path):
    settings, (prior, record) = sweep(tmp_path)
    assert (prior["config"]["method"], record["config"]["method"]) == ("prior_rule", "diagonal_transformer")
    validation = dict(record["selection"]["validation"])
    assert validation[record["selection"]["chosen"]] == min(validation.values())

    (path,) = tmp_path.glob("*diagonal_transformer*.json")
    model, job = ricl.load_model(path), settings.jobs()[0]
    x, y, queries, answers = final_episodes(job.base.split(), job.base.protocol, 0)
    errors = (answers * model(x, y, queries) <= job.radius).float().mean().item()
    assert errors == pytest.approx(record["metrics"]["robust_error"], abs=0.006)
    assert model.features(np.zeros((9, 9), np.uint8)).shape == (1, x.shape[-1])

    write_record(path, read_record(path) | {"step_sizes": [[1.0]]})
    with pytest.raises(ValueError, match=f"{path.name} is damaged"):
        ricl.load_model(path)


@pytest.mark.slow
def test_the_test_classes_choose_nothing(tmp_path, monkeypatch):
    _, honest = sweep(tmp_path / "honest")

    def with_wrong_answers(*arguments):
        task = final_episodes(*arguments)
        return replace(task, labels=-task.labels)

    monkeypatch.setattr(studies, "final_episodes", with_wrong_answers)
    for one, other in zip(honest, sweep(tmp_path / "spoiled")[1], strict=True):
        assert (one["selection"], one.get("step_sizes")) == (other["selection"], other.get("step_sizes"))
        assert one["metrics"]["clean_error"] == pytest.approx(1 - other["metrics"]["clean_error"])


@pytest.mark.cuda
def test_a_gpu_learns_the_steps_that_a_cpu_does(split, small):
    on_gpu, on_cpu = (
        pretrain_learners(split.pretraining, small, RADIUS, [2], 0, device)[0] for device in ("cuda", "cpu")
    )
    torch.testing.assert_close(on_gpu.steps(), on_cpu.steps(), rtol=0.02, atol=0)


def test_a_learners_record_names_the_card_that_was_chosen(machine, tmp_path):
    machine(Card("first"), Card("second"))
    settings = CertifiedParameters.parse(device="cuda:1", epochs=1, depth=1, output_dir=tmp_path)
    (record,) = run_sweep(settings.jobs()[1:], tmp_path)
    assert record["provenance"]["hardware"]["gpu"] == "second"
