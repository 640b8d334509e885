"""Training and testing one linear transformer, as a job for a sweep."""

from dataclasses import dataclass, field
from typing import Any

from ..linear.engines.engine import Engine
from ..linear.evaluation import Score, evaluate
from ..linear.model import LinearTransformer
from ..linear.training import Plan, Run, require_room, train_each
from ..linear.training_set import TrainingSet
from ..theory import GaussianMixture, robust_bayes, standard_bayes

_CHECKPOINT_TASKS = 256


@dataclass(frozen=True)
class LinearJob:
    """``train`` then ``evaluate`` on one mixture. ``labels`` are further config keys that name the run."""

    experiment: str
    mixture: GaussianMixture
    epsilon: float
    test_epsilon: float
    seed: int
    depth: int
    tasks: int
    demonstrations: int
    steps: int
    test_tasks: int
    device: str = "auto"
    keep_checkpoints: bool = False
    labels: dict[str, Any] = field(default_factory=dict)
    optimiser: str = "adam"

    @property
    def config(self) -> dict[str, Any]:
        return {
            "experiment": self.experiment,
            "method": "transformer",
            "epsilon": float(self.epsilon),
            "test_epsilon": float(self.test_epsilon),
            **_attributes(self, "seed", "depth", "tasks", "demonstrations", "steps", "test_tasks"),
            # Adam goes unnamed, so that its records keep the identity that they were released with.
            **({} if self.optimiser == "adam" else {"optimiser": self.optimiser}),
            **self.labels,
            "family": "rotated Gaussian mixture",
            "mixture": self.mixture.as_dict(),
        }

    def engine(self) -> str:
        engine = Engine.choose(self.device)
        require_room(self.training_set(), engine, self.steps)
        return engine.name

    def training_set(self) -> TrainingSet:
        return TrainingSet(self.mixture, self.epsilon, self.depth, self.tasks, self.demonstrations, self.seed)

    def run(self) -> dict[str, Any]:
        plan = Plan(self.optimiser, self.steps)
        (run,) = train_each([self.training_set()], Engine.choose(self.device), plan)
        return self.assess(run)

    def assess(self, run: Run) -> dict[str, Any]:
        """Test a trained model, and give the record's keys."""
        score = self._test(run.model, self.test_tasks)
        metrics = _attributes(score, "clean_error", "robust_error", "cosine", "overflows") | {
            "loss": run.loss,
            "clean_bayes_error": standard_bayes(self.mixture).error,
            "robust_bayes_error": robust_bayes(self.mixture, self.test_epsilon).error,
        }
        # The Lanczos order may have changed the engine.
        outcome = {"metrics": metrics, **describe_run(run), "provenance": {"engine": run.engine}}
        outcome["diagnostics"] |= {
            f"test_{key}": getattr(score, key) for key in ("order", "compression_error", "standard_error")
        }
        if self.keep_checkpoints:
            outcome["checkpoints"] = [self._checkpoint(*checkpoint) for checkpoint in run.checkpoints]
        return outcome

    def _test(self, model: LinearTransformer, tasks: int) -> Score:
        return evaluate(
            model, self.mixture, self.test_epsilon, self.demonstrations, tasks, self.seed, self.device
        )

    def _checkpoint(self, step: int, loss: float, model: LinearTransformer) -> dict[str, Any]:
        score = self._test(model, min(self.test_tasks, _CHECKPOINT_TASKS))
        numbers = {"loss": loss, "clean_error": score.clean_error, "robust_error": score.robust_error}
        assert model.coefficients is not None
        return {
            "step": step,
            **{key: float(f"{value:.6g}") for key, value in numbers.items()},
            "coefficients": [[float(f"{value:.7g}") for value in row] for row in model.coefficients.tolist()],
        }


def describe_run(run: Run) -> dict[str, Any]:
    """A record's ``coefficients`` and ``diagnostics``."""
    assert run.model.coefficients is not None
    notes = _attributes(
        run, "schedule", "step", "updates", "stopped", "warning", "order", "compression_error"
    )
    notes["diverged"] = {each.name: len(each.losses) for each in run.schedules if each.diverged}
    return {"coefficients": run.model.coefficients.tolist(), "diagnostics": notes}


def _attributes(source: object, *names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}
