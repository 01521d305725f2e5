import numpy as np
import pytest
from click.testing import CliRunner
from plyfile import PlyData

from scoredenoise import io, mvdd
from scoredenoise.cameras import to_world
from scoredenoise.cli.main import main
from scoredenoise.metrics import nearest_squared
from scoredenoise.mvdd.rendering import render
from scoredenoise.mvdd.rigs import fixed_rig
from scoredenoise.mvdd.shape import to_points
from scoredenoise.shapes.families.parts import slab
from scoredenoise.shapes.mesh import concatenate
from scoredenoise.shapes.raycast import RayCaster


def mesh_of(maps, frame=None):
    frame = np.eye(4) if frame is None else frame
    return mvdd.to_mesh(mvdd.Shape(to_world(to_points(maps, fixed_rig()), frame), maps, fixed_rig(), None, 0, frame))


def is_closed(faces):
    """Each edge is walked once in each direction."""
    edges = [(a, b) for face in faces.tolist() for a, b in zip(face, face[1:] + face[:1], strict=True)]
    return len(set(edges)) == len(edges) and set(edges) == {(b, a) for a, b in edges}


def volume(vertices, faces):
    return np.linalg.det(vertices[faces]).sum() / 6


@pytest.mark.parametrize("scale", [(1, 1, 1), (500, 500, 500), (1, -1, 1)])
def test_a_ball_is_one_closed_outward_skin(ball, scale):
    mesh = mesh_of(ball(fixed_rig()), np.diag([*scale, 1.0]))
    assert is_closed(mesh.faces) and len(mesh.vertices) - len(mesh.faces) / 2 == 2
    offsets = mesh.vertices / scale - (0.1, -0.15, 0.2)
    errors, underside = abs(np.linalg.norm(offsets, axis=1) - 0.6), offsets[:, 1] < -0.2  # where the cloud has gaps
    assert errors[~underside].max() < 0.025 and errors.max() < 0.1
    assert volume(mesh.vertices, mesh.faces) == pytest.approx(4 / 3 * np.pi * (0.6 * scale[0]) ** 3, rel=0.06)


def test_legs_one_pixel_wide_survive():
    pytest.importorskip("embreex")
    feet = [(x, z) for x in (-0.45, 0.45) for z in (-0.45, 0.45)]
    table = concatenate([slab(0.4, 0.45, (0.55, 0.55)), *(slab(-0.6, 0.4, (0.016, 0.016), x=x, z=z) for x, z in feet)])
    mesh = mesh_of(render(RayCaster(table), fixed_rig(), 64))
    axes = np.array([(x, y, z) for x, z in feet for y in np.linspace(-0.58, 0.35, 40)])
    assert is_closed(mesh.faces) and len(np.unique(mesh.pieces)) == 1
    assert nearest_squared(axes, mesh.vertices).max() < 0.04**2
    assert nearest_squared(mesh.vertices[mesh.vertices[:, 1] < 0.3], axes).max() < 0.06**2


def test_the_command_writes_a_mesh_that_others_read(tmp_path):
    result = CliRunner().invoke(main, ["generate", "--mesh", "--steps", "6", "-o", str(tmp_path)])
    assert result.exit_code == 0, result.output
    data = PlyData.read(tmp_path / "chair-0-000.ply")
    vertices, faces = (
        np.column_stack([data["vertex"][axis] for axis in "xyz"]),
        np.stack(data["face"]["vertex_indices"]),
    )
    assert is_closed(faces) and 0.01 < volume(vertices, faces) < 1


def test_open3d_finds_an_obj_watertight(ball, tmp_path):
    open3d = pytest.importorskip("open3d")
    io.write_mesh(tmp_path / "ball.obj", mesh_of(ball(fixed_rig(), 24)))
    mesh = open3d.io.read_triangle_mesh(str(tmp_path / "ball.obj"))
    assert len(mesh.triangles) > 1000 and mesh.is_watertight() and mesh.is_orientable()
