import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import ricl_core as ricl
from ricl_core.linear import ladder, training_set
from ricl_core.linear.optimiser import adam, learning_rate
from ricl_core.linear.training_set import feature_scale
from tests.support import DEVICES, PAPER, relative_error, rotated_mixture

pytestmark = pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")
SMALL = {"depth": 3, "tasks": 100, "demonstrations": 40, "steps": 150, "optimiser": "adam"}


@pytest.mark.slow
def test_table_a1_at_100_demonstrations():
    run = ricl.train(
        PAPER, epsilon=0.08, depth=10, tasks=1000, demonstrations=100, device="cpu", optimiser="adam"
    )
    score = ricl.evaluate(run.model, PAPER, epsilon=0.08, demonstrations=100, tasks=4000, seed=1)
    assert run.engine == "numba"
    assert 100 * (1 - score.robust_error) == pytest.approx(76.6, abs=0.5)
    assert score.cosine > 0.98


def test_learning_rates():
    assert [learning_rate("cosine", t, 2500) for t in (1, 30, 1265, 2500)] == pytest.approx(
        [0.01 / 30, 0.01, 0.0055, 0.001]
    )
    assert [learning_rate("constant", t, 2500) for t in (15, 31, 2500)] == [0.005, 0.01, 0.01]


def test_training_is_torchs_adam_on_the_public_contexts():
    mixture = ricl.GaussianMixture.from_spectrum(4, 30, dimension=6)
    run = ricl.train(mixture, 0.08, device="cpu", **{**SMALL, "steps": 60})
    scale, contexts = feature_scale(mixture, 40), ricl.sample_contexts(mixture, 100, 40)
    units = torch.tensor([1, 1, scale**-2, 1], dtype=torch.float64)
    for schedule in run.schedules:
        weights = (torch.tensor(schedule.weights[0]) / units).requires_grad_()
        optimiser = torch.optim.Adam([weights])
        for update in range(1, 61):
            theta = ladder.scalar_direction(weights * units, contexts.matrices)
            margins = (theta * contexts.queries).sum(-1) - mixture.radius(0.08) * theta.norm(dim=-1)
            optimiser.param_groups[0]["lr"] = learning_rate(schedule.name, update, 60)
            optimiser.zero_grad()
            torch.nn.functional.softplus(-margins).mean().backward()
            optimiser.step()
        assert relative_error(schedule.weights[-1], weights * units) < 1e-3


def test_initial_weights_and_the_best_checkpoint():
    run = ricl.train(PAPER, 0.08, depth=100, tasks=4, demonstrations=3, steps=5)
    assert run.checkpoints[0].model.coefficients.std().item() == pytest.approx(0.01, rel=0.15)
    run = ricl.train(rotated_mixture(5), 0.2, **SMALL)
    assert run.loss == min(schedule.losses.min() for schedule in run.schedules) < run.checkpoints[0].loss
    assert run.updates == 300
    assert [point.step for point in run.checkpoints][:7] == [0, 1, 2, 3, 5, 10, 20]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.slow
def test_torch_training_and_evaluation_agree_with_numba(device):
    mixture, sizes = rotated_mixture(8), {**SMALL, "tasks": 1500, "steps": 80}
    runs = [
        ricl.train(mixture, 0.2, device=at, engine=kind, **sizes)
        for at, kind in (("cpu", "numba"), (device, "torch"))
    ]
    ours = ricl.evaluate(runs[1].model, mixture, 0.2, 40, 2000, device=device, engine="torch")
    reference = ricl.evaluate(runs[0].model, mixture, 0.2, 40, 2000, device="cpu")
    assert runs[1].engine == f"torch-{device}"
    # A GPU draws other contexts.
    assert ours.robust_error == pytest.approx(reference.robust_error, abs=1e-4 if device == "cpu" else 5e-3)


def test_divergence_keeps_the_finite_part():
    losses = iter([3.0, 1.0, 2.0, np.nan, 0.0])
    schedule = adam(lambda w: (next(losses), np.ones((1, 4))), np.zeros((1, 4)), "constant", 99, lambda: None)
    assert (schedule.diverged, schedule.updates, schedule.losses.tolist()) == (True, 3, [3, 1, 2])


