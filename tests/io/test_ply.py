"""PLY, against plyfile."""

import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoredenoise import io
from scoredenoise.errors import InputError

plyfile = pytest.importorskip("plyfile")
TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"]
HEAD = "ply\nformat ascii 1.0\nelement vertex 2\n" + "".join(f"property float {axis}\n" for axis in "xyz")


def ragged(rng, count, low, high, top):
    column = np.empty(count, object)
    column[:] = [None] * count
    for row in range(count):
        column[row] = rng.integers(0, top, rng.integers(low, high + 1), np.int32)
    return column


@st.composite
def files(draw):
    """Properties of any type in any order, with lists on the vertices or not, and polygons before or after them."""
    rng, count = np.random.default_rng(draw(st.integers(0, 99))), draw(st.integers(1, 12))
    entries = [(axis, draw(st.sampled_from(["f4", "f8", "i2"]))) for axis in "xyz"]
    entries += [(f"p{i}", kind) for i, kind in enumerate(draw(st.lists(st.sampled_from(TYPES), max_size=4)))]
    order = draw(st.sampled_from(["=", "<", ">"]))
    # plyfile writes the scalars beside a list in the machine's byte order, whatever the header says.
    entries += [("views", "O")] * (order != ">" and draw(st.booleans()))
    vertices = np.empty(count, draw(st.permutations(entries)))
    for name, kind in entries:
        vertices[name] = ragged(rng, count, 0, 3, 9) if kind == "O" else rng.random(count) * 100
    elements = [plyfile.PlyElement.describe(vertices, "vertex")]
    if sides := draw(st.sampled_from([None, (3, 3), (4, 4), (3, 6)])):
        faces = np.empty(5, [("flags", "u1"), ("vertex_indices", "O"), ("quality", "i1")])
        faces["flags"], faces["vertex_indices"], faces["quality"] = 7, ragged(rng, 5, *sides, count), -3
        elements.insert(draw(st.integers(0, 1)), plyfile.PlyElement.describe(faces, "face"))
    return plyfile.PlyData(elements, text=order == "=", byte_order=order, comments=["scanned"], obj_info=["rig 2"])


def assert_same_but_axes(old, new):
    assert (new.comments, new.obj_info, new.text) == (old.comments, old.obj_info, old.text)
    assert [element.name for element in new] == [element.name for element in old]
    for element in old:
        for name in set(element.data.dtype.names) - set("xyz"):
            assert all(map(np.array_equal, element[name], new[element.name][name], strict=True))


@settings(derandomize=True, deadline=None, database=None, max_examples=120)
@given(files())
def test_any_layout_comes_back_with_only_its_coordinates_changed(tmp_path_factory, nudge, data):
    path = tmp_path_factory.mktemp("ply") / "a.ply"
    data.write(path)
    cloud = io.read(path)
    np.testing.assert_allclose(cloud.points.T, [data["vertex"][axis] for axis in "xyz"], rtol=1e-15)
    if "face" in data:
        fans = [[f[0], f[i], f[i + 1]] for f in data["face"]["vertex_indices"] for i in range(1, len(f) - 1)]
        assert cloud.faces.tolist() == fans
    assert io.write(path.with_name("same.ply"), cloud).path.read_bytes() == path.read_bytes()

    output, expected = nudge(path, 1.375)
    new = plyfile.PlyData.read(output)
    assert new.header == data.header
    assert_same_but_axes(data, new)
    np.testing.assert_array_equal(io.read(output).points, expected)
    np.testing.assert_allclose(expected.T, [new["vertex"][axis] for axis in "xyz"], rtol=1e-7)
    assert np.abs(expected - cloud.points - 1.375).max() <= 0.375

    shift = np.arange(len(cloud), dtype=np.float32) / 3
    new = plyfile.PlyData.read(nudge(path, change=lambda c: c.with_fields({"shift": shift}), widen=True)[0])
    assert_same_but_axes(data, new)
    np.testing.assert_array_equal(new["vertex"]["shift"], shift)
    np.testing.assert_array_equal(new["vertex"]["x"], cloud.points[:, 0] + 0.375)

    if "face" not in data:
        odd = np.arange(len(cloud)) % 2 == 1
        data["vertex"].data = data["vertex"].data[~odd]
        new = plyfile.PlyData.read(nudge(path, change=lambda c: c.without(odd))[0])
        assert new["vertex"].count == (~odd).sum()
        assert_same_but_axes(data, new)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_line_ends_marks_and_foreign_comments_are_kept(made, nudge, newline, mark):
    lines = [b"ply", b"format binary_big_endian 1.0", "comment 点云".encode(), b"comment caf\xe9", b"element vertex 1"]
    lines += [
        b"property uint8 first",
        *(b"property float32 " + axis for axis in (b"x", b"y", b"z")),
        b"end_header",
        b"",
    ]
    head = mark + newline.join(lines) + b"\n"  # The first byte of the data is a line feed.
    output, _ = nudge(made("a.ply", head + np.array([1, 2, 3], ">f4").tobytes()), 1)
    assert output.read_bytes() == head + np.array([2, 3, 4], ">f4").tobytes()


