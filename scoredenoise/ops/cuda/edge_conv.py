"""Edge convolution, forward and backward, on blocks of targets."""

# mypy: disable-error-code="no-untyped-def"
# Triton reads annotations as its own types, so a kernel's arguments have none but `tl.constexpr`.

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from .launch import launch

BLOCK = 16


def _launch(kernel: Any, inputs: tuple[Tensor, ...], *outputs: Tensor) -> None:
    sources, rows = inputs[0], inputs[3]
    width = sources.shape[1]
    launch(
        kernel, len(rows), BLOCK, *inputs, *outputs, len(rows),
        K=rows.shape[1], WIDTH=width, PADDED=triton.next_power_of_2(width), BLOCK=BLOCK,
    )  # fmt: skip


@torch.library.custom_op("scoredenoise::edge_conv", mutates_args=())
def forward(sources: Tensor, targets: Tensor, geometry: Tensor, rows: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
    messages = targets.new_empty(targets.shape)
    _launch(_forward, (sources, targets, geometry, rows, edges, weights), messages)
    return messages


@torch.library.custom_op("scoredenoise::edge_conv_backward", mutates_args=())
def backward(
    sources: Tensor, targets: Tensor, geometry: Tensor, rows: Tensor, edges: Tensor, weights: Tensor, gradient: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    to_sources, to_targets = sources.new_zeros(sources.shape), targets.new_empty(targets.shape)
    to_geometry = geometry.new_empty(triton.cdiv(len(rows), BLOCK), *geometry.shape)
    _launch(
        _backward, (sources, targets, geometry, rows, edges, weights, gradient), to_sources, to_targets, to_geometry
    )
    return to_sources, to_targets, to_geometry.sum(0)


forward.register_fake(lambda sources, targets, *rest: targets.new_empty(targets.shape))
backward.register_fake(lambda *inputs: tuple(t.new_empty(t.shape) for t in inputs[:3]))
forward.register_autograd(
    lambda ctx, gradient: (*backward(*ctx.saved_tensors, gradient), None, None, None),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
)


@triton.jit
def _block(count, WIDTH: tl.constexpr, PADDED: tl.constexpr, BLOCK: tl.constexpr):
    """The block's targets, its channels and which of them are real. Padding repeats the last target."""
    i, c = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)[:, None], tl.arange(0, PADDED)[None]
    return tl.minimum(i, count - 1), c, (i < count) & (c < WIDTH)


@triton.jit
def _four(at, step, mask):
    """To be unpacked at once, as Triton 3.2 cannot hold a tuple."""
    return tl.load(at, mask), tl.load(at + step, mask), tl.load(at + 2 * step, mask), tl.load(at + 3 * step, mask)


@triton.jit
def _dot(e0, e1, e2, e3, row0, row1, row2, row3):
    return e0 * row0 + e1 * row1 + e2 * row2 + e3 * row3


@triton.jit(do_not_specialize=["count"])
def _forward(
    sources, targets, geometry, rows, edges, weights, messages, count,
    K: tl.constexpr, WIDTH: tl.constexpr, PADDED: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    i, c, real = _block(count, WIDTH, PADDED, BLOCK)
    p0, p1, p2, p3 = _four(geometry + c, WIDTH, c < WIDTH)
    q0, q1, q2, q3 = _four(geometry + 4 * WIDTH + c, WIDTH, c < WIDTH)
    target, total = tl.load(targets + i * WIDTH + c, real), tl.zeros((BLOCK, PADDED), tl.float32)
    for k in tl.range(K, loop_unroll_factor=3):
        e0, e1, e2, e3 = _four(edges + 4 * (i * K + k), 1, i < count)
        j = tl.load(rows + i * K + k).to(tl.int64)
        hidden = tl.load(sources + j * WIDTH + c, real) + target + _dot(e0, e1, e2, e3, p0, p1, p2, p3)
        total += tl.maximum(hidden, 0.0) * (1 + _dot(e0, e1, e2, e3, q0, q1, q2, q3)) * tl.load(weights + i * K + k)
    tl.store(messages + i * WIDTH + c, total, real)


@triton.jit
def _add_outer(sum0, sum1, sum2, sum3, e0, e1, e2, e3, value):
    return sum0 + e0 * value, sum1 + e1 * value, sum2 + e2 * value, sum3 + e3 * value


@triton.jit
def _store_sums(at, step, mask, sum0, sum1, sum2, sum3):
    tl.store(at, tl.sum(sum0, 0)[None], mask)
    tl.store(at + step, tl.sum(sum1, 0)[None], mask)
    tl.store(at + 2 * step, tl.sum(sum2, 0)[None], mask)
    tl.store(at + 3 * step, tl.sum(sum3, 0)[None], mask)


@triton.jit(do_not_specialize=["count"])
def _backward(
    sources, targets, geometry, rows, edges, weights, gradient, to_sources, to_targets, to_geometry, count,
    K: tl.constexpr, WIDTH: tl.constexpr, PADDED: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    i, c, real = _block(count, WIDTH, PADDED, BLOCK)
    p0, p1, p2, p3 = _four(geometry + c, WIDTH, c < WIDTH)
    q0, q1, q2, q3 = _four(geometry + 4 * WIDTH + c, WIDTH, c < WIDTH)
    target, upstream = tl.load(targets + i * WIDTH + c, real, 0.0), tl.load(gradient + i * WIDTH + c, real, 0.0)
    total = tl.zeros((BLOCK, PADDED), tl.float32)
    to_p0, to_p1, to_p2, to_p3, to_q0, to_q1, to_q2, to_q3 = total, total, total, total, total, total, total, total
    for k in tl.range(K, loop_unroll_factor=3):
        e0, e1, e2, e3 = _four(edges + 4 * (i * K + k), 1, i < count)
        j = tl.load(rows + i * K + k).to(tl.int64)
        hidden = tl.load(sources + j * WIDTH + c, real, 0.0) + target + _dot(e0, e1, e2, e3, p0, p1, p2, p3)
        weighted = tl.where(hidden > 0, upstream * tl.load(weights + i * K + k), 0.0)
        to_hidden = weighted * (1 + _dot(e0, e1, e2, e3, q0, q1, q2, q3))
        tl.atomic_add(to_sources + j * WIDTH + c, to_hidden, real, sem="relaxed")
        total += to_hidden
        to_p0, to_p1, to_p2, to_p3 = _add_outer(to_p0, to_p1, to_p2, to_p3, e0, e1, e2, e3, to_hidden)
        to_q0, to_q1, to_q2, to_q3 = _add_outer(to_q0, to_q1, to_q2, to_q3, e0, e1, e2, e3, weighted * hidden)
    tl.store(to_targets + i * WIDTH + c, total, real)
    at = to_geometry + tl.program_id(0).to(tl.int64) * 8 * WIDTH + c
    _store_sums(at, WIDTH, c < WIDTH, to_p0, to_p1, to_p2, to_p3)
    _store_sums(at + 4 * WIDTH, WIDTH, c < WIDTH, to_q0, to_q1, to_q2, to_q3)
