"""The one sweep over Gaussian mixtures, and the presets that make the paper's figures of it."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from statistics import median_low
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, TypeAdapter, field_validator, model_validator
from scipy.special import ndtri

from ..theory import GaussianMixture, robust_bayes
from .linear_jobs import LinearJob
from .parameters import IN_ANY_CASE, Count, Counts, Numbers, Parameters, Real, Reals, as_list, as_path, is_npy

_SIZES = {"depth": 10, "tasks": 1000, "demonstrations": 1000, "steps": 2500}


def _presets(quick: dict[str, Any], paper: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {
        "quick": {**_SIZES, "seeds": 2, "test_tasks": 1000, **quick},
        "paper": {**_SIZES, "seeds": 5, "test_tasks": 40_000, **paper},
    }


class LinearParameters(Parameters):
    """The sizes that every notebook which trains a linear model takes."""

    presets: ClassVar = _presets({}, {})

    depth: Count
    tasks: Count
    demonstrations: Count
    steps: Count
    test_tasks: Count
    optimiser: Annotated[Literal["adam", "bfgs"], IN_ANY_CASE] = "adam"

    def job(self, experiment: str, mixture: GaussianMixture, **changes: Any) -> LinearJob:
        """A job with these parameters, except for ``changes``, which give the seed and any swept value."""
        shared = self.model_dump(include={"epsilon", "device", "optimiser", "test_tasks", *_SIZES})
        return LinearJob(experiment, mixture, **{**shared, "test_epsilon": self.epsilon, **changes})


class SyntheticSweep(LinearParameters):
    """One model for each combination of seed, mixture, ``epsilon``, ``depth``, ``tasks`` and ``demonstrations``.

    The mixture is Eq. A1, or the one with your ``mean`` and ``covariance``. Or it is each
    ``GaussianMixture.from_spectrum`` that the lists ``krylov_dimension``, ``condition`` and ``dimension`` give. With
    ``bayes_error``, every covariance is scaled so that the robust Bayes error at the test's ε is that fraction.
    Each model is tested at its own ε, or else at every ``test_epsilon``.
    """

    experiment: ClassVar = "sweep"
    keeps_checkpoints: ClassVar = False

    epsilon: Reals = Field(default=[0.08])  # type: ignore[assignment]
    test_epsilon: Reals | None = None
    depth: Counts  # type: ignore[assignment]
    tasks: Counts  # type: ignore[assignment]
    demonstrations: Counts  # type: ignore[assignment]
    mean: Any = None
    covariance: Any = None
    krylov_dimension: Counts | None = None
    condition: Reals | None = None
    dimension: Counts | None = None
    bayes_error: Annotated[Real, Field(gt=0, lt=0.5)] | None = None

    @field_validator("mean", "covariance")
    @classmethod
    def _array(cls, value: Any) -> Any:
        if is_npy(value):
            try:
                return np.load(as_path(value))
            except (OSError, EOFError, ValueError) as error:
                raise ValueError(f"a .npy file of numbers is needed ({error})") from error
        if isinstance(value, str) and len(re.findall(r"[\[(]", value)) > 1:
            value = [as_list(row) for row in re.findall(r"[\[(][^][()]*[])]", value)]
        is_matrix = isinstance(value, list | tuple | np.ndarray) and any(np.ndim(row) for row in value)
        return TypeAdapter(list[Numbers] if is_matrix else Numbers).validate_python(value)

    @model_validator(mode="after")
    def _admissible(self) -> Self:
        if (self.mean is None) != (self.covariance is None):
            raise ValueError("mean and covariance must be given together; got only one of them.")
        if self.test_epsilon and self.experiment != SyntheticSweep.experiment:
            raise ValueError(
                f"{self.experiment} chooses its own test attacks. Give test_epsilon to sweep.ipynb."
            )
        for mixture, _ in self._mixtures():
            mixture.radius(max(self.epsilon + (self.test_epsilon or [])))
        return self

    @property
    def mixture(self) -> GaussianMixture:
        """Eq. A1, or your own mixture. The lists of spectra and ``bayes_error`` play no part in it."""
        return GaussianMixture.paper() if self.mean is None else GaussianMixture(self.mean, self.covariance)

    def attacks(self, depth: int) -> set[tuple[float, float]]:
        """The ε of training and the ε of the test, for each model of this depth."""
        return {(epsilon, test) for epsilon in self.epsilon for test in self.test_epsilon or [epsilon]}

    def jobs(self) -> list[LinearJob]:
        """Jobs that draw the same tasks come next to each other, so that those are drawn once."""
        jobs, scaled = [], cache(_with_bayes_error)
        lengths, counts, depths = map(sorted, (self.demonstrations, self.tasks, self.depth))
        for seed, (mixture, labels), N, T, L in product(
            self.seeds, self._mixtures(), lengths, counts, depths
        ):
            own = {"seed": seed, "demonstrations": N, "tasks": T, "depth": L, "labels": labels}
            own["keep_checkpoints"] = self.keeps_checkpoints
            for epsilon, test in sorted(self.attacks(L)):
                task = scaled(mixture, test, self.bayes_error) if self.bayes_error else mixture
                jobs.append(self.job(self.experiment, task, epsilon=epsilon, test_epsilon=test, **own))
        return jobs

    def _mixtures(self) -> Iterator[tuple[GaussianMixture, dict[str, float]]]:
        """Each mixture, and the keys that name it in a record's config."""
        swept = [name for name in ("krylov_dimension", "condition", "dimension") if getattr(self, name)]
        if self.mean is not None and swept:
            raise ValueError(f"mean and covariance cannot be combined with {swept[0]}.")
        if not swept:
            yield self.mixture, {}
            return
        spectra = product(self.krylov_dimension or [10], self.condition or [1000.0], self.dimension or [100])
        # A single variance has no spread, whatever condition number is asked for.
        for r, condition, d in dict.fromkeys((r, c if r > 1 else 1.0, d) for r, c, d in spectra):
            mixture = GaussianMixture.from_spectrum(r, condition, d)
            sizes = {name: getattr(mixture, name) for name in swept if name != "condition"}
            yield mixture, {"condition": condition, **sizes}


