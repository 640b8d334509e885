"""CUDA graphs for the stand-in. Like real ones, they keep addresses and Python's numbers as they were when recorded."""

from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch.utils._python_dispatch import TorchDispatchMode  # the path that its documentation gives
from torch.utils._pytree import tree_leaves

_READS = ("aten::_local_scalar_dense", "aten::nonzero", "aten::equal")


def refuse_to_record(name):
    raise RuntimeError(f"CUDA error: operation not permitted when stream is capturing ({name})")


@dataclass
class Stream:
    device: torch.device

    def wait_stream(self, other):
        """Everything runs at once and in order here."""


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations, self.overwritten = [], []

    @contextmanager
    def recording(self):
        """A real recording computes nothing, so whatever this one writes is put back."""
        try:
            with self:
                yield
        finally:
            with torch._C.DisableTorchFunction():
                for tensor, before in reversed(self.overwritten):
                    tensor.data.copy_(before)

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if operation.name() in _READS:
            refuse_to_record(operation.name())
        for formal, given in zip(operation._schema.arguments, args, strict=False):
            if formal.alias_info and formal.alias_info.is_write:
                self.overwritten += [(tensor, tensor.clone()) for tensor in tree_leaves(given)]
        result = operation(*args, **kwargs)
        if not operation.is_view:
            self.operations.append((operation, args, kwargs, result))
        return result

    def replay(self):
        with torch.no_grad(), torch._C.DisableTorchFunction():
            for operation, args, kwargs, result in self.operations:
                for kept, fresh in zip(
                    tree_leaves(result), tree_leaves(operation(*args, **kwargs)), strict=True
                ):
                    if isinstance(kept, torch.Tensor):
                        kept.data.copy_(fresh)
