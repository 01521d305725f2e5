"""LAS coordinates: 32-bit integers, with a scale and an offset for each axis."""

import math
from dataclasses import dataclass

import numpy as np

from ...cloud import bounds_of, has_position
from ...errors import InputError

_LIMIT = 2**31 - 1
_FINER = 3
"""Decimals that widening adds, if the range allows."""
_FAR = 1000
"""Spreads from the middle of a cloud, beyond which a row does not get to make the scale coarse."""
_SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Scaling:
    scales: np.ndarray
    offsets: np.ndarray
    widens: bool = False
    omits: bool = False
    """Whether a point outside the range is left out of the file. Otherwise a move stops at the end of the range."""

    @property
    def name(self) -> str:
        return f"a LAS scale of {np.abs(self.scales).max():g}"

    def round(self, points: np.ndarray) -> np.ndarray:
        rounded = np.rint((points - self.offsets) / self.scales).clip(-_LIMIT - 1, _LIMIT) * self.scales + self.offsets
        return np.where(self.holds(points)[:, None], rounded, points) if self.omits else rounded

    def snap(self, points: np.ndarray) -> np.ndarray:
        """(N, 3) points, with those on this lattice as it gives them. Another offset gives other last bits."""
        nearest = self.round(points)
        return np.where(np.abs(nearest - points) < 1e-4 * np.abs(self.scales), nearest, points)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """(N,) which of (N, 3) points are within the range."""
        return np.asarray((np.abs(points - self.offsets) <= _LIMIT * np.abs(self.scales)).all(axis=1))

    def to_points(self, records: np.ndarray) -> np.ndarray:
        """(N, 3) float64."""
        points = np.empty((len(records), 3))
        for axis, name in enumerate("XYZ"):
            np.add(records[name] * self.scales[axis], self.offsets[axis], out=points[:, axis])
        return points

    def store(self, points: np.ndarray, records: np.ndarray) -> np.ndarray:
        """Set the records to finite (N, 3) points, and return the (3, 2) maximum and minimum as stored."""
        max_min = np.empty((3, 2))
        for axis, name in enumerate("XYZ"):
            steps = points[:, axis] - self.offsets[axis]
            steps /= self.scales[axis]
            np.rint(steps, out=steps)
            ends = np.array([steps.max(), steps.min()])
            if ends[0] > _LIMIT or ends[1] < -_LIMIT - 1:
                raise InputError(f"{name} leaves the range of the LAS scale and offset; --widen chooses new ones")
            records[name] = steps
            max_min[axis] = np.sort(ends * self.scales[axis] + self.offsets[axis])[::-1]
        return max_min

    def widened(self, bounds: np.ndarray) -> Scaling:
        """Up to 1,000 times finer around these (2, 3) bounds, on a lattice that holds the stored positions."""
        offsets = self.offsets + np.rint((bounds.mean(axis=0) - self.offsets) / self.scales) * self.scales
        room = np.floor(np.log10(np.abs(self.scales) / _finest(bounds)))
        return Scaling(self.scales / 10.0 ** room.clip(0, _FINER), offsets)


def fitted(points: np.ndarray, bounds: np.ndarray | None, stored: int | None, finest: bool) -> Scaling:
    """A power of ten for (N, 3) points, or for the cloud within (2, 3) `bounds` that they are a sample of.

    It holds the `stored` decimals and any move, or as many decimals as there is room for if `finest`. A few far rows
    that would need a harmfully coarse one are left outside its range.
    """
    span, bulk = bounds_of(points) if bounds is None else bounds, _bulk(points)
    wanted = math.inf
    if bulk:
        centre, spread = bulk
        wanted = max(4, math.ceil(5 - math.log10(spread)), 0 if stored is None else max(stored, min(stored + 2, 6)))
        harmless = spread * 1e-5 if stored is None else min(spread * 1e-4, 10.0**-stored)
        if 10.0 ** -_decimals(span) > harmless:
            low, high = centre - _FAR * spread, centre + _FAR * spread
            near = ((points >= low) & (points <= high)).all(axis=1)
            span = bounds_of(points[near]) if bounds is None else span.clip(low, high)
    if not has_position(span).all():
        raise InputError("its first rows have no position, so no LAS scale can be chosen; write .ply")
    possible = _decimals(span)
    decimals = possible if finest else min(possible, wanted)
    scale = 10.0**-decimals
    step = scale * 1e6
    return Scaling(np.full(3, scale), np.rint(span.mean(axis=0) / step) * step, decimals < possible, omits=True)


def _bulk(points: np.ndarray) -> tuple[np.ndarray, float] | None:
    """The middle of the cloud, and its spread: the distance from there that holds nine in ten rows, strays aside."""
    sample = points[:: len(points) // _SAMPLE + 1]
    sample = np.unique(sample[has_position(sample)], axis=0)
    if len(sample) < 2:
        return None
    centre = np.median(sample, axis=0)
    distances = np.abs(sample - centre).max(axis=1)
    spread = float(np.quantile(distances[distances <= 100 * _FAR * np.median(distances)], 0.9))
    return (centre, spread) if spread else None


def _decimals(bounds: np.ndarray) -> int:
    """The most that (2, 3) bounds leave room for."""
    return math.floor(-math.log10(_finest(bounds)))


def _finest(bounds: np.ndarray) -> float:
    """The smallest scale that spans the bounds twice over, and that float64 can still resolve."""
    return max(float(np.ptp(bounds, axis=0).max()) / _LIMIT, float(np.abs(bounds).max()) * 1e-14) or 1e-9
