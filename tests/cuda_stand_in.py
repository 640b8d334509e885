"""A stand-in for CUDA, so that the GPU path's device logic runs on any machine.

Every number stays on the CPU, but each storage remembers the card that it was sent to, and tensors report that card.
Mixing devices fails as it does in CUDA. Triton's kernels run in its interpreter. A CUDA graph replays the operations
that it recorded, and a recording fails if it reads the card or copies from the host. None of this shows anything about
speed, races or a card's own rounding.
"""

from collections import Counter
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ricl_core.linear.engines import gpu_engine
from tests.graph_stand_in import Graph, Stream, refuse_to_record

_MAY_MIX = {"copy_", "grad", "backward", "__set__", "_has_compatible_shallow_copy_type"}
_READS = {"item", "tolist", "nonzero", "__bool__", "__float__", "__int__", "__index__"}
_IN_PLACE = {"__setitem__", "__iadd__", "__isub__", "__imul__", "__itruediv__"}


@dataclass(frozen=True)
class Card:
    name: str = "Stand-in"
    major: int = 9
    minor: int = 0
    total_memory: int = 2**31
    multi_processor_count: int = 2
    error: str | None = None  # what any work on it raises


def card_of(tensor):
    """The index of the card that holds a tensor, or None for the CPU."""
    return None if tensor.layout != torch.strided else getattr(tensor.untyped_storage(), "card", None)


def tensors_in(value):
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, Tensor) else []


class StandIn(TorchFunctionMode):
    """``counts`` has the launches of each kernel, and the ``waits``: reads of a card, and copies to or from one."""

    def __init__(self, cards):
        super().__init__()
        self.cards, self.current, self.counts, self.in_kernel = cards, 0, Counter(), False
        self.recording = False

    def _wait(self, name):
        self.counts["waits"] += 1
        if self.recording:
            refuse_to_record(name)

    @contextmanager
    def graph(self, graph, stream):
        self.recording = True
        try:
            with graph.recording():
                yield
        finally:
            self.recording = False

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        if self.in_kernel or name == "_parse_to":
            return function(*args, **kwargs)
        inputs = tensors_in([args, list(kwargs.values())])
        if name == "pin_memory":
            return args[0].clone()
        if name == "copy_" and card_of(args[0]) != card_of(args[1]):
            self._wait(name)
        if name in ("to", "cpu", "cuda") or kwargs.get("device") is not None:
            return self._place(function, name, args, kwargs, inputs)
        card = card_of(inputs[0]) if inputs and name in _MAY_MIX else self._common_card(name, args, inputs)
        if card is None:
            return function(*args, **kwargs)
        if function == Tensor.device.__get__:
            return torch.device("cuda", card)
        if function in (Tensor.is_cuda.__get__, Tensor.is_cpu.__get__):
            return function == Tensor.is_cuda.__get__
        if name == "numpy" and kwargs.get("force"):
            self._wait(name)
            return function(*args, **kwargs).copy()
        if name in ("numpy", "__array__"):
            raise TypeError(f"can't convert cuda:{card} device type tensor to numpy.")
        if name in _READS or name == "new_tensor":
            self._wait(name)
        return self._tag(function(*args, **kwargs), card)

    def _common_card(self, name, args, inputs):
        if name in ("__getitem__", "__setitem__"):  # indices may stay on the CPU
            indices = [index for index in tensors_in(args[1]) if card_of(index) is not None]
            inputs = [args[0], *indices, *tensors_in(args[2:])]
        written = name in _IN_PLACE or (name.endswith("_") and not name.endswith("__"))
        cards = {card_of(tensor) for tensor in inputs if tensor.ndim or card_of(tensor) is not None}
        cards |= {card_of(tensor) for tensor in inputs[:1] if written}  # but a CPU scalar may join any
        if len(cards) > 1:
            found = sorted("cpu" if card is None else f"cuda:{card}" for card in cards)
            raise RuntimeError(f"Expected all tensors to be on the same device, but {name} found {found}.")
        return next(iter(cards), None)

    def _place(self, function, name, args, kwargs, inputs):
        """Run a call that names a device on the CPU, and put its result on that device."""
        target = kwargs.get("device")
        kwargs = {**kwargs, "device": "cpu"} if target is not None else kwargs
        if name in ("cpu", "cuda"):
            function, target, args, kwargs = Tensor.cpu, target or (*args, name)[1], args[:1], {}
        elif name == "to" and len(args) > 1 and isinstance(args[1], str | int | torch.device):
            target, args = args[1], (args[0], "cpu", *args[2:])
        card = card_of(inputs[-1]) if target is None else self.index(target)
        result = function(*args, **kwargs)
        if inputs and card_of(inputs[0]) != card and not name.endswith("_like"):
            self._wait(name)
            result = result.clone()
        elif name in ("tensor", "as_tensor") and not inputs and card is not None:
            self._wait(name)
            result = result.clone()  # it may share an array's memory
        return self._tag(result, card)

    def _tag(self, result, card):
        if card is not None and self.cards[card].error:
            raise RuntimeError(self.cards[card].error)
        for tensor in tensors_in(result):
            tensor.untyped_storage().card = card
        return result

    def index(self, device=None):
        """The card that torch would take ``device`` to mean, or None for the CPU."""
        device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device or "cuda")
        if device.type != "cuda":
            return None
        return self.current if device.index is None else device.index

    def properties(self, device=None):
        return self.cards[self.index(device)]

    def set_device(self, device):
        self.current = self.index(device)

    @contextmanager
    def device(self, device):
        before, card = self.current, self.index(device)
        self.current = before if card is None else card
        try:
            yield
        finally:
            self.current = before


