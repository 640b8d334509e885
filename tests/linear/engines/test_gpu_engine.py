"""Triton's kernels against the PyTorch engine: on a GPU, or else in Triton's interpreter."""

import numpy as np
import pytest
import torch

import ricl_core as ricl
from ricl_core.linear import optimiser
from ricl_core.linear.engines import gpu_engine
from ricl_core.linear.engines.engine import Engine
from ricl_core.linear.normals import keyed_normals, random_bits
from ricl_core.linear.sampling import TaskSource
from tests.support import PAPER, needs_triton, random_weights, relative_error, rotated_mixture

pytestmark = [pytest.mark.cuda, needs_triton]
WIDE = rotated_mixture(33).aligned


def objectives(depth, order=11, tasks=20, radius=0.8, mixture=WIDE, N=60):
    """The fused objective and the PyTorch one, on the same tasks."""
    source = TaskSource(mixture, tasks, N, 0, "training")
    fused, plain = (
        Engine.choose("cuda", name).objective(source, order, depth, radius) for name in ("triton", "torch")
    )
    assert isinstance(fused, gpu_engine.Objective)
    return fused, plain


def assert_agree(fused, plain, weights):
    (loss, gradient), reference = fused(weights), plain(weights)
    assert loss == pytest.approx(reference[0], rel=1e-5)
    assert relative_error(gradient, reference[1]) < 5e-5


@pytest.mark.parametrize("radius", [0.0, 0.8])
@pytest.mark.parametrize(
    ("depth", "order", "tasks", "N"),
    [(1, 1, 1, 60), (2, 4, 131, 60), (3, 11, 9, 5), (6, 15, 17, 60), (4, 16, 5, 60), (5, 31, 3, 60)],
)
def test_the_kernel_matches_the_torch_engine(depth, order, tasks, N, radius):
    assert_agree(*objectives(depth, order, tasks, radius, N=N), random_weights(depth))


def test_it_matches_on_the_papers_problem():
    assert_agree(*objectives(10, mixture=PAPER, N=1000), 0.4 * random_weights(10))


def test_programs_reuse_their_scratch(monkeypatch):
    monkeypatch.setattr(gpu_engine, "SCRATCH", 2 * 4 * 3 * 16 * 17)  # two programs
    assert_agree(*objectives(3, tasks=5), random_weights(3))


@pytest.mark.parametrize("radius", [0.0, 0.8])
def test_overflow_shows_and_leaves_no_trace(radius):
    (fused, plain), weights = objectives(4, radius=radius), random_weights(4)
    before = fused(weights)
    assert not np.isfinite(plain(weights * 1e3)[0])
    assert not np.isfinite(fused(weights * 1e3)[0])
    assert relative_error(fused(weights)[1], before[1]) == 0


def test_a_direction_too_long_to_square_in_float32_is_no_overflow():
    assert_agree(*objectives(1, order=1), np.array([[0, 1e15, 1e15, 0]]))


def test_a_zero_direction_has_a_finite_gradient():
    loss, gradient = objectives(2)[0](np.zeros((2, 4)))
    assert loss == pytest.approx(np.log(2))
    assert not gradient.any()


def test_fused_adam_is_the_readable_one_under_both_schedules(monkeypatch):
    monkeypatch.setattr(optimiser, "_WARM_UP", 2)  # so that the schedules soon part
    monkeypatch.setattr(gpu_engine, "CHUNK", 8)
    (fused, plain), start = objectives(2), random_weights(2)
    ours, theirs = (
        Engine.choose("cuda", name).adam([loss], [start], 6, lambda *count: None)[0]
        for name, loss in (("triton", fused), ("torch", plain))
    )
    assert relative_error(ours[0].weights[-1], ours[1].weights[-1]) > 1e-2
    for one, other in zip(ours, theirs, strict=True):
        assert (one.name, one.updates, one.diverged) == (other.name, 6, False)
        assert one.losses == pytest.approx(other.losses, rel=1e-5)
        assert one.weights == pytest.approx(other.weights, abs=1e-6)


def test_a_run_is_unchanged_by_its_company_even_if_that_diverges(monkeypatch):
    monkeypatch.setattr(gpu_engine, "CHECK_INTERVAL", 2)
    losses = [objectives(2, *sizes)[0] for sizes in [(4, 3, 0.0), (11, 7, 0.8), (10, 12, 0.3)]]
    starts = [random_weights(2, seed) * size for seed, size in enumerate([1, 1e12, 1])]
    _, diverged, together = gpu_engine.adam(losses, starts, 2, lambda count: None)
    (alone,) = gpu_engine.adam(losses[2:], starts[2:], 2, lambda count: None)
    for one, other in zip(together, alone, strict=True):
        assert one.updates == 2
        assert np.array_equal(one.weights, other.weights) and np.array_equal(one.losses, other.losses)
    assert [(one.diverged, one.updates, len(one.losses)) for one in diverged] == [(True, 0, 0)] * 2


def test_adam_stops_once_every_pass_has_diverged(monkeypatch):
    monkeypatch.setattr(gpu_engine, "CHECK_INTERVAL", 2)
    ticks, start = [], np.full((1, 4), 1e30)
    (schedules,) = gpu_engine.adam([objectives(1)[0]], [start], 6, ticks.append)
    assert all(schedule.diverged for schedule in schedules)
    assert not ticks


@pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")
def test_training_gives_the_torch_engines_model():
    fused, plain = (
        ricl.train(rotated_mixture(4), 0.1, 2, 30, 20, steps=3, device="cuda", engine=name)
        for name in ("auto", "torch")
    )
    assert (fused.engine, plain.engine) == ("triton-cuda", "torch-cuda")
    assert (fused.updates, fused.step) == (plain.updates, plain.step)
    assert relative_error(fused.model.coefficients, plain.model.coefficients) < 1e-4


def test_the_random_bits_are_splitmix64s():
    def output(key, n):
        z = (key + n * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    keys = [0, 1234567, 2**63 - 1]
    bits = random_bits(torch.tensor(keys, device="cuda"), 50).cpu().numpy().view(np.uint64)
    assert bits[0, 0] == 0xE220A8397B1DCDAF
    assert bits.tolist() == [[output(key, n) for n in range(1, 51)] for key in keys]


def test_a_gpus_normals_are_those_that_a_cpu_gets_from_the_same_keys():
    keys = torch.tensor(np.random.default_rng(0).integers(2**63, size=4000))
    normals = keyed_normals(keys.to("cuda"), 45).cpu()
    assert torch.allclose(normals, keyed_normals(keys, 45), rtol=2e-7, atol=1e-12)
    assert np.cov(normals.T) == pytest.approx(np.eye(45), abs=0.09)
    assert (normals.abs() > 3).double().mean().item() == pytest.approx(0.0027, rel=0.2)


def test_a_gpus_tasks_do_not_depend_on_their_number_or_their_chunks():
    few, many = (TaskSource(WIDE, tasks, 20, 0, "training") for tasks in (70, 200))
    assert torch.equal(few.draw([1], "cuda").normals, many.draw(many.blocks, "cuda").normals[64:70])