def _with_bayes_error(mixture: GaussianMixture, epsilon: float, error: float) -> GaussianMixture:
    """Multiplying Σ by c keeps the Bayes direction h, and divides its z-score √(hᵀΣh) by √c."""
    h = robust_bayes(mixture, epsilon).direction
    factor = h @ mixture.covariance @ h / ndtri(error) ** 2
    # Rounded, so that every processor names the record alike.
    return GaussianMixture(mixture.mean, float(f"{factor:.6g}") * mixture.covariance)


class TasksSweep(SyntheticSweep):
    """The centre panel of Figure 1: adversarial models, by the number of pretraining tasks."""

    experiment: ClassVar = "tasks"
    presets: ClassVar = _presets(
        {"tasks": [10, 100, 1000]}, {"tasks": [10, 32, 100, 316, 1000, 3162, 10_000]}
    )


class DepthSweep(SyntheticSweep):
    """The left panel: adversarial models of each depth, and a standard model of the greatest."""

    experiment: ClassVar = "depth"
    presets: ClassVar = _presets(
        {"depth": [1, 2, 10]},
        {"depth": [1, 2, 3, 5, 10], "tasks": 40_000, "demonstrations": 100_000, "seeds": 3},
    )

    def attacks(self, depth: int) -> set[tuple[float, float]]:
        standard = {(0.0, epsilon) for epsilon in self.epsilon if depth == max(self.depth)}
        return super().attacks(depth) | standard


class DemonstrationsSweep(SyntheticSweep):
    """The right panel and Table A1: both kinds of training, by the number of demonstrations."""

    experiment: ClassVar = "demonstrations"
    presets: ClassVar = _presets(
        {"demonstrations": [100, 1000]}, {"demonstrations": [10, 50, 100, 500, 1000]}
    )

    def attacks(self, depth: int) -> set[tuple[float, float]]:
        return super().attacks(depth) | {(0.0, epsilon) for epsilon in self.epsilon}


class GridSweep(SyntheticSweep):
    """The models behind the book's sliders, with checkpoints. Standard ones are tested at the lower median ε."""

    experiment: ClassVar = "grid"
    keeps_checkpoints: ClassVar = True
    presets: ClassVar = _presets(
        {"seeds": 1, "depth": [1, 2], "condition": [1, 1000]},
        {
            "seeds": 1,
            "tasks": 512,
            "test_tasks": 4000,
            "epsilon": [0.04, 0.08, 0.12, 0.16],
            "depth": [1, 2, 3, 5, 10],
            "condition": [1, 10, 100, 1000],
        },
    )

    def attacks(self, depth: int) -> set[tuple[float, float]]:
        return {(epsilon, epsilon or median_low(self.epsilon)) for epsilon in (0.0, *self.epsilon)}
