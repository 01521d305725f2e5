"""A shipped model may not lose a few percent on fixed shapes and scans."""

import numpy as np
import pytest
from scipy.spatial import KDTree

# Squared errors as a share of the input's: CD on a sphere at two noise levels, and depth on a terraced frame.
EXPECTED = {"default": (0.4170, 0.08427, 0.002174), "fast": (0.4460, 0.10304, 0.01183)}


def chamfer(points, clean):
    return np.mean(KDTree(clean).query(points)[0] ** 2) + np.mean(KDTree(points).query(clean)[0] ** 2)


def test_the_errors_are_as_recorded(shipped, make):
    clean, shares = make.sphere(10_000, noise=0)[0], []
    for noise in 0.5, 2:
        noisy = make.sphere(10_000, noise)[0]
        shares.append(chamfer(shipped(noisy), clean) / chamfer(noisy, clean))
    frame, true = make.frame(90, 120), make.frame(90, 120, noise=0)
    frame = frame / frame[..., 2:] * np.round(frame[..., 2:] / 0.04) * 0.04
    shares.append(np.sum((shipped(frame, sensor=(0, 0, 0)) - true) ** 2) / np.sum((frame - true) ** 2))
    assert shares == pytest.approx(EXPECTED[shipped.model], rel=0.02)
