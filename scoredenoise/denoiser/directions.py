"""Which way points may move, and which way normals face."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from .controls import Controls
from .selection import Selection

_GRID_LINES = 12


def with_direction(controls: Controls, first: Selection, rays_only: bool) -> Controls:
    """The controls with `along` settled. `rays_only` is for an output that is a depth image."""
    if rays_only and (controls.along not in (None, "ray") or controls.sensor is not None):
        raise InputError("a depth image holds only moves along its own rays; write a cloud, as with -o NAME.ply")
    along = "ray" if rays_only else controls.along
    if along == "ray" and first.sensor is None:
        raise InputError("moves along rays need the sensor's position: --sensor X Y Z, or sensor=(x, y, z)")
    if along is None:
        along = "normal" if first.faces is not None else "ray" if _grid_fits(first) else "any"
    return replace(controls, along=along)


def _grid_fits(chunk: Selection) -> bool:
    """Whether the rays from the sensor turn evenly along the grid's rows or columns, whatever the ranges."""
    grid = chunk.cloud.grid
    if grid is None or chunk.sensor is None:
        return False
    points, valid = chunk.cloud.points.reshape(*grid, 3), chunk.valid.reshape(grid)
    sensors = np.broadcast_to(chunk.sensor, chunk.cloud.points.shape).reshape(points.shape)
    return _turn_evenly(points, sensors, valid) or _turn_evenly(points.swapaxes(0, 1), sensors.swapaxes(0, 1), valid.T)


def _turn_evenly(points: np.ndarray, sensors: np.ndarray, valid: np.ndarray) -> bool:
    lines = np.flatnonzero(valid.any(axis=1))
    lines = lines[:: max(1, len(lines) // _GRID_LINES)]
    with np.errstate(all="ignore"):
        rays = np.where(valid[lines, :, None], points[lines] - sensors[lines], np.nan)
        turns = np.diff(rays / lengths(rays)[..., None], axis=1)
        unevenness = lengths(np.diff(turns, axis=1)) / lengths(turns[:, 1:])
    unevenness = unevenness[~np.isnan(unevenness)]
    return len(unevenness) > 0 and np.mean(unevenness < 0.1) >= 0.95


def oriented(normals: np.ndarray, stored: np.ndarray | None, chunk: Selection, controls: Controls) -> np.ndarray:
    """(M, 3) normals, turned to the side of the first guide that has one. With no guide, they point up."""
    sensors = chunk.sensors()
    guides = [] if stored is None else [chunk.pick(stored)]
    if chunk.faces is not None:
        guides.append(chunk.pick(_vertex_normals(chunk.cloud.points, chunk.faces)))
    if sensors is not None:
        guides.insert(len(guides) if controls.sensor is None else 0, sensors - chunk.isotropic(chunk.before))
    side = normals[:, 2]
    for guide in reversed(guides):
        agreement = np.einsum("ij,ij->i", normals, guide)
        side = np.where(np.abs(agreement) > 0, agreement, side)
    return np.where(side[:, None] < 0, -normals, normals)


def face_normals(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(F, 3) normals, as long as twice each face's area."""
    a, b, c = (points.take(corner, axis=0) for corner in faces.T)
    with np.errstate(invalid="ignore"):
        return np.cross(b - a, c - a)


def _vertex_normals(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    normals = face_normals(points, faces)
    return np.column_stack([np.bincount(faces.ravel(), part.repeat(3), len(points)) for part in normals.T])


def lengths(vectors: np.ndarray) -> np.ndarray:
    """The lengths of (..., 3) vectors, several times faster than np.linalg.norm."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
