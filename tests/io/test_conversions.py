"""Conversions keep the meaning, as Open3D, LASzip, PDAL and PCL see it. Each test skips without its reader."""

import shutil
import subprocess
from dataclasses import replace

import laspy
import numpy as np
import pytest

from scoredenoise import Cloud, io
from scoredenoise.errors import InputError

POSE = "2\n2\n100 0 0\n0 1 0\n-1 0 0\n0 0 1\n0 1 0 0\n-1 0 0 0\n0 0 1 0\n100 0 0 1\n"
PTX = POSE + "1 2 3 0.5\n0 0 0 0.5\n4 5 6 0.25\n7 8 9 1\n"
COLOURS = ("red", "green", "blue")


def run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)


def pdal_read(path):
    run("pdal", "translate", path, path.with_name("pdal.csv"), "--writers.text.precision=9")
    return np.genfromtxt(path.with_name("pdal.csv"), delimiter=",", names=True)


@pytest.fixture(params=["laspy", "LASzip", "PDAL"])
def dimension(request):
    """Reads one dimension of a LAZ file, by laspy's name for it."""

    def read(path, name):
        if request.param == "PDAL":
            table = pdal_read(path)
            return table[name if name in table.dtype.names else name.title().replace("_", "")]
        if request.param == "LASzip":
            pytest.importorskip("laszip")
        backend = laspy.LazBackend.Laszip if request.param == "LASzip" else None
        return np.array(laspy.read(path, laz_backend=backend)[name])

    return read


def wave(count=900):
    xy = np.random.default_rng(0).random((count, 2))
    return np.column_stack([xy, 0.1 * np.sin(3 * xy[:, 0])])


def streamed(source, target, rows=100, **settings):
    """Convert in chunks, with the bounds of all finite rows."""
    opened = io.open_source(source)
    points = opened.read().points
    bounds = np.array([np.nanmin(points, axis=0), np.nanmax(points, axis=0)])
    return io.prepare(target, next(opened.chunks(rows)), bounds, **settings).write(opened.chunks(rows))


def converted(source, target):
    return io.write(target, io.read(source))


@pytest.mark.parametrize("convert", [converted, streamed])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.float32([0, 0.25, 1]), [0, 16384, 65535]),
        (np.float32([0, 20.4, 255]), [0, 20, 255]),
        (np.int32([-2048, -1035, 2047]), [0, 1013, 4095]),
        (np.float32([-30, -20, 0]), [0, 21845, 65535]),
    ],
)
def test_intensity_is_filled_and_also_kept_as_it_was(tmp_path, dimension, convert, values, expected):
    path = convert(io.write(tmp_path / "a.ply", Cloud(wave(3), {"intensity": values})).path, tmp_path / "b.laz").path
    assert dimension(path, "intensity").tolist() == expected
    np.testing.assert_allclose(dimension(path, "original_intensity"), values, rtol=1e-7)


def test_ptx_scans_become_point_sources(made, dimension):
    path = converted(made("a.ptx", PTX * 2), made("b.laz", "")).path
    assert dimension(path, "point_source_id").tolist() == [1, 1, 1, 2, 2, 2]
    assert dimension(path, "intensity").tolist() == [32768, 16384, 65535] * 2


def test_e57_scans_get_their_number_their_range_of_intensity_and_a_sensible_scale(tmp_path, dimension):
    pye57 = pytest.importorskip("pye57")
    data = {f"cartesian{axis}": values * 30 for axis, values in zip("XYZ", wave(3).T, strict=True)}
    with pye57.E57(str(tmp_path / "a.e57"), "w") as file:
        for top in (0.5, 200):
            file.write_scan_raw(data | {"intensity": np.float32([0, 0.25, 1]) * top})
    path = converted(tmp_path / "a.e57", tmp_path / "b.laz").path
    assert dimension(path, "point_source_id").tolist() == [1, 1, 1, 2, 2, 2]
    assert dimension(path, "intensity").tolist() == [0, 16384, 65535] * 2
    assert laspy.read(path).header.scales.tolist() == [1e-4] * 3


def test_a_stray_above_the_surface_is_high_noise(tmp_path, dimension):
    points = wave() * [100, 100, 1000]  # A hill, whose foot is far below its top.
    points[:2] = [1, 50, 30], [50, 50, 60]
    cloud = Cloud(points)
    output = io.prepare(tmp_path / "a.laz", cloud)
    path = output.write([output.flag(cloud, np.arange(900) < 2)]).path
    assert dimension(path, "classification").tolist() == [18, 7] + [0] * 898


