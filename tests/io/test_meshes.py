"""OBJ and OFF."""

import numpy as np
import pytest

from scoredenoise import Cloud, io
from scoredenoise.errors import InputError

OBJ = """\ufeffv {0} {0} {0} 1 0 0.5 # first
mtllib C:\\models\\a.mtl
v {1} {0} {0} 0 1 0.5
v  {1} {1} {0} 0 0 1
vt 0.5 0.5
vn 0 0 1
f -3/1/1 -2/1/1 -1/1/1
usemtl café
v {0} {1} {1} 1 1 1
f 1//1 2//1 \\
  3//1 -1//1
"""
OFF = "# made\nCOFF\n\n4 2 0 # counts\n{0} {0} {0} 255 0 0 255\n{1} {0} {0} 0 9 0 255 # a\n{1} {1} {0} 0 0 9 255\n"
OFF += "{0} {1} {1} 9 9 9 255\n3 0 1 2\n4 0 1 2 3 0.5 0.5 0.5\n"
CORNERS = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 1]]


@pytest.mark.parametrize(("name", "text"), [("a.obj", OBJ), ("a.off", OFF), ("a.off", OFF.replace("OFF\n\n4", "OFF4"))])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_vertex_positions_change(made, nudge, name, text, newline):
    text = text.replace("\n", newline)
    path = made(name, text.format("0.0000", "1.0000"))
    vertices, faces = io.read_mesh(path)
    assert (vertices.tolist(), faces.tolist()) == (CORNERS, [[0, 1, 2], [0, 1, 2], [0, 2, 3]])
    assert nudge(path)[0].read_bytes() == text.format("0.375000", "1.375000").encode()


@pytest.mark.parametrize("suffix", ["ply", "obj", "off"])
def test_a_mesh_converts_with_its_faces_colours_and_normals(tmp_path, suffix):
    open3d = pytest.importorskip("open3d")
    colours = {name: np.array([255, 0, 51, 102], np.uint8) for name in ("red", "green", "blue")}
    cloud = Cloud(CORNERS, colours, faces=np.array([[0, 1, 2], [0, 2, 3]])).with_normals(np.eye(3)[[0, 1, 2, 2]])
    written = io.write(tmp_path / f"a.{suffix}", cloud)
    mesh = open3d.io.read_triangle_mesh(str(written.path))
    corners = np.asarray(mesh.triangles)
    np.testing.assert_array_equal(np.asarray(mesh.vertices)[corners], cloud.points[cloud.faces])
    np.testing.assert_array_equal(np.asarray(mesh.vertex_normals)[corners], cloud.normals[cloud.faces])
    np.testing.assert_allclose(np.asarray(mesh.vertex_colors)[corners, 0], colours["red"][cloud.faces] / 255, atol=1e-6)
    assert not written.dropped


def test_an_obj_cloud_loses_each_normal_with_its_vertex(made, nudge):
    path = made("a.obj", "vn 1 0 0\nv 1.5 1 1\nvn 0 1 0\nv 2.5 2 2\n")
    assert nudge(path, 0, change=lambda c: c.without(np.array([True, False])))[0].read_text() == "vn 0 1 0\nv 2.5 2 2\n"


def test_a_cloud_is_not_a_mesh(made):
    with pytest.raises(InputError, match="no faces"):
        io.read_mesh(made("a.obj", "v 1 2 3\n"))
