import numpy as np
import pytest

from scoredenoise.cameras import Pinhole, look_at
from scoredenoise.errors import InputError
from scoredenoise.shapes.mesh import concatenate
from scoredenoise.shapes.raycast import RayCaster
from scoredenoise.shapes.scanner import CAMPAIGNS, SENSORS, SURVEYS, random_scan, scan, sweeps
from scoredenoise.shapes.scanner.measuring import LEAF, STRAY, RangeNoise, measure

pytest.importorskip("embreex")


def errors_along_rays(result):
    rays = result.clean - result.sensor
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    assert np.abs(np.cross(result.noisy - result.clean, rays)).max() < 1e-9
    assert (np.einsum("ij,ij->i", result.normals, rays) < 0).all()
    return np.einsum("ij,ij->i", result.noisy - result.clean, rays)


@pytest.mark.parametrize("sensor", SENSORS)
def test_a_scan_has_the_count_and_level_asked_for(sphere, rng, sensor):
    result = scan(sphere.transformed(50 * np.eye(3), [100, 0, 0]), sensor, 8000, 2, rng)
    assert len(result) == 8000
    assert np.linalg.norm(result.clean - [100, 0, 0], axis=1) == pytest.approx(50, abs=0.1)
    assert np.sqrt(np.mean(errors_along_rays(result) ** 2)) == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize("sensor", SENSORS)
def test_level_zero_is_clean_and_a_flat_mesh_is_seen(square, rng, sensor):
    result = scan(square, sensor, 500, 0, rng)
    assert np.abs(result.noisy[:, 2]).max() < 1e-12


def test_bad_scans_are_refused(cube, rng):
    with pytest.raises(InputError, match="too thin"):
        scan(cube.transformed(np.diag([1, 1e-6, 1e-6])), "lidar", 500, 1, rng)
    with pytest.raises(InputError, match="'sonar'"):
        scan(cube, "sonar", 500, 1, rng)


@pytest.fixture
def wall(square, rng):
    """The true and measured depths (H, W) of a slanted wall."""
    sweep = sweeps.image(Pinhole.from_fov(200, 200, 30), look_at([0, -2, 1.5], up=(0, 0, 1)))
    mesh = square.transformed(100 * np.eye(3), [-50, -50, 0])
    hits = RayCaster(mesh).cast(sweep.origins, sweep.directions)

    def depths(noise):
        noisy = measure(mesh, sweep, hits, noise, rng).noisy
        return hits.distance, ((noisy - sweep.origins) @ [0, 0.8, -0.6]).reshape(200, 200)

    return depths


def test_terraces_are_even_steps_of_disparity(wall):
    true, measured = wall(RangeNoise(0, terrace=0.05))
    assert np.diff(np.unique(np.round(1 / measured, 9))) == pytest.approx(0.05 / np.median(true) ** 2, rel=1e-5)


def test_noise_grows_with_range(wall):
    true, measured = wall(RangeNoise(0.01, growth=2))
    scaled = (measured - true) / (true / np.median(true)) ** 2
    assert (scaled[:20].std(), scaled[-20:].std()) == pytest.approx((0.01, 0.01), rel=0.05)


def test_shared_noise_is_shared(wall):
    errors = np.subtract(*wall(RangeNoise(0, shared=0.01, blur=1)))
    assert errors.std() == pytest.approx(0.01, rel=0.02)
    assert np.mean(errors[1:] * errors[:-1]) / errors.var() == pytest.approx(np.exp(-1 / 4), abs=0.02)


def test_row_offsets_are_constant_along_a_row(wall):
    errors = np.subtract(*wall(RangeNoise(0, row_offset=0.01)))
    assert errors.std(axis=1).max() < 1e-12
    assert errors.std() == pytest.approx(0.01, rel=0.15)


@pytest.mark.parametrize("kind", SURVEYS)
def test_training_scans(kind):
    result = random_scan(np.random.default_rng(len(kind)), kind)
    assert 10_000 <= len(result) <= 100_000
    assert errors_along_rays(result).std() > 0
    assert np.linalg.norm(result.normals, axis=1) == pytest.approx(1)


def test_each_beam_keeps_its_offset(wall):
    errors = np.subtract(*wall(RangeNoise(0, row_offset=0.01, beams=8)))[:, 0]
    np.testing.assert_allclose(errors[8:], errors[:-8], atol=1e-12)
    assert len(np.unique(errors.round(9))) == 8


def test_mixed_pixels_lie_between_the_two_sides_of_an_edge(square, rng):
    mesh = concatenate([square.transformed(np.eye(3), [0, -0.5, 1]), square.transformed(9 * np.eye(3), [-4, -4, 0])])
    sweep = sweeps.image(Pinhole.from_fov(100, 100, 10), look_at([0, 0, 3]))
    found = measure(mesh, sweep, RayCaster(mesh).cast(sweep.origins, sweep.directions), RangeNoise(0, mixed=1), rng)
    flying = found.part == STRAY
    assert 90 < flying.sum() <= 200 and np.abs(found.clean[flying, 0]).max() < 0.006
    assert 0 < found.noisy[flying, 2].min() < found.noisy[flying, 2].max() < 1
    np.testing.assert_array_equal(found.noisy[found.part >= 0], found.clean[found.part >= 0])
    assert len(np.unique(found.part[found.part >= 0])) == 2


@pytest.mark.parametrize("kind", CAMPAIGNS)
def test_field_scans_are_repeatable_and_near_their_truth(kind):
    first, again = (CAMPAIGNS[kind](np.random.default_rng(len(kind))) for _ in range(2))
    np.testing.assert_array_equal(first.noisy, again.noisy)
    assert len(first) > 2000 and np.isfinite(first.noisy).all()
    real = first.part >= LEAF
    assert np.median(np.linalg.norm(first.noisy - first.clean, axis=1)[real]) < 0.1 * np.ptp(first.clean, axis=0).max()
    assert np.linalg.norm(first.normals[first.part >= 0], axis=1) == pytest.approx(1)
