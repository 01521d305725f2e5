"""Posed scans as one cloud."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from ..cloud import Cloud, Layout

POSES = "scan poses"
SCAN = "scan"
"""The field that numbers several scans."""


class Pose(NamedTuple):
    """Where a scanner stood: a (3, 3) rotation from its frame to the world's, and its (3,) position."""

    rotation: np.ndarray
    position: np.ndarray

    def to_world(self, points: np.ndarray) -> np.ndarray:
        world = points @ self.rotation.T
        world += self.position
        return world

    def to_local(self, points: np.ndarray) -> np.ndarray:
        return (points - self.position) @ self.rotation


@dataclass(frozen=True, eq=False, kw_only=True)
class ScansLayout(Layout):
    """A cloud's `stored` is then each row's number among the rows of all scans, with or without a return."""

    blanks_are_rows: ClassVar[bool] = False
    poses: tuple[Pose, ...]
    intensity_ranges: tuple[tuple[float, float] | None, ...] = ()
    """For each scan, the lowest and highest intensity of its sensor, where the file states them."""
    counts: tuple[int, ...] = ()
    grids: tuple[tuple[int, int] | None, ...] = ()
    """The columns and rows of each scan that lists all its cells, column by column."""
    merged: str = ""
    """The note for an output that does not keep the scans apart."""


def no_return(points: np.ndarray) -> np.ndarray:
    """(N,) bool, the rows with a NaN."""
    x, y, z = np.isnan(points).T
    return x | y | z


def merge(scans: list[Cloud], layout: ScansLayout) -> Cloud:
    """Join scans that are in world coordinates, with NaN for no return. Only a single scan keeps its grid."""
    counts, grids = tuple(map(len, scans)), tuple(scan.grid for scan in scans)
    cloud = scans[0] if len(scans) == 1 else _joined(scans)
    missing = no_return(cloud.points)
    note = f"the output holds the {len(scans)} scan{'s' * (len(scans) != 1)} in world coordinates"
    if invalid := np.count_nonzero(missing):
        note += f", and no point for the {invalid:,} rows without a return"
    note += "; -o NAME.e57 keeps each scan with its pose"
    extras = (POSES, *layout.extras)
    layout = replace(layout, names=tuple(cloud.fields), extras=extras, counts=counts, grids=grids, merged=note)
    cloud = replace(cloud, layout=layout, stored=np.arange(len(cloud)))
    return cloud.rows(~missing) if invalid and not cloud.grid else cloud


def _joined(scans: list[Cloud]) -> Cloud:
    counts = [len(scan) for scan in scans]
    fields = {
        field: np.concatenate([scan.fields.get(field, np.zeros(len(scan), np.uint8)) for scan in scans])
        for field in dict.fromkeys(field for scan in scans for field in scan.fields)
    }
    fields[SCAN] = np.repeat(np.arange(len(scans), dtype=np.int32), counts)
    posed = [scan.viewpoint for scan in scans if scan.viewpoint is not None]
    viewpoint = np.repeat(posed, counts, axis=0) if scans and len(posed) == len(scans) else None
    return Cloud(np.concatenate([scan.points for scan in scans] or [np.empty((0, 3))]), fields, viewpoint=viewpoint)


def split_scans(cloud: Cloud, layout: ScansLayout) -> Iterator[Cloud]:
    """The reverse of `merge`: what the cloud has of each scan, with each row's number in that scan as `stored`."""
    stored, starts = np.asarray(cloud.stored), np.cumsum([0, *layout.counts])
    order = np.argsort(stored, kind="stable")
    fields = {name: values for name, values in cloud.fields.items() if name != SCAN or len(layout.counts) == 1}
    for start, span in zip(starts, pairwise(np.searchsorted(stored[order], starts)), strict=False):
        rows = order[slice(*span)]
        own = {name: values[rows] for name, values in fields.items()}
        yield Cloud(cloud.points.take(rows, axis=0), own, stored=stored[rows] - start)