def test_ascii_map_coordinates_keep_their_digits_and_warn_of_the_declared_type(made):
    cloud = io.read(made("a.ply", HEAD + "end_header\n500000.1234 5400000.5678 1\n500001.1234 5400001.5678 2\n"))
    written = io.write(made("b.ply", ""), cloud.with_points(cloud.points + 0.00005))
    assert b"500000.123450 5400000.567850 1.000050" in written.path.read_bytes()
    assert "--widen" in written.notes[0]


def test_strips_are_faces(made):
    head = HEAD.replace("vertex 2", "vertex 5") + "element tristrips 1\nproperty list int int vertex_indices\n"
    path = made("a.ply", head + "end_header\n" + "0 0 1\n" * 5 + "8 0 1 2 3 -1 2 3 4\n")
    assert io.read_mesh(path)[1].tolist() == [[0, 1, 2], [3, 2, 1], [2, 3, 4]]


def test_points_that_edges_refer_to_cannot_be_removed(made):
    text = HEAD + "element edge 1\nproperty int vertex1\nproperty int vertex2\nend_header\n0 0 1\n0 1 1\n0 1\n"
    with pytest.raises(InputError, match="edges"):
        io.read(made("a.ply", text)).without(np.array([True, False]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "end_header\n1 2 3\n", "promises 2 points, and the file holds 1"),
        (HEAD + "end_header\n1 2 3\n4 5 6\n7 8 9\n", "wrong count"),
        (HEAD + "end_header\n1 2 3\n4 five 6\n", "line 9: 'five' is not a number"),
        (HEAD + "end_header\n1 2 3 4\n5 6\n", "line 8 has 4 values where 3"),
        (HEAD.replace("float z", "real z") + "end_header\n", "line 6 of the PLY header"),
        (HEAD.replace("float z", "float w") + "end_header\n1 2 3\n4 5 6\n", "no x, y and z, only x y w"),
        (HEAD + "element face 1\nproperty list uchar int vertex_index\nend_header\n1 2 3\n4 5 6\n3 0 1 2\n", "a face"),
    ],
)
def test_damage_is_named(made, text, cause):
    with pytest.raises(InputError, match=cause):
        io.read(made("a.ply", text))


def with_camera(path, text, first, sides):
    vertices = np.array([(i, 1, 2) for i in range(12)], [(axis, "f4") for axis in "xyz"])
    camera = np.array([(0.5, *sides, 7)], [("focal", "f4"), ("viewportx", "i4"), ("viewporty", "i4"), ("k1", "f4")])
    elements = [plyfile.PlyElement.describe(vertices, "vertex"), plyfile.PlyElement.describe(camera, "camera")]
    plyfile.PlyData(elements[:: -1 if first else 1], text, obj_info=["num_cols 12", "num_rows 1"]).write(path)
    return path


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize(("sides", "expected"), [((12, 1), (9, 1)), ((4, 3), (9, 1)), ((640, 480), (640, 480))])
def test_the_width_that_pcl_reads_follows_the_rows(tmp_path, text, first, sides, expected):
    source = io.open_source(with_camera(tmp_path / "a.ply", text, first, sides))
    chunks = list(source.chunks(5))
    assert io.prepare(tmp_path / "b.ply", chunks[0]).write(chunks).path.read_bytes() == source.path.read_bytes()
    written = io.prepare(tmp_path / "b.ply", chunks[0]).write(c.without(c.points[:, 0] % 4 == 0) for c in chunks)
    new = plyfile.PlyData.read(written.path)
    assert new["camera"].data.tolist() == [(0.5, *expected, 7)] and new.obj_info == ["num_cols 9", "num_rows 1"]


@pytest.mark.skipif(not shutil.which("pcl_pcd2ply"), reason="PCL's tools are not installed")
@pytest.mark.parametrize("binary", "01")
def test_pcl_reads_its_own_file_after_rows_are_removed(made, binary):
    pcd = io.write(made("a.pcd", ""), io.read(made("a.xyz", "".join(f"{i}.5 1 2\n" for i in range(12))))).path
    subprocess.run(["pcl_pcd2ply", "-format", binary, pcd, pcd.with_suffix(".ply")], check=True, capture_output=True)
    written = io.write(made("b.ply", ""), io.read(pcd.with_suffix(".ply")).without(np.arange(12) < 3))
    subprocess.run(["pcl_ply2pcd", written.path, pcd], check=True, capture_output=True)
    assert io.read(pcd).points[:, 0].tolist() == [i + 0.5 for i in range(3, 12)]
