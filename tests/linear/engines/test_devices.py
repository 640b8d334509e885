"""Choosing a GPU, and falling back from one, on machines that the stand-in makes up."""

import os
import warnings
from dataclasses import replace

import numpy as np
import pytest
import torch

import ricl_core as ricl
from ricl_core.experiments.provenance import environment
from ricl_core.linear import lanczos, sampling
from ricl_core.linear.engines import first_use, gpu_engine
from ricl_core.linear.engines.engine import Engine, TritonEngine
from ricl_core.linear.runtime.devices import claim_gpu, resolve_device
from tests.cuda_stand_in import Card
from tests.support import needs_triton, random_weights, rotated_mixture

pytestmark = pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")
V100 = Card("V100", major=7)
BUSY = Card(error="CUDA error: CUDA-capable device(s) is/are busy or unavailable\nAdvice follows.")


def train(device="auto", **given):
    return ricl.train(rotated_mixture(3), 0.1, 1, 8, 10, steps=1, device=device, **given)


def engine_and_warning(device):
    """Train twice, so that a warning has the chance to repeat."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        (engine,) = {train(device).engine for _ in range(2)}
    (message,) = [str(warning.message) for warning in caught if warning.category is RuntimeWarning]
    return engine, message


def old_driver(device):
    warnings.warn("CUDA initialization: the driver is too old", RuntimeWarning, stacklevel=1)
    raise RuntimeError("The NVIDIA driver on your system is too old (found version 11040).")


@pytest.mark.parametrize(
    ("card", "cause"),
    [(V100, "sm_70, and torch .* needs sm_75"), (BUSY, "busy or unavailable"), (Card(), "too old")],
)
def test_a_card_that_cannot_run_gives_the_cpu_under_auto_and_an_error_by_name(
    machine, monkeypatch, card, cause
):
    machine(card)
    if cause == "too old":
        monkeypatch.setattr(torch.cuda, "get_device_capability", old_driver)
    engine, warning = engine_and_warning("auto")
    assert engine == "numba"
    assert warning.startswith("Using the CPU, because cuda:0 cannot run") and "\n" not in warning
    with pytest.raises(ValueError, match=f"cuda:0 cannot run: .*{cause}.*device='cpu'"):
        train("cuda")


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for nvidia-smi is a shell script")
@pytest.mark.parametrize(
    ("cuda", "listing", "notices"),
    [
        (None, "GPU 0: NVIDIA L4 (UUID: GPU-1)", 1),
        (None, "No devices found.", 0),
        ("13.0", "GPU 0: L4 (UUID: 1)", 0),
    ],
)
def test_auto_names_once_a_card_that_torch_was_built_without(
    machine, monkeypatch, tmp_path, cuda, listing, notices
):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listing}'\n", encoding="utf-8")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(torch.version, "cuda", cuda)
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert {resolve_device(name).type for name in ("cpu", "auto", "auto")} == {"cpu"}
    assert len(caught) == notices
    assert all("not the NVIDIA L4, because torch" in str(warning.message) for warning in caught)


@pytest.mark.filterwarnings("error")
def test_auto_passes_over_a_bad_card_for_a_good_one(machine):
    machine(V100, BUSY, Card())
    assert resolve_device("auto") == torch.device("cuda:2")


def test_workers_share_out_only_the_usable_cards(machine):
    cuda, taken = machine(V100, Card(), Card(), BUSY), []
    for rank in range(4):
        claim_gpu(rank)
        taken.append(resolve_device("auto").index)
        assert cuda.current == taken[-1]
    assert taken == [1, 2, 1, 1]


def test_a_worker_with_no_usable_card_claims_none(machine):
    cuda = machine(V100, V100)
    claim_gpu(1)
    assert cuda.current == 0


def without_triton(monkeypatch):
    monkeypatch.setattr(first_use, "find_spec", lambda name: None)


def without_a_compiler(monkeypatch):
    def fail(*arguments):
        raise RuntimeError("Failed to find C compiler.")

    monkeypatch.setattr(gpu_engine._Passes, "differentiate", fail)


def with_a_wrong_gradient(monkeypatch):
    honest = gpu_engine._Passes.differentiate

    def skewed(self, weights):
        honest(self, weights)
        self.gradients *= 1.001  # as TF32 might

    monkeypatch.setattr(gpu_engine._Passes, "differentiate", skewed)


def with_a_wrong_step(monkeypatch):
    monkeypatch.setattr(gpu_engine, "learning_rate", lambda *arguments: 0.01)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (without_triton, "Triton is not installed"),
        pytest.param(without_a_compiler, "Failed to find C compiler", marks=needs_triton),
        pytest.param(with_a_wrong_gradient, "differs from the PyTorch engine by 1.0e-03", marks=needs_triton),
        pytest.param(with_a_wrong_step, "differs from the PyTorch engine", marks=needs_triton),
    ],
)
@pytest.mark.slow
def test_a_kernel_that_fails_its_check_is_never_used(machine, monkeypatch, spoil, cause):
    machine()
    spoil(monkeypatch)
    for device, expected in (("auto", "numba"), ("cuda", "torch-cuda")):
        engine, warning = engine_and_warning(device)
        assert engine == expected
        assert cause in warning
    with pytest.raises(ValueError, match=f"triton engine cannot run on cuda:0.*{cause}"):
        train("cuda", engine="triton")


@needs_triton
def test_a_kernel_that_wrecks_the_card_gives_a_clear_error_by_name_and_the_cpu_under_auto(
    machine, monkeypatch
):
    cuda = machine()

    def wreck(*arguments):
        cuda.cards = (Card(error="CUDA error: an illegal memory access was encountered"),)
        raise RuntimeError(cuda.cards[0].error)

    monkeypatch.setattr(gpu_engine._Passes, "differentiate", wreck)
    assert engine_and_warning("auto")[0] == "numba"
    with pytest.raises(ValueError, match=r"cuda:0 cannot run: .*illegal memory access.*device='cpu'"):
        train("cuda")


def test_orders_that_the_kernel_lacks_or_fails_go_to_the_torch_engine(machine, monkeypatch):
    machine()
    monkeypatch.setattr(first_use, "find_spec", lambda name: True)
    monkeypatch.setattr(first_use, "_largest_gap", lambda device, size: 0 if size == 16 else np.nan)
    engine = Engine.choose()
    assert [engine.at_order(order).name for order in (15, 32)] == ["triton-cuda", "torch-cuda"]
    with pytest.warns(RuntimeWarning, match="at size 32"):
        assert engine.at_order(23).name == "torch-cuda"


def test_the_triton_engine_needs_a_gpu():
    with pytest.raises(ValueError, match="needs a CUDA GPU"):
        train("cpu", engine="triton")


@needs_triton
@pytest.mark.slow
def test_the_chosen_card_is_the_one_that_runs_and_is_asked(machine):
    cuda = machine(Card("first", total_memory=2**40), Card("second"))
    with torch.inference_mode():  # which the first check must survive
        assert Engine.choose("cuda:1").name == "triton-cuda"
    assert train("cuda:1").engine == "triton-cuda"
    assert cuda.current == 0
    origin = environment("triton-cuda", "cuda:1")
    assert origin["hardware"]["gpu"] == "second" and "triton" in origin["versions"]
    assert environment("numba", "cuda:1")["hardware"]["gpu"] is None
    with pytest.raises(ValueError, match=r"the limit on cuda:1 is 2\.1 GB"):
        ricl.train(rotated_mixture(3), tasks=10**7, device="cuda:1")


@needs_triton
def test_an_update_is_two_launches_and_no_wait(machine):
    cuda, counts = machine(), []
    source = sampling.TaskSource(rotated_mixture(3).aligned, 8, 10, 0, "training")
    loss, start = TritonEngine(resolve_device("cuda")).objective(source, 1, 1, 0.1), random_weights(1)
    for steps in (1, 4):
        cuda.counts.clear()
        gpu_engine.adam([loss, replace(loss, radius=0)], [start, start], steps, lambda count: None)
        counts.append(cuda.counts.copy())
    assert counts[0]["waits"] > 0
    assert counts[1] - counts[0] == {"task_gradients": 3, "adam_step": 3}


def test_a_planted_cpu_tensor_fails_in_sampling_and_in_evaluation(machine, monkeypatch):
    machine()
    model = ricl.LinearTransformer.from_coefficients(random_weights(2))

    def evaluate(device):
        return ricl.evaluate(model, rotated_mixture(3), 0.1, 10, 8, device=device, engine="torch")

    evaluate("cuda")
    honest = lanczos.context_matrices
    for module, name, planted in [
        (sampling, "keyed_normals", lambda keys, count: torch.randn(len(keys), count)),
        (lanczos, "context_matrices", lambda *bands: honest(*bands) + torch.zeros(1)),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(module, name, planted)
            evaluate("cpu")
            with pytest.raises(RuntimeError, match=r"same device.*'cpu', 'cuda:0'"):
                evaluate("cuda")


@needs_triton
def test_a_planted_cpu_tensor_fails_at_the_kernel(machine):
    machine()
    loss = gpu_engine.Objective(torch.zeros(2, 3, 11, device="cuda"), 1, 0.0)._alone.differentiate
    with pytest.raises(ValueError, match="cannot be accessed from Triton"):
        loss(torch.zeros(1, 4, dtype=torch.float64))
