"""Clouds as plain arrays."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..cloud import Cloud
from ..errors import InputError

_IMAGE_COLUMNS = 12
_BLANK_IMAGE_COLUMNS = 100
_NEARLY_EQUAL = 0.05
_JUDGED_ROWS = 1000


def from_array(array: np.ndarray, names: tuple[str, ...] = ()) -> Cloud:
    """An (N, 3 + k) or (H, W, 3 + k) array as a cloud, whose extra columns have `names` or else their numbers."""
    if array.dtype.kind not in "iuf":
        raise InputError(f"an array of {array.dtype} is not a cloud, which is an array of numbers")
    check_shape(array.shape)
    rows = array.reshape(-1, array.shape[-1])
    check_not_image(rows)
    names += tuple(column_name(index) for index in range(3 + len(names), rows.shape[1]))
    grid = (array.shape[0], array.shape[1]) if array.ndim == 3 else None
    return Cloud(rows[:, :3], dict(zip(names, rows[:, 3:].T, strict=False)), grid)


def check_shape(shape: tuple[int, ...], widest_cell: float = math.inf) -> None:
    """Refuse a shape that is not (N, 3 + k), or three axes with 3 to `widest_cell` numbers in the last."""
    transposed = len(shape) in (2, 3) and 2 <= shape[-2] <= 9 and shape[-1] >= 64
    if transposed or not ((len(shape) == 2 and shape[1] >= 3) or (len(shape) == 3 and 3 <= shape[2] <= widest_cell)):
        raise InputError(
            f"the array has shape {shape}, and a cloud has (N, 3), (N, 3 + k) or (H, W, 3), or a batch (B, N, 3)"
            + "; transpose it" * transposed
        )


def check_not_image(table: Any, on_host: Callable[[Any], np.ndarray] = np.asarray) -> None:
    """Refuse an (N, W) array or tensor of pixels. `on_host` brings a few of its rows to NumPy."""
    if table.shape[1] >= _IMAGE_COLUMNS and is_image(on_host(table[:: len(table) // _JUDGED_ROWS + 1])):
        raise InputError(
            "the array is a depth image or raster and not points, as its neighbouring columns are nearly equal; "
            "denoiser.depth(image, intrinsics) takes a depth array, and a 16-bit PNG is read with --intrinsics"
        )


def is_image(table: np.ndarray) -> bool:
    """Whether an (N, W) table of numbers holds rows of pixels, and not points with their attributes.

    It does if it has many columns, and x, y and z would be nearly equal to one another and to the column after them,
    as neighbours are all over the table. Cells that are 0 or not finite are holes, and have no say.
    """
    if table.shape[1] < _IMAGE_COLUMNS or not len(table):
        return False
    cells = table[:: len(table) // _JUDGED_ROWS + 1].astype(np.float64)
    cells[~np.isfinite(cells) | (cells == 0)] = np.nan
    steps = _steps(cells[:, :-1], cells[:, 1:])
    if np.isnan(steps).all():
        return table.shape[1] >= _BLANK_IMAGE_COLUMNS
    parts = (*steps.T[:3], _steps(cells[:, :1], cells[:, 2:3]), steps)
    return all((part > _NEARLY_EQUAL).sum() <= (part <= _NEARLY_EQUAL).sum() for part in parts)


def _steps(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """How much two tables differ, for the size of their cells and, as heights may be about 0, of their relief."""
    left, right = left / 8, right / 8  # So that no sum overflows.
    return np.abs(right - left) / (np.abs(right) + np.abs(left) + np.minimum(_relief(left), _relief(right)))


def _relief(cells: np.ndarray) -> np.ndarray:
    """Each column's range without its holes, and without its highest and lowest twentieth, which may be strays."""
    ranks = np.outer([0.05, 0.95], (~np.isnan(cells)).sum(axis=0)).astype(int)
    return np.ptp(np.take_along_axis(np.sort(cells, axis=0), ranks, axis=0), axis=0)


def column_name(index: int) -> str:
    """The name of a column that has none, counted from 1."""
    return f"column_{index + 1}"


def unique_names(names: list[str]) -> list[str]:
    """The names, with a number after each repeat."""
    taken: dict[str, None] = {}
    for name in names:
        candidate, number = name, len(taken)
        while candidate in taken:
            number += 1
            candidate = f"{name}_{number}"
        taken[candidate] = None
    return list(taken)


def ranges(starts: np.ndarray, counts: np.ndarray, step: int = 1) -> np.ndarray:
    """`counts[i]` numbers from each `starts[i]`, `step` apart, joined into one array."""
    return np.repeat(starts - (np.cumsum(counts) - counts) * step, counts) + np.arange(counts.sum()) * step
