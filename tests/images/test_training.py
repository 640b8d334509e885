import copy
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from ricl_core.images import ImageParameters, Updater, training
from ricl_core.images.evaluation import final_episodes, frozen_reader
from ricl_core.images.features import Classes
from ricl_core.images.model import SoftmaxTransformer
from ricl_core.images.training import pretrain, rate_factor, training_engine
from ricl_core.linear import pgd
from tests.support import ROOT

CPU = torch.device("cpu")


def same_weights(first, second):
    return all(map(torch.equal, first.model.parameters(), second.model.parameters()))


def test_the_model_is_pytorchs_encoder_with_attention_to_demonstrations_only(split, small):
    model = SoftmaxTransformer(small)
    x, y, queries, _ = final_episodes(split, small, 0)
    roles = torch.cat([(y > 0).long(), torch.full(queries.shape[:2], 2)], dim=1)
    tokens = torch.cat([x, queries], dim=1) + model.roles[roles]
    for layer in model.layers:
        twin = torch.nn.TransformerEncoderLayer(12, 2, 24, 0.0, "gelu", batch_first=True, norm_first=True)
        twin.self_attn.in_proj_weight.data = torch.cat(
            [layer.query.weight, layer.key.weight, layer.value.weight]
        )
        twin.self_attn.out_proj, twin.linear1, twin.linear2 = layer.output, *layer.feed_forward[::2]
        tokens = twin(tokens, src_key_padding_mask=roles == 2)
    expected = model.head(model.final_norm(tokens))[:, x.shape[1] :, 0]
    torch.testing.assert_close(model(x, y, queries), expected, atol=1e-4, rtol=0)


def test_a_score_does_not_depend_on_other_queries(split, small):
    x, y, queries, _ = final_episodes(split, small, 0)
    scores = SoftmaxTransformer(small)(x, y, queries.requires_grad_())
    (gradient,) = torch.autograd.grad(scores[2, 3], queries)
    assert gradient.any(dim=-1).nonzero().tolist() == [[2, 3]]


def test_the_copy_that_is_attacked_has_the_models_scores_and_gradients(split, small):
    model = SoftmaxTransformer(small)
    x, y, queries, _ = final_episodes(split, small, 0)
    queries.requires_grad_()
    both = model(x, y, queries), frozen_reader(model)(x, y)(queries)
    torch.testing.assert_close(*both, atol=1e-4, rtol=0)
    torch.testing.assert_close(*(torch.autograd.grad(s.sum(), queries) for s in both), atol=1e-4, rtol=0)


def test_no_held_out_class_reaches_training(split, small, tmp_path):
    def poisoned(classes):
        nans = [np.full_like(rows, np.nan) for rows in classes.train]
        return Classes(classes.names, nans, nans)

    once = replace(small, epochs=2)  # one validation, so that there is nothing to select
    blind = replace(split, key="blind", validation=poisoned(split.validation), test=poisoned(split.test))
    assert same_weights(*(pretrain(each, once, 0.1, 0, tmp_path, CPU) for each in (split, blind)))


@pytest.mark.parametrize("killed_in", [("standard", 2), ("adversarial", 4)])
@pytest.mark.slow
def test_training_resumes_after_a_kill_to_the_same_weights(split, small, tmp_path, monkeypatch, killed_in):
    whole = pretrain(split, small, 0.1, 0, tmp_path / "whole", CPU)
    train_epoch, epochs = training._Trainer.train_epoch, []

    def dies_once(trainer, epoch):
        train_epoch(trainer, epoch)
        epochs.append((trainer.purpose, epoch))
        if epochs[-1] == killed_in and epochs.count(killed_in) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training._Trainer, "train_epoch", dies_once)
    with pytest.raises(KeyboardInterrupt):
        pretrain(split, small, 0.1, 0, tmp_path, CPU)
    resumed = pretrain(split, small, 0.1, 0, tmp_path, CPU)
    assert same_weights(whole, resumed)
    assert resumed.history["validation"] == whole.history["validation"]
    assert sum(sitting["epochs"] for sitting in resumed.history["sittings"]) == 4
    assert len(epochs) == 4 + 4 + 1
    assert not list(tmp_path.glob("*checkpoint*"))


