"""Time one update (loss and gradient) at each level of the fast path, then sampling, scaling and compilation.

Usage: python -m benchmarks.engines [--device cuda]
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
import torch

import ricl_core as ricl
from ricl_core.experiments.provenance import environment
from ricl_core.linear.engines.cpu_engine import THREADS
from ricl_core.linear.engines.engine import FUSED, Engine
from ricl_core.linear.loss import Threat, robust_loss
from ricl_core.linear.optimiser import SCHEDULES
from ricl_core.linear.runtime.devices import resolve_device
from ricl_core.linear.sampling import TaskSource

MIXTURE = ricl.GaussianMixture.paper()
TASKS, DEMONSTRATIONS, DEPTH, ORDER, RADIUS = 1000, 1000, 10, 11, 0.8
WEIGHTS = np.random.default_rng(0).normal(0, 0.05, (DEPTH, 4))
_TOKEN_TASKS = 50  # the tokens of all 1,000 tasks take half a minute an update


def seconds(work: Callable[[], object], device: torch.device, budget: float = 1.5) -> float:
    """The median time of ``work``, after one warm-up call, over at least three calls and ``budget`` seconds."""
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < budget:
        start = time.perf_counter()
        work()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def source(tasks: int = TASKS, demonstrations: int = DEMONSTRATIONS) -> TaskSource:
    return TaskSource(MIXTURE, tasks, demonstrations, 0, "training")


def token_seconds(model: ricl.LinearTransformer, device: torch.device) -> float:
    task = ricl.sample_tokens(MIXTURE, _TOKEN_TASKS, DEMONSTRATIONS)
    x, y, queries = (
        part.to(device, torch.float32) for part in (task.x, task.y, task.queries * task.labels[..., None])
    )
    axes = torch.eye(MIXTURE.dimension, device=device)[None]  # scoring these reads θ off the literal model

    def update() -> None:
        for part in torch.arange(_TOKEN_TASKS).split(_TOKEN_TASKS if device.type == "cuda" else 5):
            robust_loss(model(x[part], y[part], axes), queries[part, 0], Threat(RADIUS)).backward()

    return seconds(update, device) * TASKS / _TOKEN_TASKS


def dense_seconds(model: ricl.LinearTransformer, device: torch.device) -> tuple[float, int]:
    contexts = ricl.sample_contexts(MIXTURE, TASKS, DEMONSTRATIONS)
    matrices, queries = (part.to(device, torch.float32) for part in (contexts.matrices, contexts.queries))

    def update(size: int) -> None:
        for G, query in zip(matrices.split(size), queries.split(size), strict=True):
            robust_loss(model.direction(G), query, Threat(RADIUS)).backward()

    sizes = (250, 1000) if device.type == "cuda" else (10, 25, 50, 100, 200)
    return min((seconds(partial(update, size), device), size) for size in sizes)


def update_seconds(engine: Engine, tasks: TaskSource) -> float:
    with engine.active():
        objective = engine.objective(tasks, ORDER, DEPTH, RADIUS)
        return seconds(partial(objective, WEIGHTS), engine.device)


def adam_seconds(engine: Engine, tasks: TaskSource, runs: int, steps: int = 99, budget: float = 1.5) -> float:
    """One pass's share of an update with its Adam step, when this many runs share the GPU engine's launches."""
    losses = [engine.objective(tasks, ORDER, len(WEIGHTS), RADIUS)] * runs
    work = partial(engine.adam, losses, [WEIGHTS] * runs, steps, lambda count: None)
    total = seconds(work, engine.device, budget)
    return total / (runs * len(SCHEDULES) * (steps + 1))


def print_shared_launches(engine: Engine, numba: Engine) -> None:
    print(f"\n| T | Runs together | A pass's update, with Adam | CPU engine, {THREADS} threads | Ratio |")
    print("|--:|--:|--:|--:|--:|")
    for T, runs in ((1000, 1), (1000, 10), (1000, 50), (40_000, 1)):
        ours, cpu = adam_seconds(engine, source(T), runs), update_seconds(numba, source(T))
        print(f"| {T:,} | {runs} | {1e3 * ours:.3f} ms | {1e3 * cpu:.2f} ms | {cpu / ours:.1f}× |")


def sampling_seconds(engine: Engine, tasks: TaskSource) -> float:
    with engine.active():
        return seconds(
            lambda: sum(len(chunk.bands) for chunk in engine.compress(tasks, ORDER)), engine.device
        )


def first_use_seconds() -> list[float]:
    """A first tiny ``train`` in a new process, with an empty cache and then with a full one."""
    script = (
        "import time; from ricl_core import train, GaussianMixture; start = time.perf_counter();"
        "train(GaussianMixture.paper(), tasks=16, steps=1, device='cpu', progress=False);"
        "print(time.perf_counter() - start)"
    )
    with TemporaryDirectory() as cache:
        variables = os.environ | {"NUMBA_CACHE_DIR": cache}
        return [
            float(subprocess.check_output([sys.executable, "-c", script], env=variables)) for _ in range(2)
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = resolve_device(parser.parse_args().device)
    numba, plain, engine = Engine.choose("cpu"), Engine.choose(device, "torch"), Engine.choose(device)
    model = ricl.LinearTransformer.from_coefficients(WEIGHTS).to(plain.device, torch.float32)
    print(f"`{environment(engine.name, device)}`")
    with plain.active():
        dense, size = dense_seconds(model, plain.device)
        times = {
            f"Tokens, scaled up from {_TOKEN_TASKS} tasks": token_seconds(model, plain.device),
            f"Dense PyTorch, best chunk ({size} tasks)": dense,
            "Compressed PyTorch": update_seconds(plain, source()),
        }
    times["CPU engine"] = update_seconds(numba, source())
    if engine.name == FUSED:
        times["GPU engine"] = update_seconds(engine, source())
    print(f"\n| One update, with PyTorch on {plain.device} | Time | Against dense |\n|---|--:|--:|")
    for name, duration in times.items():
        print(f"| {name} | {1e3 * duration:,.2f} ms | {dense / duration:,.2f}× |")

    print(f"\n| N, on {engine.name} | Sampling and compressing a task | One update |\n|--:|--:|--:|")
    for N in (10, 1000, 100_000, 10**9):
        tasks = source(demonstrations=N)
        sampling, update = sampling_seconds(engine, tasks) / TASKS, update_seconds(engine, tasks)
        print(f"| {N:,} | {1e6 * sampling:.0f} µs | {1e3 * update:.2f} ms |")
    print(f"\n| T, on {engine.name} | One update | A task |\n|--:|--:|--:|")
    for T in (4000, 10_000, 40_000):
        update = update_seconds(engine, source(T))
        print(f"| {T:,} | {1e3 * update:.2f} ms | {1e6 * update / T:.3f} µs |")
    if engine.name == FUSED:
        print_shared_launches(engine, numba)
    print(
        "\nThe CPU engine's first use: {:.1f} s when it compiles, {:.1f} s from the cache.".format(
            *first_use_seconds()
        )
    )


if __name__ == "__main__":
    main()
