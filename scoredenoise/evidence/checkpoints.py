"""The height of a cloud over surveyed points, read from a triangulation of the points around each."""

import os
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import KDTree, QhullError

from .. import io
from ..cloud import Cloud, has_position
from ..errors import InputError
from .planes import fit_planes

MOST_CHECKPOINTS = 10_000
_AFTER_A_NUMBER = "2,3,4"
_NEIGHBOURS = 64
_WALL = 0.5
"""A surface whose normal has a smaller z than this has no one height."""


@dataclass(frozen=True, eq=False)
class Checkpoints:
    """Surveyed points, in the coordinates of the cloud."""

    names: tuple[str, ...]
    points: np.ndarray
    """(C, 3)."""


@dataclass(frozen=True)
class CheckpointError:
    """The cloud's height less the checkpoint's. x, y and z are the checkpoint's, as given."""

    name: str
    x: float
    y: float
    z: float
    before: float
    after: float


@dataclass(frozen=True)
class ErrorFigures:
    """Of the errors at all checkpoints that were measured."""

    mean: float
    rms: float
    worst: float
    """The one that is farthest from zero, with its sign."""

    @classmethod
    def of(cls, errors: list[float]) -> ErrorFigures | None:
        """None if there are no errors."""
        if not errors:
            return None
        return cls(float(np.mean(errors)), float(np.sqrt(np.mean(np.square(errors)))), max(errors, key=abs))


@dataclass(frozen=True)
class CheckpointErrors:
    """The checkpoints that are neither in `points` nor `unmeasured` lie outside the cloud's bounds."""

    given: int
    points: tuple[CheckpointError, ...]
    unmeasured: tuple[str, ...]
    """The names of those within the bounds that are over a gap or on a wall."""
    before: ErrorFigures | None
    after: ErrorFigures | None


def read_checkpoints(path: str | os.PathLike[str]) -> Checkpoints:
    """Read any cloud file. Names come from its first other column, or are the rows' numbers from 1."""
    cloud = _read(path)
    if not len(cloud) or not has_position(cloud.points).all():
        raise InputError(f"{path}: every checkpoint needs an x, a y and a z")
    column = next(iter(cloud.fields.values()), None) if _is_text(path) else None
    if column is None or len(np.unique(column)) < len(column):
        column = np.arange(len(cloud)) + 1
    names = (name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in column.tolist())
    return Checkpoints(tuple("".join(filter(str.isprintable, name)).strip() for name in names), cloud.points)


def _is_text(path: str | os.PathLike[str]) -> bool:
    return io.format_of(path).module == "text"


def _read(path: str | os.PathLike[str]) -> Cloud:
    """Text may start with the points' numbers and have no header, as survey instruments write it."""
    try:
        cloud = _read_columns(path, None)
    except InputError as error:
        if "--columns" not in str(error):
            raise
        with suppress(InputError):
            if "looks like a point number" in str(error):
                return _read_columns(path, _AFTER_A_NUMBER)
        raise InputError(f"{path}: checkpoints are rows of name,x,y,z, with that line as their header") from error
    # A few rows are too few for the reader to see that they are numbered.
    first, fourth = cloud.points[:, 0], cloud.fields.get("column_4")
    numbered = (first == first.round()).all() and fourth is not None and fourth.dtype.kind == "f"
    return _read_columns(path, _AFTER_A_NUMBER) if numbered and _is_text(path) else cloud


def _read_columns(path: str | os.PathLike[str], columns: str | None) -> Cloud:
    source = io.open_source(path, columns=columns)
    if source.count > MOST_CHECKPOINTS:
        raise InputError(f"{path}: has {source.count:,} checkpoints, and the limit is {MOST_CHECKPOINTS:,}")
    return source.read()


