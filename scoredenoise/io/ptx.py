"""Leica's PTX: for each scan, its grid and pose in ten lines, then its points column by column."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..cloud import NORMALS, Cloud
from ..errors import InputError
from .arrays import column_name
from .attributes import COLOURS
from .base import Reader, check_columns, check_count, read_whole
from .options import ReadOptions
from .records import holds
from .scans import Pose, ScansLayout, merge
from .table import Syntax, Widths, parse, split

_HEADER_WIDTHS = [1, 1, 3, 3, 3, 3, 4, 4, 4, 4]
_NAMES = ("intensity", *COLOURS, *NORMALS)
_COMPILED_BYTES = 1 << 23
"""A smaller file is read sooner than Numba loads."""

Values = Callable[[np.ndarray], np.ndarray]
"""From the numbers of cells to the float64 in them."""


def reader(path: Path, options: ReadOptions) -> Reader:
    return Reader(lambda: _read(*_parsed(read_whole(path).removeprefix(b"\xef\xbb\xbf"))))


def _parsed(text: bytes) -> tuple[Widths, Values]:
    if len(text) >= _COMPILED_BYTES:
        from .table.compiled import all_numbers

        if found := all_numbers(text):
            return found[0], found[1].take
    cells = split(text, Syntax())
    return cells, lambda which: parse(cells, which).values.astype(float, copy=False)


def _read(text: Widths, values: Values) -> Cloud:
    lines, scans, poses = np.flatnonzero(text.widths), list[Cloud](), list[Pose]()
    while len(lines) or not scans:
        header, lines = lines[:10], lines[10:]
        sizes = values(text.first[header[:2]]) if text.widths[header].tolist() == _HEADER_WIDTHS else None
        if sizes is None or not all(size >= 0 and size.is_integer() for size in sizes.tolist()):
            raise InputError(f"not a PTX file, or cut short: scan {len(scans) + 1} has no ten lines of size and pose")
        columns, rows = map(int, sizes)
        check_count(columns * rows, min(columns * rows, len(lines)))
        matrix = values(text.first[header[6:], None] + np.arange(4))
        poses.append(Pose(matrix[:3, :3].T, matrix[3, :3]))  # It multiplies row vectors.
        scans.append(_scan(text, values, lines[: columns * rows], poses[-1], (columns, rows)))
        lines = lines[columns * rows :]
    return merge(scans, ScansLayout(poses=tuple(poses)))


def _scan(text: Widths, values: Values, lines: np.ndarray, pose: Pose, grid: tuple[int, int]) -> Cloud:
    """One scan in world coordinates. 0 0 0 is no return."""
    first, width = text.first[lines], max(3, int(text.widths[lines].max(initial=0)))
    check_columns(width)
    text.check_widths(lines, 3, at_least=True)
    x, y, z = (values(first + axis) for axis in range(3))
    points, returned = pose.to_world(np.column_stack([x, y, z])), (x != 0) | (y != 0) | (z != 0)
    points[np.flatnonzero(~returned)] = np.nan
    text.check_widths(lines[returned], width)  # Some scanners write no colour where there is no return.
    fields, first = {}, first[returned]
    for index, name in zip(range(3, width), (*_NAMES, *map(column_name, range(10, width))), strict=False):
        column = values(first + index)
        dtype = np.dtype(np.uint8 if name in COLOURS and holds(column, np.dtype(np.uint8)) else np.float32)
        fields[name] = np.zeros(len(lines), dtype)
        fields[name][returned] = column.astype(dtype)
    cloud = Cloud(points, fields, grid, pose.position)
    return cloud if cloud.normals is None else cloud.with_normals(cloud.normals @ pose.rotation.T)
