"""Standard and adversarial pretraining, which can be killed at any moment and resumed to the same weights."""

import math
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor

from ..experiments.jobs import Stopwatch
from ..experiments.provenance import commit, source_digest
from ..linear.runtime.progress import progress_bar
from .cache import Layout, Saved, cache_path, read, reuse, write
from .episodes import held_out_episodes, pretraining_episodes
from .features import Split
from .model import SoftmaxTransformer
from .protocol import Protocol, identity, stream
from .updates import Updater

VALIDATION_STEPS = 20  # of PGD
WARMUP = 0.05
CHECKPOINT_SECONDS = 60.0


@dataclass(frozen=True)
class Trained:
    """The weights that validated best, and their history.

    `history` has `validation` ([epoch, loss] pairs), `selected_epoch`, and `sittings`: for each time that
    training was started or resumed, its epochs, its wall and CPU seconds, the code that ran, and whether its
    `updates` were `eager` or replayed as a `cuda-graph`.
    """

    model: SoftmaxTransformer
    history: dict[str, Any]
    path: Path


def training_engine(device: torch.device) -> str:
    """The device type and the precision of matrix products: bfloat16 where it has native instructions."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return f"torch-{device.type}-{'bfloat16' if native else 'float32'}"


def pretrain(
    split: Split,
    protocol: Protocol,
    epsilon: float,
    seed: int,
    cache: Path,
    device: torch.device,
    not_before: float = 0.0,
) -> Trained:
    """Train, resume or load one model. A positive `epsilon` fine-tunes the standard model adversarially.

    Files in `cache` that are older than the Unix time `not_before` are ignored, and in the end replaced.
    So is a damaged one, with a warning.
    """
    engine = training_engine(device)
    key = identity(features=split.key, epsilon=float(epsilon), seed=seed, engine=engine, **asdict(protocol))
    path = cache_path(cache, "weights", key)
    model = SoftmaxTransformer(protocol, seed).to(device)
    with FileLock(path.with_suffix(".lock")):
        if not (found := reuse(path, lambda shapes: shapes == _layout(model), ["history"], not_before)):
            if epsilon > 0:
                model = pretrain(split, protocol, 0.0, seed, cache, device, not_before).model
            _Trainer(model, split, protocol, epsilon, seed, device).run(path, not_before)
            model.zero_grad()
        return Trained(model, load_weights(model, path, found), path)


def load_weights(model: SoftmaxTransformer, path: Path, already_read: Saved | None = None) -> dict[str, Any]:
    """Give `model` the weights that `pretrain` saved at `path`, and return their history."""
    saved = already_read or read(path, lambda shapes: shapes == _layout(model), ["history"])
    model.load_state_dict(_groups(saved)[""])
    return saved.notes["history"]


def rate_factor(update: int, updates: int) -> float:
    """Linear warm-up over the first 5% of updates, then a cosine down to zero."""
    warmup = math.ceil(WARMUP * updates)
    if update < warmup:
        return (update + 1) / warmup
    return (1 + math.cos(math.pi * (update - warmup) / (updates - warmup))) / 2


@dataclass
class _Trainer:
    model: SoftmaxTransformer
    split: Split
    protocol: Protocol
    epsilon: float
    seed: int
    device: torch.device

    def __post_init__(self) -> None:
        self.validation = held_out_episodes(
            self.split.validation, self.protocol, stream(self.seed, "validation")
        )
        self.radius = self.epsilon * math.sqrt(self.protocol.components)
        self.purpose = "adversarial" if self.epsilon else "standard"
        self.peak_rate = self.protocol.adversarial_rate if self.epsilon else self.protocol.standard_rate
        # Episodes are drawn from row numbers, so that only those travel to a GPU.
        classes = self.split.pretraining
        features = torch.from_numpy(np.concatenate(classes.train))
        ends = np.cumsum([len(rows) for rows in classes.train])
        self.numbered = replace(classes, train=np.split(np.arange(len(features))[:, None], ends[:-1]))
        bfloat16 = training_engine(self.device).endswith("bfloat16")
        self.updater = Updater(self.model, bfloat16=bfloat16, features=features)
        self.best: dict[str, Tensor] = {}
        self.history: dict[str, Any] = {"validation": [], "selected_epoch": None, "sittings": []}

    def run(self, path: Path, not_before: float) -> None:
        checkpoint = path.with_suffix(".checkpoint.safetensors")
        if found := reuse(checkpoint, partial(_holds_checkpoint, self.model), ["history"], not_before):
            self.restore(found)
        done = sum(sitting["epochs"] for sitting in self.history["sittings"])
        sitting: dict[str, Any] = {
            "commit": commit(),
            "source": source_digest(),
            "threads": torch.get_num_threads(),
        }
        self.history["sittings"].append(sitting)
        stopwatch, since_saved = Stopwatch(), Stopwatch()
        epochs = range(done + 1, self.protocol.epochs + 1)
        with progress_bar(self.purpose, len(epochs), "epoch") as tick:
            for epoch in epochs:
                self.train_epoch(epoch)
                if epoch % self.protocol.validate_every == 0 or epoch == self.protocol.epochs:
                    self.validate(epoch)
                sitting.update(epochs=epoch - done, updates=self.updater.mode, **stopwatch.read())
                if since_saved.read()["seconds"] >= CHECKPOINT_SECONDS and epoch < self.protocol.epochs:
                    self.updater.require_finite()
                    groups = {"model": self.model.state_dict(), "best": self.best}
                    _save(checkpoint, groups | self.updater.optimizer.state_dict()["state"], self.history)
                    since_saved = Stopwatch()
                tick()
        _save(path, {"": self.best}, self.history)
        checkpoint.unlink(missing_ok=True)

    def restore(self, checkpoint: Saved) -> None:
        groups, self.history = _groups(checkpoint), checkpoint.notes["history"]
        self.model.load_state_dict(groups.pop("model"))
        self.best = groups.pop("best", {})
        moments = {int(index): state for index, state in groups.items()}
        self.updater.optimizer.load_state_dict({**self.updater.optimizer.state_dict(), "state": moments})

    def train_epoch(self, epoch: int) -> None:
        rng = stream(self.seed, self.purpose, epoch)
        episodes = pretraining_episodes(self.numbered, self.protocol, rng)
        batches = list(episodes.batches(self.protocol.batch, torch.device("cpu")))
        for update, batch in enumerate(batches, start=(epoch - 1) * len(batches)):
            factor = rate_factor(update, self.protocol.epochs * len(batches))
            self.updater.update(batch, self.peak_rate * factor, self.radius, rng)

    @torch.no_grad()
    def validate(self, epoch: int) -> None:
        self.updater.require_finite()
        rng = stream(self.seed, "validation starts")
        # A card takes about as long over all the tasks as over a few.
        size = len(self.validation.x) if self.device.type == "cuda" else self.protocol.batch
        batches = self.validation.batches(size, self.device)
        losses = [self.updater.losses(batch, self.radius, VALIDATION_STEPS, rng) for batch in batches]
        loss = torch.cat(losses).mean().item()
        if all(loss < earlier for _, earlier in self.history["validation"]):
            self.best = {name: weight.clone() for name, weight in self.model.state_dict().items()}
            self.history["selected_epoch"] = epoch
        self.history["validation"].append([epoch, loss])


def _save(path: Path, groups: dict[Any, dict[str, Tensor]], history: dict[str, Any]) -> None:
    arrays = {
        f"{group}/{name}".lstrip("/"): tensor.numpy(force=True)
        for group in groups
        for name, tensor in groups[group].items()
    }
    write(path, arrays, history=history)


def _groups(saved: Saved) -> dict[str, dict[str, Tensor]]:
    groups: dict[str, dict[str, Tensor]] = {}
    for key, array in saved.arrays.items():
        group, _, name = key.rpartition("/")
        groups.setdefault(group, {})[name] = torch.tensor(array)
    return groups


def _layout(model: SoftmaxTransformer, prefix: str = "") -> Layout:
    return {name: tuple(weight.shape) for name, weight in model.state_dict(prefix=prefix).items()}


def _holds_checkpoint(model: SoftmaxTransformer, shapes: Layout) -> bool:
    layout = _layout(model, "model/")
    for index, weight in enumerate(model.parameters()):
        shape = tuple(weight.shape)
        layout |= {f"{index}/step": (), f"{index}/exp_avg": shape, f"{index}/exp_avg_sq": shape}
    return shapes in (layout, layout | _layout(model, "best/"))  # before the first validation, and after it
