"""The commands that report on the GPU path: compiling ahead of time, and `make gpu-check`."""

import os
import re
import subprocess
import sys

import pytest

from benchmarks import engines, gpu_check
from ricl_core.linear.engines import first_use, gpu_engine
from ricl_core.linear.engines.engine import Engine
from tests.cuda_stand_in import Card
from tests.support import HAS_GPU, ROOT, needs_triton


@needs_triton
@pytest.mark.slow
def test_the_kernels_compile_for_sm_80_and_sm_90_without_tf32():
    variables = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, "-m", "tests.linear.engines.compile_kernels"]
    output = subprocess.check_output(command, cwd=ROOT, env=variables, encoding="utf-8")
    assert re.findall(r"\.target sm_(\d+)", output) == ["80", "90"] * 3
    assert "fma.rn.f32" in output and "tf32" not in output


@needs_triton
@pytest.mark.cuda
@pytest.mark.slow
def test_the_benchmark_times_passes_that_share_launches(monkeypatch):
    monkeypatch.setattr(engines, "WEIGHTS", engines.WEIGHTS[:1])
    engine, launches, honest = Engine.choose("cuda"), [], gpu_engine._Passes.differentiate
    monkeypatch.setattr(
        gpu_engine._Passes, "differentiate", lambda self, w: (launches.append(len(w)), honest(self, w))
    )
    assert engines.adam_seconds(engine, engines.source(2), runs=3, steps=1, budget=0) > 0
    assert launches == [6] * 8  # three runs under two schedules, at two points, in a warm-up and three calls


@pytest.mark.skipif(HAS_GPU, reason="there is a GPU")
def test_gpu_check_refuses_a_machine_without_one(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["gpu_check"])
    with pytest.raises(SystemExit, match="There is no GPU to check"):
        gpu_check.main()


def test_the_report_keeps_each_failure_and_goes_on(tmp_path, monkeypatch):
    steps = {
        "Broken": lambda device, seconds: gpu_check.run_module(seconds, "json.tool", tmp_path / "absent"),
        "Slow": lambda device, seconds: gpu_check.run_module(0.2, "timeit", "import time; time.sleep(9)"),
        "Sound": lambda device, seconds: gpu_check.run_module(seconds, "calendar", 2000, 2),
    }
    monkeypatch.setattr(gpu_check, "STEPS", {title: (step, "json") for title, step in steps.items()})
    assert not gpu_check.check("cpu", tmp_path / "new/report.md")
    pattern = r"rehearsal.*Broken: FAILED.*absent.*Slow: FAILED.*stopped after.*Sound: passed.*February"
    assert re.search(pattern, (tmp_path / "new/report.md").read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.filterwarnings("ignore:Using the PyTorch engine")
def test_a_gpu_that_falls_back_fails_the_check(machine, tmp_path, monkeypatch):
    machine(Card("Named card"))
    monkeypatch.setattr(first_use, "find_spec", lambda name: None)
    monkeypatch.setattr(gpu_check, "STEPS", {"Sound": (lambda device, seconds: "Done.", "")})
    assert not gpu_check.check("cuda", tmp_path / "report.md")
    report = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert re.search("Named card.*torch-cuda.*Triton is not installed", report, re.DOTALL)


@pytest.mark.slow
def test_gpu_check_needs_only_the_scientific_stack_and_names_the_steps_that_it_skips(tmp_path):
    absent = [
        "hypothesis",
        "pydantic",
        "papermill",
        "distributed",
        "nbformat",
        "plotly",
        "IPython",
        "sklearn",
        "safetensors",
    ]
    script = (
        f"import sys, pathlib, pytest; sys.modules |= dict.fromkeys({absent});"
        "from benchmarks import gpu_check;"
        # The steps that remain import their modules, and run nothing.
        "gpu_check.run_module = lambda seconds, name, *flags: "
        "str(int(pytest.main(['--co', *map(str, flags)])) if name == 'pytest' else __import__(name));"
        "gpu_check.check('cpu', pathlib.Path(sys.argv[1]))"
    )
    variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "report.md"], cwd=ROOT, env=variables, check=True
    )
    report = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert re.findall(r"### (.*): passed", report) == ["Parity of the engines", "Benchmark"]
    assert "`pytest -m cuda tests/linear`: 0." in report
    assert "A sweep through papermill: skipped, for want of papermill, pydantic" in report
    assert report.count("skipped, for want of") == 3
