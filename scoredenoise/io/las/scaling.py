"""LAS coordinates: 32-bit integers, with a scale and an offset for each axis."""

from dataclasses import dataclass

import numpy as np

from ...errors import InputError

_LIMIT = 2**31 - 1
_FINER = 3
"""Decimals that widening adds, if the range allows."""


@dataclass(frozen=True, eq=False)
class Scaling:
    scales: np.ndarray
    offsets: np.ndarray
    widens: bool = False

    @property
    def name(self) -> str:
        return f"a LAS scale of {np.abs(self.scales).max():g}"

    def round(self, points: np.ndarray) -> np.ndarray:
        return np.rint((points - self.offsets) / self.scales).clip(-_LIMIT - 1, _LIMIT) * self.scales + self.offsets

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

    def widened(self, bounds: np.ndarray) -> "Scaling":
        """Up to 1,000 times finer around these (2, 3) bounds, on a lattice that holds the stored positions."""
        offsets = self.offsets + np.rint((bounds.mean(axis=0) - self.offsets) / self.scales) * self.scales
        room = np.floor(np.log10(np.abs(self.scales) / _finest(bounds)))
        return Scaling(self.scales / 10.0 ** room.clip(0, _FINER), offsets)


def fitted(bounds: np.ndarray, decimals: int | None) -> Scaling:
    """A power of ten that holds this many decimals, or as many as (2, 3) bounds leave room for."""
    possible = int(np.floor(-np.log10(_finest(bounds))))
    scale = 10.0 ** -min(possible, possible if decimals is None else decimals)
    step = scale * 1e6
    widens = decimals is not None and decimals < possible
    return Scaling(np.full(3, scale), np.rint(bounds.mean(axis=0) / step) * step, widens)


def _finest(bounds: np.ndarray) -> float:
    """The smallest scale that spans the bounds twice over, and that float64 can still resolve."""
    return max(float(np.ptp(bounds, axis=0).max()) / _LIMIT, float(np.abs(bounds).max()) * 1e-14) or 1e-9
