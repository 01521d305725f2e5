"""What LAS says in its own way: the strength of a return, and the two kinds of noise."""

import numpy as np

from ...cloud import Cloud, has_position
from ..scans import ScansLayout

_TOP = 65535
_PTS_LOWEST = -2048
_LOW_NOISE, _HIGH_NOISE = 7, 18
_NEIGHBOURS, _SAMPLE = 16, 100_000


def intensity_range(values: np.ndarray) -> tuple[float, float]:
    """The values that become 0 and 65535: a fraction fills the range, and whatever fits it keeps its size."""
    finite = values[np.isfinite(values)]
    low, high = float(finite.min(initial=0)), float(finite.max(initial=0))
    if values.dtype.kind == "f" and low >= 0 and high <= 1:
        return 0, 1
    if values.dtype.kind == "i" and _PTS_LOWEST <= low < 0 and high < -_PTS_LOWEST:
        return _PTS_LOWEST, _PTS_LOWEST + _TOP
    return (0, _TOP) if low >= 0 and high <= _TOP else (low, high)


def intensity(cloud: Cloud, values: np.ndarray, usual: tuple[float, float]) -> np.ndarray:
    """The cloud's (N,) intensities as uint16, over the range that their scan states, or else the usual one."""
    stated = cloud.layout.intensity_ranges if isinstance(cloud.layout, ScansLayout) else ()
    ranges = np.array([limits or usual for limits in stated or [None]], float)
    low, high = ranges[cloud.fields.get("scan", 0) if len(ranges) > 1 else 0].T
    return np.rint(np.nan_to_num((values - low) * (_TOP / (high - low))).clip(0, _TOP)).astype(np.uint16)


def noise_classes(points: np.ndarray, mask: np.ndarray, point_format: int) -> np.ndarray:
    """The class of each row in the (N,) mask. From format 6 on, one above the rows around it is high noise."""
    placed, classes = has_position(points), np.full(np.count_nonzero(mask), _LOW_NOISE, np.uint8)
    others = np.flatnonzero(placed & ~mask)
    if point_format >= 6 and len(classes) and len(others):
        from scipy.spatial import KDTree

        surface, strays = points[others[:: len(others) // _SAMPLE + 1]], points[placed & mask]
        ranks = np.arange(min(_NEIGHBOURS, len(surface))) + 1
        nearest = KDTree(surface[:, :2]).query(strays[:, :2], ranks)[1]
        above = strays[:, 2] > np.median(surface[:, 2].take(nearest, mode="clip"), axis=1)
        classes[placed[mask]] = np.where(above, _HIGH_NOISE, _LOW_NOISE)
    return classes
