"""Normal random numbers that are the same on every card.

CUDA's own generator deals its numbers out by thread, so they change with the count of processors. These come from
SplitMix64 (Steele, Lea and Flood, 2014), whose n-th output is a function of its key and n alone.
"""

import math

import torch
from torch import Tensor

# As signed integers, whose products wrap around to the same 64 bits.
_STRIDE, _FIRST, _SECOND = (n - 2**64 for n in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


def random_bits(keys: Tensor, count: int) -> Tensor:
    """The first ``count`` outputs for each of T keys, (T, count), in int64."""
    bits = keys[:, None] + _STRIDE * torch.arange(1, count + 1, device=keys.device)
    bits = (bits ^ _top(bits, 34)) * _FIRST
    bits = (bits ^ _top(bits, 37)) * _SECOND
    return bits ^ _top(bits, 33)


def keyed_normals(keys: Tensor, count: int) -> Tensor:
    """(T, count) standard normals in float32, on the keys' device, by Box and Muller's transform."""
    bits = random_bits(keys, math.ceil(count / 2))
    # Cards may round a logarithm differently. In float64, that is too little to show in the result.
    length = (-2 * ((_top(bits, 32).double() + 0.5) / 2**32).log()).sqrt()
    angle = (bits & 2**32 - 1).double() * (2 * math.pi / 2**32)
    return torch.cat([(length * angle.cos()).float(), (length * angle.sin()).float()], dim=1)[:, :count]


def _top(bits: Tensor, count: int) -> Tensor:
    """The leading ``count`` bits, without the copies of the sign that a shift brings in."""
    return (bits >> 64 - count) & 2**count - 1
