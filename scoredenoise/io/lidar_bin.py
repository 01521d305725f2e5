"""KITTI's `.bin` and nuScenes' `.pcd.bin`: rows of float32, with no header."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..cloud import Cloud
from ..errors import InputError
from .attributes import portable, select
from .base import Reader, Target, Writer, check_whole, reusable
from .formats import format_of
from .matrix import MatrixLayout, read_matrix, to_matrix
from .options import ReadOptions
from .precision import Typed, far_from_origin

_FLOAT = np.dtype("<f4")
_FIELDS = {"KITTI": ("intensity",), "nuScenes": ("intensity", "ring")}
_WIDTHS = range(3, 8)
_SAMPLE = 420 * 100
"""Floats that the width is judged from. All widths divide 420."""


def reader(path: Path, options: ReadOptions) -> Reader:
    name, size = format_of(path).name, path.stat().st_size
    width = options.bin_columns or 3 + len(_FIELDS[name])
    if width < 3:
        raise InputError(f"--bin-columns is at least 3, not {width}")
    check_whole(size)
    sample = np.fromfile(path, _FLOAT, _SAMPLE)
    _check_floats(sample)
    if size % (4 * width):
        raise InputError(
            f"cut short, or not {width} floats a point: its {size:,} bytes are {size / 4 / width:,.2f} points; "
            "--bin-columns sets the number"
        )
    if not options.bin_columns and (rival := _likelier_width(sample, width)):
        raise InputError(
            f"its name says {width} floats a point ({name}), but its numbers repeat every {rival}; "
            f"say which with --bin-columns {rival} or --bin-columns {width}"
        )
    notes = (f"read as {name}, {width} floats a point; --bin-columns changes that",) * (not options.bin_columns)

    def read() -> Cloud:
        matrix = np.fromfile(path, _FLOAT).reshape(-1, width)
        return replace(read_matrix(matrix, name, _FIELDS[name][: width - 3], notes), viewpoint=np.zeros(3))

    return Reader(read)


def _check_floats(sample: np.ndarray) -> None:
    """Other bytes, float64 among them, give absurd exponents when taken for float32."""
    exponents = (sample.view("<u4") >> 23) & 0xFF
    absurd = (sample != 0) & (exponents != 255) & ((exponents < 127 - 70) | (exponents > 127 + 40))
    text = sample.view(np.uint8)
    if len(sample) and (absurd.mean() > 0.1 or ((text >= 9) & (text < 127)).all()):
        raise InputError("not a KITTI or nuScenes file: its bytes are not float32 coordinates")


def _likelier_width(sample: np.ndarray, width: int) -> int | None:
    """Another width under which the columns differ from one another far more. A wrong width mixes them evenly."""
    values = np.nan_to_num(sample)
    bins = np.searchsorted(np.quantile(values.astype(float), np.arange(1, 8) / 8), values)

    def contrast(columns: int) -> float:
        """Pearson's chi-squared of column against octile, less its mean under chance."""
        table = np.bincount(np.arange(len(bins)) % columns * 8 + bins, minlength=columns * 8).reshape(columns, 8)
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(bins)
        return float(((table - expected) ** 2 / np.maximum(expected, 1e-9)).sum()) - 7 * (columns - 1)

    scores = {columns: contrast(columns) for columns in _WIDTHS if columns != width}
    best = max(scores.values())
    if best < 30 + 1.3 * max(contrast(width), 0):
        return None
    return next(columns for columns, score in scores.items() if score > 0.8 * best)


def writer(cloud: Cloud, target: Target) -> Writer:
    return BinWriter(cloud, target)


class BinWriter(Writer):
    """The columns that the file had, or else those that the name stands for, with zeros for any that are missing."""

    precision = Typed((_FLOAT,) * 3, fixed=True)

    def __init__(self, cloud: Cloud, target: Target) -> None:
        super().__init__()
        layout, self.names = reusable(cloud, MatrixLayout), _FIELDS[target.format.name]
        if target.widen:
            raise InputError("a .bin file holds only float32, so it cannot be widened; write .ply or .npy")
        if layout and layout.format == target.format.name:
            self.keeps_layout, self.names = True, layout.names
        elif far_from_origin(cloud.points):
            raise InputError(
                "a .bin file holds only float32, which would round these map coordinates; write .ply or .laz"
            )

    def _columns(self, cloud: Cloud) -> dict[str, np.ndarray]:
        fields, columns = portable(cloud), dict[str, np.ndarray]()
        for index, name in enumerate(self.names, 4):
            unnamed = select(fields, [f"column_{index}"])
            columns |= select(fields, [name]) or unnamed or {f"{name} ": np.zeros(len(cloud))}
        return columns

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        self.dropped += [name for name in portable(first) if name not in self._columns(first)]
        with path.open("wb") as file:
            file.writelines(to_matrix(cloud.points, self._columns(cloud), _FLOAT).data for cloud in clouds)
