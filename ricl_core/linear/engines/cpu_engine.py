"""The CPU engine: Numba code for compression and training, on every core."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numba
import numpy as np
import torch

from ...theory.checks import Array
from ..lanczos import BREAKDOWN, Compressed, padded
from ..sampling import TaskSource
from .compiling import compiled, inlined
from .kernel import ANY_SIZE, FIXED_SIZES, Floats, layout
from .lanes import WIDTH
from .tape import record

# Not numba.get_num_threads(), which starts OpenMP and so resets torch's thread count.
THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_FASTMATH = {"contract", "reassoc"}
_WORK_FOR_A_THREAD = 150_000  # blocks × layers × n³: about 0.2 ms, or a few times the cost of waking it


@cache
def workers(process: int) -> ThreadPoolExecutor:
    """The threads of the process with this id, since a forked one inherits none.

    They are kept, because each new thread may leave the C allocator with 64 MB more.
    """
    return ThreadPoolExecutor(THREADS)


def compress(source: TaskSource, order: int) -> Iterator[Compressed]:
    """The source's tasks in order, a chunk at a time."""

    def compress_block(block: int) -> list[torch.Tensor]:
        draw = source.draw([block])
        count, d = draw.means.shape
        outputs = np.zeros((count, 3, order)), np.zeros((count, order, d))
        room = np.zeros((draw.pivots.shape[1] + 1, d)), np.empty(d)  # allocating in Numba is slow to compile
        _lanczos(tuple(part.numpy() for part in draw), outputs, *room)
        return [torch.from_numpy(output) for output in outputs]

    size = THREADS * max(1, 10_000 // (order * source.mixture.dimension))
    pool = workers(os.getpid())
    ahead = pool.map(compress_block, source.blocks[:size])
    for start in source.blocks[::size]:
        parts, ahead = ahead, pool.map(compress_block, source.blocks[start + size : start + 2 * size])
        yield Compressed(*map(torch.cat, zip(*parts, strict=True)))


class Objective:
    """The robust logistic loss of Eq. A102 and its gradient, in float32, as a function of (L, 4) weights."""

    def __init__(self, bands: torch.Tensor, depth: int, radius: float) -> None:
        self._tasks, _, order = bands.shape
        blocks, n = math.ceil(self._tasks / WIDTH), 4 * math.ceil((order + 1) / 4)
        whole = np.pad(padded(bands, n).numpy(), ((0, blocks * WIDTH - self._tasks), (0, 0), (0, 0)))
        data = _aligned_zeros(blocks, 3, n, WIDTH)
        data[:] = whole.reshape(blocks, WIDTH, 3, n).transpose(0, 2, 3, 1)
        worthwhile = 1 + blocks * (depth - 1) * n**3 // _WORK_FOR_A_THREAD
        threads = min(blocks, worthwhile, THREADS)
        parts = layout(n, depth)
        self._spaces = _aligned_zeros(threads, parts[-1], WIDTH)
        self._kernel, self._pool = FIXED_SIZES.get(n, ANY_SIZE), ThreadPoolExecutor(threads)
        self._problem = parts, record(depth), data, self._tasks, float(radius)
        self._sums = np.empty((blocks, 1 + 4 * depth))

    def __call__(self, coefficients: Array) -> tuple[float, Array]:
        # Threads claim blocks and sleep when idle. prange's spinning barrier is 15× slower on a busy machine.
        shared = self._problem, coefficients, np.zeros(1, np.int64), self._sums
        others = [self._pool.submit(self._kernel, space, *shared) for space in self._spaces[1:]]
        self._kernel(self._spaces[0], *shared)
        for other in others:
            if not other.cancel():
                other.result()
        means = self._sums.sum(axis=0) / self._tasks  # in block order, whatever the thread count
        return means[0], means[1:].reshape(-1, 4)


def _aligned_zeros(*shape: int) -> Floats:
    size = math.prod(shape)
    buffer = np.zeros(size + WIDTH, np.float32)
    start = -buffer.ctypes.data // 4 % WIDTH
    return buffer[start : start + size].reshape(shape)


@inlined(fastmath=_FASTMATH)
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inlined(fastmath=_FASTMATH)
def _add_projections(out: Array, sign: float, rows: Array, count: int, vector: Array) -> None:
    """out += sign Σ (row · vector) row, over the first ``count`` rows."""
    for row in range(count):
        weight = _dot(rows[row], vector)
        for i in range(len(out)):
            out[i] += sign * weight * rows[row, i]


@partial(compiled, fastmath=_FASTMATH)
def _lanczos(draw: tuple[Array, ...], outputs: tuple[Array, ...], rows: Array, residual: Array) -> None:
    """``Draw.compress``, one task at a time so that its factor stays in cache."""
    (means, queries, pivots, normals, deviations), (bands, basis) = draw, outputs
    d, count = len(deviations), pivots.shape[1]
    for task in range(len(means)):
        start = 0
        for row in range(count):
            rows[row, row] = pivots[task, row] * deviations[row]
            entries, scales, target = normals[task, start:], deviations[row + 1 :], rows[row, row + 1 :]
            for i in range(d - row - 1):
                target[i] = entries[i] * scales[i]
            start += d - row - 1
        for i in range(d):
            rows[count, i] = residual[i] = means[task, i]
        floor = 0.0
        for step in range(basis.shape[1]):
            length, vector = math.sqrt(_dot(residual, residual)), basis[task, step]
            if length <= floor:
                break
            for i in range(d):
                vector[i], residual[i] = residual[i] / length, 0.0
            _add_projections(residual, 1.0, rows, count + 1, vector)
            bands[task, 0, step], bands[task, 1, step] = _dot(vector, residual), length
            bands[task, 2, step] = _dot(vector, queries[task])
            floor = BREAKDOWN * math.sqrt(_dot(residual, residual))
            for _ in range(2):
                _add_projections(residual, -1.0, basis[task], step + 1, residual)
