"""The kinds of cloud that break denoisers, through each shipped model."""

import numpy as np
import pytest
from scipy.spatial import cKDTree


def apart(a, b):
    return np.linalg.norm(a - b, axis=1)


def test_noise_is_removed(shipped, make):
    noisy, _ = make.sphere()
    assert make.off_sphere(shipped(noisy)) < 0.35 * make.off_sphere(noisy)


@pytest.mark.parametrize(("scale", "origin"), [(1000, 0), (1, (500000, 5400000, 100)), (1e-6, 0)])
def test_units_and_origin_do_not_matter(shipped, make, scale, origin):
    noisy, spacing = make.sphere()
    moved = (shipped(noisy * scale + origin) - origin) / scale
    assert np.quantile(apart(moved, shipped(noisy)), 0.99) < 0.01 * spacing


def test_units_and_origin_hardly_matter_on_a_regular_grid(shipped, make):
    noisy, origin = make.sheet(), (500000, 5400000, 100)
    noisy = np.column_stack([noisy[:, :2].round(), (noisy[:, 2] * 4).round() / 4]) * 0.01
    moved = (shipped(noisy * 1000 + origin) - origin) / 1000
    assert np.quantile(apart(moved, shipped(noisy)), 0.99) < 0.1 * 0.01


def test_row_order_does_not_change_the_quality(shipped, make):
    noisy, clean = make.sphere(10_000)[0], make.sphere(10_000, noise=0)[0]

    def chamfer(points):
        return np.mean(cKDTree(clean).query(points)[0] ** 2) + np.mean(cKDTree(points).query(clean)[0] ** 2)

    assert chamfer(shipped(noisy[np.argsort(noisy[:, 2])])) == pytest.approx(chamfer(shipped(noisy)), rel=0.01)


def test_invalid_rows_stay_and_are_nobodys_neighbour(shipped, make):
    noisy = make.sphere()[0] + (1, 0, 0)  # The surface passes through the origin.
    junk = np.array([[np.nan, 0, 1], [1, np.inf, 1], [-np.inf, np.inf, np.nan], *[[0, 0, 0]] * 497])
    places = np.arange(len(junk)) * 5
    result = shipped(np.insert(noisy, places, junk, axis=0))
    rows = places + np.arange(len(junk))
    np.testing.assert_array_equal(result[rows], junk)
    np.testing.assert_array_equal(np.delete(result, rows, axis=0), shipped(noisy))


def test_duplicates_get_the_result_of_their_original(shipped, make):
    noisy, _ = make.sphere()
    rows = np.concatenate([np.arange(len(noisy)), np.full(200_000, 7), np.arange(100)])
    np.testing.assert_allclose(shipped(noisy[rows]), shipped(noisy)[rows], rtol=0, atol=1e-6)


@pytest.mark.parametrize("rows", [[], [0], range(10), [0, 1, 2] * 500])
@pytest.mark.parametrize("controls", [{}, {"along": "normal", "max_shift": 1, "outliers": "remove"}])
def test_too_few_points_come_back_with_a_warning(fast, make, rows, controls):
    few = make.sphere()[0][list(rows)]
    with pytest.warns(UserWarning, match="fewer than"):
        result = fast(few, **controls)
    np.testing.assert_array_equal(result, few)
    assert not np.shares_memory(result, few)


def test_300_points_are_denoised(shipped, make):
    noisy, _ = make.sphere(300, noise=0.3)
    assert make.off_sphere(shipped(noisy)) < 0.7 * make.off_sphere(noisy)


@pytest.mark.parametrize("direction", [(1, 0, 0), (2 / 7, 3 / 7, 6 / 7)])
@pytest.mark.parametrize("jitter", [0, 0.4])
def test_a_line_stays_a_line(shipped, direction, jitter):
    steps = np.arange(1, 1001) + np.random.default_rng(0).uniform(-jitter, jitter, 1000)
    spacing = 1.5  # The mean distance to the four nearest.
    assert np.linalg.norm(np.cross(shipped(np.outer(steps, direction)), direction), axis=1).max() < 0.05 * spacing


@pytest.mark.parametrize("tilted", [False, True])
def test_a_plane_stays_a_plane(shipped, make, tilted):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0] if tilted else np.eye(3)
    assert np.abs(shipped(make.sheet(noise=0) @ turn) @ turn[2]).max() < 0.05


def test_a_clean_cloud_barely_moves(shipped, make):
    clean, spacing = make.sphere(noise=0)
    result = shipped(clean)
    assert apart(result, clean).mean() < 0.08 * spacing
    assert make.off_sphere(result) < 0.03 * spacing


def test_a_far_stray_stays_and_changes_nothing(shipped, make):
    noisy, spacing = make.sphere()
    result = shipped.run(np.vstack([noisy, [1000, 0, 0]]))
    assert result.points[-1].tolist() == [1000, 0, 0]
    assert result.outliers[-1]
    assert apart(result.points[:-1], shipped(noisy)).max() < 0.01 * spacing


def test_far_sparse_returns_are_not_thrown(shipped, make):
    rng = np.random.default_rng(0)
    ground = make.sheet(60) * 0.05
    angle, distance = rng.uniform(0, 2 * np.pi, 150), rng.uniform(30, 120, 150)
    far = np.column_stack([distance * np.cos(angle), distance * np.sin(angle), rng.uniform(0, 8, 150)])
    assert apart(shipped(np.vstack([ground, far]))[len(ground) :], far).max() < 1


def test_dense_and_sparse_parts_improve_alike(shipped, make, known_miss):
    known_miss("the sparse sheet keeps 26% of its noise, and the dense one under 10%")
    dense, sparse = make.sheet(60), make.sheet(60, seed=1) * 10 + (55, -250, 0)
    result = shipped(np.vstack([dense, sparse]))
    gains = [
        after[:, 2].std() / before[:, 2].std()
        for before, after in zip((dense, sparse), np.split(result, 2), strict=True)
    ]
    assert max(gains) < 0.4
    assert abs(gains[0] - gains[1]) < 0.1


@pytest.mark.parametrize("gap", [2, 3, 5])
def test_two_walls_stay_two_walls(shipped, make, gap):
    lower, upper = make.sheet(noise=gap / 5), make.sheet(noise=gap / 5, seed=1) + np.array([0, 0, gap])
    lower, upper = np.split(shipped(np.vstack([lower, upper]))[:, 2], 2)
    assert np.median(upper) - np.median(lower) == pytest.approx(gap, rel=0.1)
    assert np.mean(np.abs(np.concatenate([lower, upper]) - gap / 2) < gap / 4) < 0.05
