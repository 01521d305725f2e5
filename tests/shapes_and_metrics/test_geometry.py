"""Meshes, cameras and ray casting."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoredenoise.cameras import Pinhole, look_at, to_camera, to_world
from scoredenoise.errors import InputError
from scoredenoise.shapes.mesh import Mesh, concatenate
from scoredenoise.shapes.raycast import RayCaster


def test_area_and_bounding_sphere_of_a_cube(cube):
    moved = cube.transformed(2 * np.eye(3), [5, 6, 7])
    centre, radius = moved.bounding_sphere
    assert (moved.area, radius) == pytest.approx((96, 12**0.5))
    assert centre == pytest.approx([5, 6, 7])
    assert moved.normalised().area == pytest.approx(8)
    assert concatenate([cube, moved]).area == pytest.approx(120)


def test_unused_vertices_do_not_count(square):
    assert Mesh(np.r_[square.vertices, [[99, 0, 0]]], square.faces).bounding_sphere[1] == pytest.approx(0.5**0.5)


def test_a_mirrored_mesh_still_faces_outward(cube):
    mirrored = cube.transformed(np.diag([-1.0, 1, 1]))
    assert np.einsum("ij,ij->i", mirrored.face_normals, mirrored.triangles[:, 0]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("vertices", "faces", "cause"),
    [
        (np.eye(3), np.zeros((0, 3)), "no faces"),
        (np.eye(3), [[0, 1, 3]], "outside"),
        (np.eye(3), [[0, 1, -1]], "outside"),
        (np.eye(3) * np.nan, [[0, 1, 2]], "not finite"),
        (np.eye(2), [[0, 1, 1]], r"\(2, 2\)"),
    ],
)
def test_bad_meshes_are_refused(vertices, faces, cause):
    with pytest.raises(InputError, match=cause):
        Mesh(vertices, faces)


def test_projection_undoes_back_projection(rng):
    camera = Pinhole.from_matrix([[500, 0, 2.5], [0, 400, 1], [0, 0, 1]], 6, 4)
    points = camera.back_project(rng.uniform(1, 3, (4, 6)))
    assert camera.project(points) == pytest.approx(np.stack(np.meshgrid(range(6), range(4)), axis=-1))
    assert camera.project(np.array([1.0, 2, 10])) == pytest.approx([52.5, 81])
    assert np.isnan(camera.project(np.array([1.0, 2, -1]))).all()


@pytest.mark.parametrize("matrix", [np.eye(4), [[500, 0, 0], [0, 500, 0], [320, 240, 1]], np.diag([0, 1, 1])])
def test_bad_intrinsics_are_refused(matrix):
    with pytest.raises(InputError, match="intrinsics"):
        Pinhole.from_matrix(matrix, 640, 480)


@settings(derandomize=True, deadline=None, database=None)
@given(st.tuples(*[st.integers(-2, 2)] * 3).filter(any))
def test_look_at_is_a_rotation_even_at_the_poles(eye):
    pose = look_at(eye)
    assert pose[:3, :3] @ pose[:3, :3].T == pytest.approx(np.eye(3))
    assert np.linalg.det(pose) == pytest.approx(1)
    assert to_camera(np.zeros(3), pose) == pytest.approx([0, 0, np.linalg.norm(eye)])
    assert to_world(to_camera(np.ones(3), pose), pose) == pytest.approx(1)


def test_up_is_up_in_the_image():
    assert to_camera(np.array([0.0, 1, 0]), look_at([0, 0, 3]))[1] < 0


@pytest.mark.parametrize("origin", [(0, 0, 0), (5e5, 5.4e6, 100)])
def test_depth_of_a_cube_is_exact_anywhere(cube, origin):
    pytest.importorskip("embreex")
    caster = RayCaster(cube.transformed(np.eye(3), origin))
    hits = caster.view(Pinhole.from_fov(10, 10, 90), look_at(np.add(origin, [0, 0, 3.5]), origin))
    expected = np.full((10, 10), np.inf)
    expected[3:7, 3:7] = 2.5
    assert hits.distance == pytest.approx(expected, abs=1e-9)
    assert hits.normals == pytest.approx(np.isfinite(expected)[..., None] * [0, 0, 1])
