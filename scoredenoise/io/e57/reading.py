"""An E57 file's scans as one cloud in world coordinates."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ...cloud import Cloud
from ...errors import InputError
from ..base import Reader, check_whole
from ..options import ReadOptions
from ..scans import Pose, ScansLayout, merge
from .names import CARTESIAN, SPHERICAL, STATES, field_names
from .tree import Document, Number, Records, library, load


@dataclass(frozen=True, eq=False, kw_only=True)
class E57Layout(ScansLayout):
    document: Document


def reader(path: Path, options: ReadOptions) -> Reader:
    with path.open("rb") as file:
        head, size = file.read(24), path.stat().st_size
    if not head.startswith(b"ASTM-E57"):
        raise InputError("not an E57 file, which starts with 'ASTM-E57'")
    promised = int.from_bytes(head[16:], "little")
    if size < max(promised, 48):
        raise InputError(f"cut short: the header promises {max(promised, 48):,} bytes, and the file holds {size:,}")
    check_whole(size)
    library()
    return Reader(partial(_read, path))


def _read(path: Path) -> Cloud:
    document = load(path)
    scans = document.root.get("data3D")
    if not isinstance(scans, list) or not all(isinstance(_at(scan, "points"), Records) for scan in scans):
        raise InputError("damaged E57 data: it has no list of scans with points")
    layout = E57Layout(
        document=document,
        poses=tuple(map(pose_of, scans)),
        intensity_ranges=tuple(map(_intensity_range, scans)),
        extras=("scan metadata", *["images"] * bool(document.root.get("images2D")), *document.lost),
    )
    return merge([in_world(scan) for scan in scans], layout)


def in_world(scan: dict[str, Any]) -> Cloud:
    """Every row of one scan, with NaN where it has no return."""
    [raw], pose = scan["points"].chunks, pose_of(scan)
    columns = {name: number.meaning(raw[name]) for name, number in scan["points"].prototype.items()}
    system = next((names for names in STATES if set(names) <= set(columns)), None)
    if system is None:
        raise InputError("a scan has neither Cartesian nor spherical coordinates")
    points = local_points(columns, system)
    if STATES[system] in columns:
        points[columns[STATES[system]] != 0] = np.nan
    fields = {field: columns[name] for name, field in field_names(columns).items()}
    cloud = Cloud(pose.to_world(points), fields)
    if "pose" in scan or system is SPHERICAL:
        cloud = replace(cloud, viewpoint=pose.position)
    return cloud if cloud.normals is None else cloud.with_normals(cloud.normals @ pose.rotation.T)


def local_points(columns: dict[str, np.ndarray], system: tuple[str, ...]) -> np.ndarray:
    """(N, 3) float64 in the scanner's frame."""
    points = np.stack([columns[name] for name in system], axis=1, dtype=np.float64)
    if system is CARTESIAN:
        return points
    reach, azimuth, elevation = points.T
    level = reach * np.cos(elevation)
    return np.column_stack([level * np.cos(azimuth), level * np.sin(azimuth), reach * np.sin(elevation)])


def pose_of(scan: dict[str, Any]) -> Pose:
    """Either part of a pose may be absent."""
    quaternion = [_number(scan, "pose", "rotation", key) or 0.0 for key in "xyzw"]
    rotation = Rotation.from_quat(quaternion).as_matrix() if any(quaternion) else np.eye(3)
    return Pose(rotation, np.array([_number(scan, "pose", "translation", key) or 0.0 for key in "xyz"]))


def _intensity_range(scan: dict[str, Any]) -> tuple[float, float] | None:
    low, high = (_number(scan, "intensityLimits", f"intensity{end}") for end in ("Minimum", "Maximum"))
    return (low, high) if low is not None and high is not None and low < high else None


def _at(node: Any, *path: str) -> Any:
    for name in path:
        node = node.get(name) if isinstance(node, dict) else None
    return node


def _number(node: Any, *path: str) -> float | None:
    return float(number.meaning()) if isinstance(number := _at(node, *path), Number) else None
