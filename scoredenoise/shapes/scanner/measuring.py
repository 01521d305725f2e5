"""What a sensor records where its rays meet a surface."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from ..draws import Rng
from ..mesh import Mesh, unit
from ..raycast import Hits
from .sweeps import Sweep

GRAZING = 0.04  # rays that meet a surface at a smaller cosine do not come back
LEAF, STRAY, DOUBTFUL = -1, -2, -3
"""The parts that are no surface: foliage, false returns, and false returns too near a surface to be told from it."""


@dataclass(frozen=True)
class Scan:
    """Four (N, 3) arrays and one (N,), row for row."""

    clean: np.ndarray  # where each ray really hit
    noisy: np.ndarray  # where the sensor put it
    normals: np.ndarray  # of the surface, facing the sensor
    sensor: np.ndarray  # where the ray started
    part: np.ndarray  # the number of the thing that it hit, or LEAF, STRAY or DOUBTFUL

    def __len__(self) -> int:
        return len(self.clean)

    def take(self, rows: np.ndarray) -> Scan:
        return Scan(*(values[rows] for values in vars(self).values()))


def merge(scans: Sequence[Scan]) -> Scan:
    return Scan(*map(np.concatenate, zip(*(vars(scan).values() for scan in scans), strict=True)))


@dataclass(frozen=True)
class RangeNoise:
    """Errors along the ray. Lengths are in scene units and hold at the scan's median distance."""

    white: float  # deviation of the part that each ray has alone
    shared: float = 0.0  # deviation of the part shared between neighbouring rays
    blur: float = 1.0  # over how many rays that part is shared (a Gaussian's deviation)
    patchy: float = 0.0  # deviation of the logarithm of that part's size, from place to place
    swell: float = 0.0  # deviation of a second shared part, four times as wide
    rim: float = 0.0  # how far the background draws back the rays beside an outline
    row_offset: float = 0.0  # deviation of a constant offset for each row
    beams: int = 0  # if set, the rows come from this many lasers in turn, and each laser keeps its offset
    mixed: float = 0.0  # the chance that a ray at a jump in depth lands between the two surfaces
    growth: float = 0.0  # the power of distance by which `white` and `shared` grow
    incidence: float = 0.0  # the power of 1 / cosine by which they grow on slanted surfaces
    heavy_tails: bool = False  # the white part is Laplace, not Gaussian
    terrace: float = 0.0  # the step in depth that rounding the disparity leaves
    softened: float = 0.0  # over how many rays the sensor blurs those steps
    tick: float = 0.0  # the step to which ranges are rounded
    cap: float = np.inf  # the largest deviation, in spacings of the points


def returns(sweep: Sweep, hits: Hits) -> np.ndarray:
    """Which rays (R, C) come back."""
    return _cosines(sweep, hits) > GRAZING


def measure(mesh: Mesh, sweep: Sweep, hits: Hits, noise: RangeNoise, rng: Rng) -> Scan:
    """The rays that come back from `mesh`, in the sweep's order."""
    back = returns(sweep, hits)
    true = hits.distance[back]
    median = np.median(true)
    scale = (true / median) ** noise.growth / np.maximum(_cosines(sweep, hits)[back], 0.25) ** noise.incidence
    total = scale * np.hypot(noise.white, noise.shared) + noise.row_offset
    damping = 1 / np.maximum(1, total / (noise.cap * sweep.footprint(true)))
    offsets = rng.standard_t(5, noise.beams or len(back)) * noise.row_offset / np.sqrt(5 / 3)  # A few are far out.
    offsets = np.resize(offsets, len(back))[back.nonzero()[0]]
    if noise.rim:
        offsets = offsets + noise.rim * gaussian_filter(1.0 * ~back, noise.blur)[back]
    measured = np.maximum(true + damping * (scale * _speckle(noise, back.shape, rng)[back] + offsets), true / 2)
    if noise.terrace:
        step = noise.terrace / median**2
        measured = 1 / (step * np.maximum(np.round(1 / (measured * step)), 1))
    if noise.softened:
        errors = np.zeros(back.shape)
        errors[back] = measured - true
        measured = true + gaussian_filter(errors, noise.softened)[back]
    part = np.where(np.bincount(mesh.pieces)[mesh.pieces] > 1, mesh.pieces, LEAF)[hits.faces[back]]
    if noise.mixed:
        clear = 4 * (sweep.footprint(true) + damping * total)
        measured, part = _mix_at_edges(np.where(back, hits.distance, np.nan), measured, part, clear, noise.mixed, rng)
    if noise.tick:
        measured = noise.tick * np.round(measured / noise.tick)
    origins, directions = np.broadcast_to(sweep.origins, sweep.directions.shape)[back], sweep.directions[back]
    clean, noisy = (origins + directions * distance[:, None] for distance in (true, measured))
    return Scan(clean, noisy, hits.normals[back], origins, part)


def _mix_at_edges(
    depths: np.ndarray, measured: np.ndarray, part: np.ndarray, clear: np.ndarray, share: float, rng: Rng
) -> tuple[np.ndarray, np.ndarray]:
    """Put a `share` of the returns at jumps in the (R, C) `depths` between the two sides. Past `clear`, they stray."""
    padded, back = np.pad(depths, 1, "edge"), ~np.isnan(depths)
    sides = np.stack([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]])[:, back]
    steps = np.nan_to_num(sides - depths[back])
    # A slope is no jump: it goes on as steeply on the other side.
    steps *= np.abs(steps) > 5 * np.abs(steps[[1, 0, 3, 2]])
    jump = np.take_along_axis(steps, np.abs(steps).argmax(0)[None], 0)[0]
    mixed = (np.abs(jump) > clear) & (rng.random(len(jump)) < share) & ((jump > 0) | (rng.random() < 0.5))
    way = rng.uniform(0.03, 0.97, len(jump))
    kind = np.where(np.minimum(way, 1 - way) * np.abs(jump) > clear, STRAY, DOUBTFUL)
    return measured + mixed * way * jump, np.where(mixed, kind, part)


def _cosines(sweep: Sweep, hits: Hits) -> np.ndarray:
    return -np.einsum("...i,...i", unit(sweep.directions), hits.normals)


def _speckle(noise: RangeNoise, shape: tuple[int, ...], rng: Rng) -> np.ndarray:
    white = rng.laplace(0, np.sqrt(0.5), shape) if noise.heavy_tails else rng.normal(size=shape)
    shared = _blurred(shape, noise.blur, rng)
    if noise.patchy:
        shared *= np.exp(noise.patchy * _blurred(shape, 2 * noise.blur, rng) - noise.patchy**2)
    speckle = noise.white * white + noise.shared * shared
    return speckle + noise.swell * _blurred(shape, 4 * noise.blur, rng) if noise.swell else speckle


def _blurred(shape: tuple[int, ...], blur: float, rng: Rng) -> np.ndarray:
    field = gaussian_filter(rng.normal(size=shape), blur, mode="wrap")
    return field / np.sqrt(np.mean(field**2))
