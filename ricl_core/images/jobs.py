"""The image experiment: its notebook's parameters, and one job for each model or baseline."""

import os
import re
import time
import warnings
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, ClassVar

import torch
from pydantic import BeforeValidator, Field, field_validator

from ..experiments.jobs import Stopwatch
from ..experiments.parameters import Count, Location, Parameters, Real, as_list
from ..linear.runtime.devices import full_precision, resolve_device, torch_threads
from .datasets import DATASETS, load_images
from .evaluation import evaluate_baseline, evaluate_transformer, final_episodes
from .features import ForeignFeatures, Split, keep_pca, split_features
from .pictures import ImageSet
from .protocol import Protocol
from .tables import RULES
from .training import pretrain, training_engine

_decoded: dict[str, ImageSet] = {}  # the data set that this process read last, by its fingerprint


def _load(dataset: str, data_dir: Path | None) -> ImageSet:
    images = load_images(dataset, data_dir)
    _decoded.clear()
    return _decoded.setdefault(images.fingerprint, images)


def threads_for(protocol: Protocol) -> AbstractContextManager[None]:
    """A narrow model gets one thread: on a busy machine, more would mostly wait for each other."""
    return torch_threads(torch.get_num_threads() if protocol.components > 64 else 1)


@dataclass(frozen=True)
class ImageJob:
    """One seed of one rule. It carries only the data's place and fingerprint: a worker reads the data."""

    dataset: str
    data_dir: Path | None
    fingerprint: str
    protocol: Protocol
    method: str
    epsilon: float
    test_epsilon: float
    seed: int
    cache_dir: Path
    output_dir: Path  # where the record will lie
    device: str = "auto"
    not_before: float = 0.0  # features and weights saved before this Unix time are computed again

    @property
    def config(self) -> dict[str, Any]:
        protocol = asdict(self.protocol)
        if self.method != "transformer":
            protocol = {key: protocol[key] for key in ("components", "held_out", "demonstrations", "queries")}
        return {
            "experiment": "images",
            **{key: getattr(self, key) for key in ("method", "epsilon", "test_epsilon", "seed", "dataset")},
            "fingerprint": self.fingerprint,
            "epochs": protocol.pop("epochs", 0),
            "protocol": protocol,
        }

    def engine(self) -> str:
        is_trained = self.method == "transformer"
        return training_engine(resolve_device(self.device)) if is_trained else "numpy-float64"

    def images(self) -> ImageSet:
        images = _decoded.get(self.fingerprint) or _load(self.dataset, self.data_dir)
        if images.fingerprint != self.fingerprint:
            raise ValueError(
                f"Needed the images with fingerprint {self.fingerprint} in {self.data_dir}, got "
                f"{images.fingerprint}. Every worker needs the same data at the same path."
            )
        return images

    def split(self, for_model: bool = False) -> Split:
        """This seed's features. A model reads new pictures with their PCA, so for one a missing PCA is refitted."""
        images = self.images()
        split = split_features(images, self.protocol, self.seed, self.cache_dir, self.not_before)
        if for_model:
            try:
                keep_pca(images, self.protocol, self.seed, self.cache_dir)
            except ForeignFeatures as error:  # training needs only the features
                warnings.warn(str(error), stacklevel=2)
        return split

    def run(self) -> dict[str, Any]:
        split = self.split(for_model=self.method == "transformer")
        episodes = final_episodes(split, self.protocol, self.seed)
        classes = {"validation": split.validation.names, "test": split.test.names}
        if self.method != "transformer":
            return {**evaluate_baseline(episodes, self.epsilon, self.test_epsilon), "classes": classes}
        device = resolve_device(self.device)
        with threads_for(self.protocol), full_precision():
            trained = pretrain(
                split, self.protocol, self.epsilon, self.seed, self.cache_dir, device, self.not_before
            )
            stopwatch = Stopwatch()
            outcome = evaluate_transformer(trained.model, episodes, self.test_epsilon, self.seed)
        attacks = stopwatch.read()
        # The weights may come from earlier sittings, whose time and commit belong to this record too.
        sittings = trained.history["sittings"]
        totals = {key: round(sum(part[key] for part in (*sittings, attacks)), 2) for key in attacks}
        return {
            **outcome,
            "classes": classes,
            "weights": trained.path.name,
            "cache_dir": self.way_to_cache(),
            "selection": {key: trained.history[key] for key in ("selected_epoch", "validation")},
            "provenance": {**totals, "training": sittings, "attacks": attacks},
        }

    def way_to_cache(self) -> str:
        """From the record's folder, so that the two can move together and a record names no home folder."""
        way = self.cache_dir.resolve()
        with suppress(ValueError):  # they are on different drives
            way = Path(os.path.relpath(way, self.output_dir.resolve()))
        return way.as_posix()


