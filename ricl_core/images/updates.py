"""One update of the softmax transformer, written once for every device."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from ..linear.scoring.pgd import pgd, random_starts
from ..linear.tokens import Tokens
from .model import SoftmaxTransformer
from .replay import Replayer


class Updater:
    """Appendix A.2's AdamW on the logistic loss of queries that PGD has attacked for ``attack_steps`` steps.

    With ``bfloat16``, matrices are multiplied in that type. On a GPU, updates are replayed as CUDA graphs. If
    ``features`` (rows, d) are given, they stay on the model's device, and the ``x`` and ``queries`` of an update hold
    one row number in place of each token.
    """

    def __init__(
        self,
        model: SoftmaxTransformer,
        attack_steps: int = 10,
        bfloat16: bool = False,
        features: Tensor | None = None,
    ) -> None:
        self.model, self.attack_steps, self.bfloat16 = model, attack_steps, bfloat16
        self.features = None if features is None else features.to(model.roles)
        weights: list[Tensor] = list(model.parameters())
        self.optimizer = torch.optim.AdamW(weights, betas=(0.9, 0.95), weight_decay=0.05, fused=True)
        self._gradient_norms = model.roles.new_zeros(())  # their sum, which is finite only if each was
        self.replayer = (
            Replayer(weights, self.optimizer, self._gradient_norms) if model.roles.is_cuda else None
        )

    @property
    def mode(self) -> str:
        """How updates run at present: ``cuda-graph`` or ``eager``."""
        return "cuda-graph" if self.replayer and self.replayer.graphs else "eager"

    def update(self, batch: Tokens, rate: float, radius: float, rng: np.random.Generator) -> None:
        """One step at this learning rate, on tasks that are on the CPU. A ``radius`` of 0 is standard training."""
        shape = (
            batch.queries.shape if self.features is None else (*batch.labels.shape, self.features.shape[1])
        )
        starts = random_starts(shape, rng) if radius else torch.empty(0)
        inputs = [*batch, starts]
        step = partial(self._step, radius)
        if self.replayer:
            kind = radius, batch.x.shape, batch.queries.shape
            self.replayer.run(step, kind, [torch.tensor(rate, dtype=torch.float32), *inputs])
        else:
            step(rate, *inputs)

    def require_finite(self) -> None:
        """Raise if any update's gradient overflowed. Updates do not look, since that would stall a GPU."""
        if not self._gradient_norms.isfinite():
            raise RuntimeError("Training diverged: a gradient was not finite.")

    def losses(
        self, batch: Tokens, radius: float, steps: int, starts: Tensor | np.random.Generator
    ) -> Tensor:
        """Each query's loss after ``steps`` steps of PGD, for tasks that are where the model is."""
        # One autocast block casts each weight once, and one reading of the context serves PGD and the loss.
        with torch.autocast(batch.x.device.type, torch.bfloat16, enabled=self.bfloat16):
            memory = self.model.read(batch.x, batch.y)
            fixed = [(keys.detach(), values.detach()) for keys, values in memory]
            score = partial(self.model.score, memory=fixed)
            queries = pgd(score, batch.queries, batch.labels, radius, steps, starts)
            return softplus(-batch.labels * self.model.score(queries, memory))

    def _step(self, radius: float, rate: float | Tensor, *inputs: Tensor) -> None:
        """Nothing here may read the card or copy from the host, or it could not be recorded."""
        x, y, queries, labels, starts = inputs
        if self.features is not None:
            x, queries = self.features[x[..., 0]], self.features[queries[..., 0]]
        batch = Tokens(x.float(), y.float(), queries.float(), labels.float())
        recording = starts.is_cuda and torch.cuda.is_current_stream_capturing()
        self.optimizer.param_groups[0].update(lr=rate, capturable=recording)
        self.optimizer.zero_grad()
        self.losses(batch, radius, self.attack_steps, starts).mean().backward()
        self._gradient_norms += torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()
