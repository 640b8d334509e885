"""The GPU engine's two Triton kernels. An update is one launch of each, for any number of passes.

A pass is one run under one schedule, and its tasks are consecutive rows of ``bands``. The label is index 0, and
contexts are padded with zeros to SIZE×SIZE, which changes neither θ nor the gradient. Importing this needs Triton.
The manual's page on the fast path derives the adjoint.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor


@triton.jit
def _diagonals(weights: tensor, is_label: tensor) -> tuple[tensor, tensor]:
    """The diagonals of P and of Q, shaped like ``is_label``, from pointers to (p_x, p_y, q_x, q_y)."""
    p = tl.where(is_label, tl.load(weights + 1).to(tl.float32), tl.load(weights).to(tl.float32))
    q = tl.where(is_label, tl.load(weights + 3).to(tl.float32), tl.load(weights + 2).to(tl.float32))
    return p, q


@triton.jit
def _gains(weights: tensor, i: tensor, j: tensor) -> tensor:
    """pᵢ qⱼ, so that P G Q is their product with G, entry by entry."""
    return _diagonals(weights, i == 0)[0] * _diagonals(weights, j == 0)[1]


@triton.jit
def _logistic(theta: tensor, query: tensor, radius: tensor) -> tuple[tensor, tensor]:
    """Eq. A102 in float64, and its slope in θ."""
    theta = theta.to(tl.float64)
    length = tl.sqrt(tl.sum(theta * theta))
    margin = tl.sum(theta * query) - radius * length
    tail = tl.exp(-tl.abs(margin))
    # Zero times a non-finite margin is NaN, so an overflow never passes for a perfect score.
    loss = tl.where(tail < 1e-8, tail, tl.log(1 + tail)) + tl.where(margin < 0, -margin, 0 * margin)
    slope = -tl.where(margin > 0, tail, 1.0) / (1 + tail)
    pull = tl.where(length > 0, radius / length, 0.0)
    return loss, (slope * (query - pull * theta)).to(tl.float32)


@triton.jit(do_not_specialize=["tasks", "depth"])
def task_gradients(
    bands: tensor,  # (tasks, 3, SIZE): diagonals, couplings and queries
    owners: tensor,  # (tasks,): the pass of each
    radii: tensor,  # (passes,)
    weights: tensor,  # (passes, depth, 4)
    scratch: tensor,  # (programs, depth, SIZE + 1, SIZE): each layer's G and u
    losses: tensor,  # out: (tasks,)
    gradients: tensor,  # out: (depth, tasks, 4)
    tasks: tensor,
    depth: tensor,
    SIZE: constexpr,
) -> None:
    """Each task's loss and gradient. A program takes one task at a time, and reuses its scratch for the next."""
    program = tl.program_id(0).to(tl.int64)
    i, j = tl.arange(0, SIZE)[:, None], tl.arange(0, SIZE)[None, :]
    identity, stride = tl.where(i == j, 1.0, 0.0), SIZE * (SIZE + 1)
    own = scratch + program * depth * stride
    kept_g, kept_u = own + i * SIZE + j, own + SIZE * SIZE + j
    label = tl.where(j == 0, 1.0, 0.0)

    for task in range(program, tasks, tl.num_programs(0)):
        band, owner = bands + task * 3 * SIZE, tl.load(owners + task)
        w = weights + owner * depth * 4

        # G ← B G Bᵀ with B = I + P G Q.
        G = tl.load(band + tl.where(i == j, i, SIZE + tl.maximum(i, j)), tl.abs(i - j) <= 1, other=0.0)
        tl.store(kept_g, G)
        for layer in range(depth - 1):
            B, Bt = identity + _gains(w + 4 * layer, i, j) * G, identity + _gains(w + 4 * layer, j, i) * G
            G = tl.dot(tl.dot(B, G, input_precision="ieee"), Bt, input_precision="ieee")
            tl.store(kept_g + (layer + 1) * stride, G)
        tl.debug_barrier()  # a thread may read what another wrote

        # v ← Bᵀ v, from the label's axis at the last layer to θ at the first.
        v = label
        for layer in range(depth - 1, -1, -1):
            B = identity + _gains(w + 4 * layer, i, j) * tl.load(kept_g + layer * stride)
            v = tl.sum(B * tl.trans(v), 0, keep_dims=True)
        loss, u = _logistic(tl.where(j == 0, 0.0, v), tl.load(band + 2 * SIZE + j), tl.load(radii + owner))
        tl.store(losses + task, loss)

        # u ← B u carries the slope in θ back up, so that each B's own share of the gradient is v uᵀ.
        tl.store(kept_u, u)
        for layer in range(depth - 1):
            Bt = identity + _gains(w + 4 * layer, j, i) * tl.load(kept_g + layer * stride)
            u = tl.sum(Bt * tl.trans(u), 0, keep_dims=True)
            tl.store(kept_u + (layer + 1) * stride, u)
        tl.debug_barrier()

        v, G_bar = label, tl.zeros((SIZE, SIZE), tl.float32)
        for layer in range(depth - 1, -1, -1):
            G, u = tl.load(kept_g + layer * stride), tl.load(kept_u + layer * stride)
            p, q = _diagonals(w + 4 * layer, i == 0)[0], _diagonals(w + 4 * layer, j == 0)[1]
            B, column = identity + p * q * G, tl.trans(v)
            M = tl.dot(G_bar, B, input_precision="ieee")
            B_bar = 2 * tl.dot(M, G, input_precision="ieee") + column * u
            half = 0.5 * p * q * B_bar
            G_bar = tl.dot(tl.trans(B), M, input_precision="ieee") + half + tl.trans(half)
            v = tl.sum(B * column, 0, keep_dims=True)

            p_bar, q_bar = tl.sum(B_bar * G * q, 1, keep_dims=True), tl.sum(B_bar * G * p, 0, keep_dims=True)
            out = gradients + (task + layer * tasks.to(tl.int64)) * 4
            tl.store(out, tl.sum(tl.where(i == 0, 0.0, p_bar)))
            tl.store(out + 1, tl.sum(tl.where(i == 0, p_bar, 0.0)))
            tl.store(out + 2, tl.sum(tl.where(j == 0, 0.0, q_bar)))
            tl.store(out + 3, tl.sum(tl.where(j == 0, q_bar, 0.0)))
        tl.debug_barrier()


