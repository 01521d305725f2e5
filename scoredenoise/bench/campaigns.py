"""Running denoisers on simulated field scans, where harm counts as much as smoothness."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..denoiser import Denoiser
from ..progress import Progress, silent
from ..shapes.scanner import CAMPAIGNS, Scan
from ..shapes.scanner.measuring import LEAF
from .baselines import Mls
from .data import generator
from .running import Method

LEAST_PART = 50
MLS_NEIGHBOURS = 10, 30, 100


@dataclass(frozen=True)
class Harms:
    """Medians over the scans. The first three are the RMS error after as a share of that before."""

    surface: float  # to the tangent plane where each ray really hit
    hits: float  # to the hit itself, foliage included
    worst_part: float  # the same for the one thing, of at least LEAST_PART points, that fares worst
    covered: float | None = None  # the share of errors that are under the uncertainty
    contrast: float | None = None  # the error of the fifth with the highest uncertainty, over that with the lowest


def run_campaign(
    name: str,
    denoisers: Mapping[str, Denoiser],
    *,
    methods: Mapping[str, Method] | None = None,
    scans: int = 5,
    seed: int = 0,
    baselines: bool = False,
    progress: Progress = silent,
) -> dict[str, Harms]:
    """Score each denoiser and method, given the points alone, and perhaps MLS at its best for each scan."""
    rows: dict[str, list[list[float]]] = {}
    for number in range(scans):
        scan = CAMPAIGNS[name](generator(seed, name, number))
        if not (scan.noisy - scan.clean)[scan.part >= 0].any():
            continue  # Without noise on a surface, there is no error to take a share of.
        for label, denoiser in denoisers.items():
            result = denoiser.run(scan.noisy, not_degrees=True)
            errors = surface_errors(result.points, scan)[scan.part >= 0]
            figures = calibration(errors, result.uncertainty[scan.part >= 0])
            rows.setdefault(label, []).append([*_shares(result.points, scan), *figures])
        for label, method in (methods or {}).items():
            rows.setdefault(label, []).append(_shares(method(scan.noisy.copy()), scan))
        if baselines:
            smoothers: list[Method] = [Mls(neighbours, 1) for neighbours in MLS_NEIGHBOURS]
            rows.setdefault("Open3D MLS", []).append(min(_shares(smooth(scan.noisy), scan) for smooth in smoothers))
        progress(name, number + 1, scans)
    return {label: Harms(*np.median(figures, axis=0).tolist()) for label, figures in rows.items()}


def surface_errors(points: np.ndarray, scan: Scan) -> np.ndarray:
    return np.abs(((points - scan.clean) * scan.normals).sum(1))


def calibration(errors: np.ndarray, uncertainty: np.ndarray) -> tuple[float, float]:
    """`Harms.covered` and `Harms.contrast`, from (N,) distances to the truth."""
    lowest, *_, highest = np.array_split(errors[np.argsort(uncertainty)], 5)
    return float(np.mean(errors < uncertainty)), _rms(highest) / _rms(lowest)


def _shares(points: np.ndarray, scan: Scan) -> list[float]:
    solid, real = scan.part >= 0, scan.part >= LEAF
    after, before = (np.square(cloud - scan.clean).sum(1)[real] for cloud in (points, scan.noisy))
    part = scan.part[real] - LEAF
    large = np.bincount(part) >= LEAST_PART
    return [
        _rms(surface_errors(points, scan)[solid]) / _rms(surface_errors(scan.noisy, scan)[solid]),
        float(np.sqrt(after.sum() / before.sum())),
        float(np.sqrt(np.bincount(part, after)[large] / np.bincount(part, before)[large]).max()),
    ]


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
