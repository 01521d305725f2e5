"""Sums along strips: one warp fills each chart's table, in a fixed order, and then the points read theirs."""

# mypy: disable-error-code="no-untyped-def"
# Triton reads annotations as its own types, so a kernel's arguments have none but `tl.constexpr`.

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..cpu.strips import BINS, TURNS
from .launch import launch

BLOCK = 16


def strip_sums(places: Tensor, heights: Tensor, rows: Tensor, weights: Tensor, charts: int) -> Tensor:
    owners, entries = rows.flatten().sort(stable=True)
    starts = torch.searchsorted(owners, torch.arange(charts + 1, dtype=owners.dtype, device=owners.device))
    table, sums = heights.new_empty(charts, TURNS, BINS, 2), heights.new_empty(len(rows), TURNS, 2)
    sizes = TURNS, triton.next_power_of_2(TURNS), BINS
    launch(
        _fill, charts, 1, places, heights, weights, entries, starts, table, *sizes, triton.next_power_of_2(BINS),
        num_warps=1,
    )  # fmt: skip
    launch(_read, len(rows), BLOCK, places, rows, weights, table, sums, len(rows), rows.shape[1], *sizes, BLOCK)
    return sums


@triton.jit
def _directions(turn, TURNS: tl.constexpr):
    angle = turn.to(tl.float32) * (3.141592653589793 / TURNS)
    return tl.cos(angle), tl.sin(angle)


@triton.jit
def _across(place, cos, sin, BINS: tl.constexpr):
    return tl.minimum(tl.maximum(tl.load(place) * cos + tl.load(place + 1) * sin + (BINS - 1) / 2, 0.0), BINS - 1.001)


@triton.jit
def _fill(
    places, heights, weights, entries, starts, table,
    TURNS: tl.constexpr, PADDED_TURNS: tl.constexpr, BINS: tl.constexpr, PADDED_BINS: tl.constexpr,
):  # fmt: skip
    chart = tl.program_id(0).to(tl.int64)
    turn, strip = tl.arange(0, PADDED_TURNS)[:, None], tl.arange(0, PADDED_BINS)[None]
    cos, sin = _directions(turn, TURNS)
    totals = tl.zeros((PADDED_TURNS, PADDED_BINS), tl.float32)
    counts, at, end = totals, tl.load(starts + chart), tl.load(starts + chart + 1)
    while at < end:
        entry = tl.load(entries + at)
        across = _across(places + 2 * entry, cos, sin, BINS)
        share = tl.maximum(1 - tl.abs(across - strip), 0.0) * tl.load(weights + entry)
        totals, counts = totals + share * tl.load(heights + entry), counts + share
        at += 1
    cell, real = table + 2 * ((chart * TURNS + turn) * BINS + strip), (turn < TURNS) & (strip < BINS)
    tl.store(cell, totals, real)
    tl.store(cell + 1, counts, real)


@triton.jit(do_not_specialize=["count"])
def _read(
    places, rows, weights, table, sums, count,
    K: tl.constexpr, TURNS: tl.constexpr, PADDED_TURNS: tl.constexpr, BINS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    i, turn = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)[:, None], tl.arange(0, PADDED_TURNS)[None]
    real = (i < count) & (turn < TURNS)
    i, turn = tl.minimum(i, count - 1), tl.minimum(turn, TURNS - 1)
    cos, sin = _directions(turn, TURNS)
    totals = tl.zeros((BLOCK, PADDED_TURNS), tl.float32)
    counts = totals
    for k in tl.static_range(K):
        across, weight = _across(places + 2 * (i * K + k), cos, sin, BINS), tl.load(weights + i * K + k)
        strip = across.to(tl.int32)
        cell = table + 2 * ((tl.load(rows + i * K + k).to(tl.int64) * TURNS + turn) * BINS + strip)
        lower, upper = (1 - (across - strip)) * weight, (across - strip) * weight
        totals += lower * tl.load(cell) + upper * tl.load(cell + 2)
        counts += lower * tl.load(cell + 1) + upper * tl.load(cell + 3)
    tl.store(sums + 2 * (i * TURNS + turn), totals, real)
    tl.store(sums + 2 * (i * TURNS + turn) + 1, counts, real)
