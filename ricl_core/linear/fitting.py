"""Training any model on a reader's own contexts, through PyTorch's gradients."""

import math

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from ..theory.checks import Array, real_number, whole_number
from .loss import Threat, checked_norm
from .model import LinearTransformer
from .optimiser import Schedule, bfgs


def fit(
    model: LinearTransformer,
    contexts: Tensor,
    queries: Tensor,
    radius: float,
    steps: int = 2500,
    tolerance: float = 1e-3,
    norm: float | str = 2,
) -> Schedule:
    """Minimise Eq. 6 by BFGS, and leave the best weights in ``model``.

    It is slower than ``train``, but takes unrestricted weights, any tasks, and several queries a task.

    Args:
        model: the start. Small random weights serve, if the contexts' eigenvalues are at most about ten.
        contexts: one matrix a task, (T, d+1, d+1).
        queries: each times its label, (T, d) or (T, M, d).
        radius: the attack's length: ε√d in the ℓ₂ norm.
        steps: the most evaluations of the loss and its gradient.
        tolerance: it stops once the last third of its steps has gained less than this share of the loss.
        norm: of the attack, 2 or ``math.inf``. The second needs rotated tasks.
    """
    threat, steps = Threat(real_number("radius", radius), checked_norm(norm)), whole_number("steps", steps)
    tasks, d = len(contexts), contexts.shape[-1] - 1
    if queries.ndim not in (2, 3) or (len(queries), queries.shape[-1]) != (tasks, d):
        raise ValueError(
            f"queries must have shape ({tasks}, {d}) or ({tasks}, M, {d}); got {tuple(queries.shape)}."
        )
    parameters = list(model.parameters())
    start = parameters_to_vector(parameters).detach()
    contexts, queries = contexts.to(start.device), queries.to(start.device).reshape(tasks, -1, d)

    @torch.enable_grad()
    def objective(weights: Array) -> tuple[float, Array]:
        vector_to_parameters(start.new_tensor(weights), parameters)
        margins = threat.margins(model.direction(contexts)[:, None], queries)
        loss = nn.functional.softplus(-margins).mean()
        return loss.item(), parameters_to_vector(torch.autograd.grad(loss, parameters)).cpu().numpy()

    count, tolerance = math.prod(queries.shape[:2]), real_number("tolerance", tolerance)
    schedule = bfgs(objective, start.cpu().numpy(), steps, count, lambda: None, tolerance)
    vector_to_parameters(start.new_tensor(schedule.weights[-1]), parameters)
    return schedule
