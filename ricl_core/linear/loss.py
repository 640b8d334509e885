"""The loss of Eq. 6. For a rule that is linear in the query, the worst attack has a closed form."""

import math
from typing import NamedTuple

import torch
from torch import Tensor


class Threat(NamedTuple):
    """An adversary who moves each query by at most ``radius`` in ``norm``, which is 2 or infinity."""

    radius: float
    norm: float = 2

    def cost(self, directions: Tensor) -> Tensor:
        """What the worst attack takes off the margin of each linear rule: Eq. A4, with the dual norm."""
        return self.radius * torch.linalg.vector_norm(directions, 2 if self.norm == 2 else 1, dim=-1)

    def margins(self, directions: Tensor, queries: Tensor) -> Tensor:
        """θ · query under the worst attack, for queries that are multiplied by their labels."""
        return (directions * queries).sum(dim=-1) - self.cost(directions)


def robust_loss(directions: Tensor, queries: Tensor, threat: Threat) -> Tensor:
    """The sum over tasks of log(1 + exp(−margin)), under the worst attack (Eq. A102)."""
    margins = threat.margins(directions.double(), queries)
    # Zero times a non-finite margin is NaN, so an overflow never passes for a perfect score.
    return (0 * margins - torch.nn.functional.logsigmoid(margins)).sum()


def checked_norm(norm: float | str) -> float:
    """2.0 or infinity, from a number or from its name."""
    name = str(norm).strip().lower().removeprefix("l")
    if name not in ("2", "2.0", "inf", "infinity", "∞"):
        raise ValueError(f"norm must be 2 or math.inf; got {norm!r}.")
    return 2.0 if name.startswith("2") else math.inf
