"""E57 as an output. The inputs are made with libE57Format's own calls, and pye57's reader and PDAL read the results."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import scoredenoise
from scoredenoise import Cloud, io
from scoredenoise.errors import InputError

pye57 = pytest.importorskip("pye57")
libe57 = pye57.libe57

SIDE = 30
TURNS = Rotation.from_rotvec([[0.1, -0.2, 1], [0, 0.3, -2]])
STATIONS = np.array([[500_000.0, 5_400_000, 102], [500_001, 5_400_002, 103]])
CARTESIAN = ["cartesianX", "cartesianY", "cartesianZ"]
SPHERICAL = ["sphericalRange", "sphericalAzimuth", "sphericalElevation"]
PICTURE = np.arange(3000).astype(np.uint8)


def structure(file, **children):
    node = libe57.StructureNode(file)
    for name, child in children.items():
        plain = {str: libe57.StringNode, float: libe57.FloatNode, np.float64: libe57.FloatNode}.get(type(child))
        node.set(name, plain(file, child) if plain else child)
    return node


def add_records(file, parent, name, columns):
    """`columns` gives each name its definition and its values."""
    prototype, buffers = libe57.StructureNode(file), libe57.VectorSourceDestBuffer()
    arrays = {key: np.empty(len(v), "q" if v.dtype.kind == "i" else "d") for key, (_, v) in columns.items()}
    for key, values in arrays.items():
        values[:] = columns[key][1]
        prototype.set(key, columns[key][0])
        buffers.append(libe57.SourceDestBuffer(file, key, values, len(values), True, True))
    parent.set(name, node := libe57.CompressedVectorNode(file, prototype, libe57.VectorNode(file, True)))
    writer = node.writer(buffers)
    writer.write(len(values))
    writer.close()


def read_records(node, names, kind="d"):
    arrays, buffers = {name: np.empty(node.childCount(), kind) for name in names}, libe57.VectorSourceDestBuffer()
    for name, values in arrays.items():
        buffers.append(libe57.SourceDestBuffer(node.destImageFile(), name, values, len(values), True, True))
    reader = node.reader(buffers)
    reader.read()
    reader.close()
    return arrays


def add_scan(e57, index, rng):
    """The floor z = 100. The first scan is in steps of 0.1 mm and lists its lines, and the second is spherical."""
    file, count = e57.image_file, SIDE**2
    column, row = np.divmod(np.arange(count), SIDE)
    world = np.column_stack([column + index * SIDE, row, np.zeros(count)]) / 10 + [500_000, 5_400_000, 100]
    x, y, z = local = TURNS[index].inv().apply(world + rng.normal(0, 0.02, world.shape) - STATIONS[index]).T

    def integers(values, top):
        return libe57.IntegerNode(file, 0, 0, top), values

    if index:
        angles = np.linalg.norm(local, axis=0), np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
        columns = {name: (libe57.FloatNode(file), values) for name, values in zip(SPHERICAL, angles, strict=True)}
        columns["intensity"] = libe57.FloatNode(file, 0.0, libe57.E57_SINGLE, 0.0, 1.0), rng.random(count)
    else:
        steps = [libe57.ScaledIntegerNode(file, 0, -(10**6), 10**6, 1e-4, 0.0) for _ in range(3)]
        columns = dict(zip(CARTESIAN, zip(steps, local, strict=True), strict=True))
        columns["intensity"] = integers(rng.integers(0, 2048, count), 2047)
        columns |= {f"color{c}": integers(rng.integers(0, 65536, count), 65535) for c in ("Red", "Green", "Blue")}
        columns["acme:ticks"] = integers(2**60 + np.arange(count), 2**61)
    columns |= {"rowIndex": integers(row, SIDE), "columnIndex": integers(column, SIDE)}
    columns[f"{'spherical' if index else 'cartesian'}InvalidState"] = integers(2 * (np.arange(count) % 100 == 7), 2)
    pose = structure(
        file,
        rotation=structure(file, **dict(zip("wxyz", np.roll(TURNS[index].as_quat(), 1), strict=True))),
        translation=structure(file, **dict(zip("xyz", STATIONS[index], strict=True))),
    )
    box = structure(file, **{f"{axis}{end}": 0.0 for axis in "xyz" for end in ("Minimum", "Maximum")})
    scan = structure(file, guid=f"scan-{index}", name=f"Straße <{index}>", pose=pose, cartesianBounds=box)
    e57.data3d.append(scan)
    add_records(file, scan, "points", columns)
    if not index:
        lines = structure(file, idElementName="columnIndex")
        scan.set("pointGroupingSchemes", structure(file, groupingByLine=lines))
        add_records(file, lines, "groups", {"startPointIndex": integers(np.arange(SIDE) * SIDE, count)})


@pytest.fixture
def project(tmp_path):
    """Two posed scans, a picture and a vendor's extension."""
    with pye57.E57(str(tmp_path / "a.e57"), "w") as e57:
        file, rng = e57.image_file, np.random.default_rng(0)
        file.extensionsAdd("acme", "urn:acme")
        e57.root.set("acme:job", libe57.StringNode(file, "bridge"))
        for index in range(2):
            add_scan(e57, index, rng)
        blob = libe57.BlobNode(file, len(PICTURE))
        view = structure(file, jpegImage=blob)
        e57.root["images2D"].append(structure(file, associatedData3DGuid="scan-1", visualReferenceRepresentation=view))
        blob.write(PICTURE, 0, len(PICTURE))
    return tmp_path / "a.e57"


