import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from scoredenoise.errors import InputError
from scoredenoise.metrics import surface_squared
from scoredenoise.shapes import thinning
from scoredenoise.shapes.mesh import Mesh, concatenate
from scoredenoise.shapes.sampling import METHODS, sample_surface
from scoredenoise.shapes.thinning import PACKED, eliminate


@pytest.mark.parametrize(
    ("method", "mean", "deviation", "least"),
    [("poisson", 0.86, 0.06, 0.74), ("dart", 0.84, 0.07, 0.74), ("random", 0.5, 0.26, 0)],
)
def test_nearest_neighbours_have_the_stated_statistics(sphere, rng, method, mean, deviation, least):
    points, normals = sample_surface(sphere, 5000, rng, method)
    gaps = KDTree(points).query(points, [2])[0] / np.sqrt(sphere.area / 5000)
    assert (gaps.mean(), gaps.std()) == pytest.approx((mean, deviation), abs=0.01)
    assert gaps.min() > least
    assert np.abs(points - normals).max() < 0.06
    assert np.abs(points[:500].mean(axis=0)).max() < 0.1  # any prefix covers the shape


def test_elimination_equals_the_plain_greedy_algorithm(rng):
    points = rng.random((600, 3)) * [10, 10, 0.3]
    distances = np.maximum(cdist(points, points), PACKED * 0.65 * (1 - 6**-1.5))
    weights = (1 - distances / PACKED).clip(0) ** 8 * (1 - np.eye(600))
    weights[distances >= PACKED] = 0
    alive = np.ones(600)
    for _ in range(500):
        alive[np.argmax(weights @ alive * alive)] = 0
    # The last two points of a crowded spot weigh the same, and either may go.
    kept = eliminate(points, 100)
    energy = weights[np.ix_(kept, kept)].sum()
    assert len(set(kept) & set(np.flatnonzero(alive))) > 85
    assert energy == pytest.approx(alive @ weights @ alive, rel=0.25)


def test_blocks_leave_no_seams(rng, monkeypatch):
    points = rng.random((6 * 4001, 3)) * [63, 63, 0]
    whole = eliminate(points, 4001)
    monkeypatch.setattr(thinning, "BLOCK", 2000)
    kept = eliminate(points, 4001)
    assert len(set(kept)) == len(kept) == 4001
    assert 0.97 < np.isin(kept, whole).mean() < 1
    assert KDTree(points[kept]).query(points[kept], [2])[0].min() > 0.72


def test_a_crowd_denser_than_any_surface_is_thinned_to_its_corners(rng):
    corners = rng.permutation(np.repeat(0.7 * np.eye(3), 100, axis=0))
    assert np.sort(corners[eliminate(corners, 60)].argmax(1))[[0, 30, -1]].tolist() == [0, 1, 2]


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 300), st.sampled_from(METHODS), st.sampled_from([1e-6, 1, 1e6]))
def test_any_soup_gives_the_count_on_its_surface(seed, count, method, scale):
    rng = np.random.default_rng(seed)
    mesh = Mesh(rng.normal(size=(8, 3)) * scale, np.r_[[[0, 1, 2]], rng.integers(8, size=(6, 3))])
    points, normals = sample_surface(mesh, count, rng, method)
    assert np.unique(points, axis=0).shape == (count, 3)
    assert np.linalg.norm(normals, axis=1) == pytest.approx(1)
    assert surface_squared(points, mesh).max() < 1e-18 * scale**2


@pytest.mark.parametrize("method", METHODS)
def test_points_follow_area_and_the_seed(square, method):
    mesh = concatenate([square, square.transformed(3 * np.eye(3), [1e7, 0, 0])])
    points, again = (sample_surface(mesh, 4000, np.random.default_rng(1), method)[0] for _ in range(2))
    assert np.mean(points[:, 0] > 2) == pytest.approx(0.9, abs=0.015)
    assert np.array_equal(points, again)


def test_bad_requests_are_refused(square, rng):
    for mesh, count, method, cause in [
        (square, 0, "dart", "0 points"),
        (square, 5, "grid", "'grid'"),
        (Mesh(np.eye(3), [[0, 1, 1]]), 5, "dart", "no area"),
    ]:
        with pytest.raises(InputError, match=cause):
            sample_surface(mesh, count, rng, method)
