"""The CPU engine's loss and gradient, fused, for WIDTH tasks at a time.

With H = G Q G and K = H Q G, a layer is G ← G + P H + H P + P K P, and all three matrices are symmetric.
The label is index 0 here, so that the first G is tridiagonal and layer l's has half-bandwidth 3ˡ.
Matrices are n×n with n a multiple of 4, and are named by their offsets into the workspace ``w``.
The manual's page on the fast path derives the adjoint.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from .compiling import compiled, inlined
from .lanes import WIDTH, as_lanes, claim, fma, splat
from .tape import LABEL, TIMES_G, Tape, formed_layers, record

Floats = NDArray[np.float32]
Workspace = Any  # a pointer to Lanes

_pasted = numba.njit(inline="always")  # into its one caller, since each level of calls is optimised anew

_FULL, _UPPER = np.int64(0), np.int64(1)  # a plain int would compile a copy of _product for each value
_BANDS = tuple(3**layer for layer in range(8))


def layout(n: int, depth: int) -> tuple[int, int, int, int, int]:
    """Where the workspace's parts start, and where it ends.

    It opens with G, S (the features' share of G²), H and K for each formed layer. Then come scratch
    (Ḡ and two temporaries), the tape's vectors, their adjoints, and the gradient.
    """
    scratch, length = 4 * n * n * formed_layers(depth), n * (len(record(depth)) + 2)
    vectors = scratch + 3 * n * n
    return scratch, vectors, vectors + length, vectors + 2 * length, vectors + 2 * length + 4 * depth


@inlined
def _product(w: Workspace, out: int, a: int, g: int, n: int, band: int, upper: int) -> None:
    """out = A G. With ``upper`` = 1: only tiles that meet the upper triangle, and no label term."""
    for j in range(0, n, 2):  # a 4×2 tile and its operands fit AVX2's 16 registers
        for i in range(0, j + 2 if upper else n, 4):
            c00 = c01 = c10 = c11 = c20 = c21 = c30 = c31 = splat(0.0)
            for k in range(max(upper, j - band), min(n, j + 2 + band)):
                left, right = a + i * n + k, g + k * n + j
                g0, g1 = w[right], w[right + 1]
                a0, a1, a2, a3 = w[left], w[left + n], w[left + 2 * n], w[left + 3 * n]
                c00, c01, c10, c11 = fma(a0, g0, c00), fma(a0, g1, c01), fma(a1, g0, c10), fma(a1, g1, c11)
                c20, c21, c30, c31 = fma(a2, g0, c20), fma(a2, g1, c21), fma(a3, g0, c30), fma(a3, g1, c31)
            at = out + i * n + j
            w[at], w[at + 1], w[at + n], w[at + n + 1] = c00, c01, c10, c11
            at += 2 * n
            w[at], w[at + 1], w[at + n], w[at + n + 1] = c20, c21, c30, c31


@inlined
def _times_vector(w: Workspace, out: int, g: int, vector: int, addend: int, n: int) -> None:
    """out = G vector + addend."""
    for i in range(0, n, 4):
        c0, c1, c2, c3 = w[addend + i], w[addend + i + 1], w[addend + i + 2], w[addend + i + 3]
        for k in range(n):
            x, at = w[vector + k], g + k * n + i
            c0, c1 = fma(x, w[at], c0), fma(x, w[at + 1], c1)
            c2, c3 = fma(x, w[at + 2], c2), fma(x, w[at + 3], c3)
        w[out + i], w[out + i + 1], w[out + i + 2], w[out + i + 3] = c0, c1, c2, c3


@inlined
def _weights(coefficients: Any, layer: int, n: int) -> Any:
    """The layer's four scalars, and the half-bandwidth of its G."""
    px, py = splat(coefficients[layer, 0]), splat(coefficients[layer, 1])
    band = _BANDS[layer] if layer < len(_BANDS) else n
    return px, py, splat(coefficients[layer, 2]), splat(coefficients[layer, 3]), band


@inlined
def _layer(w: Workspace, coefficients: Any, layer: int, n: int) -> None:
    """Fill this layer's S, H and K, and the next layer's G."""
    px, py, qx, qy, band = _weights(coefficients, layer, n)
    g = 4 * n * n * layer
    s, h, k, after = g + n * n, g + 2 * n * n, g + 3 * n * n, g + 4 * n * n
    _product(w, s, g, g, n, band, _UPPER)
    for i in range(n):
        label = qy * w[g + i]
        for j in range(i, n):
            w[h + i * n + j] = w[h + j * n + i] = fma(qx, w[s + i * n + j], label * w[g + j])
    _product(w, k, h, g, n, band, _UPPER)
    for i in range(n):
        label, pi = qy * w[h + i], px if i else py
        plus, times = pi + px, pi * px
        for j in range(i, n):
            at = i * n + j
            w[k + at] = kij = fma(qx, w[k + at], label * w[g + j])
            w[after + at] = w[after + j * n + i] = fma(times, kij, fma(plus, w[h + at], w[g + at]))
    w[after] = w[g] + (py + py) * w[h] + py * py * w[k]  # the one entry whose column is the label's


@inlined
def _layer_adjoint(w: Workspace, coefficients: Any, layer: int, n: int, bar: int, grad: int) -> None:
    """Add this layer's share to its gradient, and turn Ḡ of the next layer into Ḡ of this one.

    Ḡ is symmetric, and only its upper triangle is kept.
    """
    px, py, qx, qy, band = _weights(coefficients, layer, n)
    g = 4 * n * n * layer
    s, h, k, left, right = g + n * n, g + 2 * n * n, g + 3 * n * n, bar + n * n, bar + 2 * n * n
    two, minus_half = splat(2.0), splat(-0.5)
    dpx = dpy = dqx = dqy = splat(0.0)
    for i in range(n):  # K̄ = P Ḡ P, and P's gradient
        pi, ii, with_h, with_k = px if i else py, i * n + i, splat(0.0), splat(0.0)
        times, w[left + ii] = pi * px, pi * pi * w[bar + ii]
        for j in range(i + 1, n):
            entry = w[bar + i * n + j]
            w[left + i * n + j] = w[left + j * n + i] = times * entry
            with_h, with_k = fma(entry, w[h + i * n + j], with_h), fma(entry, w[k + i * n + j], with_k)
        row, column = w[bar + ii] * (w[h + ii] + pi * w[k + ii]) + with_h + px * with_k, with_h + pi * with_k
        dpx, dpy = (dpx + column + row, dpy) if i else (column, row)
    _product(w, right, left, g, n, band, _FULL)  # W = K̄ G Q, short of its Q
    for i in range(n):  # V = H̄ + W + Wᵀ/2, and Q's gradient from U = H̄ + W + Wᵀ
        pi, qi, ii = px if i else py, qx if i else qy, i * n + i
        plus, with_s, with_g, wii = pi + px, splat(0.0), splat(0.0), qi * w[right + ii]
        for j in range(i + 1, n):
            wij, wji = qx * w[right + i * n + j], qi * w[right + j * n + i]
            u = fma(plus, w[bar + i * n + j], wij + wji)
            w[left + i * n + j], w[left + j * n + i] = fma(minus_half, wji, u), fma(minus_half, wij, u)
            with_s, with_g = fma(u, w[s + i * n + j], with_s), fma(u, w[g + j], with_g)
        u = two * (pi * w[bar + ii] + wii)
        w[left + ii] = fma(minus_half, wii, u)
        dqx, dqy = dqx + u * w[s + ii] + two * with_s, dqy + (u * w[g + i] + two * with_g) * w[g + i]
    at = grad + 4 * layer
    w[at], w[at + 1] = w[at] + two * dpx, w[at + 1] + two * dpy
    w[at + 2], w[at + 3] = w[at + 2] + dqx, w[at + 3] + dqy
    if layer == 0:  # the first G is data
        return
    _product(w, right, left, g, n, band, _FULL)
    corner = w[bar] + two * qy * w[right]
    for i in range(n):  # Ḡ += V G Q and its transpose
        qi = qx if i else qy
        for j in range(i, n):
            w[bar + i * n + j] = fma(
                qx, w[right + i * n + j], fma(qi, w[right + j * n + i], w[bar + i * n + j])
            )
    w[bar] = corner


@_pasted
def _forward(w: Workspace, data: Workspace, coefficients: Any, tape: Tape, n: int, parts: Any) -> None:
    """Form the context matrices, then run the tape."""
    scratch, vectors = parts[:2]
    for i in range(n):  # the rest of the first G, and of the label's axis, stays zero
        w[i * n + i] = data[i]
        if i:
            w[i * n + i - 1] = w[(i - 1) * n + i] = data[n + i]
    w[vectors + LABEL * n] = splat(1.0)
    for layer in range(scratch // (4 * n * n) - 1):
        _layer(w, coefficients, layer, n)
    for row in range(len(tape)):
        operation, layer, out = tape[row, 0], tape[row, 1], vectors + (row + 2) * n
        source, addend = vectors + tape[row, 2] * n, vectors + tape[row, 3] * n
        if operation == TIMES_G:
            _times_vector(w, out, 4 * n * n * layer, source, addend, n)
        else:
            x, y = splat(coefficients[layer, operation]), splat(coefficients[layer, operation + 1])
            w[out] = fma(y, w[source], w[addend])
            for i in range(1, n):
                w[out + i] = fma(x, w[source + i], w[addend + i])


@_pasted
def _backward(w: Workspace, coefficients: Any, tape: Tape, n: int, parts: Any) -> None:
    """From θ's adjoint, run the tape in reverse, then carry Ḡ down the formed layers."""
    bar, vectors, adjoints, grad, end = parts
    for at in range(adjoints, grad - n):
        w[at] = splat(0.0)
    for at in range(grad, end):
        w[at] = splat(0.0)
    for row in range(len(tape) - 1, -1, -1):
        operation, layer, out = tape[row, 0], tape[row, 1], adjoints + (row + 2) * n
        source, addend = adjoints + tape[row, 2] * n, adjoints + tape[row, 3] * n
        value = vectors + tape[row, 2] * n
        if operation == TIMES_G:
            _times_vector(w, source, 4 * n * n * layer, out, source, n)
            continue
        x, y = splat(coefficients[layer, operation]), splat(coefficients[layer, operation + 1])
        at, total = grad + 4 * layer + operation, splat(0.0)
        w[at + 1] = fma(w[out], w[value], w[at + 1])
        w[source], w[addend] = fma(y, w[out], w[source]), w[addend] + w[out]
        for i in range(1, n):
            entry = w[out + i]
            w[source + i], w[addend + i] = fma(x, entry, w[source + i]), w[addend + i] + entry
            total = fma(entry, w[value + i], total)
        w[at] += total
    for at in range(bar, bar + n * n):
        w[at] = splat(0.0)
    for layer in range(bar // (4 * n * n) - 1, 0, -1):
        for row in range(len(tape)):
            if tape[row, 0] == TIMES_G and tape[row, 1] == layer:
                out, value = adjoints + (row + 2) * n, vectors + tape[row, 2] * n
                for i in range(n):
                    a, b = splat(0.5) * w[out + i], splat(0.5) * w[value + i]
                    for j in range(i, n):
                        w[bar + i * n + j] = fma(a, w[value + j], fma(b, w[out + j], w[bar + i * n + j]))
        _layer_adjoint(w, coefficients, layer - 1, n, bar, grad)


@_pasted
def _logistic(space: Floats, queries: Floats, theta: int, u: int, count: int, radius: float) -> float:
    """Sum the robust loss of the first ``count`` lanes, and leave its slope in θ at ``u``."""
    n, total = len(queries), 0.0
    for lane in range(WIDTH):
        score = square = 0.0
        for i in range(1, n):
            entry = np.float64(space[theta + i, lane])
            score, square = score + entry * queries[i, lane], square + entry * entry
        length = math.sqrt(square)
        margin = score - radius * length
        tail = math.exp(-abs(margin))
        slope = -(tail if margin > 0 else 1.0) / (1 + tail)
        if lane < count:
            # Zero times a non-finite margin is NaN, so an overflow never passes for a perfect score.
            total += math.log1p(tail) + (-margin if margin < 0 else 0.0 * margin)
        if lane >= count or margin > 50:  # a smaller slope would only breed slow subnormal numbers
            slope = 0.0
        pull = radius / length if length > 0 else 0.0
        space[u, lane] = 0.0
        for i in range(1, n):
            space[u + i, lane] = slope * (queries[i, lane] - pull * space[theta + i, lane])
    return total


def _kernel(fixed_size: int) -> Callable[..., None]:
    """The kernel for matrices of this size, or of any size if it is 0."""

    def loss_and_gradient(space: Floats, problem: Any, coefficients: Any, counter: Any, out: Any) -> None:
        """Claim blocks from ``counter`` until none is left, and write their summed loss and gradient to ``out``.

        ``data`` is (blocks, 3, n, WIDTH): diagonals, couplings and queries. Each thread brings its own ``space``,
        laid out as ``parts``.
        """
        parts, tape, data, tasks, radius = problem
        n, w, (_, _, adjoints, grad, end) = fixed_size or data.shape[2], as_lanes(space), parts
        block = claim(counter)
        while block < len(data):
            bands, count = data[block], tasks - block * WIDTH
            _forward(w, as_lanes(bands), coefficients, tape, n, parts)
            out[block, 0] = _logistic(space, bands[2], adjoints - n, grad - n, count, radius)
            _backward(w, coefficients, tape, n, parts)
            for index in range(end - grad):
                total = 0.0
                for lane in range(WIDTH):
                    total += space[grad + index, lane]
                out[block, 1 + index] = total
            block = claim(counter)

    return compiled(loss_and_gradient, fixed_size)


# The first Lanczos order that is tried gives n = 12. With that size as a constant, the same code is a fifth faster.
ANY_SIZE, FIXED_SIZES = _kernel(0), {12: _kernel(12)}
