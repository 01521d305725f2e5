"""What real scans hold besides noise, on clouds whose truth is analytic."""

import numpy as np
import pytest

from scoredenoise import Denoiser


@pytest.fixture(scope="module")
def default():
    return Denoiser("default", "cpu")


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("draw", ["random", "standard_normal"])
def test_points_that_fill_a_volume_stay(default, draw):
    result = default.run(getattr(np.random.default_rng(0), draw)((6000, 3)))
    assert rms(np.linalg.norm(result.shifts, axis=1) / result.spacing) < 0.05


def test_a_clean_cubes_edges_stay_sharp(default):
    rng = np.random.default_rng(0)
    points, spacing = rng.uniform(-1, 1, (8000, 3)), np.sqrt(24 / 8000)
    points[np.arange(8000), rng.integers(3, size=8000)] = rng.choice([-1, 1], 8000)
    at_edge = np.sort(np.abs(points))[:, 1] > 1 - spacing
    assert rms(np.linalg.norm(default(points) - points, axis=1)[at_edge]) < 0.03 * spacing


def test_a_depth_cameras_terraces_go(default, make):
    frame = make.frame(60, 80, noise=0.01)
    terraced = (frame / frame[..., 2:] * np.round(frame[..., 2:] / 0.06) * 0.06).reshape(-1, 3)
    before, after = (rms(points[:, 2] - 2 - points[:, 0] / 2) for points in (terraced, default(terraced)))
    assert after < 0.5 * before


def test_a_pole_keeps_its_radius(default):
    rng = np.random.default_rng(0)
    radius, count = 2.5, 3000  # in spacings
    turn, height = rng.uniform(0, 2 * np.pi, count), rng.uniform(0, count / (2 * np.pi * radius), count)
    noisy = rng.normal(np.column_stack([radius * np.cos(turn), radius * np.sin(turn), height]), 0.4)
    radii = np.linalg.norm(default(noisy)[:, :2], axis=1)
    assert radii.mean() == pytest.approx(radius, rel=0.03)
    assert radii.std() < 0.2
