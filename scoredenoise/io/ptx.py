"""Leica's PTX: for each scan, its grid and pose in ten lines, then its points column by column."""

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
from .table import Cells, Syntax, list_lengths, parse, split

_HEADER_WIDTHS = [1, 1, 3, 3, 3, 3, 4, 4, 4, 4]
_NAMES = ("intensity", *COLOURS, *NORMALS)


def reader(path: Path, options: ReadOptions) -> Reader:
    return Reader(lambda: _read(read_whole(path).removeprefix(b"\xef\xbb\xbf")))


def _read(text: bytes) -> Cloud:
    cells, scans, poses = split(text, Syntax()), list[Cloud](), list[Pose]()
    lines = np.flatnonzero(cells.widths)
    while len(lines) or not scans:
        header, lines = lines[:10], lines[10:]
        if cells.widths[header].tolist() != _HEADER_WIDTHS:
            raise InputError(f"not a PTX file, or cut short: scan {len(scans) + 1} has no ten lines of size and pose")
        columns, rows = list_lengths(cells, cells.first[header[:2]]).tolist()
        check_count(columns * rows, min(columns * rows, len(lines)))
        matrix = parse(cells, cells.first[header[6:], None] + np.arange(4)).values.astype(float)
        poses.append(Pose(matrix[:3, :3].T, matrix[3, :3]))  # It multiplies row vectors.
        scans.append(_scan(cells, lines[: columns * rows], poses[-1], (columns, rows)))
        lines = lines[columns * rows :]
    return merge(scans, ScansLayout(poses=tuple(poses)))


def _scan(cells: Cells, lines: np.ndarray, pose: Pose, grid: tuple[int, int]) -> Cloud:
    """One scan in world coordinates. 0 0 0 is no return."""
    width = max(3, int(cells.widths[lines].max(initial=0)))
    check_columns(width)
    cells.check_widths(lines, 3, at_least=True)
    local = parse(cells, cells.first[lines, None] + np.arange(3)).values
    returned = np.count_nonzero(local, axis=1) > 0
    cells.check_widths(lines[returned], width)  # Some scanners write no colour where there is no return.
    fields, names = {}, (*_NAMES, *map(column_name, range(10, width)))
    for index in range(3, width):
        values, name = np.zeros(len(lines)), names[index - 3]
        values[returned] = parse(cells, cells.first[lines[returned]] + index).values
        fields[name] = values.astype(np.uint8 if name in COLOURS and holds(values, np.dtype(np.uint8)) else np.float32)
    cloud = Cloud(np.where(returned[:, None], pose.to_world(local), np.nan), fields, grid, pose.position)
    return cloud if cloud.normals is None else cloud.with_normals(cloud.normals @ pose.rotation.T)
