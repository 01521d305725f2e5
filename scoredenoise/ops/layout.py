"""Tensors of one row a point, stored column by column.

torch keeps that layout through arithmetic, and on the CPU vectorises only along the axis that is stored together. So
work on short rows, such as vectors, is several times faster in it. Gathering rows is faster row by row.
"""

from collections.abc import Callable, Sequence
from itertools import chain

import torch
from torch import Tensor

from . import backends
from .cpu import layout as cpu
from .cpu.launch import empty

BLOCK = 20_000


def join_plain(parts: Sequence[Tensor]) -> Tensor:
    """The (N, C) columns of all the (N,), (N, A) or (N, A, B) parts, stored column by column."""
    return torch.cat([_table(part).T for part in parts]).T


def join(parts: Sequence[Tensor]) -> Tensor:
    if backends.on_numba(parts[0]) and not any(part.requires_grad for part in parts):
        return cpu.join([_table(part) for part in parts])
    return join_plain(parts)


def by_column(values: Tensor) -> Tensor:
    return join([values]).view(values.shape)


def by_row(values: Tensor) -> Tensor:
    return values if values.is_contiguous() else join([_table(values).T]).T.view(values.shape)


def blockwise(function: Callable[..., Tensor], *parts: Tensor) -> Tensor:
    """The (N, C) `function(*parts)`, stored row by row, for a function that treats each row by itself.

    On the CPU it gets a few rows at a time, so that what it makes on the way stays in the cache.
    """
    if len(parts[0]) <= BLOCK or not backends.numba_inference(parts[0]):
        return by_row(function(*parts))
    blocks = (by_row(function(*block)) for block in zip(*(part.split(BLOCK) for part in parts), strict=True))
    first = next(blocks)
    result = empty(len(parts[0]), first.shape[1])
    for place, block in zip(result.split(BLOCK), chain([first], blocks), strict=True):
        place.copy_(block)
    return result


def _table(values: Tensor) -> Tensor:
    return values[:, None] if values.ndim == 1 else values.flatten(1)
