"""Any cloud as a new E57 file: one scan, or for PTX each of its scans with its pose and grid."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ...cloud import Cloud, has_position
from ...errors import InputError
from ..attributes import COLOURS, Fields, not_numeric, portable
from ..base import Target, Writer, only
from ..colour import EightBitColour
from ..precision import Typed
from ..records import holds
from ..scans import POSES, Pose, ScansLayout, split_scans
from .headers import Guids, file_header, limits, numbers
from .names import CARTESIAN, NAMESPACES, column_names, storable
from .tree import Branch, Number, Records, create

_RANGES = {
    "cartesianBounds": dict(zip("xyz", CARTESIAN, strict=True)),
    "indexBounds": {"row": "rowIndex", "column": "columnIndex", "return": "returnIndex"},
}
"""The parts of a scan's header that give the range of some columns."""


class E57Converter(Writer):
    def __init__(self, cloud: Cloud, target: Target) -> None:
        super().__init__()
        self.precision, self.colour, self.whole = Typed(), EightBitColour(self), target.bounds is None
        self.scans = cloud.layout if isinstance(cloud.layout, ScansLayout) and cloud.stored is not None else None
        posed = self.scans or np.ndim(cloud.viewpoint) == 1  # type: ignore[arg-type]
        self.holds = ("grid", *["viewpoint"] * bool(posed), *[POSES] * bool(self.scans))
        self.guids, self.dimmest, self.brightest = Guids(), 0.0, 1.0

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        self.dropped += not_numeric(first.fields)
        with create(path, {"": NAMESPACES[""]}, NAMESPACES) as root:
            data = root.add("data3D", [])
            scans = [self._scan(data.add(None, {}), pose, chunks) for pose, chunks in self._parts(first, clouds)]
            stated = self.scans and self.scans.intensity_ranges
            for index, scan in enumerate(scans if first.find("intensity") else ()):
                ends = (stated and stated[index]) or (self.dimmest, self.brightest)
                scan.add("intensityLimits", limits({"intensity": ends}))
            root.update(file_header(self.guids.next()) | {"images2D": []})
        if self.skipped and not first.grid:
            self.note(f"rows with no position were left out: {self.skipped:,}")

    def _parts(self, first: Cloud, clouds: Iterator[Cloud]) -> Iterator[tuple[Pose | None, Iterator[Cloud]]]:
        """Each scan's pose and chunks."""
        if self.scans:
            parts = split_scans(only(clouds), self.scans)
            for part, pose, grid in zip(parts, self.scans.poses, self.scans.grids, strict=True):
                yield pose, iter([_indexed(part, *np.divmod(np.asarray(part.stored), grid[1])[::-1]) if grid else part])
            return
        if first.grid:
            clouds = iter([_indexed(only(clouds), *np.indices(first.grid).reshape(2, -1))])
        yield Pose(np.eye(3), np.asarray(first.viewpoint, float)) if "viewpoint" in self.holds else None, clouds

    def _scan(self, scan: Branch, pose: Pose | None, clouds: Iterator[Cloud]) -> Branch:
        if pose:
            rotation = _nearest_rotation(pose.rotation)
            pose = Pose(rotation.as_matrix(), pose.position)
            turn = numbers("wxyz", np.roll(rotation.as_quat(), 1))
            scan.add("pose", {"rotation": turn, "translation": numbers("xyz", pose.position)})
        chunks = (self._columns(cloud, pose) for cloud in clouds)
        first, ranges = next(chunks), dict[str, Any]()
        prototype = {name: Number.of(values.dtype) for name, values in first.items()}
        scan.add("points", Records(prototype, _measured(chain([first], chunks), first, ranges)))
        scan.add("guid", self.guids.next())
        for part, names in _RANGES.items():
            if found := {label: ranges[name] for label, name in names.items() if name in ranges}:
                scan.add(part, limits(found, np.int64 if part == "indexBounds" else np.float64))
        if colours := {name: (0, 255) for name in column_names(COLOURS) if name in first}:
            scan.add("colorLimits", limits(colours, np.int64))
        low, high = ranges.get("intensity", (0, 1))
        self.dimmest, self.brightest = min(self.dimmest, low), max(self.brightest, high)
        return scan

    def _columns(self, cloud: Cloud, pose: Pose | None) -> Fields:
        placed = has_position(cloud.points)
        self.skipped += len(cloud) - int(placed.sum())
        cloud = cloud if placed.all() else cloud.rows(placed)
        self.guids.add(cloud.points)
        if pose and cloud.normals is not None:
            cloud = cloud.with_normals(cloud.normals @ pose.rotation)
        fields = storable(self.colour.among(portable(cloud), self.whole), self)
        points = pose.to_local(cloud.points) if pose else cloud.points
        return dict(zip([*CARTESIAN, *column_names(fields)], [*points.T, *fields.values()], strict=True))


def _indexed(cloud: Cloud, rows: np.ndarray, columns: np.ndarray) -> Cloud:
    indices = {"rowIndex": rows, "columnIndex": columns}
    return cloud.with_fields({name: v.astype(np.min_scalar_type(v.max(initial=0))) for name, v in indices.items()})


def _nearest_rotation(matrix: np.ndarray) -> Rotation:
    """A PTX matrix has few digits, and may even mirror."""
    return Rotation.from_matrix(matrix) if np.linalg.det(matrix) > 0 else Rotation.identity()


def _measured(chunks: Iterable[Fields], first: Fields, ranges: dict[str, Any]) -> Iterator[Fields]:
    """Pass on chunks whose values fit the types of the first, and keep each column's finite range in `ranges`."""
    for columns in chunks:
        for name, values in columns.items():
            if not holds(values, first[name].dtype):
                raise InputError(f"the values of {name!r} do not fit its type in the file, {first[name].dtype.name}")
            if len(finite := values[np.isfinite(values)]):
                ends = [finite.min(), finite.max(), *ranges.get(name, ())]
                ranges[name] = min(ends), max(ends)
        yield columns
