"""Which way points may move, and which way normals face."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..errors import InputError
from .controls import Controls
from .scene import Scene

_GRID_LINES = 12
SomeControls = TypeVar("SomeControls", bound=Controls)


def resolve(controls: SomeControls, scene: Scene) -> SomeControls:
    """The controls with `along` settled, once it is clear that the scene allows them."""
    if controls.outliers == "remove" and scene.faces is not None:
        raise InputError("points cannot be removed from a file with faces; use --outliers flag")
    if controls.along == "ray" and controls.sensor is None and scene.viewpoint is None:
        raise InputError("moves along rays need the sensor's position: --sensor X Y Z, or sensor=(x, y, z)")
    if controls.along is not None:
        return controls
    if scene.faces is not None:
        return replace(controls, along="normal")
    sensor = scene.viewpoint if controls.sensor is None else np.array(controls.sensor)
    return replace(controls, along="ray" if sensor is not None and _grid_fits(scene, sensor) else "any")


def needs_normals(controls: Controls) -> bool:
    """Whether resolved controls use the normals of the denoised surface."""
    return controls.normals or controls.along != "any"


def _grid_fits(scene: Scene, sensor: np.ndarray) -> bool:
    """Whether the rays from the sensor turn evenly along the grid's rows or columns, whatever the ranges."""
    if scene.grid is None:
        return False
    points = scene.points.reshape(*scene.grid, 3)
    sensors = np.broadcast_to(sensor, scene.points.shape).reshape(points.shape)
    valid = scene.valid.reshape(scene.grid)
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


def oriented(normals: np.ndarray, scene: Scene, controls: Controls) -> np.ndarray:
    """(M, 3) normals, turned to the side of the first guide that has one. With no guide, they point up."""
    sensors = scene.sensors(controls)
    guides = [] if scene.normals is None else [scene.pick(scene.normals)]
    if scene.faces is not None:
        guides.append(scene.pick(_vertex_normals(scene.points, scene.faces)))
    if sensors is not None:
        guides.insert(len(guides) if controls.sensor is None else 0, sensors - scene.isotropic(scene.before))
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
