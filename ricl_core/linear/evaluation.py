"""Scoring any model on fresh tasks, with each task's error in closed form wherever it has one."""

import math
from typing import Any

import torch

from ..theory import GaussianMixture
from ..theory.checks import MAX_TEST_TASKS, real_number, whole_number
from .engines.engine import Engine
from .loss import Threat, checked_norm
from .sampling import TaskSource
from .scoring.models import Model, at_test_time, linear_transformer_in
from .scoring.on_contexts import score_on_contexts
from .scoring.on_tokens import score_on_tokens
from .scoring.score import Score as Score, Scoring
from .tokens import Tokens, checked_tokens, fingerprint, sample_tokens


@torch.inference_mode(False)  # the attacks need gradients, whatever the caller's mode
@torch.no_grad()
def evaluate(
    model: Model,
    mixture: GaussianMixture | Tokens | tuple[Any, ...],
    epsilon: float = 0.08,
    demonstrations: int = 1000,
    tasks: int | None = None,
    seed: int = 1,
    device: str | torch.device = "auto",
    *,
    norm: float | str = 2,
    radius: float | None = None,
    engine: str = "auto",
    progress: bool = True,
) -> Score:
    """A model's errors with no attack, and with each query attacked.

    A rule that is linear in the query gets the exact attack, and on a mixture the exact error of Eq. A40. Any other
    gets the worse of PGD and an attack that needs no gradient, on 200 queries a task if they come from a mixture.
    A model that is not a ``LinearTransformer`` counts as linear if it proves so, to within rounding, at every query
    and at its worst attack.

    Test tasks are separate from training ones, even for the same seed. Four-scalar models that are scored one after
    another with the same mixture, sizes and seed share their contexts, which saves most of the time.

    Args:
        model: a module or function from x (T, N, d), y (T, N) and queries (T, M, d) to scores (T, M), or
            what ``load_model`` or ``pretrained`` gives. A score's sign is the answer.
        mixture: the task family, or tasks of your own, as ``Tokens`` or ``(x, y, queries, labels)``.
        epsilon: the attack's strength. Its radius is ε√d in the ℓ₂ norm, and ε in ℓ∞, whose ball just fits inside.
        demonstrations: N, in each task of a mixture.
        tasks: how many to draw from a mixture: 40,000 for a ``LinearTransformer``, and 1,000 for other models.
        seed: fixes those tasks, and the attacks' random choices.
        device: as in ``train``, like ``engine`` and ``progress``. It serves four-scalar models under an ℓ₂
            attack. Any other model runs where its weights are.
        norm: 2 or ``math.inf``.
        radius: the attack's radius itself, in place of ``epsilon``. Either may be of any size.
    """
    norm, seed = checked_norm(norm), whole_number("seed", seed, least=0)
    family = mixture if isinstance(mixture, GaussianMixture) else checked_tokens(mixture)
    d = family.x.shape[-1] if isinstance(family, Tokens) else family.dimension
    unit = math.sqrt(d) if norm == 2 else 1.0
    if radius is not None:
        epsilon = real_number("radius", radius) / unit
    epsilon = real_number("epsilon", epsilon)
    threat = Threat(epsilon * unit if radius is None else float(radius), norm)
    if hasattr(model, "under_attack"):  # as what load_model and pretrained give have
        model = model.under_attack(epsilon * math.sqrt(d))
    if not callable(model):
        raise ValueError(
            f"model must map (x, y, queries) to scores, as run.model does; got {type(model).__name__}."
        )
    conditions = {
        "test_epsilon": epsilon,
        "test_radius": threat.radius,
        "norm": f"{norm:g}",
        "test_seed": seed,
    }
    scoring = Scoring(threat, Engine.choose(device, engine), progress, conditions)

    with at_test_time(model) as model:
        if isinstance(family, Tokens):
            T, N = family.y.shape
            conditions |= {"test_tasks": T, "test_demonstrations": N, "fingerprint": fingerprint(family)}
            return score_on_tokens(model, family, scoring)

        # A linear transformer reads a prompt only through its context, and those are cheap to draw.
        N = whole_number("demonstrations", demonstrations)
        linear = linear_transformer_in(model, sample_tokens(family, 1, min(N, 256), queries=8))
        default = 40_000 if linear else 1000
        T = whole_number("tasks", default if tasks is None else tasks, most=MAX_TEST_TASKS)
        source = TaskSource(family.aligned, T, N, seed, "evaluation")
        conditions |= {"test_tasks": T, "test_demonstrations": N, "mixture": family.as_dict()}
        if linear:
            return score_on_contexts(linear, family, source, scoring)
        return score_on_tokens(model, source, scoring)
