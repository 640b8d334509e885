"""The final evaluation: FAB and APGD-CE (Croce and Hein, 2020), from the pyautoattack library.

The library expects images in [0, 1] and one logit a class. Given anything else it finds fewer adversarial
examples and raises no error, so `_Boxed` translates, and `attack` believes only what it can check.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from pyautoattack.autopgd_base import APGDAttack
from pyautoattack.fab_pt import FABAttack_PT
from torch import Tensor

from ..linear.scoring.pgd import Scorer, into_ball, pgd
from ..linear.tokens import Tokens
from .protocol import stream

Reader = Callable[[Tensor, Tensor], Scorer]  # demonstrations and labels to a scorer of (T, M, d) queries
ITERATIONS, PGD_STEPS = 100, 20
TASKS_AT_ONCE = 9  # on a CPU
GPU_TOKENS = 8192  # at once: 68 of the paper's tasks, which has 45 in a test


@dataclass(frozen=True)
class Outcome:
    """What the attacks found for each query.

    `distances` (T, M) is the length of the shortest shift that was seen to cause an error: 0 for a query that
    is wrong anyway, inf if none was found. `shifts` (T, M, d) holds those that lie in the ball, else zeros.
    """

    distances: Tensor
    shifts: Tensor


@torch.no_grad()
def attack(
    reader: Reader, episodes: Tokens, radius: float, seed: int, methods: Sequence[str] = ("fab", "apgd")
) -> Outcome:
    """Run `methods` ("fab", "apgd", "pgd") in turn, each on the queries that are still unbroken.

    FAB goes first because it seeks the nearest error, wherever that is, and so speaks for every radius.
    """
    if not radius > 0 or not set(methods) <= {"fab", "apgd", "pgd"}:
        raise ValueError(
            f"Needed a positive radius and methods among fab, apgd, pgd, got {radius}, {methods}"
        )
    x, y, queries, labels = episodes
    distances = torch.where(labels * reader(x, y)(queries) > 0, torch.inf, 0.0)
    shifts = torch.zeros_like(queries)
    size = tasks_at_once(queries.device, x.shape[1] + queries.shape[1])
    for method in methods:
        unbroken = distances > radius
        # Tasks with equally many unbroken queries share a batch, and those queries move to its front.
        counts = unbroken.sum(dim=1)
        order = counts.argsort(descending=True, stable=True)[: int(counts.count_nonzero())]
        for start in range(0, len(order), size):
            tasks = order[start : start + size]
            front = unbroken[tasks].int().argsort(dim=1, descending=True, stable=True)[:, : counts[tasks[0]]]
            at = tasks[:, None], front
            score = reader(x[tasks], y[tasks])
            found = _search(method, score, queries[at], labels[at], radius, seed, start)
            length = found.norm(dim=-1)
            better = ~(labels[at] * score(queries[at] + found) > 0) & (length < distances[at])
            distances[at] = torch.where(better, length, distances[at])
            shifts[at] = torch.where((better & (length <= radius))[..., None], found, shifts[at])
    return Outcome(distances, shifts)


def tasks_at_once(device: torch.device, tokens: int) -> int:
    """How many tasks of this length share a batch.

    Random starts are drawn a batch at a time, so the size must not depend on the card or on its free memory.
    """
    return TASKS_AT_ONCE if device.type == "cpu" else max(TASKS_AT_ONCE, GPU_TOKENS // tokens)


def _search(
    method: str, score: Scorer, queries: Tensor, labels: Tensor, radius: float, seed: int, block: int
) -> Tensor:
    rng = stream(seed, method, block)
    inside = radius * (1 - 1e-5)  # so that rounding cannot carry a shift out of the ball
    if method == "pgd":
        return into_ball(pgd(score, queries, labels, radius, PGD_STEPS, rng) - queries, inside)
    boxed = _Boxed(score, queries, radius)
    settings = {"norm": "L2", "n_iter": ITERATIONS, "eps": radius / boxed.side, "device": queries.device}
    # `attack_single_run` keeps every row in its place. `perturb` drops rows, which would mix up the tasks.
    if method == "fab":
        found = FABAttack_PT(boxed, **settings).attack_single_run(boxed.points)
        return boxed.shifts(found) * 1.001  # FAB stops on the boundary, where rounding decides the sign
    apgd = APGDAttack(boxed, loss="ce", **settings)
    apgd.init_hyperparam(boxed.points)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        worst, *_ = apgd.attack_single_run(boxed.points, (labels > 0).long().flatten())
    return into_ball(boxed.shifts(worst), inside)


class _Boxed:
    """A scorer as the library needs it: rows in the unit box go in, and two modest logits come out."""

    def __init__(self, score: Scorer, queries: Tensor, radius: float) -> None:
        self.score, self.queries = score, queries
        # Each query sits in the middle of its own box. One scale for all coordinates keeps the ball a ball.
        self.side = 8 * radius
        self.points = torch.full_like(queries, 0.5).flatten(end_dim=-2)
        # Large scores saturate the cross-entropy, whose gradient then rounds to zero.
        self.temperature = score(queries).nan_to_num(0, 0, 0).abs().max().clamp_min(1e-30)

    def shifts(self, points: Tensor) -> Tensor:
        return ((points - 0.5) * self.side).view_as(self.queries)

    def __call__(self, points: Tensor) -> Tensor:
        scores = self.score(self.queries + self.shifts(points)).flatten() / self.temperature
        if points.requires_grad:
            # FAB differentiates once for each logit. Handing it the tangent plane saves a backward pass.
            (gradient,) = torch.autograd.grad(scores.sum(), points)
            scores = scores.detach() + ((points - points.detach()) * gradient).sum(dim=-1)
        return torch.stack([torch.zeros_like(scores), scores], dim=-1)
