"""Posed scans as one cloud, for the formats that are only read."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..cloud import Cloud, Layout


@dataclass(frozen=True, eq=False, kw_only=True)
class ScansLayout(Layout):
    blanks_are_rows: ClassVar[bool] = False
    intensity_ranges: tuple[tuple[float, float] | None, ...] = ()
    """For each scan, the lowest and highest intensity of its sensor, where the file states them."""


def merge(scans: list[Cloud], name: str, extras: tuple[str, ...], intensity_ranges: tuple = ()) -> Cloud:
    """Join scans that are in world coordinates, with NaN for no return. Only a single scan keeps its grid."""
    missing = [np.isnan(scan.points).any(axis=1) for scan in scans]
    note = f"{name} is only read; the output holds its {len(scans)} scan{'s' * (len(scans) != 1)} in world coordinates"
    if invalid := sum(int(mask.sum()) for mask in missing):
        note += f", and no point for the {invalid:,} rows without a return"
    layout = ScansLayout(notes=(note,), extras=extras, intensity_ranges=intensity_ranges)
    if len(scans) == 1:
        return replace(scans[0] if scans[0].grid else scans[0].without(missing[0]), layout=layout)
    scans = [replace(scan, grid=None).without(mask) for scan, mask in zip(scans, missing, strict=True)]
    counts = [len(scan) for scan in scans]
    fields = {
        field: np.concatenate([scan.fields.get(field, np.zeros(len(scan), np.uint8)) for scan in scans])
        for field in dict.fromkeys(field for scan in scans for field in scan.fields)
    }
    fields["scan"] = np.repeat(np.arange(len(scans), dtype=np.int32), counts)
    posed = [scan.viewpoint for scan in scans if scan.viewpoint is not None]
    viewpoint = np.repeat(posed, counts, axis=0) if scans and len(posed) == len(scans) else None
    points = np.concatenate([scan.points for scan in scans] or [np.empty((0, 3))])
    return Cloud(points, fields, viewpoint=viewpoint, layout=layout)
