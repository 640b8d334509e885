"""The three engines. Each compresses contexts, gives the loss of Eq. 6 with its gradient, and runs Adam."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, TypeVar

import torch
from torch import Tensor

from ...theory.checks import Array
from ..lanczos import Compressed
from ..optimiser import SCHEDULES, Objective, Schedule, adam
from ..runtime.devices import full_precision, require_alive, resolve_device, torch_threads, warn_once
from ..sampling import BLOCK, TaskSource
from . import cpu_engine, gpu_engine, torch_engine
from .first_use import kernel_fault

FUSED = "triton-cuda"  # the name of the engine whose runs can share launches
Result = TypeVar("Result")


@dataclass(frozen=True)
class Engine:
    """What trains and scores a four-scalar model on one ``device``. Get one from ``choose``.

    This class is plain PyTorch, on any device. Its two subclasses are faster, and are tested against it.
    """

    device: torch.device
    # Made from bands, a depth and a radius.
    loss_type: ClassVar[type] = torch_engine.Objective

    @staticmethod
    def choose(device: str | torch.device = "auto", engine: str = "auto") -> "Engine":
        """``engine="auto"`` means Numba on the CPU, and Triton on a GPU where it has passed its check.

        Where it has not, ``device="auto"`` gives Numba and ``"cuda"`` gives PyTorch, with one warning.
        """
        if engine not in ("auto", "numba", "torch", "triton"):
            raise ValueError(f"engine must be one of auto, numba, torch, triton; got {engine!r}.")
        anywhere = str(device).strip().lower() == "auto"
        place = resolve_device("cpu" if anywhere and engine == "numba" else device)
        if engine == "numba" and place.type != "cpu":
            raise ValueError(f"The numba engine needs device 'cpu'; got {device!r}.")
        if engine == "triton" and place.type == "cpu":
            raise ValueError(f"The triton engine needs a CUDA GPU; device {device!r} is the CPU here.")
        if engine == "torch":
            return Engine(place)
        if place.type == "cpu":
            return NumbaEngine(place)
        if not (fault := kernel_fault(place, min(gpu_engine.WARPS))):
            return TritonEngine(place)
        if engine == "triton":
            raise ValueError(f"The triton engine cannot run on {place}, because {fault}.")
        if anywhere:
            warn_once(f"Using the CPU engine, not {place}, because {fault}.")
            return NumbaEngine(torch.device("cpu"))
        return TritonEngine(place).at_order(1)

    @property
    def name(self) -> str:
        """``numba``, ``torch-cpu``, ``torch-cuda`` or ``triton-cuda``."""
        return f"torch-{self.device.type}"

    def compress(self, source: TaskSource, order: int) -> Iterator[Compressed]:
        """The source's tasks in order, a chunk at a time."""
        size = max(1, torch_engine.budget(self.device) // (32 * BLOCK * (source.mixture.dimension + 1) ** 2))
        for start in source.blocks[::size]:
            yield source.draw(source.blocks[start : start + size], self.device).compress(order)

    def bytes_needed(self, source: TaskSource, order: int, depth: int) -> int:
        """About how much memory ``objective`` takes. Triton's may hand over to PyTorch's, so this covers both."""
        each_task = 12 * (order + 4) ** 2 + 32 * (depth + 1)
        return 24 * BLOCK * source.mixture.dimension**2 + source.tasks * each_task + gpu_engine.SCRATCH

    def objective(self, source: TaskSource, order: int, depth: int, radius: float) -> Objective:
        """The mean loss over the source's tasks, and its gradient, as a function of (L, 4) weights."""
        bands = self._bands(source, source.shared_order(order))[..., :order]
        return type(self).loss_type(bands, depth, radius)

    def adam(
        self, losses: Sequence[Objective], starts: Sequence[Array], steps: int, tick: Callable[..., object]
    ) -> list[list[Schedule]]:
        """For each loss, one pass of Adam under each schedule."""
        runs = zip(losses, starts, strict=True)
        return [[adam(loss, start, name, steps, tick) for name in SCHEDULES] for loss, start in runs]

    def at_order(self, order: int) -> "Engine":
        """The engine that trains at this Lanczos order."""
        return self

    def active(self) -> AbstractContextManager[None]:
        """Set torch up for this engine, for a while."""
        return full_precision()

    def map(self, function: Callable[[Tensor], Result], chunks: Iterable[Tensor]) -> Iterable[Result]:
        """``function`` of each chunk, in order."""
        return map(function, chunks)

    @lru_cache(maxsize=2)  # noqa: B019 (an engine holds nothing but its device)
    def _bands(self, source: TaskSource, order: int) -> Tensor:
        """Diagonals, couplings and queries, (T, 3, order). The latest are kept for another depth or ε."""
        return torch.cat([chunk.bands.float() for chunk in self.compress(source, order)])


class NumbaEngine(Engine):
    """Compiled code on every core of the CPU."""

    name, loss_type = "numba", cpu_engine.Objective

    def compress(self, source: TaskSource, order: int) -> Iterator[Compressed]:
        return cpu_engine.compress(source, order)

    def bytes_needed(self, source: TaskSource, order: int, depth: int) -> int:
        each_thread = 8 * BLOCK * source.mixture.dimension**2 + 256 * depth * (order + 4) ** 2
        return cpu_engine.THREADS * each_thread + source.tasks * (48 * (order + 4) + 8 * depth)

    def map(self, function: Callable[[Tensor], Result], chunks: Iterable[Tensor]) -> Iterable[Result]:
        return cpu_engine.workers(os.getpid()).map(function, chunks)

    def active(self) -> AbstractContextManager[None]:
        # Beside Numba, torch does only small jobs. One thread keeps their rounding the same on any core count.
        return torch_threads(1)


class TritonEngine(Engine):
    """PyTorch compresses, and two GPU kernels train any number of runs at once."""

    name, loss_type = FUSED, gpu_engine.Objective

    def adam(
        self, losses: Sequence[Objective], starts: Sequence[Array], steps: int, tick: Callable[..., object]
    ) -> list[list[Schedule]]:
        return gpu_engine.adam(losses, starts, steps, tick)  # type: ignore[arg-type]  # they are its own

    def at_order(self, order: int) -> Engine:
        if (size := gpu_engine.padded_size(order)) is None:
            return Engine(self.device)
        if fault := kernel_fault(self.device, size):
            require_alive(self.device)
            warn_once(f"Using the PyTorch engine on {self.device} at size {size}, because {fault}.")
            return Engine(self.device)
        return self
