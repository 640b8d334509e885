"""Time one seed of Table 1's training. Random features of each data set's shape save a download, and cost the same.

Usage: python -m benchmarks.image_training [--device cuda] [--epochs 300] [--small] [DATASET...]
"""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ricl_core.images.features import Classes, Split
from ricl_core.images.protocol import Protocol
from ricl_core.images.tables import TITLES
from ricl_core.images.training import pretrain, training_engine
from ricl_core.linear.runtime.devices import full_precision, resolve_device

_CLASSES = {"cifar100": 100, "tiny_imagenet": 200, "caltech256": 256}
_SMALL = Protocol(components=8, demonstrations=4, queries=2, layers=1, heads=2, hidden=8, batch=45)


def random_split(protocol: Protocol, total: int) -> Split:
    random, images = np.random.default_rng(0), protocol.demonstrations + protocol.queries

    def classes(count: int) -> Classes:
        centres = random.standard_normal((count, 1, protocol.components), np.float32)
        train, query = centres + random.standard_normal((2, count, images, protocol.components), np.float32)
        return Classes(list(map(str, range(count))), list(train), list(query))

    return Split(
        "random", *map(classes, (total - 2 * protocol.held_out, protocol.held_out, protocol.held_out))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--small", action="store_true", help="a toy model, to try the command")
    parser.add_argument("--epochs", type=int, default=Protocol.epochs, help="of each kind of training")
    parser.add_argument(
        "datasets", nargs="*", default=["cifar100", "tiny_imagenet"], help=", ".join(_CLASSES)
    )
    arguments = parser.parse_args()
    device, modes = resolve_device(arguments.device), set()
    print(f"{arguments.epochs} epochs of each kind with their validations, in {training_engine(device)}.\n")
    print("| Data set | Standard | Adversarial | In all | Updates |\n|---|--:|--:|--:|---|")
    for dataset in arguments.datasets:
        protocol = replace(_SMALL if arguments.small else Protocol.paper(dataset), epochs=arguments.epochs)
        split, seconds = random_split(protocol, _CLASSES[dataset]), []
        with TemporaryDirectory() as cache, full_precision():
            for epsilon in (0.0, 0.1):
                start = time.perf_counter()
                (sitting,) = pretrain(split, protocol, epsilon, 0, Path(cache), device).history["sittings"]
                seconds.append(time.perf_counter() - start)
                modes.add(sitting["updates"])
        times = " | ".join(f"{each:.1f} s" for each in (*seconds, sum(seconds)))
        print(f"| {TITLES[dataset]} | {times} | {', '.join(sorted(modes))} |", flush=True)
    if device.type == "cuda" and "eager" in modes:
        sys.exit("The updates were not replayed as CUDA graphs.")


if __name__ == "__main__":
    main()
