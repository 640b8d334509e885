"""Two studies beside Table 1: its baselines over many class splits, and the certified learner."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import Field

from ..experiments.parameters import Count, Counts, Location, Parameters, Real
from ..experiments.study_jobs import StudyJob
from ..linear.runtime.devices import full_precision, resolve_device
from ..linear.runtime.progress import progress_bar
from ..linear.tokens import Tokens
from .baselines import Prior
from .certificates import centred, certified_radii, fitted_thresholds
from .episodes import held_out_episodes
from .evaluation import final_episodes, summary_of
from .features import Split
from .jobs import ImageJob, ImageParameters, threads_for
from .learner import pretrain_learners
from .protocol import stream
from .splits import Subspace, split_errors

PRIOR_WEIGHTS = (0.25, 0.5, 0.75, 1.0)
VALIDATION_QUERIES = 50  # of each class in a task, at most
Directions = Callable[[Tokens], torch.Tensor]


class _Candidate(NamedTuple):
    """A rule that validation may choose: its directions before and after any polish, and what a record keeps."""

    rough: Directions
    final: Directions
    kept: dict[str, Any]


def _score_splits(base: ImageJob, config: dict[str, Any], _device: torch.device) -> dict[str, Any]:
    """Every split of one data set. `base` is Table 1's job for the first seed."""
    protocol, epsilon = base.protocol, base.test_epsilon
    subspace = Subspace(base.images(), protocol)
    errors: dict[str, Any] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    with progress_bar("splits", len(config["seeds"]), "split") as tick:
        for seed in config["seeds"]:
            for variant, rule, clean, robust in split_errors(subspace, protocol, epsilon, seed):
                errors[variant][rule]["clean_error"].append(round(clean, 5))
                errors[variant][rule]["robust_error"].append(round(robust, 5))
            tick()
    means = {name: np.mean(values) for name, values in errors["protocol"]["nearest_mean"].items()}
    return {"metrics": means, "splits": errors}


@dataclass(frozen=True)
class CertifiedJob:
    """One seed of the certified learner, or with no `depths` of the prior rule, on the episodes of `base`."""

    base: ImageJob
    depths: list[int]

    @property
    def config(self) -> dict[str, Any]:
        shared = self.base.config | {"experiment": "certified_images", "epsilon": self.base.test_epsilon}
        if not self.depths:
            return shared | {"method": "prior_rule"}
        return shared | {
            "method": "diagonal_transformer",
            "epochs": self.base.protocol.epochs,
            "depths": self.depths,
        }

    @property
    def device(self) -> str:
        return self.base.device

    def engine(self) -> str:
        return f"torch-{resolve_device(self.device).type}-float32" if self.depths else "numpy-float64"

    @property
    def radius(self) -> float:
        return self.base.test_epsilon * math.sqrt(self.base.protocol.components)

    def run(self) -> dict[str, Any]:
        protocol, split = self.base.protocol, self.base.split(for_model=bool(self.depths))
        with threads_for(protocol), full_precision():
            candidates = self._learners(split) if self.depths else self._prior_rules(split)
            errors = self._validate(split, candidates)
            chosen = min(errors, key=errors.__getitem__)
            outcome = self._test(candidates[chosen], centred(final_episodes(split, protocol, self.base.seed)))
        return {
            **outcome,
            "classes": {"validation": split.validation.names, "test": split.test.names},
            "selection": {"chosen": chosen, "validation": list(errors.items())},
            **candidates[chosen].kept,
        }

    def _prior_rules(self, split: Split) -> dict[float, _Candidate]:
        prior = Prior.of(split.pretraining)
        rules = {
            share: partial(prior.directions, radius=self.radius, weight=share) for share in PRIOR_WEIGHTS
        }
        return {share: _Candidate(rule, rule, {}) for share, rule in rules.items()}

    def _learners(self, split: Split) -> dict[float, _Candidate]:
        base, device = self.base, resolve_device(self.device)
        learners = pretrain_learners(
            split.pretraining, base.protocol, self.radius, self.depths, base.seed, device
        )
        return {
            depth: _Candidate(
                learner.directions,
                learner.polished_directions,
                {"step_sizes": _five_figures(learner.steps()), "cache_dir": base.way_to_cache()},
            )
            for depth, learner in zip(self.depths, learners, strict=True)
        }

    def _validate(self, split: Split, candidates: dict[float, _Candidate]) -> dict[float, float]:
        """Each candidate's certified error on the validation classes."""
        queries = min(VALIDATION_QUERIES, *map(len, split.validation.query))
        sizes = replace(self.base.protocol, queries=queries)
        episodes = centred(held_out_episodes(split.validation, sizes, stream(self.base.seed, "validation")))
        return {
            name: float(np.mean(self._radii(episodes, candidate.final(episodes)) <= self.radius))
            for name, candidate in candidates.items()
        }

    def _test(self, candidate: _Candidate, episodes: Tokens) -> dict[str, Any]:
        """The rule's errors, and those that it would make without its last one or two stages."""
        summary = partial(summary_of, test_epsilon=self.base.test_epsilon, radius=self.radius)
        radii, rough = self._radii(episodes, candidate.final(episodes)), candidate.rough(episodes)
        outcome, says_plus = summary(radii), (radii > 0) == (episodes.labels.numpy() > 0)
        outcome["metrics"]["one_answer"] = np.mean(says_plus.all(axis=1) | ~says_plus.any(axis=1))
        stages = {
            "midpoint": certified_radii(episodes, rough).numpy(),
            "unpolished": self._radii(episodes, rough),
        }
        for stage, found in stages.items():
            outcome["metrics"] |= {
                f"{stage}_{name}": error for name, error in summary(found)["metrics"].items()
            }
        return outcome

    def _radii(self, episodes: Tokens, directions: torch.Tensor) -> np.ndarray:
        return certified_radii(
            episodes, directions, fitted_thresholds(episodes, directions, self.radius)
        ).numpy()


