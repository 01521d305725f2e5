"""What a sensor records where its rays meet a surface."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from ..draws import Rng
from ..mesh import unit
from ..raycast import Hits
from .sweeps import Sweep

GRAZING = 0.04  # rays that meet a surface at a smaller cosine do not come back


@dataclass(frozen=True)
class Scan:
    """Four (N, 3) arrays, row for row."""

    clean: np.ndarray  # where each ray really hit
    noisy: np.ndarray  # where the sensor put it
    normals: np.ndarray  # of the surface, facing the sensor
    sensor: np.ndarray  # where the ray started

    def __len__(self) -> int:
        return len(self.clean)

    def take(self, rows: np.ndarray) -> "Scan":
        return Scan(self.clean[rows], self.noisy[rows], self.normals[rows], self.sensor[rows])


@dataclass(frozen=True)
class RangeNoise:
    """Errors along the ray. Lengths are in scene units and hold at the scan's median distance."""

    white: float  # deviation of the part that each ray has alone
    shared: float = 0.0  # deviation of the part shared between neighbouring rays
    blur: float = 1.0  # over how many rays that part is shared (a Gaussian's deviation)
    row_offset: float = 0.0  # deviation of a constant offset for each row
    growth: float = 0.0  # the power of distance by which `white` and `shared` grow
    incidence: float = 0.0  # the power of 1 / cosine by which they grow on slanted surfaces
    heavy_tails: bool = False  # the white part is Laplace, not Gaussian
    terrace: float = 0.0  # the step in depth that rounding the disparity leaves
    tick: float = 0.0  # the step to which ranges are rounded
    cap: float = np.inf  # the largest deviation, in spacings of the points


def returns(sweep: Sweep, hits: Hits) -> np.ndarray:
    """Which rays (R, C) come back."""
    return _cosines(sweep, hits) > GRAZING


def measure(sweep: Sweep, hits: Hits, noise: RangeNoise, rng: Rng) -> Scan:
    """The rays that come back, in the sweep's order."""
    back = returns(sweep, hits)
    true = hits.distance[back]
    median = np.median(true)
    scale = (true / median) ** noise.growth / np.maximum(_cosines(sweep, hits)[back], 0.25) ** noise.incidence
    total = scale * np.hypot(noise.white, noise.shared) + noise.row_offset
    damping = 1 / np.maximum(1, total / (noise.cap * sweep.footprint(true)))
    offsets = np.broadcast_to(rng.normal(0, noise.row_offset, (len(back), 1)), back.shape)[back]
    measured = np.maximum(true + damping * (scale * _speckle(noise, back.shape, rng)[back] + offsets), true / 2)
    if noise.terrace:
        step = noise.terrace / median**2
        measured = 1 / (step * np.maximum(np.round(1 / (measured * step)), 1))
    if noise.tick:
        measured = noise.tick * np.round(measured / noise.tick)
    origins, directions = np.broadcast_to(sweep.origins, sweep.directions.shape)[back], sweep.directions[back]
    clean, noisy = (origins + directions * distance[:, None] for distance in (true, measured))
    return Scan(clean, noisy, hits.normals[back], origins)


def _cosines(sweep: Sweep, hits: Hits) -> np.ndarray:
    return -np.einsum("...i,...i", unit(sweep.directions), hits.normals)


def _speckle(noise: RangeNoise, shape: tuple[int, ...], rng: Rng) -> np.ndarray:
    white = rng.laplace(0, np.sqrt(0.5), shape) if noise.heavy_tails else rng.normal(size=shape)
    shared = gaussian_filter(rng.normal(size=shape), noise.blur, mode="wrap")
    return noise.white * white + noise.shared * shared / np.sqrt(np.mean(shared**2))