@dataclass
class _Kernel:
    """Triton launches on the current card, so that is where every tensor must be."""

    name: str
    kernel: object
    mode: StandIn

    def __getitem__(self, grid):
        def launch(*args, **options):
            self.mode.in_kernel = True
            try:
                for place, argument in enumerate(args):
                    if isinstance(argument, Tensor):
                        if card_of(argument) != self.mode.current:
                            raise ValueError(f"Pointer argument (at {place}) cannot be accessed from Triton.")
                        assert argument.is_contiguous()
                self.mode.counts[self.name] += 1
                with np.errstate(all="ignore"):  # a card overflows in silence
                    self.kernel[grid](*args, **options)
            finally:
                self.mode.in_kernel = False

        return launch


def _by_card(lists, with_indices=False, group=torch._C._group_tensors_by_device_and_dtype):
    """Optimisers group their tensors in C++, which knows nothing of the cards."""
    groups = group(lists, with_indices).items()
    return {(members[0][0][0].device, dtype): members for (_, dtype), members in groups}


def install(patch, *cards):
    """Have ``torch.cuda`` report these cards, or one. Tensors go to them inside the mode that this returns."""
    mode = StandIn(cards or (Card(),))
    answers = SimpleNamespace(
        device_count=lambda: len(mode.cards),
        is_initialized=lambda: True,
        current_device=lambda: mode.current,
        set_device=mode.set_device,
        device=mode.device,
        synchronize=lambda device=None: None,
        Stream=Stream,
        current_stream=Stream,
        stream=nullcontext,
        CUDAGraph=Graph,
        graph=mode.graph,
        is_current_stream_capturing=lambda: mode.recording,
        get_arch_list=lambda: ["sm_75", "sm_80", "sm_90", "compute_90"],
        get_device_properties=mode.properties,
        get_device_name=lambda device=None: mode.properties(device).name,
        get_device_capability=lambda device=None: (
            mode.properties(device).major,
            mode.properties(device).minor,
        ),
        is_bf16_supported=lambda including_emulation=True: (
            including_emulation or mode.properties().major >= 8
        ),
        mem_get_info=lambda device=None: (mode.properties(device).total_memory,) * 2,
    )
    for name, answer in vars(answers).items():
        patch.setattr(torch.cuda, name, answer)
    if find_spec("triton"):
        from ricl_core.linear.engines import gpu_kernels

        for name in ("task_gradients", "adam_step"):
            patch.setattr(gpu_kernels, name, _Kernel(name, getattr(gpu_kernels, name), mode))
    patch.setattr(
        gpu_engine, "CHUNK", 4
    )  # the first check takes more tasks than this, and the interpreter is slow
    patch.setattr(torch._C, "_group_tensors_by_device_and_dtype", _by_card)
    return mode
