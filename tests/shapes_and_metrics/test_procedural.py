import numpy as np
import pytest

from scoredenoise.bench import builtin
from scoredenoise.shapes.mesh import concatenate
from scoredenoise.shapes.procedural import FAMILIES, finishing, random_shape
from scoredenoise.shapes.procedural.clay import Clay, Stroke, tube


def volume(mesh):
    return np.linalg.det(mesh.triangles).sum() / 6


def is_closed(mesh):
    """Each edge is run once in each direction."""
    start, end, size = mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel(), len(mesh.vertices)
    return np.array_equal(np.sort(start * size + end), np.sort(end * size + start))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_varied_closed_shapes_of_unit_radius(family):
    meshes = [random_shape(np.random.default_rng([seed, len(family)]), family) for seed in range(3)]
    assert len({mesh.area for mesh in meshes}) == 3
    for mesh in meshes:
        assert mesh.bounding_sphere[1] == pytest.approx(1)
        assert 0.5 < mesh.area < 30
        assert is_closed(mesh) == (family != "sheet")
        assert family == "sheet" or volume(mesh) > 0


def test_the_seed_decides_the_shape():
    for seed in range(6):
        first, second = (random_shape(np.random.default_rng(seed)) for _ in range(2))
        assert np.array_equal(first.triangles, second.triangles)


def test_clay_makes_a_capsule_and_a_flattened_ball():
    capsule = Clay([Stroke(tube([[0, 0, 0], [1, 1, 0]], 0.5), 0.0)], 2e5).mesh()
    assert volume(capsule) == pytest.approx(np.pi * 0.25 * 2**0.5 + np.pi / 6, rel=0.01)
    ball = Clay([Stroke(tube([0, 0, 0], 1.0), 0.0, squash=0.4, axis=(0, 0, 1))], 2e5).mesh()
    assert np.ptp(ball.vertices, axis=0) == pytest.approx([2, 2, 0.8], abs=0.01)


def test_overlapping_strokes_leave_no_inner_faces():
    mesh = Clay([Stroke(tube([x, 0, 0], 1.0), 0.0) for x in (0, 1)], 2e5).mesh()
    assert mesh.area == pytest.approx(6 * np.pi, rel=0.01)


def test_casting_rounds_corners_and_keeps_faces(cube, rng):
    mesh = finishing.cast(rng, cube)
    assert volume(mesh) == pytest.approx(8, rel=0.02)
    assert np.linalg.norm(mesh.vertices, axis=1).max() < 3**0.5 - 0.02
    middle = np.sort(np.abs(mesh.vertices), axis=1)
    assert middle[middle[:, 1] < 0.6, 2] == pytest.approx(1, abs=0.004)


def test_crumbs_and_cavities_are_dropped(cube, sphere):
    assert finishing.largest_piece(concatenate([sphere.transformed(np.eye(3) / 2), cube])).area == pytest.approx(24)


@pytest.mark.parametrize(("name", "genus"), [("heart", 0), ("mobius", 1), ("ripple", 0), ("sponge", 5), ("tangle", 5)])
def test_built_in_shapes_are_closed_and_of_their_genus(name, genus):
    mesh = builtin.SHAPES[name]()
    assert is_closed(mesh) and volume(mesh) > 0
    assert len(mesh.vertices) - len(mesh.faces) / 2 == 2 - 2 * genus
