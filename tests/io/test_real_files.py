"""Other projects' files, moved and written back, as independent readers see them."""

import laspy
import numpy as np
import pytest
from PIL import Image

from scoredenoise import io


@pytest.fixture
def pairs(shared, tmp_path, nudge):
    """Each file with these suffixes, its output, and the points that the output should hold."""

    def run(*suffixes):
        paths = [path for folder in ("formats", "scans") for path in sorted((shared / folder).iterdir())]
        paths = [path for path in paths if path.suffix in suffixes and "intrinsics" not in path.name]
        assert paths
        camera = shared / "scans" / "camera-intrinsics.txt"
        return [(p, *nudge(p, 0.03125, tmp_path / io.output_path(p).name, intrinsics=camera)) for p in paths]

    return run


def assert_same_records(old, new, points):
    assert old.dtype == new.dtype
    for name in old.dtype.names:
        if name.lower() in ("x", "y", "z"):
            np.testing.assert_allclose(new[name], points[:, "xyz".index(name.lower())], rtol=1e-7)
        else:
            assert (
                all(map(np.array_equal, old[name], new[name], strict=True))
                if old[name].dtype == object
                else old[name].tobytes() == new[name].tobytes()
            )


def test_ply(pairs):
    plyfile = pytest.importorskip("plyfile")
    for path, output, points in pairs(".ply"):
        if not path.name.startswith("cube_binary"):
            old, new = plyfile.PlyData.read(path), plyfile.PlyData.read(output)
            assert old.header == new.header
            for element in old:
                assert_same_records(element.data, new[element.name].data, points)
        else:  # plyfile cannot read a header whose last line alone ends in CRLF.
            old, new = path.read_bytes(), output.read_bytes()
            start = old.index(b"end_header\r\n") + 12
            assert new == old[:start] + points.astype("<f4").tobytes() + old[start + 12 * len(points) :]


def test_pcd(pairs, tmp_path):
    pypcd4 = pytest.importorskip("pypcd4")

    def read(path):  # pypcd4 takes no other version.
        (tmp_path / "copy").write_bytes(path.read_bytes().replace(b"VERSION .5", b"VERSION .7", 1))
        return pypcd4.PointCloud.from_path(tmp_path / "copy").pc_data

    for path, output, points in pairs(".pcd"):
        assert path.read_bytes().split(b"\nDATA")[0] == output.read_bytes().split(b"\nDATA")[0]
        assert_same_records(read(path), read(output), points)


def test_las(pairs):
    def records(las):
        return [
            (v.user_id, v.record_id, v.description, v.record_data_bytes())
            for v in [*las.vlrs, *(las.evlrs or [])]
            if v.user_id != "copc"
        ]

    for path, output, points in pairs(".las", ".laz"):
        old, new = laspy.read(path), laspy.read(output)
        np.testing.assert_array_equal(new.xyz, points)
        for name in old.points.array.dtype.names[3:]:
            assert old.points.array[name].tobytes() == new.points.array[name].tobytes()
        assert records(old) == records(new)
        assert path.read_bytes()[:94] == output.read_bytes()[:94]
        np.testing.assert_array_equal([old.header.scales, old.header.offsets], [new.header.scales, new.header.offsets])


def test_text_and_meshes(pairs):
    for path, output, points in pairs(".xyz", ".txt", ".pts", ".obj", ".off"):
        old, new = ([line.replace(",", " ").split() for line in p.read_text().splitlines()] for p in (path, output))
        changed = [(a, b) for a, b in zip(old, new, strict=True) if a != b]
        start = int(path.suffix == ".obj")
        assert all(a[:start] + a[start + 3 :] == b[:start] + b[start + 3 :] for a, b in changed)
        before, after = np.array([[a[start : start + 3], b[start : start + 3]] for a, b in changed], float).swapaxes(
            0, 1
        )
        np.testing.assert_array_equal(after, points)
        np.testing.assert_allclose(after - before, 0.03125, atol=1e-4)


def test_bin_and_depth(pairs):
    for path, output, points in pairs(".bin"):
        old, new = (np.fromfile(p, "<f4").reshape(-1, 4) for p in (path, output))
        np.testing.assert_array_equal(new, np.column_stack([points, old[:, 3]]))
    for path, output, _ in pairs(".png"):
        old, new = (np.asarray(Image.open(p)) for p in (path, output))
        np.testing.assert_array_equal(new, np.where((old == 0) | (old == 65535), old, old + 31))


def test_e57(pairs):
    pye57 = pytest.importorskip("pye57")
    for path, output, _ in pairs(".e57"):
        with pye57.E57(str(path)) as file:
            scans = [file.read_scan(index, ignore_missing_fields=True) for index in range(file.scan_count)]
        expected = np.vstack([np.column_stack([scan[f"cartesian{axis}"] for axis in "XYZ"]) for scan in scans])
        np.testing.assert_allclose(io.read(output).points, expected + 0.03125, atol=1e-6)


def test_ptx(pairs):
    """All three samples hold the first points of one survey, some of them through a pose."""
    outputs = [io.read(output).points for _, output, _ in pairs(".ptx")]
    for points in outputs:
        np.testing.assert_allclose(
            points[:4], np.loadtxt(pairs(".ptx")[0][0], skiprows=10)[:4, :3] + 0.03125, atol=1e-6
        )


def test_the_second_list_of_extra_bytes_keeps_its_name(shared, tmp_path, nudge):
    path = shared / "formats" / "append-bug.laz"
    shift = np.arange(37_805, dtype=np.float32)
    output, _ = nudge(path, to=tmp_path / "a.laz", change=lambda cloud: cloud.with_fields({"shift": shift}))
    old, new = laspy.read(path), laspy.read(output)
    assert list(new.point_format.extra_dimension_names) == ["Deviation", "confidence", "shift"]
    np.testing.assert_array_equal(
        [new.Deviation, new.confidence, new.shift], [old.Deviation, old.ExtraBytes.ravel(), shift]
    )


def test_e57_written_back(shared, tmp_path, nudge):
    pye57 = pytest.importorskip("pye57")
    paths = sorted((shared / "formats").glob("*.e57"))
    assert paths
    for path in paths:
        with pye57.E57(str(path)) as old, pye57.E57(str(nudge(path, 0.03125, tmp_path / path.name)[0])) as new:
            assert old.scan_count == new.scan_count
            for index in range(old.scan_count):
                assert old.get_header(index).point_fields == new.get_header(index).point_fields
                a, b = (f.read_scan(index, intensity=True, colors=True, ignore_missing_fields=True) for f in (old, new))
                for name in (name for name in a if not name.startswith("spherical")):
                    np.testing.assert_allclose(b[name], a[name] + 0.03125 * name.startswith("cartesian"), atol=1e-12)
