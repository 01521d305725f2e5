"""Plane fits, and means of planes and of other values, each in one pass."""

# mypy: disable-error-code="no-untyped-def"
# Triton reads annotations as its own types, so a kernel's arguments have none but `tl.constexpr`.

import triton
import triton.language as tl
from torch import Tensor

from ..structures import LINE, ROUNDING, TIED
from .launch import launch

BLOCK = 128


def fit(points: Tensor, rows: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
    results = tuple(weights.new_empty(len(rows), width) for width in (9, 3, 6, 3))
    launch(_fit, len(rows), BLOCK, points, rows, weights, *results, *rows.shape, LINE, TIED, ROUNDING, BLOCK)
    return results


def follow(planes: Tensor, sources: Tensor, targets: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    result = planes.new_empty(len(rows), *planes.shape[1:])
    count, width = result.numel(), result.shape[1] * 9
    launch(_follow, count, BLOCK, planes, sources, targets, rows, weights, result, count, rows.shape[1], width, BLOCK)
    return result


def mix(values: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    result = values.new_empty(len(rows), values.shape[1])
    count = result.numel()
    launch(_mix, count, BLOCK, values, rows, weights, result, count, rows.shape[1], values.shape[1], BLOCK)
    return result


@triton.jit
def _ratio(a, b):
    return tl.where(b > 0, a, 0.0) / tl.where(b > 0, b, 1.0)


@triton.jit
def _store_three(at, x, y, z):
    tl.store(at, x)
    tl.store(at + 1, y)
    tl.store(at + 2, z)


@triton.jit(do_not_specialize=["count", "size"])
def _fit(
    points, rows, weights, planes, centres, spreads, shares, count, size,
    LINE: tl.constexpr, TIED: tl.constexpr, ROUNDING: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    i = tl.minimum(tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK), count - 1)
    own, x = points + 3 * i, tl.zeros((BLOCK,), tl.float64)
    total, y, z, xx, yy, zz, xy, xz, yz, k = x + 1e-12, x, x, x, x, x, x, x, x, size * 0
    while k < size:
        at, w = points + 3 * tl.load(rows + i * size + k).to(tl.int64), tl.load(weights + i * size + k).to(tl.float64)
        dx, dy, dz = tl.load(at) - tl.load(own), tl.load(at + 1) - tl.load(own + 1), tl.load(at + 2) - tl.load(own + 2)
        total, x, y, z = total + w, x + w * dx, y + w * dy, z + w * dz
        xx, yy, zz = xx + w * dx * dx, yy + w * dy * dy, zz + w * dz * dz
        xy, xz, yz = xy + w * dx * dy, xz + w * dx * dz, yz + w * dy * dz
        k += 1
    x, y, z, floor = x / total, y / total, z / total, ROUNDING * (xx + yy + zz)
    xx, yy, zz = xx - total * x * x, yy - total * y * y, zz - total * z * z
    xy, xz, yz = xy - total * x * y, xz - total * x * z, yz - total * y * z
    scale = _ratio(1.0, xx + yy + zz + floor)
    xx, yy, zz, xy, xz, yz = xx * scale, yy * scale, zz * scale, xy * scale, xz * scale, yz * scale
    mean = (xx + yy + zz) / 3
    p, q, r = xx - mean, yy - mean, zz - mean
    radius = tl.sqrt((p * p + q * q + r * r + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    volume = p * (q * r - yz * yz) - xy * (xy * r - yz * xz) + xz * (xy * yz - q * xz)
    aim = 1 + tl.minimum(tl.maximum(_ratio(volume, 2 * radius * radius * radius), -1.0), 1.0)
    t = tl.sqrt(aim / 6)
    t *= 1 - t * (0.3208 - 0.1537 * t)
    for _ in tl.static_range(2):
        t -= _ratio(t * t * (6 + 4 * t) - aim, 12 * t * (1 + t))
    cosine = 0.5 + t
    a, c = mean + 2 * radius * cosine, mean - radius * (cosine + tl.sqrt(tl.maximum(3 - 3 * cosine * cosine, 0.0)))
    b = 3 * mean - a - c
    breadth = _ratio(b, LINE * a)
    line = tl.exp(-breadth * breadth)
    across, along = (1 - line) / ((a - c) * (b - c) + TIED * b * b + 1e-9), line / ((a - b) * (a - c) + 1e-9)
    two, one, zero = across - along, along * (b + c) - across * (a + b), line + (across * a - along * c) * b
    pxx = two * (xx * xx + xy * xy + xz * xz) + one * xx + zero
    pyy = two * (xy * xy + yy * yy + yz * yz) + one * yy + zero
    pzz = two * (xz * xz + yz * yz + zz * zz) + one * zz + zero
    pxy = two * (xx * xy + xy * yy + xz * yz) + one * xy
    pxz = two * (xx * xz + xy * yz + xz * zz) + one * xz
    pyz = two * (xy * xz + yy * yz + yz * zz) + one * yz
    _store_three(planes + 9 * i, pxx * x + pxy * y + pxz * z, pxy * x + pyy * y + pyz * z, pxz * x + pyz * y + pzz * z)
    _store_three(planes + 9 * i + 3, pxx, pyy, pzz)
    _store_three(planes + 9 * i + 6, pxy, pxz, pyz)
    _store_three(centres + 3 * i, x, y, z)
    _store_three(spreads + 6 * i, xx, yy, zz)
    _store_three(spreads + 6 * i + 3, xy, xz, yz)
    _store_three(shares + 3 * i, a, b, c)


@triton.jit(do_not_specialize=["count", "size", "width"])
def _follow(planes, sources, targets, rows, weights, result, count, size, width, BLOCK: tl.constexpr):
    # A lane has one number of one plane. The three of its move also take a row of the projector times the offset.
    cell = tl.minimum(tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK), count - 1)
    i, column = cell // width, cell % width
    axis, summed = column % 9, tl.zeros((BLOCK,), tl.float32)
    total, k = summed + 1e-12, size * 0
    while k < size:
        j, w = tl.load(rows + i * size + k).to(tl.int64), tl.load(weights + i * size + k)
        plane = planes + j * width + column - axis
        summed += w * tl.load(plane + axis)
        for other in tl.static_range(3):
            offset = (w * (tl.load(sources + 3 * j + other) - tl.load(targets + 3 * i + other))).to(tl.float32)
            entry = tl.load(plane + tl.where(axis == other, 3 + other, 5 + axis + other), axis < 3, 0.0)
            summed += tl.where(axis < 3, entry * offset, 0.0)
        total += w
        k += 1
    tl.store(result + cell, summed / total)


@triton.jit(do_not_specialize=["count", "size", "width"])
def _mix(values, rows, weights, result, count, size, width, BLOCK: tl.constexpr):
    cell = tl.minimum(tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK), count - 1)
    i, column, summed = cell // width, cell % width, tl.zeros((BLOCK,), tl.float32)
    total, k = summed + 1e-12, size * 0
    while k < size:
        w = tl.load(weights + i * size + k)
        summed += w * tl.load(values + tl.load(rows + i * size + k).to(tl.int64) * width + column)
        total += w
        k += 1
    tl.store(result + cell, summed / total)
