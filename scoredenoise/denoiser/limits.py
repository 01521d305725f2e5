"""Cutting the model's moves down to those allowed: by direction, strength, cap, faces and the output's precision."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..cloud import Cloud
from ..jit import njit
from ..model.engine import Estimate
from .controls import Controls
from .directions import face_normals, lengths
from .selection import Selection

Rounding = Callable[[np.ndarray], np.ndarray]
"""Takes (M, 3) float64 points to the float64 values that the output would hold."""
DEVIATIONS = 4
"""No point moves further than this many times a stated accuracy."""
MOST_METRES = 0.5
"""Nor, if the unit is known and the user sets no limit, further than this: no scanner's noise is as large."""
_BACK_OFF = np.array([1, 0.9999, 0.98, 0.9, 0.7, 0.5, 0.25, 0])
"""The shares of a move that are tried in turn. The last always fits."""
_LAST_BITS = 1e-15
_INSIDE = 1 - 1e-6
"""Keeps a capped move under the cap however its length is computed."""


def with_limits(controls: Controls, first: Cloud) -> Controls:
    """The controls with `strength` and `max_shift` settled. Moving a splat's centres would change its picture."""
    strength = float(not first.is_splat if controls.strength is None else controls.strength)
    stated = (controls.max_shift, controls.accuracy and DEVIATIONS * controls.accuracy)
    usual = MOST_METRES / first.crs.metres if first.crs and first.crs.metres else None
    return replace(controls, strength=strength, max_shift=min((c for c in stated if c is not None), default=usual))


def limited(chunk: Selection, estimate: Estimate, controls: Controls) -> np.ndarray:
    """(M, 3) new positions in the input's units, before rounding. `along` is settled."""
    if controls.along == "any" and controls.strength == 1 and controls.max_shift is None and chunk.z_factor == 1:
        return estimate.points
    sensors = chunk.sensors() if controls.along == "ray" else None
    normals = estimate.normals if controls.along == "normal" else None
    cap = math.inf if controls.max_shift is None else controls.max_shift * _INSIDE**2
    return _limited(
        chunk.before,
        np.ascontiguousarray(estimate.points),
        np.ascontiguousarray(np.empty((0, 3)) if normals is None else normals, np.float32),
        np.empty((0, 3)) if sensors is None else sensors,
        float(chunk.z_factor),
        controls.strength,
        cap,
    )


@njit(nogil=True)
def _limited(
    before: np.ndarray,
    target: np.ndarray,
    normals: np.ndarray,
    sensors: np.ndarray,
    z_factor: float,
    strength: float,
    cap: float,
) -> np.ndarray:
    """Each move's part along its normal or its ray. The model already follows rays, but only to float32."""
    after = np.empty_like(before)
    for i in range(len(before)):
        x, y, z = before[i, 0], before[i, 1], before[i, 2] * z_factor
        dx, dy, dz = target[i, 0] - x, target[i, 1] - y, target[i, 2] - z
        if len(normals):
            nx, ny, nz = normals[i, 0], normals[i, 1], normals[i, 2]
            distance = dx * nx + dy * ny + dz * nz
            dx, dy, dz = distance * nx, distance * ny, distance * nz
        elif len(sensors):
            sensor = sensors[min(i, len(sensors) - 1)]
            rx, ry, rz = x - sensor[0], y - sensor[1], z - sensor[2]
            share = (dx * rx + dy * ry + dz * rz) / max(rx * rx + ry * ry + rz * rz, 1e-300)
            share = max(share, -0.5)  # Never through the sensor.
            dx, dy, dz = share * rx, share * ry, share * rz
        length = math.sqrt(dx * dx + dy * dy + dz * dz)
        scale = cap / length if strength * length > cap else strength
        after[i, 0], after[i, 1], after[i, 2] = x + scale * dx, y + scale * dy, before[i, 2] + scale * dz / z_factor
    return after


def rounded(chunk: Selection, wanted: np.ndarray, rounding: Rounding, max_shift: float | None) -> np.ndarray:
    """(M, 3) positions as the output will hold them, with each move cut until it keeps the cap and folds no face."""
    after = round_moved(rounding, chunk.before, wanted)
    if max_shift is None and chunk.faces is None:
        return after
    level = np.zeros(len(wanted), np.int8)
    rows = np.arange(len(wanted))
    while len(rows):
        faulty = np.zeros(len(wanted), bool) if chunk.faces is None else _folding(chunk, chunk.faces, after, rows)
        if max_shift is not None:
            moves = after.take(rows, axis=0) - chunk.before.take(rows, axis=0)
            faulty[rows] |= lengths(chunk.isotropic(moves)) > max_shift * _INSIDE
        rows = np.flatnonzero(faulty & (level < len(_BACK_OFF) - 1))
        level[rows] += 1
        before = chunk.before[rows]
        after[rows] = round_moved(rounding, before, before + _BACK_OFF[level[rows], None] * (wanted[rows] - before))
    return after


def differ(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(M,) bool: the rows in which two (M, 3) arrays differ."""
    x, y, z = (a != b).T
    return x | y | z


def round_moved(rounding: Rounding, before: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The (M, 3) `wanted` positions as the output holds them. A point that does not move is stored as it was."""
    stored = rounding(wanted)
    # Rounding back to the same step may differ in the last bit, which is no move.
    x, y, z = (np.abs(stored - before) > _LAST_BITS * np.abs(before)).T
    return np.where((differ(before, wanted) & (x | y | z))[:, None], stored, before)


def _folding(chunk: Selection, faces: np.ndarray, after: np.ndarray, changed: np.ndarray) -> np.ndarray:
    """(M,) bool: the corners of those faces at the `changed` rows that have turned over or collapsed."""
    points, marks = chunk.cloud.points.copy(), np.zeros(len(chunk.cloud.points), bool)
    points[chunk.rows], marks[chunk.rows[changed]] = after, True
    faces = faces[marks[faces].any(axis=1)]
    old, new = face_normals(chunk.cloud.points, faces), face_normals(points, faces)
    corners = faces[(np.einsum("ij,ij->i", old, new) <= 0) & old.any(axis=1)].ravel()
    # Copies of a vertex, as along a texture seam, must move alike or the mesh cracks.
    x, y, z = chunk.cloud.points.T
    with np.errstate(invalid="ignore"):
        keys = x + math.e * y + math.pi * z
    return np.isin(chunk.pick(keys), keys[corners])