@pytest.mark.parametrize("point_format", [4, 5])
def test_the_wave_packet_is_listed_as_version_1(tmp_path, point_format):
    las = laspy.create(point_format=point_format)
    las.xyz = wave()
    las.write(tmp_path / "a.las")
    assert b"\x09\0\x1d\0\x01\0" in converted(tmp_path / "a.las", tmp_path / "b.laz").path.read_bytes()


@pytest.mark.parametrize("name", ["a.copc.laz", "A.COPC.LAZ"])
def test_a_name_that_promises_copc_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="promises COPC"):
        io.prepare(tmp_path / name, Cloud(wave()))
    assert io.output_path(name).name.lower() == "a.denoised.laz"


@pytest.fixture
def floaters(tmp_path):
    points = wave()
    points[:20] = np.random.default_rng(1).normal(size=(20, 3)) * np.logspace(2, 8.7, 20)[:, None]
    np.save(tmp_path / "a.npy", points.astype(np.float32))
    return converted(tmp_path / "a.npy", tmp_path / "a.ply").path


@pytest.mark.parametrize("convert", [converted, streamed])
def test_far_rows_are_left_out_and_counted_and_the_rest_keep_their_precision(tmp_path, floaters, convert):
    written, points = convert(floaters, tmp_path / "b.las"), io.read(floaters).points
    new = io.read(written.path).points
    assert 10 < written.left_out <= 20 and len(new) == written.count == 900 - written.left_out
    assert f"{written.left_out} rows were left out" in written.notes[-1]
    np.testing.assert_allclose(new[-880:], points[20:], rtol=0, atol=5.1e-7)
    assert all(np.abs(points - row).max(axis=1).min() < 5.1e-7 for row in new)


def test_far_rows_that_are_removed_later_have_no_say_in_the_scale(tmp_path, floaters):
    cloud = io.read(floaters)
    output = io.prepare(tmp_path / "b.las", cloud)
    np.testing.assert_allclose(output.round(cloud.points), cloud.points, rtol=0, atol=5.1e-7)
    written = output.write([cloud.without(np.arange(900) < 20)])
    assert (written.count, written.left_out) == (880, 0)


@pytest.mark.parametrize("convert", [converted, streamed])
@pytest.mark.parametrize("holes", [3, 7])
def test_no_data_heights_do_not_set_the_scale(made, convert, holes):
    points, hole = (wave() * 36 + [500_000, 5_400_000, 100]).round(3), np.arange(900) % 10 < holes
    heights = np.where(hole, "-3.4028234663852886e+38", points[:, 2].astype(str))
    text = "".join(f"{x} {y} {z}\n" for (x, y, _), z in zip(points, heights, strict=True))
    written = convert(made("a.xyz", text), made("b.las", ""))
    assert written.left_out == 90 * holes and f"{90 * holes} rows without a position" in written.notes[-1]
    np.testing.assert_allclose(io.read(written.path).points, points[~hole], rtol=0, atol=1e-8)


def test_distant_rows_stay_if_the_scale_that_holds_them_is_fine_enough(made):
    points = (wave() * 30).round(3)
    points[0] = 150_000, 0, 0
    written = converted(made("a.xyz", "".join(f"{x} {y} {z}\n" for x, y, z in points)), made("b.las", ""))
    np.testing.assert_allclose(io.read(written.path).points, points, rtol=0, atol=1e-8)


def test_a_first_chunk_that_is_unlike_the_rest_needs_a_sample(tmp_path):
    points = np.vstack([wave(100) / 1000, wave() * 1000 + 1000])
    source = io.write(tmp_path / "a.ply", points).path
    with pytest.raises(InputError, match="900 rows are too far"):
        streamed(source, tmp_path / "b.las")
    assert not (tmp_path / "b.las").exists()
    assert streamed(source, tmp_path / "b.las", sample=points[::3]).count == 1000


@pytest.fixture(params=[1, 256, 257])
def coloured(tmp_path, request):
    """A LAS file whose first rows are black, and its colours as bytes."""
    colours = np.random.default_rng(0).integers(0, 256, (900, 3)) * (np.arange(900) >= 100)[:, None]
    las = laspy.create(point_format=2)
    las.xyz, (las.red, las.green, las.blue) = wave() * 50, colours.T * request.param
    las.write(tmp_path / "a.las")
    return tmp_path / "a.las", colours


