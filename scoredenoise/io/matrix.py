"""Rows of numbers of one type, as `.npy` and `.bin` hold them."""

from dataclasses import dataclass, replace

import numpy as np

from ..cloud import Cloud, Layout
from ..errors import InputError
from .arrays import from_array
from .records import coordinates, holds


@dataclass(frozen=True, eq=False, kw_only=True)
class MatrixLayout(Layout):
    format: str
    fortran: bool = False


def read_matrix(array: np.ndarray, name: str, names: tuple[str, ...] = (), notes: tuple[str, ...] = ()) -> Cloud:
    """The cloud in an (N, 3 + k) or (H, W, 3 + k) array from a file of the format `name`."""
    cloud, single = from_array(array, names), array.dtype.kind == "f" and array.dtype.itemsize <= 4
    layout = MatrixLayout(
        format=name, fortran=np.isfortran(array), names=tuple(cloud.fields), notes=notes, single=single, bare=True
    )
    return replace(cloud, layout=layout, stored=array.reshape(-1, array.shape[-1]))


def to_matrix(points: np.ndarray, fields: dict[str, np.ndarray], dtype: np.dtype) -> np.ndarray:
    """(N, 3 + k), from the points and k (N,) fields."""
    matrix = np.empty((len(points), 3 + len(fields)), dtype)
    matrix[:, :3] = coordinates(points, dtype)
    for index, (name, values) in enumerate(fields.items(), 3):
        if not holds(values, dtype):
            raise InputError(f"the values of {name!r} do not fit the file's type, {dtype.name}; widen it with --widen")
        matrix[:, index] = values
    return matrix
