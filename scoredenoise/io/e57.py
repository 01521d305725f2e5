"""E57, through pye57."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..cloud import NORMALS, Cloud
from ..errors import InputError
from ..extras import require
from .attributes import COLOURS
from .base import Reader, check_whole
from .options import ReadOptions
from .scans import merge

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_STATES = {_CARTESIAN: "cartesianInvalidState", _SPHERICAL: "sphericalInvalidState"}
_NAMES = dict(zip(("colorRed", "colorGreen", "colorBlue"), COLOURS, strict=True))
_NAMES |= dict(zip(("nor:normalX", "nor:normalY", "nor:normalZ"), NORMALS, strict=True))
_INTEGERS = (np.uint8, np.uint16, np.int32, np.int64)


def reader(path: Path, options: ReadOptions) -> Reader:
    with path.open("rb") as file:
        head, size = file.read(24), path.stat().st_size
    if not head.startswith(b"ASTM-E57"):
        raise InputError("not an E57 file, which starts with 'ASTM-E57'")
    promised = int.from_bytes(head[16:], "little")
    if size < max(promised, 48):
        raise InputError(f"cut short: the header promises {max(promised, 48):,} bytes, and the file holds {size:,}")
    check_whole(size)
    pye57 = require("pye57", "e57")

    def read() -> Cloud:
        try:
            with pye57.E57(os.fsencode(path)) as file:
                headers = [file.get_header(index) for index in range(file.scan_count)]
                scans = [_scan(pye57.libe57, file, header) for header in headers]
                ranges = tuple(_intensity_range(header.node) for header in headers)
                images = file.root.isDefined("images2D") and len(file.root["images2D"])
        except (pye57.libe57.E57Exception, UnicodeDecodeError) as error:  # A message quotes the file's name.
            text = error.object.decode(errors="replace") if isinstance(error, UnicodeDecodeError) else str(error)
            raise InputError(f"damaged E57 data: {text.strip().splitlines()[0]}") from error
        return merge(scans, "E57", ("scan poses and metadata", *["images"] * bool(images)), ranges)

    return Reader(read)


def _scan(libe57: Any, file: Any, header: Any) -> Cloud:
    """One scan in world coordinates."""
    columns = _columns(libe57, file, header)
    system = next((names for names in _STATES if set(names) <= set(columns)), None)
    if system is None:
        raise InputError("a scan has neither Cartesian nor spherical coordinates")
    a, b, c = (columns[name].astype(float) for name in system)
    if system is _SPHERICAL:
        a, b, c = a * np.cos(c) * np.cos(b), a * np.cos(c) * np.sin(b), a * np.sin(c)
    points = np.column_stack([a, b, c])
    points[columns.get(_STATES[system], np.zeros(len(a))) != 0] = np.nan
    geometry = (*_CARTESIAN, *_SPHERICAL, *_STATES.values())
    fields = {_NAMES.get(name, name): values for name, values in columns.items() if name not in geometry}
    rotation, position = _pose(header.node)
    cloud = Cloud(points @ rotation.T + position, fields)
    if header.node.isDefined("pose") or system is _SPHERICAL:
        cloud = Cloud(cloud.points, fields, viewpoint=position)
    return cloud if cloud.normals is None else cloud.with_normals(cloud.normals @ rotation.T)


def _columns(libe57: Any, file: Any, header: Any) -> dict[str, np.ndarray]:
    """Every numeric field. pye57's own reader knows only some, and narrows colours to 8 bits."""
    prototype, count = libe57.StructureNode(header.points.prototype()), header.point_count
    nodes = {name: prototype[name] for name in header.point_fields}
    numeric = (libe57.FloatNode, libe57.IntegerNode, libe57.ScaledIntegerNode)
    nodes = {name: node for name, node in nodes.items() if isinstance(node, numeric)}
    check_whole(count * len(nodes) * 4, f"a scan of {count:,} points")
    columns, buffers = {name: np.empty(count) for name in nodes}, libe57.VectorSourceDestBuffer()
    for name, values in columns.items() if count else ():
        buffers.append(libe57.SourceDestBuffer(file.image_file, name, values, count, True, True))
    if count:
        source = header.points.reader(buffers)
        found = source.read()
        source.close()
        if found != count:
            raise InputError(f"cut short: a scan promises {count:,} points, and holds {found:,}")
    return {name: values.astype(_stored_type(libe57, nodes[name]), copy=False) for name, values in columns.items()}


def _stored_type(libe57: Any, node: Any) -> type:
    if isinstance(node, libe57.IntegerNode):
        return next(t for t in _INTEGERS if np.iinfo(t).min <= node.minimum() and node.maximum() <= np.iinfo(t).max)
    return np.float32 if isinstance(node, libe57.FloatNode) and node.precision() == libe57.E57_SINGLE else np.float64


def _intensity_range(scan: Any) -> tuple[float, float] | None:
    paths = ("intensityLimits/intensityMinimum", "intensityLimits/intensityMaximum")
    if not scan.isDefined("intensityLimits") or not all(map(scan.isDefined, paths)):
        return None
    nodes = [scan[path] for path in paths]
    low, high = (float(node.scaledValue() if hasattr(node, "scaledValue") else node.value()) for node in nodes)
    return (low, high) if low < high else None


def _pose(scan: Any) -> tuple[np.ndarray, np.ndarray]:
    """A (3, 3) rotation and a (3,) position. Either may be absent, and their parts may come in any order."""

    def part(name: str, keys: str, default: list[float]) -> np.ndarray:
        defined = scan.isDefined("pose") and scan["pose"].isDefined(name)
        return np.array([scan["pose"][name][key].value() for key in keys] if defined else default, float)

    quaternion = part("rotation", "xyzw", [0, 0, 0, 1])
    rotation = Rotation.from_quat(quaternion).as_matrix() if quaternion.any() else np.eye(3)
    return rotation, part("translation", "xyz", [0, 0, 0])
