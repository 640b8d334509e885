"""Adversarial pretraining over a whole family of tasks, and its score on fresh ones."""

import math

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..theory.bayes import plug_in_rule, robust_bayes, robust_error
from ..theory.checks import whole_number
from .families import Family, Prompt, draw_prompts, varied_tasks
from .pretrained import PretrainedTransformer, spectral_direction, spectral_prompts
from .runtime.devices import resolve_device
from .runtime.memory import require_memory
from .runtime.progress import progress_bar
from .streams import stream

_DEPTH, _GATES = 16, (9, 11, 13, 15)
_BATCH, _RATE, _LONGEST_GRADIENT = 256, 0.1, 0.02
_MOST_STEPS = 10**6  # about half a day


def pretrain(
    family: Family = varied_tasks, tasks: int = 10_000, steps: int = 3000, seed: int = 0, device: str = "cpu"
) -> PretrainedTransformer:
    """Train 16 layers of four scalars by Adam, for the least mean robust error (Eq. A40) over a family of tasks.

    Args:
        family: takes a NumPy generator, and returns a ``GaussianMixture``, an attack's radius and a number of
            demonstrations. All three may differ from call to call, and so may the dimension.
        tasks: how many to draw, up to a million. Each gives one prompt, of up to 4,096 features.
        steps: updates, on 256 prompts each, up to a million.
        seed: of the tasks and batches.
        device: ``cpu``, ``cuda`` or ``cuda:N``. A GPU is no quicker at these sizes, so ``auto`` means the CPU.
    """
    place = resolve_device("cpu" if str(device).strip().lower() == "auto" else device)
    steps = whole_number("steps", steps, most=_MOST_STEPS)
    rng = stream(whole_number("seed", seed, least=0), "training")
    data = _training_set(family, tasks, rng, place)
    # The layers between the gates start nearly closed, which leaves the gates to decide how far the fit goes.
    start = [(0, -0.5) if n in _GATES else (-1, -3 if n > _GATES[0] else -0.8) for n in range(_DEPTH)]
    free = torch.tensor(start, dtype=torch.float64, requires_grad=True)
    adam = torch.optim.Adam([free], betas=(0.9, 0.99))
    with progress_bar("pretraining", steps, "step") as tick, torch.enable_grad():
        for step in range(steps):
            batch = torch.as_tensor(rng.integers(len(data[0]), size=_BATCH), device=place)
            s, m, label, mean, root, radius = (part[batch] for part in data)
            theta = spectral_direction(stable_layers(free).to(place), s, m, label)
            margin = (theta * mean).sum(-1) - radius[:, 0] * theta.norm(dim=-1)
            spread = (root @ theta[..., None]).norm(dim=(1, 2))
            adam.zero_grad()
            torch.special.ndtr(-margin / spread).mean().backward()
            torch.nn.utils.clip_grad_norm_(free, _LONGEST_GRADIENT, error_if_nonfinite=True)
            adam.param_groups[0]["lr"] = _RATE * min(1, 2 * (1 - step / steps))
            adam.step()
            tick()
    return PretrainedTransformer.from_coefficients(stable_layers(free).detach())


def stable_layers(free: Tensor) -> Tensor:
    """Coefficients (L, 4) that can neither overflow nor turn against m, whatever the (L, 2) numbers in ``free``.

    Every layer takes a least-squares step on the labels, too short to make any part of their residual grow. Most
    also flatten the features' spectrum. A gate instead divides its step by 1 + γ × the labels' mean square.
    """
    top, labels, layers = 1.0, 1.0, []  # bounds on the eigenvalues, and on that mean square
    zero, one = free.new_tensor([0, 1])
    for n, (shape, length) in enumerate(free):
        step = 2 * length.sigmoid() / top
        if n in _GATES:
            # The gain on the labels lies between 1 and 1 + γ, so this keeps it above 2/3.
            gamma = shape.exp() - 1 / 3
            layers.append((zero, one, -step * (1 + gamma.clamp(max=0)), gamma / labels))
            labels = labels * (1 + gamma) ** 2
        else:
            # From 1 / (3 top), where the peak below meets the top eigenvalue, to 1 / top, which sends that to zero.
            flatten = (1 + 2 * shape.sigmoid()) / (3 * top)
            layers.append((-flatten, -step, one, zero))
            top = 4 / (27 * flatten)  # the peak of s (1 − flatten × s)²
    return torch.stack([torch.stack(layer) for layer in layers])


def compare_rules(
    model: PretrainedTransformer, family: Family = varied_tasks, tasks: int = 20_000, seed: int = 0
) -> pd.DataFrame:
    """One row for each fresh task of a family, with the exact robust error (Eq. A40) of five rules.

    They are the ``model``, the same told of ``no_attack``, ``plug_in``, ``nearest_mean`` and robust ``bayes``. Its
    other columns: ``kappa`` (the radius over ‖μ‖), ``dimension``, ``demonstrations`` and the model's ``clean`` error.
    The limits on the tasks are those of ``pretrain``.
    """
    rows = []
    for mixture, radius, N, m, covariance in draw_prompts(family, tasks, stream(seed, "evaluation")):
        d, kappa = mixture.dimension, radius / np.linalg.norm(mixture.mean)
        told, untold = model.directions([m, m], [covariance, covariance], [radius, 0], N)
        rules = [told, untold, plug_in_rule(m, covariance, radius), m]
        errors = robust_error(mixture, rules, epsilon := radius / math.sqrt(d))
        rows.append(
            (kappa, d, N, *errors, robust_bayes(mixture, epsilon).error, robust_error(mixture, told, 0))
        )
    names = "kappa dimension demonstrations model no_attack plug_in nearest_mean bayes clean"
    return pd.DataFrame(rows, columns=names.split())


def _training_set(family: Family, tasks: int, rng: np.random.Generator, place: torch.device) -> list[Tensor]:
    """The prompts as the model sees them, then μ, a root of Σ and the radius, all along the eigenvectors of S."""

    def parts(prompt: Prompt) -> tuple[np.ndarray, ...]:
        mixture, radius, rows, half_gap, covariance = prompt
        require_memory(24 * tasks * mixture.dimension**2, place, tasks=tasks, d=mixture.dimension)
        axes, *seen = spectral_prompts(half_gap, covariance, radius, rows)
        return *seen, mixture.mean @ axes, np.sqrt(mixture.variances)[:, None] * axes, np.array([radius])

    columns = zip(*map(parts, draw_prompts(family, tasks, rng)), strict=True)
    return [torch.as_tensor(_stack_with_zeros(column), device=place) for column in columns]


def _stack_with_zeros(arrays: tuple[np.ndarray, ...]) -> np.ndarray:
    width = max(map(len, arrays))
    return np.array([np.pad(array, (0, width - len(array))) for array in arrays])
