"""NumPy's `.npy`. Nothing is ever unpickled."""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from ..cloud import Cloud
from ..errors import InputError
from .attributes import Fields, added_fields, flattened, not_numeric, numeric, portable
from .base import Reader, Target, Writer, check_count, check_whole, only, reusable
from .declared import widened
from .matrix import MatrixLayout, read_matrix, to_matrix
from .options import ReadOptions
from .precision import DOUBLE, Typed, for_conversion
from .records import holds, write_counted
from .structured import StructuredLayout, from_records, to_records


def reader(path: Path, options: ReadOptions) -> Reader:
    with path.open("rb") as file:
        try:
            read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            shape, _, dtype = read_header(file)
        except ValueError, SyntaxError, TokenError:
            raise InputError("not a .npy file, or cut short: its header cannot be read") from None
        size = path.stat().st_size - file.tell()
    if dtype.hasobject:
        raise InputError("it holds pickled objects, which can run code and are never loaded")
    if min(shape, default=-1) < 0 or not dtype.itemsize:
        raise InputError(f"an array of shape {shape} and type {dtype} is not a cloud")
    if size < math.prod(shape) * dtype.itemsize:
        rows, width = (shape, 1) if dtype.names else (shape[:-1], shape[-1])
        check_count(math.prod(rows), size // (width * dtype.itemsize))
    check_whole(size)
    return Reader(lambda: _read(np.load(path, allow_pickle=False)))


def _read(array: np.ndarray) -> Cloud:
    return from_records(array)[0] if array.dtype.names else read_matrix(array, "NumPy")


def writer(cloud: Cloud, target: Target) -> Writer:
    if structured := reusable(cloud, StructuredLayout):
        return StructuredRewriter(cloud, target, structured)
    layout = reusable(cloud, MatrixLayout)
    return NpyRewriter(cloud, target, layout) if layout and layout.format == "NumPy" else NpyConverter(cloud, target)


def _save(path: Path, array: np.ndarray) -> None:
    with path.open("wb") as file:
        np.save(file, array, allow_pickle=False)


class NpyRewriter(Writer):
    """The same shape, type and order, with any new fields as the last columns."""

    keeps_layout = True

    def __init__(self, cloud: Cloud, target: Target, layout: MatrixLayout) -> None:
        super().__init__()
        self.layout, self.dtype = layout, DOUBLE if target.widen else np.asarray(cloud.stored).dtype
        self.precision = Typed((self.dtype,) * 3)

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        cloud = only(clouds)
        added = flattened(numeric(added_fields(cloud)))
        added = {name: values for name, values in added.items() if holds(values, self.dtype)}
        self.dropped += [name for name in flattened(added_fields(cloud)) if name not in added]
        if added:
            self.note(f"the last columns are new: {' '.join(added)}")
        matrix = to_matrix(cloud.points, {name: cloud.fields[name] for name in self.layout.names} | added, self.dtype)
        matrix = matrix.reshape(*cloud.grid or (len(cloud),), matrix.shape[1])
        _save(path, np.asfortranarray(matrix) if self.layout.fortran else matrix)


class StructuredRewriter(Writer):
    """The same records, with any new fields."""

    keeps_layout = True

    def __init__(self, cloud: Cloud, target: Target, layout: StructuredLayout) -> None:
        super().__init__()
        self.layout, self.dtype = layout, np.asarray(cloud.stored).dtype
        if target.widen:
            self.dtype = np.dtype(widened(self.dtype, layout.axes, "="))
        self.precision = layout.precision(self.dtype)

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        cloud = only(clouds)
        self.dropped += not_numeric(added_fields(cloud))
        _save(path, to_records(cloud, self.layout, self.dtype))


class NpyConverter(Writer):
    """A new array of floats, with the fields as further columns."""

    holds = ("grid",)

    def __init__(self, cloud: Cloud, target: Target) -> None:
        super().__init__()
        exact = all(np.can_cast(values.dtype, np.float32) for values in self._columns(cloud).values())
        self.precision = for_conversion(cloud, target.widen or not exact)
        self.dtype = self.precision.dtypes[0]

    def _columns(self, cloud: Cloud) -> Fields:
        fields = flattened(numeric(portable(cloud)))
        for name, values in fields.items():
            self.note_rounding(name, values)
        return fields

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        names = list(self._columns(first))
        self.dropped += not_numeric(first.fields)
        if names:
            self.note(f"the array's columns are x y z {' '.join(names)}")

        def head(count: int) -> bytes:
            shape = (*(first.grid or (count,)), 3 + len(names))
            fields = {"descr": self.dtype.str, "fortran_order": False, "shape": tuple(map(int, shape))}
            npy.write_array_header_1_0(buffer := io.BytesIO(), fields)
            return buffer.getvalue()

        with path.open("w+b") as file:
            write_counted(file, head, clouds, lambda cloud: [to_matrix(cloud.points, self._columns(cloud), self.dtype)])
