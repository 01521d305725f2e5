import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from scoredenoise import Denoiser
from scoredenoise.errors import InputError
from scoredenoise.ops import neighbours
from scoredenoise.ops.normals import estimate_normals

LAYOUTS = {
    "gaussian": lambda rng, n: rng.normal(size=(n, 3)),
    "uneven": lambda rng, n: rng.normal(size=(n, 3)) * 10.0 ** rng.integers(-6, 6, (n, 1)),
    "ties": lambda rng, n: rng.integers(0, 4, (n, 3)).astype(float),
    "line": lambda rng, n: np.outer(rng.random(n), [0, 0, 1]),
    "map": lambda rng, n: rng.random((n, 3)) * 0.01 + [5e5, 5.4e6, 100],
}


def check(found, points, queries, k):
    rows, distance = (t.cpu().numpy() for t in found)
    expected = KDTree(points).query(queries, [*range(1, k + 1)])[0]
    np.testing.assert_allclose(distance, expected, rtol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(points[rows] - queries[:, None], axis=2), expected, rtol=1e-5)
    assert (np.diff(np.sort(rows), axis=1) > 0).all()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(list(LAYOUTS)), st.integers(1, 700), st.integers(1, 300), st.integers(1, 40))
def test_search_is_exact_in_any_order(layout, count, query_count, k):
    rng = np.random.default_rng(count)
    points, queries, k = LAYOUTS[layout](rng, count), LAYOUTS[layout](rng, query_count), min(k, count)
    for search in neighbours.search, neighbours.search_plain:
        check(search(torch.from_numpy(points), torch.from_numpy(queries), k), points, queries, k)


@pytest.mark.parametrize(
    ("layout", "count", "k"), [("gaussian", 150, 20), ("uneven", 200, 7), ("ties", 70, 2), ("map", 20, 14)]
)
def test_triton_search_is_exact(triton_device, layout, count, k):
    from scoredenoise.ops.cuda.search import search

    rng = np.random.default_rng(0)
    points, queries = LAYOUTS[layout](rng, count), LAYOUTS[layout](rng, 40)
    check(search(*(torch.from_numpy(a).to(triton_device) for a in (points, queries)), k), points, queries, k)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_torch_cluster_finds_the_same(layout):
    pytest.importorskip("torch_cluster")
    rng, device = np.random.default_rng(0), "cuda" if torch.cuda.is_available() else "cpu"
    points, queries = LAYOUTS[layout](rng, 500), LAYOUTS[layout](rng, 99)
    found = neighbours.search_torch_cluster(*(torch.from_numpy(a).to(device) for a in (points, queries)), 9)
    check(found, points, queries, 9)


def test_torch_cluster_denoises_the_same():
    pytest.importorskip("torch_cluster")
    rng = np.random.default_rng(0)
    points = (rng.random((3000, 3)) * [1, 1, 0.03])[rng.integers(3000, size=4000)]
    ours, theirs = (Denoiser("fast", search=name).run(points) for name in neighbours.SEARCHES)
    assert np.median(np.linalg.norm(ours.shifts, axis=1) / ours.spacing) > 0.1
    assert (np.linalg.norm(ours.points - theirs.points, axis=1) / ours.spacing).max() < 0.01


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from(list(LAYOUTS)), st.integers(1, 900))
def test_spatial_order_halves_every_aligned_run(layout, count):
    points = torch.from_numpy(LAYOUTS[layout](np.random.default_rng(count), count))
    for order in neighbours.spatial_order(points), neighbours.spatial_order_plain(points):
        assert sorted(order.tolist()) == list(range(count))
        for size in 64, 256, 1024:
            for run in points[order].split(size):
                if len(run) > size // 2:
                    assert (run[: size // 2].amax(0) <= run[size // 2 :].amin(0)).any()


def test_nearest_gives_rows_of_the_input():
    points, queries = np.random.default_rng(0).normal(size=(2, 3000, 3))
    tree = KDTree(points)
    assert np.array_equal(neighbours.nearest(torch.from_numpy(points), 5), tree.query(points, 5)[1])
    assert np.array_equal(
        neighbours.nearest(torch.from_numpy(points), 5, torch.from_numpy(queries)), tree.query(queries, 5)[1]
    )


def test_too_many_neighbours_is_an_error():
    with pytest.raises(InputError, match="5 neighbours among 4 points"):
        neighbours.nearest(torch.rand(4, 3), 5)


def test_normals_of_a_sphere_and_of_a_line():
    generator = torch.Generator().manual_seed(0)
    sphere = torch.nn.functional.normalize(torch.randn(5000, 3, dtype=torch.float64, generator=generator))
    assert (estimate_normals(sphere * 1e-3 + 5e5) * sphere).sum(1).abs().min() > 0.99
    direction = torch.tensor([1.0, 2, 2], dtype=torch.float64) / 3
    normals = estimate_normals(torch.arange(50)[:, None] * direction).double()
    torch.testing.assert_close(normals.norm(dim=1), torch.ones(50).double())
    assert (normals @ direction).abs().max() < 0.05
