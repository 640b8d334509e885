"""Sweeps on a GPU: which runs share launches, and what their records say."""

from dataclasses import replace

import pytest
from distributed import Client

from ricl_core.experiments.batches import batches
from ricl_core.experiments.linear_jobs import LinearJob
from ricl_core.experiments.sweep import run_sweep
from ricl_core.linear import ladder, training_set
from ricl_core.linear.engines import gpu_engine
from tests.cuda_stand_in import Card
from tests.support import needs_triton, rotated_mixture

pytestmark = pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")
JOB = LinearJob(
    "test", rotated_mixture(3), 0.1, 0.1, 0, 1, tasks=9, demonstrations=10, steps=1, test_tasks=20
)
JOBS = [JOB, replace(JOB, epsilon=0), replace(JOB, seed=1, tasks=5, demonstrations=4)]


def test_only_small_adam_runs_of_one_shape_are_grouped():
    class Own(LinearJob):
        pass

    others = [replace(JOB, depth=2), replace(JOB, steps=2), replace(JOB, optimiser="bfgs"), Own(**vars(JOB))]
    jobs = dict(enumerate([JOB, *others, *JOBS[1:], replace(JOB, tasks=10**6)]))

    def groups(jobs, engine="triton-cuda", workers=1):
        return [list(batch) for batch in batches(jobs, dict.fromkeys(jobs, engine), workers)]

    assert groups(jobs) == [[0, 5, 6], [1], [2], [3], [4], [7]]
    assert groups(jobs, "numba") == [[index] for index in jobs]
    assert groups({seed: replace(JOB, seed=seed) for seed in range(5)}, workers=2) == [[0, 1, 2], [3, 4]]


@needs_triton
@pytest.mark.cuda
@pytest.mark.slow
def test_a_sweeps_runs_share_launches_and_get_the_records_they_would_get_alone(tmp_path, monkeypatch, capsys):
    JOB.engine()  # the first use, which has launches of its own
    launches, honest = [], gpu_engine._Passes.differentiate
    monkeypatch.setattr(
        gpu_engine._Passes, "differentiate", lambda self, w: (launches.append(len(w)), honest(self, w))
    )
    together = run_sweep(JOBS, tmp_path)
    assert launches == [6, 6]
    for job, record in zip(JOBS, together, strict=True):
        (alone,) = run_sweep([job], tmp_path / "alone")
        assert {**record, "provenance": None} == {**alone, "provenance": None}
        assert (record["provenance"]["engine"], record["provenance"]["trained_together"]) == (
            "triton-cuda",
            3,
        )
    assert run_sweep(JOBS, tmp_path) == together
    assert "3 found, 0 to compute" in capsys.readouterr().out


@needs_triton
@pytest.mark.cuda
def test_a_run_that_outgrows_the_kernel_names_the_torch_engine_and_is_found_again(tmp_path, monkeypatch):
    for place in (ladder, training_set):
        monkeypatch.setattr(place, "orders_to_try", lambda d, N, depth: [1, d])
    monkeypatch.setattr(ladder, "TOLERANCE", 1e-10)
    jobs = [replace(JOB, depth=2, mixture=rotated_mixture(d)) for d in (1, 32)]
    records = run_sweep(jobs, tmp_path)
    found = [(record["diagnostics"]["order"], record["provenance"]["engine"]) for record in records]
    assert found == [(1, "triton-cuda"), (32, "torch-cuda")]
    monkeypatch.delattr(LinearJob, "run")
    assert run_sweep(jobs, tmp_path) == records


@needs_triton
@pytest.mark.cuda
def test_one_faulty_run_does_not_lose_its_batch(tmp_path, monkeypatch):
    honest = training_set.stream
    monkeypatch.setattr(
        training_set, "stream", lambda seed, purpose: honest(seed, purpose) if seed < 99 else 1 / 0
    )
    with (
        pytest.warns(UserWarning, match="go one by one.*ZeroDivisionError"),
        pytest.raises(RuntimeError, match=r"(?s)1 of 2 runs failed.*seed 99"),
    ):
        run_sweep([JOB, replace(JOB, seed=99)], tmp_path)
    assert len(list(tmp_path.glob("*.json"))) == 1


@pytest.mark.slow
@needs_triton
def test_a_dask_worker_takes_a_usable_card_and_trains_a_batch(machine, tmp_path):
    cuda = machine(Card("too old", major=6), Card("usable"))
    local = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, n_workers=1, threads_per_worker=1, **local) as client:
        # A torch mode binds one thread, so the worker's must enter it too.
        (worker,) = client.cluster.workers.values()
        worker.executor.submit(cuda.__enter__).result()
        records = run_sweep(JOBS, tmp_path, scheduler=client.scheduler.address)
    origins = [record["provenance"] for record in records]
    assert [(origin["hardware"]["gpu"], origin["trained_together"]) for origin in origins] == [
        ("usable", 3)
    ] * 3
    assert cuda.current == 1
