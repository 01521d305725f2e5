"""Running denoisers on the cells of the benchmark."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..extras import require
from ..noise import MODELS
from ..progress import Progress, silent
from .baselines import Smoother, tuned
from .data import Case, Cell, Dataset
from .scores import METRICS, Scores, score

NOISY = "noisy"
SCAN_METRICS = ("cd", "p2s", "mse")  # P2M would measure the side that the sensor never saw
WARM_UP_POINTS = 2000

Method = Callable[[np.ndarray], np.ndarray]
"""Noisy points (N, 3) to denoised points, row for row. It is told nothing else."""


@dataclass(frozen=True)
class Row:
    """How one method did in one cell."""

    mean: Scores
    shapes: dict[str, Scores]
    points_per_second: float | None = None
    setting: dict[str, float] = field(default_factory=dict)  # of a tuned baseline


@dataclass(frozen=True)
class CellResult:
    cell: Cell
    deviation: float  # % of the bounding radius: on each axis, or for a sensor measured along the ray
    clouds: str  # where the clean points came from: "stored", "sampled" or "scanned"
    rows: dict[str, Row]  # NOISY first, then each method


def check_extras(cells: Sequence[Cell], baselines: bool) -> None:
    """Name a missing dependency before the first cell is run."""
    if any(cell.scanned for cell in cells):
        require("embreex", "scanner")
    if baselines:
        require("open3d", "open3d")


def run_cell(
    dataset: Dataset,
    cell: Cell,
    methods: Mapping[str, Method],
    *,
    seed: int = 0,
    metrics: Sequence[str] | None = None,
    baselines: bool = False,
    noisy: bool = True,
    progress: Progress = silent,
) -> CellResult:
    """Score the `noisy` input, each of `methods` and perhaps the tuned `baselines`, on every shape of `dataset`."""
    label = f"{cell.noise} {cell.level:g}% {cell.points:,}"
    metrics = metrics or (SCAN_METRICS if cell.scanned else METRICS)
    cases = []
    for name in dataset.meshes:
        cases.append(dataset.case(name, cell, seed))
        progress(f"{label}: sampling", len(cases), len(dataset.meshes))
    entries: dict[str, Method | None] = {NOISY: None, **methods} if noisy else {**methods}
    if baselines:
        entries.update(tuned(cases, "p2s" if cell.scanned else "cd", progress))
    rows = {name: _row(method, cases, metrics, f"{label}: {name}", progress) for name, method in entries.items()}
    if cell.scanned:
        errors = [np.square(c.noisy - c.clean).sum(axis=1).mean() / c.mesh.bounding_sphere[1] ** 2 for c in cases]
        return CellResult(cell, 100 * float(np.sqrt(np.mean(errors))), "scanned", rows)
    clouds = "stored" if dataset.stored(cell.points) else "sampled"
    return CellResult(cell, cell.level * MODELS[cell.noise].deviation, clouds, rows)


def _row(method: Method | None, cases: list[Case], metrics: Sequence[str], stage: str, progress: Progress) -> Row:
    """Only the method's own time counts, and not that of its first call, which may compile."""
    if method is not None:
        method(cases[0].noisy[:WARM_UP_POINTS].copy())
    shapes, seconds = {}, 0.0
    for case in cases:
        points, start = case.noisy.copy(), time.perf_counter()
        points = points if method is None else method(points)
        seconds += time.perf_counter() - start
        shapes[case.name] = score(points, case.clean, case.mesh, metrics)
        progress(stage, len(shapes), len(cases))
    mean = {metric: float(np.mean([scores[metric] for scores in shapes.values()])) for metric in metrics}
    speed = None if method is None else sum(len(case.noisy) for case in cases) / seconds
    return Row(mean, shapes, speed, method.setting if isinstance(method, Smoother) else {})
