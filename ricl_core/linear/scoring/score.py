"""What ``evaluate`` asks of a model, and what it returns."""

import math
from collections.abc import Iterable
from dataclasses import InitVar, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...theory.checks import Array
from ..engines.engine import Engine
from ..loss import Threat
from ..runtime.progress import progress_bar


class Errors(NamedTuple):
    """Some tasks' errors with no attack and under attack, and on how many of them the model overflowed."""

    clean: Array
    robust: Array
    overflows: int


@dataclass(frozen=True)
class Score:
    """What ``evaluate`` returns. Errors are fractions.

    Attributes:
        clean_error: the mean error with no attack.
        robust_error: the mean error under the attack.
        cosine: between the robust Bayes direction and the model's at the population context (Figure A1),
            averaged over rotations. It is NaN if the model's direction is zero or overflows, if there is no
            such Bayes rule (your own tokens, the ℓ∞ norm, a radius past ‖μ‖), or if the model reads only tokens.
        overflows: test contexts on which the model overflowed. Each counts as wholly wrong.
        order: the Lanczos order of the test contexts; d if they were not compressed.
        compression_error: the largest relative error of θ at that order, against the dense recursion.
        attack: ``exact``, or ``pgd`` for a search, which may miss errors, so that ``robust_error`` is a lower bound.
        standard_error: of ``robust_error``, from its spread over tasks. It is NaN for a single task.
        conditions: what the model was tested on and against, as a record keeps it.
    """

    clean_error: float
    robust_error: float
    cosine: float
    overflows: int
    order: int
    compression_error: float
    attack: str = "exact"
    standard_error: float = math.nan
    conditions: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    # Not a field, so that `asdict(score)` stays small and fit for JSON.
    errors: InitVar[Errors | None] = None

    def __post_init__(self, errors: Errors | None) -> None:
        object.__setattr__(self, "errors", errors)

    @property
    def clean_errors(self) -> Array:
        """Each task's error with no attack, (T,)."""
        return vars(self)["errors"].clean

    @property
    def robust_errors(self) -> Array:
        """Each task's error under the attack, (T,)."""
        return vars(self)["errors"].robust


class Scoring(NamedTuple):
    """What ``evaluate`` hands to either route. ``conditions`` become the score's."""

    threat: Threat
    engine: Engine
    progress: bool
    conditions: dict[str, Any]

    def score(self, chunks: Iterable[Errors], **rest: Any) -> Score:
        """Work through the chunks under a progress bar, and average their errors."""
        parts, tasks = [], self.conditions["test_tasks"]
        with progress_bar("testing", tasks, "task", self.progress) as tick:
            for part in chunks:
                parts.append(part)
                tick(len(part.clean))
        clean, robust, overflows = zip(*parts, strict=True)
        whole = Errors(np.concatenate(clean), np.concatenate(robust), sum(overflows))
        means = float(whole.clean.mean()), float(whole.robust.mean())
        rest["standard_error"] = float(whole.robust.std(ddof=1) / math.sqrt(tasks)) if tasks > 1 else math.nan
        return Score(*means, overflows=whole.overflows, conditions=self.conditions, errors=whole, **rest)