def _five_figures(steps: torch.Tensor) -> list[list[float]]:
    return [[float(f"{step:.5g}") for step in layer] for layer in steps.tolist()]


class _StudyParameters(Parameters):
    """The data, as in ``ImageParameters``."""

    epsilon: Annotated[Real, Field(gt=0)] = 0.1
    dataset: str | None = None
    data_dir: Location | None = None

    @cached_property
    def table_1(self) -> ImageParameters:
        """Table 1's settings for the nearest mean, whose data, class splits and episodes a study shares."""
        shared = self.model_dump(include=set(ImageParameters.model_fields))
        return ImageParameters.parse(**shared, rules="nearest_mean")

    def describe(self) -> str:
        """The data and its class splits."""
        protocol, (data, classes, *_) = self.table_1.protocol, self.table_1.describe().splitlines()
        sizes = (
            f"{protocol.components} components, and {protocol.demonstrations} demonstrations of each class."
        )
        caution = ["These are the quick preset's sizes, and not Table 1's."] if self.preset == "quick" else []
        return "\n".join([data, classes, sizes, *caution])


class SplitsParameters(_StudyParameters):
    """The two baselines of Table 1 over many class splits, with one record for them all."""

    presets: ClassVar = {"quick": {"seeds": 10}, "paper": {"seeds": 100}}

    def jobs(self) -> list[StudyJob]:
        base = self.table_1.jobs()[0]
        config = base.config | {"experiment": "image_splits", "seeds": self.seeds}
        return [StudyJob(partial(_score_splits, base), config, runs_on="numpy-float64")]


class CertifiedParameters(_StudyParameters):
    """The certified learner and the prior rule, on the features and test episodes of Table 1."""

    presets: ClassVar = {"quick": {"seeds": 1, "depth": [1, 4]}, "paper": {"seeds": 5, "depth": [1, 2, 4, 8]}}

    cache_dir: Location | None = None
    epochs: Count | None = None
    depth: Counts

    def jobs(self) -> list[CertifiedJob]:
        return [
            CertifiedJob(base, depths) for base in self.table_1.jobs() for depths in ([], sorted(self.depth))
        ]
