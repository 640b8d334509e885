"""Replaying an update as a CUDA graph: one launch from Python, in place of thousands of small ones."""

from collections.abc import Callable, Hashable, Sequence

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from ..linear.runtime.devices import first_line, warn_once

_TOLERANCE = 0.01  # of the weights' movement, in case a library rounds differently inside a graph


class Replayer:
    """Runs updates on one GPU.

    The first update of each kind runs eagerly, which warms the libraries up. The second is recorded, and its
    replay is compared with an eager one. The rest are replayed, unless any recording has failed that check.
    """

    def __init__(self, weights: list[Tensor], optimizer: torch.optim.Optimizer, *totals: Tensor) -> None:
        """An update may change ``weights``, the state of their ``optimizer``, and ``totals``."""
        self.weights, self.optimizer, self.totals = weights, optimizer, totals
        self.stream = torch.cuda.Stream(weights[0].device)  # the default stream cannot record
        self.inputs: dict[Hashable, list[Tensor]] = {}  # a graph always reads the same memory
        self.graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}
        self.failed = False

    def run(self, update: Callable[..., None], kind: Hashable, inputs: Sequence[Tensor]) -> None:
        """Call ``update`` on the card's copy of ``inputs``. Updates of one ``kind`` may differ in nothing else."""
        is_warm, usual = kind in self.inputs, torch.cuda.current_stream(self.stream.device)
        self.stream.wait_stream(usual)
        with torch.cuda.stream(self.stream):
            if not is_warm:
                self.inputs[kind] = [torch.empty_like(part, device=self.stream.device) for part in inputs]
            for buffer, part in zip(self.inputs[kind], inputs, strict=True):
                buffer.copy_(part.pin_memory(), non_blocking=True)  # so that the host need not wait
            if kind in self.graphs:
                self.graphs[kind].replay()
            elif is_warm and not self.failed:
                self._record(update, kind)
            else:
                update(*self.inputs[kind])
        usual.wait_stream(self.stream)

    def _record(self, update: Callable[..., None], kind: Hashable) -> None:
        """Try a graph, undo what it did, and make the same update eagerly. Keep the graph if the two agree."""
        moments = [tensor for own in self.optimizer.state.values() for tensor in own.values()]
        saved = [
            (tensor.detach(), tensor.detach().clone()) for tensor in (*self.weights, *moments, *self.totals)
        ]
        graph, start, fault = torch.cuda.CUDAGraph(), self._position(), None
        try:
            with torch.cuda.graph(graph, stream=self.stream):
                update(*self.inputs[kind])
            graph.replay()
        except RuntimeError as error:
            fault = f"recording failed ({first_line(error)})"
        replayed = self._position()
        for tensor, copy in saved:
            tensor.copy_(copy)
        update(*self.inputs[kind])
        eager = self._position()
        if not fault and torch.dist(replayed, eager) <= _TOLERANCE * torch.dist(start, eager):
            self.graphs[kind] = graph
        else:
            self.graphs, self.failed = {}, True
            cause = fault or "a replayed update differs from an eager one"
            warn_once(f"Training without CUDA graphs, which is several times slower, because {cause}.")

    def _position(self) -> Tensor:
        return parameters_to_vector(self.weights).detach()