def _one_of(names: Any, typed: Any) -> str:
    """The name that was meant, whatever its case, spaces, hyphens or underscores."""
    for name in names:
        if re.sub(r"[\W_]", "", str(typed).lower()) == name.replace("_", ""):
            return name
    raise ValueError(f"one of {', '.join(names)} is needed")


class ImageParameters(Parameters):
    """Table 1: both transformers and both baselines, on one data set."""

    presets: ClassVar = {"quick": {"seeds": 1}, "paper": {"seeds": 5, "dataset": "cifar100"}}

    epsilon: Annotated[Real, Field(gt=0)] = 0.1
    dataset: Annotated[str, BeforeValidator(lambda typed: _one_of(DATASETS, typed))] | None = None
    data_dir: Location | None = None
    cache_dir: Location | None = None
    epochs: Count | None = None
    batch: Count | None = None
    rules: list[str] = Field(default=list(RULES), min_length=1)

    @field_validator("rules", mode="before")
    @classmethod
    def _known_rules(cls, value: Any) -> list[str]:
        chosen = {_one_of(RULES, typed) for typed in as_list(value)}
        return [rule for rule in RULES if rule in chosen]

    @property
    def source(self) -> tuple[str, Path | None]:
        """The data set's name, and its place as a worker in another folder would need it."""
        dataset = self.dataset or ("folder" if self.data_dir else "tiles")
        return dataset, self.data_dir and self.data_dir.absolute()

    @cached_property
    def images(self) -> ImageSet:
        return _load(*self.source)

    @property
    def protocol(self) -> Protocol:
        sizes = Protocol.paper(self.source[0]) if self.preset == "paper" else Protocol.quick(self.images)
        sizes.check(self.images)
        return replace(sizes, epochs=self.epochs or sizes.epochs, batch=self.batch or sizes.batch)

    def describe(self) -> str:
        """The data, and each size that is not the paper's."""
        dataset, images, protocol = self.source[0], self.images, self.protocol
        train, query = (sum(map(len, part)) for part in (images.train, images.query))
        count, held = len(images.classes), protocol.held_out
        lines = [
            f"{dataset}: {train:,} training and {query:,} query images.",
            f"{count} classes: {count - 2 * held} to pretrain, {held} to validate and {held} to test.",
        ]
        ours, papers = asdict(protocol), asdict(Protocol.paper(dataset))
        changes = [f"  {key}: {papers[key]} → {ours[key]}" for key in ours if ours[key] != papers[key]]
        if self.preset == "quick":
            lines.append("The quick preset shrank the model and the class splits, so this is not Table 1:")
        elif changes:
            lines.append("Changed from the paper's protocol:")
        return "\n".join(lines + changes)

    def jobs(self) -> list[ImageJob]:
        dataset, data_dir = self.source
        job = partial(
            ImageJob,
            dataset=dataset,
            data_dir=data_dir,
            fingerprint=self.images.fingerprint,
            protocol=self.protocol,
            test_epsilon=self.epsilon,
            cache_dir=(self.cache_dir or self.output_dir / "cache").absolute(),
            device=self.device,
            not_before=time.time() if self.force else 0.0,
            output_dir=self.output_dir.absolute(),
        )
        rules = [RULES[name] for name in self.rules]
        return [
            job(method=rule.method, epsilon=self.epsilon if rule.robust else 0.0, seed=seed)
            for seed in self.seeds
            for rule in rules
        ]
