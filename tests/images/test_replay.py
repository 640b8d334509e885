"""Updates that are replayed as CUDA graphs, on a GPU or on the stand-in for one."""

import warnings
from dataclasses import replace

import pytest
import torch

from ricl_core.images import replay, training, updates
from ricl_core.images.training import pretrain
from ricl_core.linear.runtime.devices import resolve_device, warn_once
from tests.support import relative_error

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*CUDA is not available"),
]


@pytest.fixture
def train(split, small, tmp_path, monkeypatch):
    """Both kinds of training, in batches of 14, 13 and 13 tasks. It gives the weights, the modes and the warnings."""
    protocol = replace(small, epochs=3, layers=1, batch=14, validate_every=3)
    monkeypatch.setattr(training, "VALIDATION_STEPS", 1)
    monkeypatch.setattr(training, "Updater", lambda model, **named: updates.Updater(model, 2, **named))

    def run(folder):
        warn_once.cache_clear()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", RuntimeWarning)
            trained = pretrain(split, protocol, 0.1, 0, tmp_path / folder, resolve_device("cuda"))
        modes = [sitting["updates"] for sitting in trained.history["sittings"]]
        messages = [str(warning.message) for warning in caught if warning.category is RuntimeWarning]
        return torch.nn.utils.parameters_to_vector(trained.model.parameters()), modes, messages

    return run


@pytest.fixture
def eager_weights(train, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(replay.Replayer, "_record", lambda self, update, kind: update(*self.inputs[kind]))
        weights, modes, _ = train("eager")
    assert modes == ["eager"]
    return weights


def test_all_but_two_updates_of_each_batch_size_are_replayed_and_give_the_eager_weights(
    train, eager_weights, monkeypatch
):
    step, sizes = updates.Updater._step, []
    monkeypatch.setattr(updates.Updater, "_step", lambda *given: sizes.append(len(given[3])) or step(*given))
    weights, modes, messages = train("replayed")
    assert (modes, messages) == (["cuda-graph"], [])
    assert sizes == [14, 13, 13, 13, 14, 14] * 2  # a warm-up, a recording and a comparison for each size
    assert relative_error(weights, eager_weights) == 0


def while_recording(monkeypatch, act):
    step = updates.Updater._step

    def spoiled(self, radius, rate, *inputs):
        step(self, radius, rate, *inputs)
        if torch.cuda.is_current_stream_capturing():
            act(self, rate)

    monkeypatch.setattr(updates.Updater, "_step", spoiled)


def reads_the_card(updater, rate):
    rate.item()


def copies_from_the_host(updater, rate):
    rate.copy_(torch.ones(()))


def moves_a_tensor_to_the_card(updater, rate):
    torch.ones(3).to(rate.device)


def runs_out_of_memory(updater, rate):
    raise torch.OutOfMemoryError("CUDA out of memory.")


def steps_twice(updater, rate):
    updater.optimizer.step()


def overflows(updater, rate):
    updater.model.roles.grad.fill_(torch.nan)
    updater._gradient_norms += updater.model.roles.grad.sum()
    updater.optimizer.step()


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (reads_the_card, "recording failed"),
        (copies_from_the_host, "recording failed"),
        (moves_a_tensor_to_the_card, "recording failed"),
        (runs_out_of_memory, "out of memory"),
        (steps_twice, "differs from an eager one"),
        (overflows, "differs from an eager one"),
    ],
)
def test_a_graph_that_fails_its_check_leaves_no_trace_but_one_warning(
    train, eager_weights, monkeypatch, act, cause
):
    while_recording(monkeypatch, act)
    weights, modes, (message,) = train("fallen back")
    assert modes == ["eager"]
    assert cause in message and "\n" not in message
    assert relative_error(weights, eager_weights) == 0


def test_a_checkpoint_that_a_card_wrote_resumes_there_to_the_same_weights(train, monkeypatch):
    whole, _, _ = train("whole")
    train_epoch = training._Trainer.train_epoch

    def dies(trainer, epoch):
        if (trainer.purpose, epoch) == ("adversarial", 3):
            raise KeyboardInterrupt
        train_epoch(trainer, epoch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "CHECKPOINT_SECONDS", 0)
        patch.setattr(training._Trainer, "train_epoch", dies)
        train("killed")
    weights, modes, messages = train("killed")
    assert (modes, messages) == (["cuda-graph"] * 2, [])
    assert relative_error(weights, whole) == 0