def test_a_real_divergence_is_survived_and_recorded():
    run = ricl.train(PAPER, 0, depth=150, tasks=16, demonstrations=3, steps=400, optimiser="adam")
    assert any(schedule.diverged for schedule in run.schedules)
    assert run.updates < 800
    assert run.loss < np.log(2)
    assert run.model.coefficients.isfinite().all()


@pytest.mark.parametrize("scale", [1e-12, 100, 1e12])
@pytest.mark.slow
def test_units_do_not_matter(scale):
    scaled = ricl.GaussianMixture(PAPER.mean * scale, PAPER.variances * scale**2)
    errors = [
        ricl.evaluate(ricl.train(mixture, epsilon, **SMALL).model, mixture, epsilon, 40, 200).robust_error
        for mixture, epsilon in ((PAPER, 0.08), (scaled, 0.08 * scale))
    ]
    assert feature_scale(PAPER, 40) == 1
    assert errors[1] == pytest.approx(errors[0], abs=1e-3)


@pytest.mark.parametrize(
    ("d", "depth", "N", "tasks"), [(1, 1, 1, 1), (1, 4, 9, 40), (7, 1, 1, 40), (30, 12, 2, 33)]
)
def test_edge_sizes_train(d, depth, N, tasks):
    mixture = rotated_mixture(d)
    run = ricl.train(mixture, 0.01, depth, tasks, N, steps=100)
    assert run.loss < run.checkpoints[0].loss
    assert ricl.evaluate(run.model, mixture, 0.01, N, 100).robust_error < 0.5


def test_training_repeats_on_a_higher_order_when_its_check_fails(monkeypatch):
    arguments = {"mixture": rotated_mixture(11), "depth": 6, "tasks": 64, "demonstrations": 200, "steps": 150}
    exact = ricl.train(**arguments)
    for module in (ladder, training_set):
        monkeypatch.setattr(module, "orders_to_try", lambda *sizes: [1, 11])
    run = ricl.train(**arguments)
    assert (run.order, run.loss) == (11, exact.loss)
    assert run.compression_error < 1e-10


@pytest.mark.slow
def test_results_ignore_thread_count_and_the_compilation_cache(tmp_path):
    script = (
        "import json, ricl_core as ricl; from tests.support import rotated_mixture; m = rotated_mixture(11);"
        "run = ricl.train(m, 0, 10, 500, 30, steps=60, device='cpu');"
        "print(json.dumps([run.model.coefficients.tolist(), ricl.evaluate(run.model, m, 0.1, 30, 700).robust_error]))"
    )
    outputs = []
    for threads in ("1", "3"):  # the first compiles, and the second loads what it cached
        names = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
        environment = os.environ | dict.fromkeys(names, threads) | {"NUMBA_CACHE_DIR": str(tmp_path)}
        outputs.append(json.loads(subprocess.check_output([sys.executable, "-c", script], env=environment)))
    assert outputs[0] == outputs[1]
    assert list(tmp_path.rglob("*loss_and_gradient*.nbc"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"epsilon": 0.2}, r"\[0, 0.196214\)"),
        ({"depth": 0}, "depth must be a whole number of at least 1; got 0"),
        ({"tasks": 2.5}, "tasks must be a whole"),
        ({"demonstrations": float("nan")}, "demonstrations must be a whole"),
        ({"seed": -1}, "seed must be a whole number of at least 0"),
        ({"device": "cuda:99"}, "device must be one of auto, cpu.*cuda:99"),
        ({"optimiser": "sgd"}, "adam or bfgs; got 'sgd'"),
        ({"engine": "jax"}, "auto, numba, torch"),
        ({"tasks": 10**12}, r"needs about [\d,.]+ GB"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        ricl.train(PAPER, **arguments)


def test_a_run_that_stays_at_chance_says_so():
    with pytest.warns(UserWarning, match="barely left chance.*Add layers"):
        ricl.train(
            ricl.GaussianMixture([1, 0], [1, 1e6]), 0.1, depth=1, tasks=2000, demonstrations=5, steps=100
        )