class Surroundings:
    """Keeps the rows that are nearest to each checkpoint in plan: of all surfaces, and of the ground alone."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints, shape = checkpoints, (2, len(checkpoints.names), _NEIGHBOURS)
        self._distances, self._rows = np.full(shape, np.inf), np.zeros((*shape, 7))
        self._low, self._high = np.full(2, np.inf), np.full(2, -np.inf)

    def add(self, rows: np.ndarray, ground: np.ndarray) -> None:
        """Take in (M, 6) positions before and after, with NaN after for a row that is gone, and which are ground."""
        rows, places = np.column_stack([rows, ground]), self._checkpoints.points[:, :2]
        self._low = np.minimum(self._low, rows[:, :2].min(axis=0, initial=np.inf))
        self._high = np.maximum(self._high, rows[:, :2].max(axis=0, initial=-np.inf))
        for distances, kept, part in zip(self._distances, self._rows, (rows, rows[ground]), strict=True):
            if not len(part):
                continue
            found, nearest = KDTree(part[:, :2], balanced_tree=False).query(places, _NEIGHBOURS)
            both = np.hstack([distances, found])
            best = np.argsort(both, axis=1, kind="stable")[:, :_NEIGHBOURS]
            distances[:] = np.take_along_axis(both, best, 1)
            kept[:] = np.take_along_axis(np.hstack([kept, part.take(nearest, 0, mode="clip")]), best[..., None], 1)

    def errors(self, z_factor: float) -> CheckpointErrors:
        """`z_factor` takes the checkpoints' heights to the unit of the rows."""
        names, points, measured, unmeasured = self._checkpoints.names, self._checkpoints.points, [], []
        for index in np.flatnonzero(((points[:, :2] >= self._low) & (points[:, :2] <= self._high)).all(axis=1)):
            origin = np.r_[np.tile(points[index] * (1, 1, z_factor), 2), 0]
            found = zip(self._rows[:, index], self._distances[:, index], strict=True)
            before, after = _heights(*(rows[np.isfinite(distances)] - origin for rows, distances in found))
            if np.isfinite([before, after]).all():
                x, y, z = points[index].tolist()
                measured.append(CheckpointError(names[index], x, y, z, before, after))
            else:
                unmeasured.append(names[index])
        figures = ErrorFigures.of([e.before for e in measured]), ErrorFigures.of([e.after for e in measured])
        return CheckpointErrors(len(names), tuple(measured), tuple(unmeasured), *figures)


def _heights(surfaces: np.ndarray, ground: np.ndarray) -> tuple[float, float]:
    """Before and after, from (K, 7) rows about the checkpoint. It is on the ground unless another surface is nearer."""
    layer = _nearest_layer(surfaces)
    on_ground, on_layer = ((_height(rows[:, :3]), _height(rows[:, 3:6])) for rows in (ground, layer))
    if np.isfinite(on_ground[0]) and (layer[:, 6].any() or not abs(on_layer[0]) < abs(on_ground[0])):
        return on_ground
    return on_layer


def _nearest_layer(rows: np.ndarray) -> np.ndarray:
    """Of rows that may be a floor and a ceiling, those that no gap as high as the patch's radius parts from z = 0."""
    rows = rows[np.argsort(rows[:, 2])]
    layers = np.r_[0, np.cumsum(np.diff(rows[:, 2]) > np.hypot(rows[:, 0], rows[:, 1]).max())]
    return rows[layers == layers[np.linalg.norm(rows[:, :3], axis=1).argmin()]]


def _height(points: np.ndarray) -> float:
    """Where the triangulation of (K, 3) points meets the z axis; NaN if it does not, or if they are a wall."""
    points = points[np.isfinite(points[:, 2])]
    if len(points) < 3:
        return np.nan
    plane = fit_planes(points[None])
    if abs(plane.normals[0, 2]) < _WALL and plane.spreads[0, 0] < plane.spreads[0, 2] / 5:
        return np.nan
    try:
        return float(LinearNDInterpolator(points[:, :2], points[:, 2])(0, 0))
    except QhullError:
        return np.nan
