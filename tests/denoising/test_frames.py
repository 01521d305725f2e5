"""`fast` takes a depth frame as an image."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from scoredenoise import Denoiser
from scoredenoise.bench.campaigns import calibration
from scoredenoise.cameras import Pinhole
from scoredenoise.cloud import Cloud
from scoredenoise.denoiser.controls import Controls
from scoredenoise.denoiser.frames import as_frame
from scoredenoise.denoiser.selection import Selection

CAMERA = Pinhole(150, 110, 500, 500, 70, 60)
RAYS = CAMERA.rays()
DOWN, RIGHT = np.indices(RAYS.shape[:2])
WIDTH = 2 / 500
"""Of a pixel, at a depth of 2."""


@pytest.fixture(scope="module")
def fast():
    return Denoiser("fast", "cpu")


def plane(x=0.4, y=-0.3, distance=2.0):
    return distance / (1 - x * RAYS[..., 0] - y * RAYS[..., 1])


def noisy(depth, widths=1.0):
    return np.random.default_rng(0).normal(depth, widths * WIDTH)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def frame_of(points, sensor=(0, 0, 0)):
    return as_frame(Selection(Cloud(points.reshape(-1, 3), grid=points.shape[:2]), Controls(sensor=sensor)))


def test_only_a_filled_image_of_a_pinhole_camera_is_a_frame():
    points = CAMERA.back_project(noisy(plane()))
    assert frame_of(points).pitch == pytest.approx(1 / 500)
    assert frame_of(points.swapaxes(0, 1) * (1, -1, -1) + 7, (7, 7, 7))[:2] == (150, 110)
    turn, rise = np.meshgrid(np.linspace(-0.5, 0.5, 150), np.linspace(-0.37, 0.37, 110))
    others = {
        "a scanner": np.dstack([np.sin(turn) * np.cos(rise), np.sin(rise), np.cos(turn) * np.cos(rise)]),
        "a turned camera": points @ Rotation.from_euler("x", 0.5).as_matrix(),
        "long pixels": points[::3],
        "a lidar's returns": np.where(np.random.default_rng(0).random((110, 150, 1)) < 0.2, points, np.nan),
    }
    assert [name for name, other in others.items() if frame_of(other)] == []


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.floats(-3, 3), st.floats(-3, 3), st.sampled_from([1e-6, 1, 1e6]))
def test_an_exact_plane_stays_beside_holes(fast, x, y, distance):
    depth = plane(x, y, distance) * ((RIGHT - 40) ** 2 + (DOWN - 50) ** 2 > 200)
    np.testing.assert_allclose(fast.depth(depth, CAMERA), depth, rtol=1e-6)


def test_noise_goes_in_any_unit_and_in_any_tile_size(fast):
    true = plane()
    found = fast.depth(noisy(true), CAMERA)
    assert rms(found - true) < 0.25 * WIDTH
    np.testing.assert_allclose(fast.depth(noisy(true) * 1000, CAMERA) / 1000, found, atol=1e-3 * WIDTH)
    np.testing.assert_array_equal(Denoiser("fast", "cpu", tile_points=2000).depth(noisy(true), CAMERA), found)


@pytest.mark.parametrize("thing", [RIGHT > 75, abs(RIGHT - 75) < 2, abs(RIGHT - DOWN - 20) < 2])
@pytest.mark.parametrize("proud", [6, 100])
def test_a_step_or_a_cable_keeps_its_height_and_is_no_stray(fast, thing, proud):
    true = plane() - proud * WIDTH * thing
    result = fast.run(CAMERA.back_project(noisy(true)), sensor=(0, 0, 0))
    errors = (result.points[..., 2] - true)[thing]
    assert abs(errors.mean()) < 0.5 * WIDTH and rms(errors) < WIDTH
    assert result.outliers[thing.ravel()].mean() < 0.02


def test_a_clean_ball_is_hardly_touched(fast):
    along, squared = 2 * RAYS[..., 2], np.square(RAYS).sum(2)
    room = along**2 - squared * (4 - 0.15**2)
    depth = np.where(room > 0, (along - np.sqrt(abs(room))) / squared, 2.5)
    assert rms(fast.depth(depth, CAMERA) - depth) < 0.05 * WIDTH


def test_masked_pixels_neither_move_nor_count(fast):
    depth, mask = noisy(plane()), RIGHT < 90
    found = fast.depth(depth, CAMERA, mask=mask)
    np.testing.assert_array_equal(found[~mask], depth[~mask])
    np.testing.assert_array_equal(found[mask], fast.depth(depth * mask, CAMERA)[mask])


def test_the_figures_of_each_pixel(fast):
    true = plane(1, 0)
    points = CAMERA.back_project(noisy(true, 0.2 * 10 ** (DOWN / 110)))
    result = fast.run(points, sensor=(0, 0, 0), normals=True)
    covered, contrast = calibration(abs(result.points[..., 2] - true).ravel() / 2**0.5, result.uncertainty)
    assert 0.55 < covered < 0.9 and contrast > 2
    assert np.median(result.spacing) == pytest.approx(WIDTH * 2**0.25, rel=0.1)
    assert np.median(result.normals @ (1, 0, -1)) > 0.98 * 2**0.5
