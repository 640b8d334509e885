"""Compile the GPU kernels for an A100 and an H100, and count an update's launches. This needs no GPU.

Usage: python -m benchmarks.gpu_kernels
"""

import re
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import MagicMock, patch

import torch
import triton
from torch.utils._python_dispatch import TorchDispatchMode  # the path that its documentation gives
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from ricl_core.linear.engines import gpu_engine, gpu_kernels
from ricl_core.linear.engines.engine import Engine, TritonEngine
from ricl_core.linear.optimiser import SCHEDULES

from .engines import DEPTH, ORDER, RADIUS, WEIGHTS, source

ARCHITECTURES = (80, 90)
_TYPES = {
    **dict.fromkeys(("bands", "scratch", "gradients"), "*fp32"),
    **dict.fromkeys(("radii", "weights", "losses", "rates", "moments", "path", "history"), "*fp64"),
    **dict.fromkeys(("owners", "bounds"), "*i64"),
    **dict.fromkeys(("tasks", "depth", "update"), "i32"),
}


def resources(kernel: Any, architecture: int, constants: dict[str, int], options: dict[str, int]) -> str:
    """A table row's cells, from NVIDIA's assembler, which comes with Triton."""
    signature = {name: "constexpr" if name in constants else _TYPES[name] for name in kernel.arg_names}
    pointers = [place for place, kind in enumerate(signature.values()) if kind.startswith("*")]
    aligned = {(place,): [["tt.divisibility", 16]] for place in pointers}  # as a launch finds them
    target = GPUTarget("cuda", architecture, 32)
    compiled = triton.compile(ASTSource(kernel, signature, constants, aligned), target, options)
    ptx = compiled.asm["ptx"]
    with TemporaryDirectory() as folder:
        Path(folder, "kernel.ptx").write_text(ptx, encoding="utf-8")
        name = re.findall(r"\.target (\w+)", ptx)[0]
        command = [triton.knobs.nvidia.ptxas.path, "-v", f"--gpu-name={name}", "kernel.ptx"]
        log = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr
    registers, spills = (re.findall(rf"(\d+) {unit}", log)[0] for unit in ("registers", "bytes spill stores"))
    warps, shared = compiled.metadata.num_warps, compiled.metadata.shared
    return f"{warps} | {registers} | {spills} B | {shared:,} B | {'yes' if 'tf32' in ptx else 'no'}"


def launches(engine: Engine) -> float:
    """For one update of both schedules: Triton's launches, and the PyTorch operations that are not views.

    The engine's own code runs on CPU tensors, with Triton's kernels replaced by counters.
    """
    loss = engine.objective(source(8), ORDER, DEPTH, RADIUS)
    few, more = (_count(partial(engine.adam, [loss], [WEIGHTS], steps, MagicMock())) for steps in (2, 4))
    return (more - few) / 2


def _count(work: Callable[..., object]) -> int:
    kernel, card = MagicMock(), MagicMock(multi_processor_count=1)
    with (
        patch.multiple(gpu_kernels, task_gradients=kernel, adam_step=kernel),
        patch.multiple(torch.cuda, device=MagicMock(), get_device_properties=lambda device: card),
        _Operations() as operations,
    ):
        work()
    return kernel.__getitem__.return_value.call_count + operations.count


class _Operations(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.count += not function.is_view and "view" not in function.name()
        return function(*args, **(kwargs or {}))


def main() -> None:
    print(
        f"| Kernel, in Triton {triton.__version__} | Target | Warps | Registers | Spills | Shared memory | TF32 |"
    )
    print("|---|---|--:|--:|--:|--:|---|")
    builds = {
        f"Loss and gradient, orders to {size - 1}": (
            gpu_kernels.task_gradients,
            {"SIZE": size, "TILE": gpu_engine.TILE},
            gpu_engine.launch_options(size),
        )
        for size in gpu_engine.WARPS
    }
    builds["Adam"] = gpu_kernels.adam_step, {"CHUNK": gpu_engine.CHUNK}, {}
    for title, (kernel, constants, options) in builds.items():
        for architecture in ARCHITECTURES:
            print(f"| {title} | sm_{architecture} | {resources(kernel, architecture, constants, options)} |")

    cpu = torch.device("cpu")
    print(f"\n| At depth {DEPTH} | Launches an update | Passes that share them |\n|---|--:|---|")
    print(f"| PyTorch engine | {launches(Engine(cpu)) / len(SCHEDULES):g} | one |")
    print(f"| GPU engine | {launches(TritonEngine(cpu)):g} | all of a batch |")


if __name__ == "__main__":
    main()
