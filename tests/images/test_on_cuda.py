"""Image training and attacks on a GPU, or on the stand-in for one."""

from dataclasses import replace

import pytest
import torch

from ricl_core.images import attacks
from ricl_core.images.evaluation import evaluate_transformer, final_episodes
from ricl_core.images.training import pretrain
from ricl_core.linear.runtime.devices import full_precision, resolve_device

pytestmark = [pytest.mark.cuda, pytest.mark.filterwarnings("ignore:.*CUDA is not available")]


@pytest.mark.slow
def test_a_model_trains_on_the_gpu_and_scores_there_as_on_the_cpu(split, small, tmp_path, monkeypatch):
    monkeypatch.setattr(attacks, "ITERATIONS", 5)
    protocol, episodes = replace(small, epochs=2), final_episodes(split, small, 0)
    with full_precision():
        ours, theirs = (
            pretrain(split, protocol, 0.1, 0, tmp_path, resolve_device(at)) for at in ("cuda", "cpu")
        )
        assert all(weight.is_cuda for weight in ours.model.parameters())
        assert ours.path != theirs.path
        # Either may have trained in bfloat16.
        assert ours.history["validation"][-1] == pytest.approx(theirs.history["validation"][-1], rel=0.1)
        on_gpu = evaluate_transformer(ours.model, episodes, 0.1, 0)["metrics"]
        on_cpu = evaluate_transformer(ours.model.to(torch.device("cpu")), episodes, 0.1, 0)["metrics"]
    assert on_gpu["robust_error"] > on_gpu["clean_error"]
    assert on_gpu == pytest.approx(on_cpu, abs=0.03)