def world_points(path):
    with pye57.E57(str(path)) as file:
        scans = [file.read_scan(index, ignore_missing_fields=True) for index in range(file.scan_count)]
    return np.vstack([np.column_stack([scan[name] for name in CARTESIAN]) for scan in scans])


def test_a_project_is_denoised_and_keeps_all_else(project):
    summary = scoredenoise.denoise_file(project, project.with_name("b.e57"), model="fast", max_shift=0.03)
    before, after = world_points(project), world_points(summary.output)
    assert (after[:, 2] - 100).std() < 0.6 * (before[:, 2] - 100).std()
    assert 0.029 < np.linalg.norm(after - before, axis=1).max() <= 0.03
    assert summary.dropped == () and "world coordinates" not in summary.text() and "float64" in summary.text()
    with pye57.E57(str(project)) as old, pye57.E57(summary.output) as new:
        for index in range(2):
            a, b = old.get_header(index), new.get_header(index)
            assert (a.guid, a["name"].value(), a.point_fields) == (b.guid, b["name"].value(), b.point_fields)
            assert (a.rotation == b.rotation).all() and (a.translation == b.translation).all()
            others = [name for name in a.point_fields if name not in CARTESIAN + SPHERICAL]
            np.testing.assert_equal(read_records(b.points, others), read_records(a.points, others))
        scan = new.get_header(0)
        assert (read_records(scan.points, ["acme:ticks"], "q")["acme:ticks"] == 2**60 + np.arange(SIDE**2)).all()
        assert libe57.StructureNode(scan.points.prototype())["intensity"].maximum() == 2047
        assert scan.xMaximum == new.read_scan(0, transform=False)["cartesianX"].max()
        groups = scan["pointGroupingSchemes"]["groupingByLine"]["groups"]
        assert read_records(groups, ["startPointIndex"])["startPointIndex"].tolist() == list(range(0, SIDE**2, SIDE))
        assert (new.root["images2D"][0]["visualReferenceRepresentation"]["jpegImage"].read_buffer() == PICTURE).all()
        assert new.root["acme:job"].value() == "bridge" and new.root["guid"].value() != old.root["guid"].value()


def test_with_no_output_named_it_is_ply_and_says_what_is_lost(project):
    written = io.write(io.output_path(project), io.read(project))
    assert written.path.name == "a.denoised.ply" and "-o NAME.e57" in written.notes[0]
    assert {"scan poses", "scan metadata", "images"} <= set(written.dropped)


