"""What an E57 file says about itself and its scans."""

import hashlib
import uuid
from typing import Any

import numpy as np

from ...cloud import bounds_of
from .tree import Number, library


class Guids:
    """Identifiers that follow from the points, so that the same input gives the same bytes."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, points: np.ndarray) -> None:
        self._hash.update(np.ascontiguousarray(points).data)

    def next(self) -> str:
        self._hash.update(b"next")
        return f"{{{uuid.UUID(bytes=self._hash.digest()[:16], version=5)}}}"


def file_header(guid: str) -> dict[str, Any]:
    return {
        "formatName": "ASTM E57 3D Imaging Data File",
        "guid": guid,
        "versionMajor": Number.of(np.int64, 1),
        "versionMinor": Number.of(np.int64, 0),
        "e57LibraryVersion": library().E57_LIBRARY_ID,
    }


def numbers(names: Any, values: Any, dtype: Any = np.float64) -> dict[str, Number]:
    return {name: Number.of(dtype, value) for name, value in zip(names, values, strict=True)}


def limits(ranges: dict[str, Any], dtype: Any = np.float64) -> dict[str, Number]:
    """From {"x": (0, 1)}, xMinimum and xMaximum."""
    names = [f"{name}{end}" for name in ranges for end in ("Minimum", "Maximum")]
    return numbers(names, [value for ends in ranges.values() for value in ends], dtype)


def spherical(points: np.ndarray) -> np.ndarray:
    """(N, 3) range, azimuth and elevation."""
    x, y, z = points.T
    level = np.hypot(x, y)
    return np.column_stack([np.hypot(level, z), np.arctan2(y, x), np.arctan2(z, level)])


def cartesian_bounds(points: np.ndarray) -> dict[str, Number]:
    """Of (N, 3) points in their scanner's frame."""
    return limits(dict(zip("xyz", bounds_of(points).T, strict=True)))


def spherical_bounds(points: np.ndarray) -> dict[str, Number]:
    reach, azimuth, elevation = bounds_of(spherical(points)).T
    return limits({"range": reach, "elevation": elevation}) | numbers(("azimuthStart", "azimuthEnd"), azimuth)
