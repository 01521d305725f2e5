"""How finely a file stores coordinates."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..cloud import Cloud, is_point

DOUBLE = np.dtype(np.float64)
SINGLE = np.dtype(np.float32)
MAX_DIGITS = 15
"""Any decimal number of this many digits survives float64."""


class Precision(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def widens(self) -> bool: ...

    def round(self, points: np.ndarray) -> np.ndarray:
        """The (M, 3) float64 that a reader gets back for (M, 3) points."""


@dataclass(frozen=True)
class Typed:
    """A binary number type for each of x, y and z."""

    dtypes: tuple[np.dtype, ...] = (DOUBLE,) * 3
    fixed: bool = False
    """Whether the format has no other type."""

    @property
    def name(self) -> str:
        return " and ".join(dict.fromkeys(dtype.name for dtype in self.dtypes))

    @property
    def widens(self) -> bool:
        return not self.fixed and self.name != "float64"

    def round(self, points: np.ndarray) -> np.ndarray:
        rounded = np.empty(points.shape)
        for axis, dtype in enumerate(self.dtypes):
            rounded[:, axis] = nearest(points[:, axis], dtype)
        return rounded


@dataclass(frozen=True)
class Decimals:
    """Text with this many decimals for each of x, y and z."""

    counts: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"{min(self.counts)} decimals" if min(self.counts) else "integers"

    @property
    def widens(self) -> bool:
        return True

    def round(self, points: np.ndarray) -> np.ndarray:
        counts = np.array(self.counts)
        fits = fits_decimals(points, counts)
        return np.where(fits, np.rint(np.where(fits, points, 0) * 10.0**counts) / 10.0**counts, points)


INTEGERS = Decimals((0, 0, 0))


def fits_decimals(values: np.ndarray, decimals: int | np.ndarray) -> np.ndarray:
    """Which values can be written with this many decimals. The others need every digit of a float64."""
    return np.abs(values) < 10.0 ** (MAX_DIGITS - decimals)


def nearest(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The nearest values that `dtype` holds. For an integer type they are still floats, so that NaN stays NaN."""
    if dtype.kind == "f":
        return values.astype(dtype, copy=False)
    return np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)


def _extent(points: np.ndarray) -> tuple[float, float]:
    """The typical size of the coordinates and their typical spread, from the first valid rows, so strays aside."""
    sample = points[:200_000]
    sample = sample[is_point(sample)][:10_000]
    if not len(sample):
        return 0.0, 1.0
    centre = np.median(sample, axis=0)
    return float(np.abs(centre).max()), float(np.median(np.abs(sample - centre).max(axis=1))) or 1.0


def far_from_origin(points: np.ndarray) -> bool:
    """Whether float32 would visibly round these points, as it does map coordinates."""
    size, spread = _extent(points)
    return size > min(1000 * spread, 1e5)


def for_conversion(cloud: Cloud, widen: bool) -> Typed:
    """float64, unless the source had no more than float32 and that is fine enough for any move."""
    single = cloud.layout is not None and cloud.layout.single and not widen and not far_from_origin(cloud.points)
    return Typed((SINGLE if single else DOUBLE,) * 3)


def single_holds_decimals(cloud: Cloud, bounds: np.ndarray | None) -> bool:
    """Whether the source had decimal coordinates, and float32 is finer than those all over the (2, 3) bounds."""
    if cloud.layout is None or cloud.layout.decimals is None or far_from_origin(cloud.points):
        return False
    sizes = np.abs(cloud.points if bounds is None else bounds)
    return bool(sizes.max(initial=0, where=np.isfinite(sizes)) * 2.0**-23 < 10.0**-cloud.layout.decimals)


def for_text(points: np.ndarray, decimals: int | None) -> Decimals | Typed:
    """Enough digits for the moves of points that were stored with this many decimals, or with all if None."""
    if decimals is None:
        return Typed()
    count = max(decimals, min(decimals + 2, 6), math.ceil(5 - math.log10(_extent(points)[1])))
    return Decimals((count,) * 3) if count <= MAX_DIGITS else Typed()