def test_points_that_did_not_move_keep_their_exact_coordinates(project, nudge):
    by = np.zeros(io.read(project).points.shape)
    by[::2] = 0.25
    old, new = world_points(project), world_points(nudge(project, by, project.with_name("b.e57"))[0])
    np.testing.assert_array_equal(new[1::2], old[1::2])
    np.testing.assert_allclose(new, old + by, rtol=0, atol=1e-8)


def test_the_same_cloud_gives_the_same_bytes_even_once_its_file_is_gone(project):
    cloud = io.read(project)
    project.unlink()
    first, second = (io.write(project.with_name(name), cloud).path.read_bytes() for name in ("b.e57", "c.e57"))
    assert first == second


def test_removed_points_go_unless_a_list_of_lines_counts_on_their_rows(project):
    cloud = io.read(project)
    gone = np.arange(len(cloud)) % 10 == 0
    written = io.write(project.with_name("b.e57"), cloud.without(gone))
    np.testing.assert_array_equal(world_points(written.path), world_points(project)[~gone])
    with pye57.E57(str(written.path)) as file:
        counts = [file.get_header(index).point_count for index in range(2)]
    assert counts == [SIDE**2, SIDE**2 - gone[cloud.fields["scan"] == 1].sum()]
    assert len(io.read(io.write(project, cloud.without(np.ones(len(cloud), bool))).path)) == 0


def test_added_fields_are_kept_with_normals_in_each_scanners_frame(project):
    cloud = io.read(project)
    shift, up = np.arange(len(cloud), dtype=np.float32), np.tile([0.0, 0, 1], (len(cloud), 1))
    added = cloud.with_normals(up).with_fields({"shift": shift, "tag": np.full(len(cloud), "a")})
    written = io.write(project.with_name("b.e57"), added)
    new = io.read(written.path)
    assert written.dropped == ("tag",) and (new.fields["shift"] == shift).all()
    np.testing.assert_allclose(new.normals, up, atol=1e-6)
    with pye57.E57(str(written.path)) as file:
        stored = read_records(file.get_header(1).points, [f"nor:normal{axis}" for axis in "XYZ"])
    np.testing.assert_allclose([values[0] for values in stored.values()], TURNS[1].inv().apply([0, 0, 1]), atol=1e-6)
    again = io.read(io.write(project, new.with_fields({"shift": -shift})).path)
    assert list(again.fields) == list(new.fields) and (again.fields["shift"] == -shift).all()


def test_a_column_that_the_library_cannot_read_is_named(tmp_path):
    with pye57.E57(str(tmp_path / "a.e57"), "w") as e57:
        file = e57.image_file
        prototype = structure(file, **dict.fromkeys(CARTESIAN, 0.0), label="")
        points = libe57.CompressedVectorNode(file, prototype, libe57.VectorNode(file, True))
        e57.data3d.append(structure(file, guid="a", points=points))
    assert io.write(tmp_path / "b.e57", io.read(tmp_path / "a.e57")).dropped == ("label",)


def test_a_cloud_that_lost_a_field_still_keeps_its_poses(project):
    written = io.write(project.with_name("b.e57"), replace(io.read(project), fields={}))
    np.testing.assert_allclose(world_points(written.path), world_points(project), rtol=0, atol=1e-8)
    assert written.dropped == ("scan metadata", "images")
    np.testing.assert_array_equal(io.read(written.path).viewpoint[[0, -1]], STATIONS)


