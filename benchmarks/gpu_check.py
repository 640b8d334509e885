"""Check a GPU, time it, and write a report in Markdown. This is what `make gpu-check` runs.

Usage: python -m benchmarks.gpu_check [--report runs/gpu-check.md] [--device cuda]

A step whose packages are missing is skipped, by name.
`--device cpu` rehearses it without a card, with a small sweep and a toy image model.
"""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import ricl_core as ricl
from ricl_core.experiments.provenance import environment
from ricl_core.linear.engines.engine import FUSED, Engine
from ricl_core.linear.engines.first_use import kernel_fault
from ricl_core.linear.engines.gpu_engine import WARPS
from ricl_core.linear.runtime.devices import resolve_device

ROOT = Path(__file__).parents[1]
LIMIT = 570  # seconds for all the steps, which leaves time to start and to write within ten minutes
_RESERVED = 60  # seconds that a slow step must leave for each later one
_REHEARSAL = {"seeds": 2, "depth": 2, "tasks": 32, "demonstrations": 100, "steps": 20, "test_tasks": 64}


class StepFailed(Exception):
    """Its text goes into the report."""


def run_module(seconds: float, *arguments: object) -> str:
    """What ``python -m`` prints with these arguments, if it succeeds in time."""
    command = [sys.executable, "-X", "utf8", "-m", *map(str, arguments)]
    with psutil.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            output, errors = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            for member in (*process.children(recursive=True), process):  # papermill has a kernel
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            raise StepFailed(f"It was stopped after {seconds:.0f} s.") from None
    if process.returncode:
        raise StepFailed("\n".join((output + errors).decode(errors="replace").splitlines()[-30:]))
    return output.decode(errors="replace").strip()


def parity(folders: str, device: str, seconds: float) -> str:
    """The tests in these folders that are marked ``cuda``. Other files may need more packages to import."""
    files = [path for folder in folders.split() for path in sorted(ROOT.glob(f"{folder}/**/test_*.py"))]
    marked = [path for path in files if re.search(r"mark\.cuda|DEVICES", path.read_text(encoding="utf-8"))]
    output = run_module(seconds, "pytest", "-q", "--tb=line", "-m", "cuda", *marked)
    return f"`pytest -m cuda {folders}`: {output.splitlines()[-1]}."


def benchmark(device: str, seconds: float) -> str:
    return run_module(seconds, "benchmarks.engines", "--device", device)


def sweep(device: str, seconds: float) -> str:
    """Table A1 through papermill, at the paper's sizes."""
    parameters = {"preset": "paper", "device": device, **(_REHEARSAL if device == "cpu" else {})}
    with TemporaryDirectory() as folder:
        flags = [word for name, value in parameters.items() for word in ("-p", name, value)]
        notebooks = "notebooks/reproduce/demonstrations.ipynb", Path(folder, "out.ipynb")
        run_module(seconds, "papermill", *notebooks, *flags, "-r", "output_dir", folder)
        runs = ricl.load_records(folder)
    engines = runs.provenance.map(lambda origin: origin["engine"]).value_counts()
    if device != "cpu" and FUSED not in engines:
        raise StepFailed(f"No run used the GPU engine: {engines.to_dict()}.")
    summary = ricl.experiments.summarise(runs, "demonstrations")
    table = ricl.experiments.readable(summary, ricl.experiments.table_a1()).astype(str)
    rows = [list(table.columns), ["---"] * table.shape[1], *table.to_numpy().tolist()]
    return "\n".join(
        [
            f"`demonstrations.ipynb` with {', '.join(f'{name} = {value}' for name, value in parameters.items())}.",
            f"Runs by engine: {', '.join(f'{name} × {count}' for name, count in engines.items())}.",
            "",
            *(f"| {' | '.join(row)} |" for row in rows),
        ]
    )


def image_training(device: str, seconds: float) -> str:
    rehearsal = ["--small", "--epochs", 2] if device == "cpu" else []
    return run_module(seconds, "benchmarks.image_training", "cifar100", "--device", device, *rehearsal)


_NOTEBOOKS, _IMAGES = (
    "pydantic plotly matplotlib IPython nbformat",
    "sklearn PIL pooch pyautoattack safetensors",
)
# Each step, and the modules that it needs beyond those that `train` does.
STEPS: dict[str, tuple[Callable[[str, float], str], str]] = {
    "Parity of the engines": (partial(parity, "tests/linear"), "pytest"),
    "Benchmark": (benchmark, ""),
    "Parity of sweeps and images": (
        partial(parity, "tests/experiments tests/images"),
        f"pytest distributed {_NOTEBOOKS} {_IMAGES}",
    ),
    "A sweep through papermill": (sweep, f"papermill ipykernel {_NOTEBOOKS}"),
    "A seed of image training": (image_training, "pydantic safetensors"),
}


def heading(engine: Engine) -> str:
    origin = environment(engine.name, engine.device)
    hardware, versions = origin["hardware"], ", ".join(map(" ".join, origin["versions"].items()))
    title = hardware["gpu"] or "a rehearsal on the CPU, which says nothing about any GPU"
    return (
        f"## GPU check: {title}\n\nEngine `{engine.name}`, at commit {origin['commit']}, beside "
        f"{hardware['cores']} {hardware['processor']} cores on {hardware['system']}. Versions: {versions}.\n"
    )


def check(device: str, report: Path) -> bool:
    """Whether every step that could run passed. A failure stops no later step, and the report is saved after each."""
    deadline, engine = time.monotonic() + LIMIT, Engine.choose(device)
    text, passed = heading(engine), device == "cpu" or engine.name == FUSED
    if not passed:
        text += f"\n**The GPU engine failed its first check:** {kernel_fault(engine.device, min(WARPS))}.\n"
    report.parent.mkdir(parents=True, exist_ok=True)
    missing = {
        title: [name for name in needs.split() if not find_spec(name)] for title, (_, needs) in STEPS.items()
    }
    steps = {title: step for title, (step, _) in STEPS.items() if not missing[title]}
    for title in filter(missing.get, STEPS):
        print(skipped := f"{title}: skipped, for want of {', '.join(missing[title])}", file=sys.stderr)
        text += f"\n### {skipped}\n"
    for place, (title, step) in enumerate(steps.items()):
        print(f"{title}…", file=sys.stderr)
        start, later = time.monotonic(), len(steps) - place - 1
        try:
            verdict, body = "passed", step(device, max(1, deadline - start - _RESERVED * later))
        except StepFailed as failure:
            verdict, body, passed = "FAILED", f"```text\n{failure}\n```", False
        text += f"\n### {title}: {verdict} in {time.monotonic() - start:.0f} s\n\n{body}\n"
        report.write_text(text, encoding="utf-8")
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", type=Path, default=Path("runs/gpu-check.md"))
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    arguments = parser.parse_args()
    try:
        resolve_device(arguments.device)
    except ValueError as error:
        sys.exit(f"There is no GPU to check: {error}")
    passed = check(arguments.device, arguments.report)
    print(f"{'Passed' if passed else 'Failed'}. The report is in {arguments.report}.")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
