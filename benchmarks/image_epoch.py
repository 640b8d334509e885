"""Time an epoch of Table 1's transformer. Random features of CIFAR-100's shape save a download, and cost the same.

Usage: python -m benchmarks.image_epoch [--device cuda] [--small]
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ricl_core.images.features import Classes, Split
from ricl_core.images.protocol import Protocol
from ricl_core.images.training import pretrain, training_engine
from ricl_core.linear.runtime.devices import full_precision, resolve_device

_CLASSES = 100
_SMALL = Protocol(components=8, demonstrations=4, queries=2, layers=1, heads=2, hidden=8, batch=45)


def random_split(protocol: Protocol) -> Split:
    random, images = np.random.default_rng(0), protocol.demonstrations + protocol.queries

    def classes(count: int) -> Classes:
        centres = random.standard_normal((count, 1, protocol.components), np.float32)
        train, query = centres + random.standard_normal((2, count, images, protocol.components), np.float32)
        return Classes(list(map(str, range(count))), list(train), list(query))

    return Split(
        "random", *map(classes, (_CLASSES - 2 * protocol.held_out, protocol.held_out, protocol.held_out))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--small", action="store_true", help="a toy model, to try the command")
    arguments = parser.parse_args()
    device, protocol = (
        resolve_device(arguments.device),
        _SMALL if arguments.small else Protocol.paper("cifar100"),
    )
    split, epochs = random_split(protocol), protocol.validate_every
    print(
        f"Width {protocol.components} and depth {protocol.layers}, on random features, in {training_engine(device)}."
    )
    print(
        f"Each time is the mean of {epochs} epochs and the validation that follows them, after a warm-up.\n"
    )
    print("| Training | An epoch |\n|---|--:|")
    with TemporaryDirectory() as cache, full_precision():
        pretrain(split, replace(protocol, epochs=1), 0.1, 0, Path(cache), device)
        for title, epsilon in (("Standard", 0.0), ("Adversarial", 0.1)):
            trained = pretrain(split, replace(protocol, epochs=epochs), epsilon, 0, Path(cache), device)
            print(f"| {title} | {trained.history['sittings'][-1]['seconds'] / epochs:.3f} s |")


if __name__ == "__main__":
    main()