def test_a_checkpoint_of_the_first_release_resumes_with_its_weights_and_moments(
    split, small, tmp_path, monkeypatch
):
    (stored,) = (ROOT / "tests/fixtures/images-78ada96").iterdir()
    shutil.copy(stored, tmp_path)
    arrays, update, states = load_file(stored), Updater.update, []

    def watched(updater, *given):
        roles = updater.model.roles
        states.append(copy.deepcopy((roles, updater.optimizer.state[roles])))
        update(updater, *given)

    monkeypatch.setattr(training, "training_engine", lambda device: "torch-cpu-float32")
    monkeypatch.setattr(Updater, "update", watched)
    trained = pretrain(split, replace(small, layers=1, hidden=4), 0.0, 0, tmp_path, CPU)
    assert [sitting["epochs"] for sitting in trained.history["sittings"]] == [3, 1]
    roles, moments = states[0]
    assert torch.equal(roles, arrays["model/roles"])
    assert all(torch.equal(moments[name], arrays[f"0/{name}"]) for name in ("step", "exp_avg", "exp_avg_sq"))


def test_a_gradient_that_overflows_stops_training_before_any_checkpoint(split, small, tmp_path, monkeypatch):
    rows = [np.full_like(own, np.inf) for own in split.pretraining.train]
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(RuntimeError, match="not finite"):
        pretrain(
            replace(split, pretraining=replace(split.pretraining, train=rows)), small, 0.0, 0, tmp_path, CPU
        )
    assert not list(tmp_path.glob("*.safetensors"))


def test_batch_changes_the_transformers_runs_and_no_others():
    usual, other = (ImageParameters.parse(**given).jobs() for given in ({}, {"batch": "32"}))
    assert {job.protocol.batch for job in other} == {32}
    changed = {ours.method for ours, theirs in zip(usual, other, strict=True) if ours.config != theirs.config}
    assert changed == {"transformer"}


def test_adversarial_training_starts_from_the_standard_model(split, small, tmp_path):
    still = replace(small, epochs=1, adversarial_rate=0.0)
    assert same_weights(*(pretrain(split, still, epsilon, 0, tmp_path, CPU) for epsilon in (0.1, 0.0)))


def test_the_weights_kept_are_those_that_validated_best(split, small, tmp_path, monkeypatch):
    def spoils_the_model(trainer, epoch):
        trainer.model.head.bias.data.fill_({2: 0.0}.get(epoch, 9.0))

    monkeypatch.setattr(training._Trainer, "train_epoch", spoils_the_model)
    trained = pretrain(split, replace(small, validate_every=1), 0.0, 0, tmp_path, CPU)
    assert (trained.history["selected_epoch"], trained.model.head.bias.item()) == (2, 0.0)


def test_the_chosen_card_decides_the_precision(monkeypatch):
    cards = {0: (7, 5), 1: (8, 0)}
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: cards[device.index])
    engines = [training_engine(torch.device("cuda", index)) for index in cards]
    assert engines == ["torch-cuda-float32", "torch-cuda-bfloat16"]


def test_the_rate_warms_up_for_a_twentieth_and_decays_to_zero():
    factors = [rate_factor(update, 200) for update in (0, 4, 9, 105, 200)]
    assert factors == pytest.approx([0.1, 0.5, 1, 0.5, 0])


def test_pgd_starts_uniformly_in_the_ball():
    starts = pgd(None, torch.zeros(20_000, 3), None, 2.0, 0, np.random.default_rng(0))
    volumes = (starts.norm(dim=-1) / 2) ** 3
    assert volumes.sort().values.numpy() == pytest.approx(np.linspace(0, 1, 20_000), abs=0.015)
