"""Each level of the fast path against the one below it: Numba, PyTorch, dense recursion."""

import warnings

import numpy as np
import pytest
import torch

import ricl_core as ricl
from ricl_core.linear.engines import cpu_engine, torch_engine
from ricl_core.linear.engines.engine import Engine
from ricl_core.linear.ladder import TOLERANCE, sufficient_order
from ricl_core.linear.lanczos import orders_to_try
from ricl_core.linear.model import scalar_direction
from ricl_core.linear.sampling import TaskSource
from tests.support import DEVICES, PAPER, random_weights, relative_error, rotated_mixture

NUMBA = Engine.choose("cpu")
# Mixture, N and depth: N below d, one feature, one demonstration, and every way that the tape can start.
CASES = [
    (rotated_mixture(d), N, depth)
    for d, N, depth in [(14, 60, 6), (14, 5, 4), (1, 7, 3), (6, 1, 5), (20, 30, 2)]
]
CASES += [(rotated_mixture(9), 40, 1), (rotated_mixture(20), 40, 3), (PAPER, 10, 10), (PAPER, 1000, 10)]
cases = pytest.mark.parametrize(("mixture", "N", "depth"), CASES)


def problem(mixture, N, depth):
    order = 11 if mixture is PAPER else orders_to_try(mixture.dimension, N, depth)[-1]
    weights = random_weights(depth) * (0.4 if mixture is PAPER else 1)
    return TaskSource(mixture.aligned, 70, N, 0, "training"), order, weights


@cases
@pytest.mark.parametrize("radius", [0.0, 0.8])
def test_numba_matches_torch(mixture, N, depth, radius):
    source, order, weights = problem(mixture, N, depth)
    loss, gradient = NUMBA.objective(source, order, depth, radius)(weights)
    reference = Engine.choose("cpu", "torch").objective(source, order, depth, radius)(weights)
    assert loss == pytest.approx(reference[0], rel=1e-5)
    assert relative_error(gradient, reference[1]) < 5e-5


@cases
@pytest.mark.parametrize("device", DEVICES)
def test_torch_matches_dense(mixture, N, depth, device):
    source, order, weights = problem(mixture, N, depth)
    engine, draw = Engine.choose(device, "torch"), source.draw(source.blocks, device)
    with engine.active():
        loss, gradient = engine.objective(source, order, depth, 0.8)(weights)
    model = ricl.LinearTransformer.from_coefficients(weights).to(device)
    theta = model.direction(draw.matrices())
    dense = torch.log1p(torch.exp(0.8 * theta.norm(dim=-1) - (theta * draw.queries).sum(-1))).mean()
    assert loss == pytest.approx(dense.item(), rel=1e-5)
    assert relative_error(gradient, torch.autograd.grad(dense, model.coefficients)[0]) < 5e-5


@cases
def test_numba_compression_matches_dense_in_float64(mixture, N, depth):
    source, order, weights = problem(mixture, N, depth)
    weights = torch.tensor(weights)
    ours = torch.cat([chunk.directions(weights) for chunk in NUMBA.compress(source, order)])
    assert relative_error(ours, scalar_direction(weights, source.draw(source.blocks).matrices())) < 1e-9


@pytest.mark.parametrize("device", DEVICES)
def test_chunking_does_not_change_the_torch_engine(device, monkeypatch):
    source, order, weights = problem(*CASES[0])
    engine = Engine.choose(device, "torch")
    with engine.active():
        whole = engine.objective(source, order, 6, 0.5)(weights)
        monkeypatch.setattr(torch_engine, "budget", lambda device: 300_000)
        pieces = engine.objective(source, order, 6, 0.5)(weights)
    assert relative_error(pieces[1], whole[1]) < 1e-5


def test_tf32_is_off_during_training_and_then_restored(request):
    matmul, before = torch.backends.cuda.matmul, torch.backends.cuda.matmul.fp32_precision
    request.addfinalizer(lambda: setattr(matmul, "fp32_precision", before))
    matmul.fp32_precision = "tf32"
    with Engine.choose("cpu", "torch").active():
        assert matmul.fp32_precision == "ieee"
    assert matmul.fp32_precision == "tf32"


@pytest.mark.parametrize("name", ["numba", "torch"])
def test_overflow_shows_and_leaves_no_trace(name):
    source, order, weights = problem(*CASES[0])
    engine = Engine.choose("cpu", name)
    objective = engine.objective(source, order, 6, 0.0)
    before = objective(weights)
    with np.errstate(all="ignore"):
        assert not np.isfinite(float(objective(weights * 1e3)[0]))
    assert relative_error(objective(weights)[1], before[1]) == 0


@pytest.mark.parametrize("name", ["numba", "torch"])
def test_a_zero_direction_has_a_finite_gradient(name):
    engine, (source, order, _) = Engine.choose("cpu", name), problem(*CASES[0])
    loss, gradient = engine.objective(source, order, 2, 0.8)(np.zeros((2, 4)))
    assert float(loss) == pytest.approx(np.log(2))
    assert not np.asarray(gradient).any()


@pytest.mark.slow
def test_models_of_every_depth_and_epsilon_share_one_draw_of_their_tasks(monkeypatch):
    drawn, honest = [], cpu_engine.compress
    monkeypatch.setattr(cpu_engine, "compress", lambda *given: drawn.append(given) or honest(*given))
    for depth, epsilon in [(1, 0.1), (2, 0.1), (2, 0), (3, 0.1)]:
        with warnings.catch_warnings(action="ignore"):
            run = ricl.train(PAPER, epsilon, depth, 65, 20, steps=1, device="cpu")
        ricl.evaluate(run.model, PAPER, 0.1, 20, 66, device="cpu")
    # The check of the order draws 64 tasks of its own.
    assert [(source.tasks, order) for source, order in drawn if source.tasks > 64] == [(65, 11), (66, 11)]


def test_the_ladder():
    assert orders_to_try(100, 1000, 10) == [11, 15, 23, 35, 51, 75, 100]
    assert orders_to_try(100, 12, 10) == [11, 12]
    assert orders_to_try(100, 1000, 2) == [4]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.slow
def test_the_ladder_is_climbed_until_the_check_passes(device):
    mixture = ricl.GaussianMixture(np.full(60, 0.2), np.geomspace(0.01, 10, 60))
    weights = ricl.construct(mixture, 0.002, 8).coefficients.detach()
    order, error = sufficient_order(
        weights, TaskSource(mixture, 64, 5000, 0, "evaluation"), Engine.choose(device)
    )
    assert order > 11
    assert error <= TOLERANCE
