"""Plane fits, and the blending of planes."""

import math

import numpy as np
from numpy import float32 as f32
from torch import Tensor

from .launch import empty, inline, kernel, launch, span

LINE = 0.06
"""Points are taken for a line when their second variance is under this share of their first."""
TIED = 0.02
"""Softens the projector where the two least variances are about equal, as its direction is then chance."""
ROUNDING = 1e-7
"""A variance under this share of the neighbours' mean squared distance is taken for none."""


def fit(points: Tensor, rows: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
    results = tuple(empty(len(rows), width) for width in (9, 3, 6, 3))
    launch(_fit, len(rows), points, rows, weights, *results)
    return results


def follow(planes: Tensor, sources: Tensor, targets: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    result = empty(len(rows), *planes.shape[1:])
    launch(_follow, len(rows), planes, sources, targets, rows, weights, result)
    return result


@inline
def _third_angle(cosine: float) -> float:
    """cos(acos(cosine) / 3), which is 1/2 + t where 6t² + 4t³ = 1 + cosine, by Newton's method."""
    t = math.sqrt((1 + cosine) / 6)
    t *= 1 - t * (0.3208 - 0.1537 * t)
    for _ in range(2):
        t -= (t * t * (6 + 4 * t) - (1 + cosine)) / (12 * t * (1 + t) + 1e-300)
    return 0.5 + t


@kernel
def _fit(
    start: int, stop: int, points: np.ndarray, rows: np.ndarray, weights: np.ndarray, *results: np.ndarray
) -> None:
    planes, centres, spreads, shares = results
    for i in span(start, stop):
        total = 1e-12
        x = y = z = xx = yy = zz = xy = xz = yz = 0.0
        for k in range(rows.shape[1]):
            j, w = np.uint32(rows[i, k]), np.float64(weights[i, k])
            dx, dy, dz = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1], points[j, 2] - points[i, 2]
            total, x, y, z = total + w, x + w * dx, y + w * dy, z + w * dz
            xx, yy, zz = xx + w * dx * dx, yy + w * dy * dy, zz + w * dz * dz
            xy, xz, yz = xy + w * dx * dy, xz + w * dx * dz, yz + w * dy * dz
        x, y, z = x / total, y / total, z / total
        floor = ROUNDING * (xx + yy + zz) + 1e-300
        xx, yy, zz = xx - total * x * x, yy - total * y * y, zz - total * z * z
        xy, xz, yz = xy - total * x * y, xz - total * x * z, yz - total * y * z
        scale = 1 / (xx + yy + zz + floor)
        xx, yy, zz, xy, xz, yz = xx * scale, yy * scale, zz * scale, xy * scale, xz * scale, yz * scale
        mean = (xx + yy + zz) / 3
        p, q, r = xx - mean, yy - mean, zz - mean
        size = math.sqrt((p * p + q * q + r * r + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
        volume = p * (q * r - yz * yz) - xy * (xy * r - yz * xz) + xz * (xy * yz - q * xz)
        cosine = _third_angle(min(max(volume / (2 * size**3 + 1e-300), -1.0), 1.0))
        a, c = mean + 2 * size * cosine, mean - size * (cosine + math.sqrt(max(3 - 3 * cosine * cosine, 0.0)))
        b = 3 * mean - a - c
        line = math.exp(-((b / (LINE * a + 1e-300)) ** 2)) if b <= 5 * LINE * a else 0.0
        across, along = (1 - line) / ((a - c) * (b - c) + TIED * b * b + 1e-9), line / ((a - b) * (a - c) + 1e-9)
        # The projector is a quadratic in the covariance.
        two, one, zero = across - along, along * (b + c) - across * (a + b), line + (across * a - along * c) * b
        pxx = two * (xx * xx + xy * xy + xz * xz) + one * xx + zero
        pyy = two * (xy * xy + yy * yy + yz * yz) + one * yy + zero
        pzz = two * (xz * xz + yz * yz + zz * zz) + one * zz + zero
        pxy = two * (xx * xy + xy * yy + xz * yz) + one * xy
        pxz = two * (xx * xz + xy * yz + xz * zz) + one * xz
        pyz = two * (xy * xz + yy * yz + yz * zz) + one * yz
        planes[i, 0] = pxx * x + pxy * y + pxz * z
        planes[i, 1] = pxy * x + pyy * y + pyz * z
        planes[i, 2] = pxz * x + pyz * y + pzz * z
        planes[i, 3], planes[i, 4], planes[i, 5], planes[i, 6], planes[i, 7], planes[i, 8] = (
            pxx,
            pyy,
            pzz,
            pxy,
            pxz,
            pyz,
        )
        spreads[i, 0], spreads[i, 1], spreads[i, 2], spreads[i, 3], spreads[i, 4], spreads[i, 5] = (
            xx,
            yy,
            zz,
            xy,
            xz,
            yz,
        )
        centres[i, 0], centres[i, 1], centres[i, 2], shares[i, 0], shares[i, 1], shares[i, 2] = x, y, z, a, b, c


@kernel
def _follow(
    start: int,
    stop: int,
    planes: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in span(start, stop):
        total = f32(1e-12)
        for k in range(rows.shape[1]):
            total += weights[i, k]
        for p in range(planes.shape[1]):
            for c in range(9):
                out[i, p, c] = 0
        for k in range(rows.shape[1]):
            j, w = np.uint32(rows[i, k]), weights[i, k] / total
            x = f32(w * (sources[j, 0] - targets[i, 0]))
            y = f32(w * (sources[j, 1] - targets[i, 1]))
            z = f32(w * (sources[j, 2] - targets[i, 2]))
            for p in range(planes.shape[1]):
                for c in range(9):
                    out[i, p, c] += w * planes[j, p, c]
                out[i, p, 0] += planes[j, p, 3] * x + planes[j, p, 6] * y + planes[j, p, 7] * z
                out[i, p, 1] += planes[j, p, 6] * x + planes[j, p, 4] * y + planes[j, p, 8] * z
                out[i, p, 2] += planes[j, p, 7] * x + planes[j, p, 8] * y + planes[j, p, 5] * z
