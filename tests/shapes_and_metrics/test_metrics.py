from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoredenoise.errors import InputError
from scoredenoise.metrics import chamfer, compare_sets, distance_matrix, emd, face_squared, p2m, p2s, surface_squared
from scoredenoise.noise import MODELS, add_noise
from scoredenoise.shapes.mesh import Mesh


def test_chamfer_is_squared_and_two_sided():
    assert chamfer([[0, 0, 0], [4, 0, 0]], [[1, 0, 0]]) == pytest.approx((1 + 9) / 2 + 1)


def test_chamfer_counts_every_copy_of_a_point():
    assert chamfer(np.r_[np.zeros((199_999, 3)), [[2, 0, 0]]], np.zeros((200_000, 3))) == pytest.approx(4 / 200_000)


def test_distances_to_a_square(square):
    assert surface_squared([[0.3, 0.6, 2], [3, 0.5, 0], [-1, -1, 1]], square) == pytest.approx([4, 4, 3])
    assert p2s([[0.9, 0.1, 1]], square) == pytest.approx(1)
    assert p2m([[0.9, 0.1, 1]], square) == pytest.approx(1 + (1 + 1.32) / 2)


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(st.integers(0, 10**6), st.integers(1, 400), st.sampled_from([0, 1e6]))
def test_face_distances_equal_brute_force(seed, count, origin):
    rng = np.random.default_rng(seed)
    mesh = Mesh(rng.normal(size=(6, 3)) + origin, rng.integers(6, size=(10, 3)))  # some faces are lines or points
    points = rng.normal(size=(count, 3)) * rng.uniform(0.1, 3) + origin
    expected = [surface_squared(points, Mesh(mesh.vertices, [face])).min() for face in mesh.faces]
    assert face_squared(points, mesh) == pytest.approx(expected, abs=1e-8)


def test_emd_is_the_best_of_all_matchings(rng):
    a, b = rng.normal(size=(2, 6, 3))
    assert emd(a, b) == pytest.approx(
        min(np.linalg.norm(a - b[list(p)], axis=1).mean() for p in permutations(range(6)))
    )


def test_emd_of_a_shift_is_its_length(rng):
    a = rng.normal(size=(200, 3))
    assert emd(a, rng.permutation(a) + np.array([3, 4, 0])) == pytest.approx(5)


@pytest.mark.parametrize(
    ("a", "cause"),
    [
        (np.zeros((2, 3)), "one size"),
        (np.zeros((0, 3)), r"\(0, 3\)"),
        (np.zeros((3, 2)), r"\(3, 2\)"),
        ([[np.nan] * 3], "finite"),
    ],
)
def test_bad_clouds_are_refused(a, cause):
    with pytest.raises(InputError, match=cause):
        emd(a, np.zeros((3, 3)))


def test_emd_refuses_what_it_cannot_finish():
    with pytest.raises(InputError, match="at most"):
        emd(*np.zeros((2, 10_001, 3)))


@pytest.mark.parametrize(("metric", "mmd"), [("emd", (1 + 6 + 16) / 3), ("cd", 2 * (1 + 36 + 256) / 3)])
def test_set_scores_of_points_on_a_line(metric, mmd):
    samples, references = ([[[x, 0, 0]] for x in xs] for xs in ([0, 3, 4], [1, 10, 20]))
    scores = compare_sets(samples, references, metric)
    # All samples are nearest to 1. Only 3, 4 and 20 are nearest to their own set.
    assert (scores.cov, scores.mmd, scores.nna) == pytest.approx((1 / 3, mmd, 3 / 6))


def test_set_scores_of_copies_strangers_and_ties(rng):
    shapes = rng.normal(size=(6, 30, 3))
    copies, strangers = compare_sets(shapes, shapes), compare_sets(shapes, shapes + 100)
    assert (copies.cov, copies.mmd, copies.nna, strangers.nna) == (1, 0, 0, 1)
    assert compare_sets(shapes[[0, 0]], shapes[[0]]).nna == pytest.approx(1 / 3)


def test_the_matrix_agrees_with_chamfer_far_from_the_origin(rng):
    rows, columns = ([rng.normal(size=(n, 3)) + 5e6 for n in sizes] for sizes in ((50, 301), (7, 64, 1)))
    expected = np.array([[chamfer(a, b) for b in columns] for a in rows])
    assert distance_matrix(rows, columns) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("kind", "covariance", "kurtosis"),
    [
        ("gaussian", np.eye(3), 3),
        ("anisotropic", [[1, -0.5, -0.25], [-0.5, 1, -0.25], [-0.25, -0.25, 1]], 3),
        ("unidirectional", np.diag([1, 0, 0]), 3),
        ("laplace", 2 * np.eye(3), 6),
        ("uniform", 0.2 * np.eye(3), 15 / 7),
        ("discrete", 0.2 * np.eye(3), 5),
    ],
)
def test_noise_models_have_their_moments(rng, kind, covariance, kurtosis):
    points = np.tile([[0.0, 0, 0], [0, 100, 0]], (100_000, 1))  # a radius of 50, so s is 1
    offsets = add_noise(points, kind, 2, rng) - points
    assert offsets.T @ offsets / len(offsets) == pytest.approx(np.array(covariance), abs=0.015 * covariance[0][0])
    assert offsets[:, 0].std() == pytest.approx(MODELS[kind].deviation, rel=0.01)
    assert np.mean(offsets[:, 0] ** 4) / offsets[:, 0].var() ** 2 == pytest.approx(kurtosis, rel=0.05)
