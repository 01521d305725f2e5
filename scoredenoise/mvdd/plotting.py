"""Pictures of shapes."""

import os
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from ..atomic import atomic_path
from ..cameras import look_at, to_camera
from ..extras import require
from .rigs import THRESHOLD, direction
from .shape import Shape

MOST_POINTS = 30_000


def require_figures() -> ModuleType:
    return require("matplotlib.figure", "report")


def plot_shape(shape: Shape, path: str | os.PathLike[str]) -> None:
    """The eight maps, beside the cloud from two sides. Measured points are blue."""
    figure = require_figures().Figure(figsize=(13, 3.6), layout="constrained")
    left, *clouds = figure.subplots(1, 3, width_ratios=(2, 1, 1))
    sheet = np.block([list(shape.maps[:4]), list(shape.maps[4:])])
    left.imshow(np.ma.masked_less_equal(sheet, THRESHOLD), cmap="viridis", vmin=THRESHOLD, vmax=1)
    left.set_axis_off()
    for axes, azimuth in zip(clouds, (35, 145), strict=True):
        draw_cloud(axes, shape, azimuth)
    _save(figure, path)


def plot_sheet(shapes: Sequence[Shape], path: str | os.PathLike[str], columns: int = 4, azimuth: float = 30) -> None:
    """A grid of clouds."""
    rows = -(-len(shapes) // columns)
    figure = require_figures().Figure(figsize=(2.6 * columns, 2.6 * rows))
    for index, shape in enumerate(shapes):
        row, column = divmod(index, columns)
        draw_cloud(figure.add_axes((column / columns, 1 - (row + 1) / rows, 1 / columns, 1 / rows)), shape, azimuth)
    _save(figure, path)


def draw_cloud(axes: Any, shape: Shape, azimuth: float) -> None:
    """Back to front, and darker with distance. A completed shape is in a camera's frame, where y is down."""
    axes.set(xlim=(-1, 1), ylim=(1, -1), aspect="equal")
    axes.set_axis_off()
    if not len(shape.points):
        return
    measured = np.arange(0, shape.observed, 1 + shape.observed // MOST_POINTS)
    rows = np.concatenate([measured, np.arange(shape.observed, len(shape.points))])
    points = shape.points[rows] * ([1, -1, -1] if shape.observed else 1)
    points -= np.quantile(points, [0.01, 0.99], axis=0).mean(axis=0)
    points /= max(1.08 * np.quantile(np.linalg.norm(points, axis=1), 0.995), np.finfo(float).tiny)
    x, y, z = to_camera(points, look_at(direction(np.radians(22), np.radians(azimuth)))).T
    hue = np.where(rows[:, None] < shape.observed, [0.3, 0.6, 1.0], [1.0, 0.68, 0.35])
    order, light = np.argsort(-z), np.clip(1.15 - 0.5 * z, 0.15, 1)[:, None]
    axes.scatter(x[order], y[order], s=5, c=(hue * light)[order], linewidths=0.15, edgecolors=(0, 0, 0, 0.5))


def _save(figure: Any, path: str | os.PathLike[str]) -> None:
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=110)
