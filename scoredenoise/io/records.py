"""Binary rows, as NumPy structured arrays."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import BinaryIO

import numpy as np

from ..cloud import Cloud
from ..errors import InputError
from .precision import nearest

AXES = ("x", "y", "z")
_BLOCK = 1 << 20


def axis_names(names: Iterable[str]) -> tuple[str, ...]:
    """The file's spellings of x, y and z."""
    names = list(names)
    known = {name.lower(): name for name in names} | {name: name for name in names}
    if not set(AXES) <= set(known):
        raise InputError(f"it has no x, y and z, only {' '.join(names) or 'an empty list of fields'}")
    return tuple(known[axis] for axis in AXES)


def points_of(records: np.ndarray, axes: Sequence[str]) -> np.ndarray:
    """(N, 3) float64 from three fields."""
    points = np.empty((len(records), 3))
    with np.errstate(invalid="ignore"):  # Signalling NaNs.
        for axis, name in enumerate(axes):
            points[:, axis] = records[name]
    return points


def as_bytes(records: np.ndarray) -> np.ndarray:
    """(N, bytes in a record) uint8."""
    return np.ascontiguousarray(records).view(np.uint8).reshape(len(records), records.dtype.itemsize)


def field_type(name: str, values: np.ndarray, order: str = "<") -> tuple:
    """The entry of a structured dtype that holds these values."""
    return name, values.dtype.newbyteorder(order), values.shape[1:]  # type: ignore[arg-type]


def holds(values: np.ndarray, dtype: np.dtype) -> bool:
    """Whether `dtype` takes the values: any numbers if it is a float, else whole ones in its range."""
    if values.dtype.kind not in "biuf":
        return False
    if dtype.kind == "f" or np.can_cast(values.dtype, dtype):
        return True
    with np.errstate(invalid="ignore"):
        return bool((values.astype(dtype) == values).all())


def assign(records: np.ndarray, fields: Mapping[str, np.ndarray]) -> None:
    """Set fields of the records, refusing values that their types would change."""
    for name, values in fields.items():
        column = records[name]
        if values.shape != column.shape or not (values.dtype == column.dtype or holds(values, column.dtype)):
            raise InputError(f"the values of {name!r} do not fit its type in the file, {column.dtype.name}")
        column[...] = values


def changed_fields(cloud: Cloud, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Those of the named fields that are not simply views of the cloud's stored records."""
    stored = np.asarray(cloud.stored)
    views = {name: stored[name].__array_interface__ for name in stored.dtype.names or ()}
    return {name: cloud.fields[name] for name in names if cloud.fields[name].__array_interface__ != views.get(name)}


def recast(stored: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A copy of the records in a type that may have wider fields, and more of them."""
    if dtype == stored.dtype:
        return stored.copy() if dtype.hasobject else as_bytes(stored).copy().view(dtype).ravel()
    records = np.zeros(len(stored), dtype)
    for name in stored.dtype.names or ():
        records[name] = stored[name]
    return records


def coordinates(points: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Coordinates rounded for a type that they are about to be stored in."""
    if dtype.kind == "f":
        return points
    if not np.isfinite(points).all():
        raise InputError(f"its {dtype.name} coordinates cannot hold NaN; widen them with --widen")
    return nearest(points, dtype)


def pack(
    cloud: Cloud, dtype: np.dtype, axes: Sequence[str], fields: Mapping[str, np.ndarray], keep: bool
) -> np.ndarray:
    """Records with the cloud's points and these fields, laid over its stored records if `keep`."""
    records = recast(np.asarray(cloud.stored), dtype) if keep else np.zeros(len(cloud), dtype)
    for axis, name in enumerate(axes):
        records[name] = coordinates(cloud.points[:, axis], dtype[name])
    assign(records, fields)
    return records


def write_counted(
    file: BinaryIO, head: Callable[[int], bytes], clouds: Iterable[Cloud], body: Callable[[Cloud], Iterable]
) -> int:
    """Write a header that holds the number of rows, then each chunk's pieces of bytes, and give that number."""
    count, room = 0, None
    for cloud in clouds:
        room = file.write(head(len(cloud))) if room is None else room
        file.writelines(body(cloud))
        count += len(cloud)
    text = head(count)
    _make_room(file, room or 0, len(text) - (room or 0))
    file.seek(0)
    file.write(text)
    file.seek(0, 2)
    return count


def _make_room(file: BinaryIO, start: int, shift: int) -> None:
    """Move everything from `start` onwards toward the end of the file."""
    end = file.tell()
    for position in reversed(range(start, end, _BLOCK)) if shift else ():
        file.seek(position)
        block = file.read(min(_BLOCK, end - position))
        file.seek(position + shift)
        file.write(block)
