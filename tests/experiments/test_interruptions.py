"""Sweeps in real processes: killed, sharing a folder, and on a Dask cluster that loses a worker."""

import os
import re
import shlex
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client

import ricl_core as ricl
from ricl_core.experiments.cluster import rank_on_host
from ricl_core.experiments.sweep import run_sweep
from ricl_core.experiments.synthetic import DemonstrationsSweep
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::ricl_core.linear.ShortfallWarning")
SIZES = {
    "seeds": 5,
    "depth": 4,
    "tasks": 64,
    "demonstrations": 8,
    "steps": 1000,
    "test_tasks": 64,
    "device": "cpu",
}
SWEEP = f"""
import sys
from ricl_core.experiments.sweep import run_sweep
from ricl_core.experiments.synthetic import DemonstrationsSweep
run_sweep(DemonstrationsSweep.parse(**{SIZES}).jobs(), sys.argv[1])
assert "distributed" not in sys.modules
"""


def outcomes(folder):
    return {
        run.path.name: (run.coefficients, run.robust_error) for run in ricl.load_records(folder).itertuples()
    }


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    run_sweep(DemonstrationsSweep.parse(**SIZES).jobs(), folder)
    return outcomes(folder)


@pytest.fixture
def start():
    with ExitStack() as stack:

        def start_program(program, *arguments, **options):
            command = [Path(sys.executable).with_name(program), *arguments]
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.kill)
            return process

        yield start_program


@pytest.mark.slow
def test_a_killed_sweep_does_only_what_is_missing(tmp_path, start, undisturbed):
    sweep = start("python", "-c", SWEEP, tmp_path)
    wait_until(lambda: len(list(tmp_path.glob("*.json"))) >= 2)
    sweep.kill()
    sweep.wait()
    finished = {path: path.stat().st_ino for path in tmp_path.glob("*.json")}
    assert len(finished) < len(undisturbed)
    run_sweep(DemonstrationsSweep.parse(**SIZES).jobs(), tmp_path)
    assert {path: path.stat().st_ino for path in finished} == finished
    assert outcomes(tmp_path) == undisturbed


@pytest.mark.slow
def test_two_sweeps_share_a_folder(tmp_path, start, undisturbed):
    sweeps = [start("python", "-c", SWEEP, tmp_path) for _ in range(2)]
    assert [sweep.wait(300) for sweep in sweeps] == [0, 0]
    assert outcomes(tmp_path) == undisturbed
    assert len(list(tmp_path.iterdir())) == len(undisturbed)


def dask_recipe(port):
    """The manual's commands for a scheduler, a worker and a sweep, with only the port changed."""
    manual = (ROOT / "book/manual/machines.md").read_text(encoding="utf-8")
    (recipe,) = re.findall(r"```bash\n(dask scheduler.*?)```", manual, re.S)
    return [shlex.split(line.removesuffix("&")) for line in recipe.replace("8786", str(port)).splitlines()]


@pytest.mark.slow
def test_the_manuals_cluster_limits_no_worker_and_survives_a_killed_one(tmp_path, start, undisturbed):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    scheduler, worker, papermill = dask_recipe(port)
    (tmp_path / "notebooks").symlink_to(ROOT / "notebooks")
    folder, unlimited = tmp_path / "runs", {k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"}
    start(*scheduler, cwd=tmp_path)
    workers = [start(*worker, cwd=tmp_path, env=unlimited) for _ in range(2)]
    with Client(f"tcp://127.0.0.1:{port}", set_as_default=False, timeout=300) as client:
        client.wait_for_workers(2, timeout=300)
        assert not any(each["memory_limit"] for each in client.scheduler_info()["workers"].values())
        assert set(client.run(os.getenv, "OMP_NUM_THREADS").values()) == {None}
        sweep = start(*papermill, "-y", str(SIZES), cwd=tmp_path)
        wait_until(lambda: list(folder.glob("*.json")) or sweep.poll() is not None)
        assert all(client.processing().values())
    workers[0].kill()
    assert len(list(folder.glob("*.json"))) < len(undisturbed)
    assert sweep.wait(300) == 0
    assert outcomes(folder) == undisturbed


def test_workers_on_one_host_get_different_gpus():
    workers = ["tcp://a:2", "tcp://b:7", "tcp://a:1"]
    assert [rank_on_host(worker, workers) for worker in workers] == [1, 0, 0]
