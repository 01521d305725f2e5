import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from scoredenoise.cameras import to_camera, to_world
from scoredenoise.mvdd.completion import Observation
from scoredenoise.mvdd.rendering import render, render_example
from scoredenoise.mvdd.rigs import DISTANCE, THRESHOLD, Placement, cube_rig, cube_vertices, direction, fixed_rig
from scoredenoise.mvdd.shape import to_points
from scoredenoise.mvdd.views import Views, back_project, splat_first
from scoredenoise.shapes.raycast import RayCaster

CPU = torch.device("cpu")
CENTRE = np.array([0.1, -0.15, 0.2])


def test_the_fixed_rig_has_the_papers_angles():
    x, y, z = fixed_rig().poses[:, :3, 3].T
    assert np.degrees(np.arcsin(y / DISTANCE)) == pytest.approx([30] * 4 + [-10] * 4)
    assert np.degrees(np.arctan2(x, z)) % 360 == pytest.approx([45, 135, 225, 315] * 2)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.builds(direction, st.floats(-np.pi / 2, np.pi / 2), st.floats(0, 2 * np.pi)))
@example(np.array([0.0, 1, 0]))
def test_any_first_camera_defines_a_cube(first):
    vertices = cube_vertices(np.sqrt(3) * first)
    assert vertices[0] == pytest.approx(np.sqrt(3) * first)
    assert np.sort(pdist(vertices) ** 2) == pytest.approx([4] * 12 + [8] * 12 + [12] * 4)


def test_neighbours_on_the_cube_share_an_edge():
    rig = cube_rig()
    eyes = rig.poses[:, :3, 3]
    assert np.linalg.norm(eyes[rig.neighbours(3)] - eyes[:, None], axis=-1) == pytest.approx(np.full((8, 3), 4))


@pytest.mark.parametrize("rig", [fixed_rig(), cube_rig(1.5), cube_rig(40)])
def test_maps_of_a_sphere_back_project_onto_it(ball, rig):
    maps = torch.tensor(ball(rig))[None]
    points = back_project(maps, Views.of([rig], CPU))[maps.flatten(2) > THRESHOLD].numpy()
    assert np.abs(np.linalg.norm(points - CENTRE, axis=1) - 0.6).max() < 1e-4
    assert np.nanmax(np.abs(rig.encode(rig.decode(maps[0].numpy())) - maps[0].numpy())) < 1e-5


def test_splatting_puts_the_first_view_where_the_others_see_it(ball):
    rig = cube_rig(2)
    maps = torch.tensor(ball(rig))[None]
    splat = splat_first(maps, Views.of([rig], CPU))
    assert torch.allclose(splat[0, 0], maps[0, 0], atol=1e-5)
    for view in rig.neighbours(3)[0]:
        hit = splat[0, view] > THRESHOLD
        assert hit.sum() > 200
        assert (splat - maps)[0, view][hit].abs().median() < 0.02


def test_a_placed_rig_has_its_first_camera_at_the_real_one():
    placement = Placement(np.array([400.0, -200, 1500]), 600)
    pose = placement.matrix @ placement.rig.poses[0]
    assert pose[:3, 3] == pytest.approx([0, 0, 0], abs=1e-9)
    assert to_world(np.zeros(3), placement.matrix) == pytest.approx(placement.centre)
    assert pose[1, 1] > 0.9 * 600  # down is still down


def test_a_photo_gives_the_view_that_training_renders(photo):
    mesh, depth, camera, pose = photo
    seen = Observation.of(depth, camera)
    maps = render(RayCaster(mesh), seen.placement.rig, 64, pose @ seen.placement.matrix)
    error = np.abs(seen.first_view(64) - maps[0])[maps[0] > THRESHOLD]
    assert np.mean(error < 0.02) > 0.9
    points = seen.completed(maps, None).points
    assert np.abs(np.ptp(points, axis=0) - np.ptp(to_camera(mesh.vertices, pose), axis=0)).max() < 0.08


def test_a_training_example_is_consistent_with_its_stored_distance(photo):
    (fixed, cube), distance = render_example(photo[0], 64, np.random.default_rng(0))
    for maps, rig in [(fixed, fixed_rig()), (cube, cube_rig(distance))]:
        first_view = len(to_points(maps, rig)) - len(to_points(maps, rig, first_view=1))
        assert first_view > 0.9 * np.sum(maps[0] > THRESHOLD)
