"""Strength, caps, directions, masks, outliers and normals."""

import numpy as np
import pytest

from scoredenoise import Cloud
from scoredenoise.errors import InputError

STRAYS = np.array([[3.0, 0, 0], [0, -4, 1], [0.1, 0, 0]])


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def facing(points, faces):
    a, b, c = points[faces.T]
    return np.cross(b - a, c - a)


def test_strength_scales_the_moves(fast, make):
    noisy, _ = make.sphere()
    np.testing.assert_array_equal(fast(noisy, strength=0), noisy)
    np.testing.assert_allclose(fast(noisy, strength=0.25) - noisy, (fast(noisy) - noisy) / 4, atol=1e-12)


def test_the_cap_shortens_only_the_longer_moves(fast, make):
    noisy, _ = make.sphere()
    free = fast(noisy) - noisy
    expected = free * np.minimum(1, 0.02 / np.linalg.norm(free, axis=1, keepdims=True).clip(1e-12))
    np.testing.assert_allclose(fast(noisy, max_shift=0.02) - noisy, expected, atol=1e-7)


@pytest.mark.parametrize(("dtype", "origin"), [("f8", 5e6), ("f4", 0), ("f4", 1e5), ("f2", 8)])
def test_the_cap_holds_after_rounding(fast, make, dtype, origin):
    noisy = (make.sphere()[0] + origin).astype(dtype)
    moves = np.linalg.norm(fast(noisy, max_shift=0.02).astype(float) - noisy, axis=1)
    assert 0.015 < moves.max() <= 0.02


def test_moves_along_normals_reach_the_surface_without_sliding(fast, make):
    noisy, _ = make.sphere()
    result, free = fast(noisy, along="normal"), fast(noisy)
    assert make.off_sphere(result) < 1.15 * make.off_sphere(free)
    assert np.median(np.abs(np.sum(unit(result - noisy + 1e-30) * unit(noisy), axis=1))) > 0.98


def test_moves_along_rays_reach_the_surface(fast, make):
    noisy, sensor = make.sheet(), np.array([-200, 25, 150])  # 56 degrees from the normal.
    result = fast(noisy, along="ray", sensor=sensor)
    np.testing.assert_allclose(unit(result - sensor), unit(noisy - sensor), atol=1e-12)
    assert result[:, 2].std() < 1.3 * fast(noisy)[:, 2].std()


def test_grazing_rays_do_not_throw_points(fast, make):
    noisy = make.sheet()
    moves = fast(noisy, along="ray", sensor=(-100, 25, 0.5)) - noisy
    assert np.linalg.norm(moves, axis=1).max() < np.abs(noisy[:, 2]).max()


def test_a_grid_moves_along_rays_only_if_it_fits_the_sensor(fast, make):
    frame = make.frame()
    np.testing.assert_allclose(unit(fast(frame, sensor=(0, 0, 0))), unit(frame), atol=1e-12)
    np.testing.assert_array_equal(fast(frame, sensor=(3, 1, 0)), fast(frame))


@pytest.mark.parametrize("along", [None, "any"])
def test_no_face_folds_and_no_seam_opens(fast, make, along):
    sheet = make.sheet(30, noise=1.5)
    points, faces = np.vstack([sheet, sheet]), make.grid_faces(30)
    faces[::2] += len(sheet)
    result = fast(Cloud(points, faces=faces), along=along).points
    assert (np.sum(facing(result, faces) * facing(points, faces), axis=1) > 0).all()
    np.testing.assert_array_equal(*np.split(result, 2))
    assert result[:, 2].std() < 0.8 * points[:, 2].std()


def test_rows_outside_the_mask_neither_move_nor_count(fast, make):
    noisy, _ = make.sphere()
    mask = noisy[:, 0] > 0
    result = fast(noisy, mask=mask)
    np.testing.assert_array_equal(result[~mask], noisy[~mask])
    np.testing.assert_array_equal(result[mask], fast(noisy[mask]))


def test_outliers_are_kept_flagged_or_removed(fast, make):
    noisy = np.vstack([make.sphere(noise=0.3)[0], STRAYS])
    kept, flagged = fast(noisy), fast(noisy, outliers="flag")
    np.testing.assert_array_equal(kept[-3:], STRAYS)
    np.testing.assert_array_equal(flagged, np.column_stack([kept, np.arange(len(noisy)) >= 3000]))
    np.testing.assert_array_equal(fast(noisy, outliers="remove"), kept[:-3])


def test_removal_blanks_the_cell_of_a_grid(fast, make):
    frame = make.frame()
    frame[20, 30] *= 0.3
    assert np.argwhere(np.isnan(fast(frame, outliers="remove")[..., 0])).tolist() == [[20, 30]]


def test_normals_face_the_sensor_then_the_stored_ones_then_the_faces(fast, make):
    noisy, _ = make.sphere()
    stored = Cloud(noisy).with_normals(unit(noisy) + np.random.default_rng(0).uniform(-0.4, 0.4, noisy.shape))
    outward = fast(stored, normals=True).normals
    assert np.quantile(np.sum(outward * unit(noisy), axis=1), 0.05) > 0.95
    np.testing.assert_allclose(np.linalg.norm(outward, axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(fast(stored, normals=True, sensor=(0, 0, 0)).normals, -outward)
    downward = Cloud(make.sheet(30, noise=0.2), faces=make.grid_faces(30)[:, ::-1])
    assert (fast(downward, normals=True).normals[:, 2] < -0.8).all()


def test_run_gives_every_row_its_figures(fast, make):
    noisy = np.vstack([make.sheet() * 10, [np.nan] * 3])
    result = fast.run(noisy, normals=True, shift_field=True)
    np.testing.assert_allclose(result.points[:, :3], noisy + result.shifts)
    np.testing.assert_array_equal(result.points[:, 3:6], result.normals)
    np.testing.assert_allclose(result.points[:, 6], np.linalg.norm(result.shifts, axis=1), rtol=1e-6)
    assert np.nanmedian(result.spacing) == pytest.approx(10, rel=0.3)
    assert np.isnan(result.spacing[-1])


@pytest.mark.parametrize(
    ("controls", "cause"),
    [
        ({"strength": 1.5}, "0 to 1"),
        ({"strength": np.nan}, "0 to 1"),
        ({"max_shift": -1}, "0 or more"),
        ({"max_shift": np.nan}, "0 or more"),
        ({"along": "rays"}, "'rays'"),
        ({"along": "ray"}, "sensor"),
        ({"sensor": (0, 0)}, "three"),
        ({"outliers": True}, "'flag'"),
        ({"classes": [2]}, "mask"),
        ({"classes": ["ground"]}, "'ground'"),
        ({"mask": np.arange(100)}, "bool"),
        ({"mask": np.ones(99, bool)}, r"\(100,\)"),
    ],
)
def test_bad_controls_are_refused(fast, make, controls, cause):
    with pytest.raises(InputError, match=cause):
        fast(make.sheet(10), **controls)


def test_a_misspelt_control_is_not_ignored(fast, make):
    with pytest.raises(TypeError, match="strenght"):
        fast(make.sheet(10), strenght=0.5)
