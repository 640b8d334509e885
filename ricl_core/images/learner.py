"""The certified learner: Eq. 4 with diagonal P and Q, pretrained on pairs of image classes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ..linear.runtime.progress import progress_bar
from ..linear.tokens import Tokens
from .certificates import SMOOTHING, centred, deviations, fitted_thresholds, polished, positions
from .episodes import pretraining_episodes
from .features import Classes
from .protocol import Protocol, stream
from .training import rate_factor

PEAK_RATE = 0.03


class DiagonalTransformer(nn.Module):
    """Eq. 4 with P = diag(0, …, 0, 1) and a diagonal Q, whose feature entries are learned.

    Only the labels change from layer to layer. The first layer turns them into the residuals of a linear fit, and
    each later one takes a step of gradient descent on those, with its own step size for every component.

    ``model(x, y, queries)`` centres each task, polishes θ and places the boundary on its demonstrations, and gives each
    query's signed distance from that boundary. The sign is the answer, and no shorter move can change it.

    Args:
        depth: the number of layers, L.
        variances: of the d features. With `radius`, they set the steps that training starts from.
        radius: the attack's length, ε√d.
    """

    start: Tensor
    rank: Tensor

    def __init__(self, depth: int, variances: Tensor, radius: float) -> None:
        super().__init__()
        self.radius = radius
        shares = torch.tensor([1.0] + [-2 / depth] * (depth - 1))
        rank = torch.arange(1, len(variances) + 1).log()
        self.register_buffer("start", 0.3 * shares[:, None] / (variances + 4 * radius**2))
        self.register_buffer("rank", rank / rank[-1])
        # Logarithms of factors on the steps: one a component, and for each layer a line over the components.
        self.components = nn.Parameter(torch.zeros(len(variances)))
        self.levels = nn.Parameter(torch.zeros(depth, 1))
        self.slopes = nn.Parameter(torch.zeros(depth, 1))

    def forward(self, x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
        task = centred(Tokens(x, y, queries, y))
        theta = self.polished_directions(task)
        return positions(task.queries, theta) - fitted_thresholds(task, theta, self.radius)

    def steps(self) -> Tensor:
        """The feature entries of each layer's Q, (L, d)."""
        return self.start * torch.exp(self.components + self.levels + self.slopes * self.rank)

    def matrices(self) -> tuple[Tensor, Tensor]:
        """P and Q for ``LinearTransformer.from_matrices``, each (L, d+1, d+1)."""
        q = nn.functional.pad(self.steps(), (0, 1))
        q[0, -1] = -2  # the labels' mean square is 1, so this turns y into -y
        p = torch.zeros_like(q)
        p[:, -1] = 1
        return torch.diag_embed(p), torch.diag_embed(q)

    def directions(self, episodes: Tokens) -> Tensor:
        """θ of each task's prompt, (T, d). A query scores θ · query."""
        x, y = episodes.x, episodes.y
        first, *later = self.steps() / x.shape[1]
        theta = first * (y[:, None] @ x)
        for step in later:
            residuals = theta @ x.mT - y[:, None]
            theta = theta + step * (residuals @ x)
        return theta[:, 0]

    def polished_directions(self, episodes: Tokens) -> Tensor:
        """θ of each centred prompt after ``polished``, which trusts a component as far as the first layer does."""
        first = self.steps()[0]
        return polished(episodes, self.directions(episodes), self.radius, (first / first.max()) ** 2)

    def loss(self, episodes: Tokens) -> Tensor:
        """A smoothed share of centred queries that lie within the radius of an error."""
        theta = self.directions(episodes)
        width = SMOOTHING * deviations(positions(episodes.x, theta.detach()))
        margins = episodes.labels * positions(episodes.queries, theta) - self.radius
        return torch.sigmoid(-margins / width).mean()


@torch.enable_grad()
def pretrain_learners(
    classes: Classes,
    protocol: Protocol,
    radius: float,
    depths: Sequence[int],
    seed: int,
    device: torch.device | str = "cpu",
) -> list[DiagonalTransformer]:
    """One learner for each depth, left on the CPU. They share their tasks, and take one Adam update an epoch."""
    variances = torch.from_numpy(np.concatenate(classes.train).var(axis=0))
    learners = [DiagonalTransformer(depth, variances, radius) for depth in depths]
    together = nn.ModuleList(learners).to(device)
    optimizer = torch.optim.Adam(together.parameters(), betas=(0.9, 0.95))
    with progress_bar("certified", protocol.epochs, "epoch") as tick:
        for epoch in range(protocol.epochs):
            episodes = pretraining_episodes(classes, protocol, stream(seed, "certified", epoch))
            episodes = centred(Tokens(*(field.to(device) for field in episodes)))
            optimizer.param_groups[0]["lr"] = PEAK_RATE * rate_factor(epoch, protocol.epochs)
            optimizer.zero_grad()
            for learner in learners:
                learner.loss(episodes).backward()
            optimizer.step()
            tick()
    together.cpu().requires_grad_(False)
    return learners