def test_ptx_scans_keep_their_pose_and_grid(made):
    head = "2\n3\n100 0 0\n0 1 0\n-1 0 0\n0 0 1\n0 1 0 0\n-1 0 0 0\n0 0 1 0\n100 0 0 1\n"
    scan = head + "".join(f"{x} {2 * x} {3 * x} 0.5 {x} 8 7\n" for x in (1, 0, 2, 3, 4, 5))
    for copies in 1, 2:
        written = io.write(made("b.e57", ""), io.read(made("a.ptx", scan * copies)))
        assert (written.dropped, written.notes, written.count) == ((), (), 5 * copies)
        with pye57.E57(str(written.path)) as file:
            raw, header = file.read_scan_raw(copies - 1), file.get_header(copies - 1)
            assert header.translation.tolist() == [100, 0, 0] and header.intensityMaximum == 1
        assert (raw["rowIndex"].tolist(), raw["columnIndex"].tolist()) == ([0, 2, 0, 1, 2], [0, 0, 1, 1, 1])
        np.testing.assert_allclose([raw["cartesianX"], raw["colorRed"]], [[1, 2, 3, 4, 5]] * 2)
        np.testing.assert_allclose(world_points(written.path)[-1], [90, 5, 15])


def test_any_cloud_converts_in_chunks(tmp_path, survey):
    odd = {"2 words": np.arange(200) - 2**62, "pair": np.ones((200, 2), np.int8), "id": np.arange(200, dtype="u8")}
    cloud = survey.with_fields(odd)
    cloud.points[5] = np.nan
    halves = [cloud.rows(np.arange(200) // 100 == half) for half in range(2)]
    written = io.prepare(tmp_path / "a.e57", halves[0]).write(halves)
    assert (written.count, written.dropped) == (199, ()) and "left out: 1" in written.notes[-1]
    kept, new = cloud.rows(np.arange(200) != 5), io.read(written.path)
    np.testing.assert_array_equal(world_points(written.path), kept.points)
    for name in *survey.fields, "id":
        np.testing.assert_array_equal(new.fields[name], kept.fields[name])
    assert (new.fields["_2_words"] == kept.fields["2 words"]).all() and new.fields["pair_1"].all()
    assert len(io.read(io.write(tmp_path / "b.e57", np.empty((0, 3))).path)) == 0


def test_a_grid_gives_indices_and_its_viewpoint_a_pose(tmp_path):
    cloud = Cloud(np.arange(18.0).reshape(6, 3), grid=(2, 3), viewpoint=np.array([1.0, 2, 3]))
    new = io.read(io.write(tmp_path / "a.e57", cloud.without(np.arange(6) == 1)).path)
    assert (new.fields["rowIndex"].tolist(), new.fields["columnIndex"].tolist()) == ([0, 0, 1, 1, 1], [0, 2, 0, 1, 2])
    assert new.viewpoint.tolist() == [1, 2, 3] and new.points[-1].tolist() == [15, 16, 17]


def test_a_full_disk_names_the_output_and_leaves_the_earlier_one(project):
    resource = pytest.importorskip("resource")
    cloud, earlier, limits = io.read(project), project.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"a\.e57: it could not be written"):
            io.write(project, cloud)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(project.parent.iterdir()) == [project] and project.read_bytes() == earlier


@pytest.mark.parametrize("rewritten", [False, True])
def test_pdal_reads_the_output(tmp_path, survey, nudge, rewritten):
    drivers = shutil.which("pdal") and subprocess.run(["pdal", "--drivers"], capture_output=True, timeout=60).stdout
    if b"readers.e57" not in (drivers or b""):
        pytest.skip("PDAL with its E57 plugin is not installed")
    path, points = io.write(tmp_path / "a.e57", replace(survey, viewpoint=STATIONS[0])).path, survey.points
    if rewritten:
        path, points = nudge(path, to=tmp_path / "b.e57")
    command = ["pdal", "translate", path, tmp_path / "a.csv", "--writers.text.precision=6"]
    subprocess.run(command, check=True, timeout=60)
    table = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    np.testing.assert_allclose(np.column_stack([table[axis] for axis in "XYZ"]), points, rtol=0, atol=1e-6)
    np.testing.assert_allclose(table["Red"] / 257, survey.fields["red"], atol=1)
