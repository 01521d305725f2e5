"""An E57 file written back: its whole tree, with new coordinates, bounds and fields in each scan."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...cloud import Cloud
from ..attributes import Fields, not_numeric
from ..base import Writer, only
from ..precision import Typed
from ..scans import POSES, Pose, no_return, split_scans
from .headers import Guids, cartesian_bounds, file_header, spherical, spherical_bounds
from .names import CARTESIAN, NAMESPACES, STATES, column_names, field_names, storable
from .reading import E57Layout, in_world
from .tree import Number, Records, create

_NO_RETURN = 2
_BOUNDS = {"cartesianBounds": cartesian_bounds, "sphericalBounds": spherical_bounds}


class E57Rewriter(Writer):
    keeps_layout = True
    holds = (POSES,)

    def __init__(self, layout: E57Layout) -> None:
        super().__init__()
        self.layout, self.precision = layout, Typed()

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        cloud, document, guids = only(clouds), self.layout.document, Guids()
        self.dropped += [*document.lost, *not_numeric(cloud.fields)]
        guids.add(cloud.points)
        parts = zip(document.root["data3D"], split_scans(cloud, self.layout), self.layout.poses, strict=True)
        with create(path, {"": NAMESPACES[""]} | document.namespaces, NAMESPACES) as root:
            for name, value in (document.root | file_header(guids.next())).items():
                root.add(name, (self._scan(*part) for part in parts) if name == "data3D" else value)

    def _scan(self, scan: dict[str, Any], part: Cloud, pose: Pose) -> dict[str, Any]:
        before, table = in_world(scan), _ScanColumns(scan["points"])
        placed = ~no_return(part.points)
        self.skipped += len(part) - int(placed.sum())
        part = part if placed.all() else part.rows(placed)
        rows = np.asarray(part.stored)
        x, y, z = (part.points != before.points.take(rows, axis=0)).T
        moved, local = x | y | z, pose.to_local(part.points)
        if moved.any() and table.move(rows[moved], local.compress(moved, axis=0)):
            self.note("coordinates are now float64, so that no move is rounded")
        columns = {field: column for column, field in field_names(table.prototype).items()}
        changed = self._changed(before, part, pose)
        new = [name for name in changed if name not in columns]
        columns |= dict(zip(new, column_names(new, taken=table.prototype), strict=True))
        for name, values in changed.items():
            table.set(columns[name], rows, values)
        removed = ~no_return(before.points)
        removed[rows] = False
        if removed.any() and "pointGroupingSchemes" in scan:  # Its groups refer to rows by their number.
            self.note("removed points stay as rows without a return in scans that list their lines")
            table.blank(removed)
        elif removed.any():
            table.drop(removed)
        bounds = {name: measure(local) for name, measure in _BOUNDS.items() if name in scan and moved.any()}
        return scan | bounds | {"points": table.records()}

    def _changed(self, before: Cloud, part: Cloud, pose: Pose) -> Fields:
        """The fields that the scan does not hold already, with normals in its own frame."""
        fields, rows, normals = storable(part.fields, self), np.asarray(part.stored), part.normal_names or []

        def same(name: str) -> bool:
            if name in before.fields:
                return np.array_equal(fields[name], before.fields[name][rows], equal_nan=True)
            return name in self.layout.names and not fields[name].any()  # Only other scans have it.

        changed = {name: values for name, values in fields.items() if not same(name)}
        if part.normals is not None and set(normals) & set(changed):
            changed |= dict(zip(normals, (part.normals @ pose.rotation).astype(np.float32).T, strict=True))
        return changed


class _ScanColumns:
    """A scan's records, to edit. A column that is not touched keeps its definition and its raw values."""

    def __init__(self, records: Records) -> None:
        [columns] = records.chunks
        self.prototype, self.columns = dict(records.prototype), dict(columns)
        self.systems = [system for system in STATES if set(system) <= set(columns)]
        self.count = len(columns[self.systems[0][0]])

    def set(self, name: str, rows: np.ndarray, values: np.ndarray) -> None:
        old = self.prototype[name].meaning(self.columns[name]) if name in self.columns else np.zeros(self.count, bool)
        self.columns[name] = column = old.astype(np.result_type(old, values))
        self.prototype[name], column[rows] = Number.of(column.dtype), values

    def move(self, rows: np.ndarray, local: np.ndarray) -> bool:
        """Put (M, 3) points in every system of coordinates that the scan has, and say if that widened one."""
        widened = any(self.prototype[name].dtype != np.float64 for system in self.systems for name in system)
        for system in self.systems:
            coordinates = local if system is CARTESIAN else spherical(local)
            for name, values in zip(system, coordinates.T, strict=True):
                self.set(name, rows, values)
        return widened

    def blank(self, mask: np.ndarray) -> None:
        for system in self.systems:
            state = np.array(self.columns.get(STATES[system], np.zeros(self.count)), np.uint8)
            state[mask] = _NO_RETURN
            self.prototype[STATES[system]], self.columns[STATES[system]] = Number.integer(0, 0, _NO_RETURN), state

    def drop(self, mask: np.ndarray) -> None:
        self.columns = {name: values[~mask] for name, values in self.columns.items()}

    def records(self) -> Records:
        prototype = {name: number.holding(self.columns[name]) for name, number in self.prototype.items()}
        return Records(prototype, [self.columns])
