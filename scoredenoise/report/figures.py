"""Static figures, with Matplotlib. Its global state and back end are left alone."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..atomic import atomic_path
from ..cameras import look_at, to_camera
from ..errors import InputError
from ..extras import require
from ..shapes.mesh import bounding_sphere

if TYPE_CHECKING:
    from ..bench.running import CellResult

SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg")
MAX_DRAWN = 150_000  # points in a panel
PANEL = 3.6  # inches


def check_figure(path: Path) -> None:
    """Refuse now, and not after the work, a figure that could not be drawn."""
    require("matplotlib", "report")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a figure's name ends in one of {', '.join(SUFFIXES)}")


def draw_errors(path: Path, clouds: Mapping[str, tuple[np.ndarray, np.ndarray]], label: str) -> None:
    """One panel for each named pair of points (N, 3) and errors (N,), from one viewpoint and on one colour scale."""
    figure, axes = _panels(1, len(clouds), extra=1.0)
    pose = _broadside(next(iter(clouds.values()))[0])
    top = max(np.percentile(errors, 98) for _, errors in clouds.values()) or 1.0
    for axis, (name, (points, errors)) in zip(axes[0], clouds.items(), strict=True):
        rows = np.random.default_rng(0).permutation(len(points))[:MAX_DRAWN]
        x, y, depth = to_camera(points[rows], pose).T
        order = np.argsort(-depth)
        size = np.clip(5e4 / len(rows), 0.5, 20)
        dots = axis.scatter(
            x[order], -y[order], size, errors[rows][order], cmap="viridis", vmin=0, vmax=top, lw=0, rasterized=True
        )
        axis.set_title(name, fontsize=10, parse_math=False)
        axis.set_aspect("equal")
        axis.set_axis_off()
    figure.colorbar(dots, ax=axes[0], label=label, shrink=0.8, extend="max")
    _save(figure, path)


def draw_grid(path: Path, results: Sequence[CellResult]) -> None:
    """Bars of error against noise level: a column for each noise, and rows of CD and P2S for each number of points."""
    noises = list(dict.fromkeys(result.cell.noise for result in results))
    rows = [(count, metric) for count in sorted({result.cell.points for result in results}) for metric in ("cd", "p2s")]
    figure, axes = _panels(len(rows), len(noises), extra=1.8, share=False)
    for (count, metric), line in zip(rows, axes, strict=True):
        for noise, axis in zip(noises, line, strict=True):
            _bars(axis, [r for r in results if (r.cell.noise, r.cell.points) == (noise, count)], metric)
            axis.set(title=f"{noise}, {count:,} points", xlabel="noise level", ylabel=f"{metric.upper()} × 10⁴")
    legend = figure.legend(axes[0, 0].containers, list(results[0].rows), loc="outside right upper", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    _save(figure, path)


def _bars(axis: Any, results: list[CellResult], metric: str) -> None:
    results = sorted(results, key=lambda result: result.cell.level)
    names = list(results[0].rows)
    width = 0.85 / len(names)
    for i, name in enumerate(names):
        places = np.arange(len(results)) + (i - (len(names) - 1) / 2) * width
        bars = axis.bar(places, [r.rows[name].mean[metric] for r in results], width, color=f"C{i - 1}" if i else "0.7")
        axis.bar_label(bars, fmt="%.3g", fontsize=7, rotation=90, padding=2)
    axis.set_xticks(range(len(results)), [f"{result.cell.level:g}%" for result in results])
    axis.margins(y=0.18)
    axis.spines[["top", "right"]].set_visible(False)


def _broadside(points: np.ndarray) -> np.ndarray:
    """A pose that shows the cloud's two longest axes, and a little of the third."""
    centre = bounding_sphere(points)[0]
    offsets = points - points.mean(axis=0)
    thin, middle, long = np.linalg.eigh(offsets.T @ offsets)[1].T
    return look_at(centre + thin + 0.35 * middle + 0.3 * long, centre, middle)


def _panels(rows: int, columns: int, extra: float, share: bool = True) -> tuple[Any, np.ndarray]:
    size = (PANEL * columns + extra, PANEL * rows * (1 if share else 0.75))
    figure = require("matplotlib.figure", "report").Figure(size, dpi=150, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, sharex=share, sharey=share)


def _save(figure: Any, path: Path) -> None:
    with atomic_path(path) as scratch:
        figure.savefig(scratch)