@triton.jit(do_not_specialize=["update", "tasks"])
def adam_step(
    losses: tensor,  # as task_gradients left them
    gradients: tensor,
    bounds: tensor,  # (passes + 1,): where each pass's tasks start
    rates: tensor,  # (updates, passes, 2): the learning rate over 1 − 0.9ᵗ, and 1 − 0.999ᵗ
    moments: tensor,  # (passes, depth, 2, 4)
    path: tensor,  # (updates + 1, passes, depth, 4): the weights, of which this writes the next row
    history: tensor,  # out: (updates, passes), the mean losses
    update: tensor,
    tasks: tensor,
    CHUNK: constexpr,
) -> None:
    """Average one pass's tasks in a fixed order, and move one layer's weights as ``optimiser.adam`` does."""
    own, layer, depth = tl.program_id(0), tl.program_id(1), tl.num_programs(1)
    passes, four = tl.num_programs(0), tl.arange(0, 4)
    start, end = tl.load(bounds + own), tl.load(bounds + own + 1)
    loss_sums, gradient_sums = tl.zeros((CHUNK,), tl.float64), tl.zeros((CHUNK, 4), tl.float64)
    for first in range(start, end, CHUNK):
        task = first + tl.arange(0, CHUNK)
        rows = gradients + (task[:, None] + layer * tasks.to(tl.int64)) * 4
        loss_sums += tl.load(losses + task, task < end, other=0.0)
        gradient_sums += tl.load(rows + four[None, :], task[:, None] < end, other=0.0).to(tl.float64)
    row, count = update.to(tl.int64) * passes + own, (end - start).to(tl.float64)
    tl.store(history + row, tl.sum(loss_sums, 0) / count, layer == 0)

    gradient, kept = tl.sum(gradient_sums, 0) / count, moments + (own * depth + layer) * 8 + four
    momentum = 0.9 * tl.load(kept) + 0.1 * gradient
    variance = 0.999 * tl.load(kept + 4) + 0.001 * gradient * gradient
    rate, correction = tl.load(rates + 2 * row), tl.load(rates + 2 * row + 1)
    weights = path + (row * depth + layer) * 4 + four
    moved = tl.load(weights) - rate * momentum / (tl.sqrt(variance / correction) + 1e-8)
    tl.store(weights + passes * depth * 4, moved)
    tl.store(kept, momentum)
    tl.store(kept + 4, variance)
