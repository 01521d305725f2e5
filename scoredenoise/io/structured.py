"""Structured arrays with x, y and z, as PDAL, ROS and `.npy` files have them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..cloud import Cloud, Layout
from ..errors import InputError
from .attributes import added_fields, numeric
from .declared import widened
from .precision import Typed
from .records import axis_names, changed_fields, field_type, pack, points_of


@dataclass(frozen=True, eq=False, kw_only=True)
class StructuredLayout(Layout):
    las_meanings: ClassVar[bool] = True
    axes: tuple[str, ...]

    def precision(self, dtype: np.dtype) -> Typed:
        return Typed(tuple(dtype[axis] for axis in self.axes))


def from_records(array: np.ndarray) -> tuple[Cloud, StructuredLayout]:
    """The cloud in (N,) or (H, W) records, whose fields are views of them."""
    names = array.dtype.names or ()
    axes = axis_names(name for name in names if array.dtype[name].kind in "iuf")
    if array.ndim not in (1, 2):
        raise InputError(f"the array of records has shape {array.shape}, and a cloud has (N,) or (H, W)")
    records, grid = array.reshape(-1), (array.shape[0], array.shape[1]) if array.ndim == 2 else None
    matrices = tuple(name for name in names if array.dtype[name].ndim > 1)  # Only records can hold these.
    fields = {name: records[name] for name in names if name not in (*axes, *matrices)}
    layout = StructuredLayout(axes=axes, names=tuple(fields), extras=matrices)
    return Cloud(points_of(records, axes), fields, grid, layout=layout, stored=records), layout


def to_records(cloud: Cloud, layout: StructuredLayout, dtype: np.dtype) -> np.ndarray:
    """New records of that type, with any new numeric fields at the end."""
    if added := numeric(added_fields(cloud)):
        dtype = np.dtype(widened(dtype, (), "=") + [field_type(name, values) for name, values in added.items()])
    records = pack(cloud, dtype, layout.axes, changed_fields(cloud, layout.names) | added, keep=True)
    return records.reshape(cloud.grid or -1)