@pytest.mark.parametrize("convert", [converted, streamed])
@pytest.mark.parametrize("suffix", ["ply", "pcd"])
def test_open3d_sees_the_colour_of_las(tmp_path, coloured, convert, suffix):
    open3d = pytest.importorskip("open3d")
    path = convert(coloured[0], tmp_path / f"b.{suffix}").path
    np.testing.assert_allclose(np.asarray(open3d.io.read_point_cloud(str(path)).colors) * 255, coloured[1])
    np.testing.assert_array_equal(open3d.t.io.read_point_cloud(str(path)).point.colors.numpy(), coloured[1])


@pytest.mark.parametrize("suffix", ["ply", "pcd"])
def test_pcl_sees_the_colour_of_las(tmp_path, coloured, suffix):
    run("pcl_converter", "-f", "binary", converted(coloured[0], tmp_path / f"b.{suffix}").path, tmp_path / "c.ply")
    fields = io.read(tmp_path / "c.ply").fields
    np.testing.assert_array_equal(np.column_stack([fields[name] for name in COLOURS]), coloured[1])


@pytest.mark.parametrize("values", [np.uint16([0, 33_000, 65_535]), np.float32([0, 0.501, 1])])
def test_finer_colour_becomes_bytes_and_is_also_kept_as_it_was(tmp_path, values):
    written = io.write(tmp_path / "a.ply", Cloud(wave(3), dict.fromkeys(COLOURS, values)))
    fields = io.read(written.path).fields
    np.testing.assert_array_equal(fields["red"], np.uint8([0, 128, 255]), strict=True)
    np.testing.assert_array_equal(fields["original_red"], values, strict=True)
    assert "original_red" in written.notes[0]


def test_a_posed_scan_becomes_a_pcd_with_no_second_pose(made):
    written = converted(made("a.ptx", PTX), made("b.pcd", ""))
    assert b"VIEWPOINT 0 0 0 1 0 0 0\n" in written.path.read_bytes() and "viewpoint" in written.dropped
    assert io.read(written.path).points[0].tolist() == [98, 1, 3]


SOURCES = ["ply", "laz", "xyz", "pcd", "npy", "obj"]
TARGETS = ["ply", "pcd", "las", "laz", "xyz", "csv", "pts", "obj", "off", "npy"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("source", SOURCES)
def test_the_estimate_of_the_size_is_a_little_over_the_truth(tmp_path, source, target):
    rng, points = np.random.default_rng(0), (wave(3000) * 50).round(3)
    fields = {name: rng.integers(0, 256, 3000, np.uint8) for name in COLOURS}
    opened = io.open_source(io.write(tmp_path / f"a.{source}", Cloud(points, fields)).path)
    first = next(opened.chunks(1000))
    output = io.prepare(tmp_path / f"b.{target}", first, np.array([points.min(axis=0), points.max(axis=0)]))
    estimate = output.estimate_bytes(first, 3000, ["nx", "ny", "nz", "shift"])

    def moved(cloud):
        shifts = rng.normal(0, 0.01, (len(cloud), 3))
        cloud = cloud.with_normals(shifts * 50).with_fields({"shift": np.abs(shifts[:, 0], dtype=np.float32)})
        return cloud.with_points(output.round(cloud.points + shifts))

    size = output.write(map(moved, opened.chunks(1000))).path.stat().st_size
    assert size < estimate < 1.3 * size
    assert {path.name for path in tmp_path.iterdir()} == {f"a.{source}", f"b.{target}"}


def test_the_estimate_allows_for_moved_points_compressing_worse(tmp_path):
    lattice = np.column_stack([np.arange(30_000) % 200, np.arange(30_000) // 200, np.zeros(30_000)])
    np.save(tmp_path / "a.npy", lattice)
    cloud = io.read(tmp_path / "a.npy")
    output = io.prepare(tmp_path / "b.laz", cloud)
    moved = cloud.with_points(lattice + np.random.default_rng(1).normal(0, 0.2, lattice.shape))
    size = output.write([moved]).path.stat().st_size
    assert size < output.estimate_bytes(cloud, len(cloud)) < 1.3 * size


@pytest.mark.parametrize("target", ["ply", "pcd", "obj", "npy"])
@pytest.mark.parametrize("structure", [{"grid": (150, 200)}, {"faces": np.arange(30_000).reshape(-1, 3)}])
def test_the_estimate_covers_grids_and_meshes(tmp_path, structure, target):
    cloud = replace(Cloud(wave(30_000)), **structure)
    for name in ("converted", "rewritten"):
        output = io.prepare(tmp_path / f"{name}.{target}", cloud)
        estimate, path = output.estimate_bytes(cloud, len(cloud)), output.write([cloud]).path
        assert path.stat().st_size < estimate < 1.2 * path.stat().st_size
        cloud = io.read(path)
