"""Record the episode that the chapter on images shows: Fashion-MNIST, put to saved models.

Usage: python -m tools.record_episode RUNS FASHION_MNIST [--seed SEED]

RUNS holds the records of a seed's two transformers and its certified learner on CIFAR-100, with their cache.
FASHION_MNIST holds that data set's four .gz files, as Debian's dataset-fashion-mnist does.

No outcome chooses anything. The classes are the data set's first two. Demonstrations are the first training
pictures of each, queries are the first test pictures of each, and the first two queries of each are shown.
"""

import argparse
import gzip
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

import ricl_core as ricl
from ricl_core.images import (
    CERTIFIED,
    RULES,
    ImageModel,
    SoftmaxTransformer,
    attack,
    by_rule,
    stream,
)
from ricl_core.images.attacks import PGD_STEPS
from ricl_core.images.evaluation import frozen_reader
from ricl_core.images.pictures import as_rows
from ricl_core.linear import Tokens, pgd

CLASSES = ("T-shirt", "Trousers")  # labels 0 and 1 in the data set, and -1 and +1 here
EPSILONS = np.arange(7) / 10
SHOWN = 2  # queries of each class
Attacked = Iterator[tuple[Tensor, Tensor]]  # at each radius: the queries' shifts (M, d) and scores (M,)


def first_pictures(folder: Path, part: str, count: int) -> np.ndarray:
    """The first `count` pictures of each class, (2 · count, 28, 28)."""
    pictures, labels = (
        np.frombuffer(
            gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8, offset=header
        )
        for name, header in (("images-idx3", 16), ("labels-idx1", 8))
    )
    return np.concatenate([pictures.reshape(-1, 28, 28)[labels == label][:count] for label in (0, 1)])


def open_models(runs: Path, seed: int) -> dict[str, ImageModel]:
    table, models = ricl.load_records(runs), {}
    for name, own in by_rule(table[table.seed == seed], "cifar100", RULES | CERTIFIED):
        if name in ("standard", "adversarial", "certified"):
            if len(own) != 1:
                raise ValueError(f"{runs} must hold one {name} model of seed {seed}; it has {len(own)}.")
            models[name] = ricl.load_model(own.path.item())
    return models


@torch.no_grad()
def attack_transformer(model: ImageModel, task: Tokens, radii: np.ndarray) -> Attacked:
    """The most harmful shift found within each radius, by PGD or by Table 1's attacks at the largest radius."""
    reader = frozen_reader(cast(SoftmaxTransformer, model.transformer))
    score = reader(task.x, task.y)
    suite = attack(reader, task, float(radii[-1]), seed=0).shifts
    best = torch.zeros_like(task.queries)
    for radius in radii.tolist():
        if radius > 0:
            climbed = (
                pgd(score, task.queries, task.labels, radius, PGD_STEPS, stream(0, "pgd")) - task.queries
            )
            for shifts in (climbed, suite * (suite.norm(dim=-1, keepdim=True) <= radius)):
                worse = task.labels * (score(task.queries + shifts) - score(task.queries + best)) < 0
                best = torch.where(worse[..., None], shifts, best)
        yield best[0], score(task.queries + best)[0]


def attack_linear_rule(rule: Callable[..., Tensor], task: Tokens, radii: np.ndarray) -> Attacked:
    """The exact attack on a rule that is linear in the query."""
    queries = task.queries.clone().requires_grad_()
    (slopes,) = torch.autograd.grad(rule(task.x, task.y, queries).sum(), queries)
    for radius in radii.tolist():
        shifts = -radius * task.labels[..., None] * torch.nn.functional.normalize(slopes, dim=-1)
        yield shifts[0], rule(task.x, task.y, task.queries + shifts)[0].detach()


def nearest_mean(x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
    return ((queries - x.mean(dim=1, keepdim=True)) * (y[..., None] * x).mean(dim=1, keepdim=True)).sum(
        dim=-1
    )


def record(models: dict[str, ImageModel], demonstrations: np.ndarray, queries: np.ndarray) -> dict[str, Any]:
    """What the chapter draws. In both sets of pictures, the first half is the class -1."""
    model = models["adversarial"]
    y, answers = (
        torch.tensor([-1.0, 1.0]).repeat_interleave(len(part) // 2) for part in (demonstrations, queries)
    )
    task = Tokens(model.features(demonstrations)[None], y[None], model.features(queries)[None], answers[None])
    root = math.sqrt(model.protocol.components)
    rules = {
        **{
            name: attack_transformer(models[name], task, EPSILONS * root)
            for name in ("standard", "adversarial")
        },
        "nearest_mean": attack_linear_rule(nearest_mean, task, EPSILONS * root),
        "certified": attack_linear_rule(models["certified"], task, EPSILONS * root),
    }
    found = [list(steps) for steps in rules.values()]
    shown = np.arange(len(queries)).reshape(2, -1)[:, :SHOWN].ravel()
    shifts = np.array([[shifts.numpy()[shown] for shifts, _ in steps] for steps in found])
    moves = model.pixels(shifts, clip=False) - model.pixels(0 * shifts, clip=False)
    pictures = (
        as_rows(queries[shown], model.side).reshape(-1, 3, model.side, model.side).transpose(0, 2, 3, 1)
    )
    return {
        "classes": CLASSES,
        "rules": list(rules),
        "epsilons": EPSILONS,
        "demonstrations": demonstrations.reshape(2, -1, *demonstrations.shape[1:]),
        "answers": answers.numpy(),
        "scores": np.array([[scores.numpy() for _, scores in steps] for steps in found], np.float32),
        "shown": shown,
        "queries": pictures,
        "shifts": np.rint(255 * moves).astype(np.int16),
        **{key: model.config[key] for key in ("dataset", "fingerprint", "seed", "epsilon")},
        "components": model.protocol.components,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", type=Path)
    parser.add_argument("fashion_mnist", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=ricl.recorded_results("image_studies") / "episode.npz")
    given = parser.parse_args()

    models = open_models(given.runs, given.seed)
    protocol = models["adversarial"].protocol
    episode = record(
        models,
        first_pictures(given.fashion_mnist, "train", protocol.demonstrations),
        first_pictures(given.fashion_mnist, "t10k", protocol.queries),
    )
    np.savez_compressed(given.output, **episode)
    print(f"Accuracy (%) over {len(episode['answers'])} queries at ε = {EPSILONS}:")
    for rule, scores in zip(episode["rules"], episode["scores"], strict=True):
        print(f"{rule:>14}", 100 * np.mean(scores * episode["answers"] > 0, axis=1))
