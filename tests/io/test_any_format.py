"""What holds for every format: conversion, chunks, damage, and safe writing."""

import struct
import subprocess
import sys
import time
import tracemalloc
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from scoredenoise import Cloud, io
from scoredenoise.errors import InputError
from scoredenoise.io import base

WRITABLE = ["ply", "pcd", "las", "laz", "xyz", "csv", "tsv", "pts", "obj", "off", "npy"]
STREAMING = ["ply", "las", "laz", "xyz", "csv", "pts"]
DROPPED = {"pts": {"range", "nx", "ny", "nz"}, "obj": {"intensity", "range"}, "off": {"intensity", "range"}}
PLY = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
PLY += "element face 1\nproperty list uchar int vertex_indices\nend_header\n1.5 2 3\n4 5.5 6\n7 8 9.5\n3 0 1 2\n"
PCD = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 3\nHEIGHT 1\nPOINTS 3\nDATA "


@pytest.mark.parametrize("suffix", WRITABLE)
def test_conversion_keeps_map_coordinates_and_names_what_it_drops(tmp_path, survey, suffix):
    written = io.write(tmp_path / f"点 云.{suffix.upper()}", survey)
    cloud = io.read(written.path)
    np.testing.assert_allclose(cloud.points, survey.points, rtol=0, atol=1e-7)
    assert set(written.dropped) == DROPPED.get(suffix, set())
    if suffix not in ("pts", "npy"):
        np.testing.assert_allclose(cloud.normals, survey.normals, atol=1e-7)


@pytest.mark.parametrize("suffix", ["ply", "pcd", "las", "laz", "xyz", "csv", "pts", "off", "npy"])
def test_no_points_round_trip(tmp_path, suffix):
    empty = io.read(io.write(tmp_path / f"a.{suffix}", np.empty((0, 3))).path)
    assert len(io.read(io.write(tmp_path / f"b.{suffix}", empty).path)) == 0


def test_conversion_names_the_structure_that_it_drops(made, survey):
    assert io.write(made("a.xyz", ""), io.read(made("a.ply", PLY))).dropped == ("faces",)
    assert io.write(made("b.ply", ""), np.ones((2, 2, 3))).dropped == ("grid",)
    assert io.write(made("c.ply", ""), survey.with_fields({"tag": np.full(200, "a")})).dropped == ("tag",)
    with pytest.raises(InputError, match="would round these map coordinates"):
        io.write(made("a.bin", ""), survey)


def test_float32_map_coordinates_are_kept_as_they_are_but_widened_in_a_conversion(tmp_path, survey):
    np.save(tmp_path / "a.npy", survey.points.astype(np.float32))
    cloud = io.read(tmp_path / "a.npy")
    assert (io.prepare(tmp_path / "b.npy", cloud).precision, io.prepare(tmp_path / "b.npy", cloud).widens) == (
        "float32",
        True,
    )
    assert io.prepare(tmp_path / "b.ply", cloud).precision == "float64"


@pytest.mark.parametrize("suffix", ["ply", "pcd", "las", "csv"])
def test_a_changed_field_is_written_and_the_input_is_not_touched(tmp_path, survey, suffix):
    path = io.write(tmp_path / f"a.{suffix}", survey).path
    cloud, before = io.read(path), path.read_bytes()
    cloud.fields["range"][:] = 2
    new = io.read(io.write(tmp_path / f"b.{suffix}", cloud.with_fields({"intensity": np.arange(200)})).path)
    assert (new.fields["range"] == 2).all() and new.fields["intensity"].tolist() == list(range(200))
    assert path.read_bytes() == before
    assert "range" not in io.read(io.write(tmp_path / f"c.{suffix}", replace(cloud, fields={})).path).fields
    if suffix != "csv":
        with pytest.raises(InputError, match="'intensity' do not fit"):
            io.write(tmp_path / f"d.{suffix}", cloud.with_fields({"intensity": np.full(200, -1)}))


@pytest.mark.parametrize("target", WRITABLE)
@pytest.mark.parametrize("source", STREAMING)
def test_chunks_give_the_file_that_the_whole_cloud_gives(tmp_path, survey, source, target):
    def job(cloud):
        moved = cloud.with_points(cloud.points + 0.0625).with_fields({"shift": np.full(len(cloud), 0.5, np.float32)})
        return moved.without(cloud.points[:, 2] > 120)

    path = io.write(tmp_path / f"a.{source}", survey).path
    opened = io.open_source(path)
    whole, chunks = opened.read(), list(opened.chunks(30))
    assert opened.streams and opened.count == 200 and len(chunks) > 5
    bounds = np.array([whole.points.min(axis=0), whole.points.max(axis=0)])
    expected = io.prepare(tmp_path / f"b.{target}", whole, bounds).write([job(whole)])
    written = io.prepare(tmp_path / f"c.{target}", chunks[0], bounds).write(map(job, chunks))
    assert (written.count, written.dropped) == (expected.count, expected.dropped)
    one, other = io.read(written.path), io.read(expected.path)
    np.testing.assert_array_equal(one.points, other.points)
    np.testing.assert_equal(dict(one.fields), dict(other.fields))


def test_a_text_column_has_one_type_in_all_chunks(made):
    opened = io.open_source(made("a.csv", "x,y,z,a,b\n" + "1.5,2,3,4,5\n" * 50 + "1.5,2,3,4.5,five\n"))
    assert {(c.fields["a"].dtype.kind, c.fields["b"].dtype.kind) for c in opened.chunks(5)} == {("f", "S")}


@pytest.mark.parametrize("suffix", ["ply", "laz", "pts"])
def test_the_memory_for_chunks_does_not_grow_with_the_file(tmp_path, suffix):
    def peak(count):
        points = np.random.default_rng(0).random((count, 3)).round(3)
        opened = io.open_source(io.write(tmp_path / f"a.{suffix}", points).path)
        output = io.prepare(tmp_path / f"b.{suffix}", next(opened.chunks(10)), np.array([[0, 0, 0], [1, 1, 1]]))
        tracemalloc.start()
        try:
            assert output.write(c.with_points(c.points / 2) for c in opened.chunks(5000)).count == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(300_000) < 1.2 * peak(100_000)


def small_file(folder, name):
    path, cloud = folder / name, Cloud([[1.5, 2, 3], [4, 5.5, 6], [7, 8, 9.5]], faces=np.array([[0, 1, 2]]))
    if name == "a.png":
        Image.fromarray(np.full((2, 2), 900, np.uint16)).save(path)
    elif name == "packed.pcd":
        data = cloud.points.T.astype("<f4").tobytes()
        path.write_bytes(
            f"{PCD}binary_compressed\n".encode()
            + struct.pack("<II", 38, 36)
            + b"\x11"
            + data[:18]
            + b"\x11"
            + data[18:]
        )
    elif name.startswith("text"):
        ptx = "3\n1\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n1.5 2 3 1\n4 5.5 6 1\n7 8 9.5 1\n"
        path.write_text({".ply": PLY, ".pcd": PCD + "ascii\n1.5 2 3\n4 5.5 6\n7 8 9.5\n", ".ptx": ptx}[path.suffix])
    else:
        io.write(path, cloud)
    return path


BINARY = ["a.ply", "a.pcd", "packed.pcd", "a.las", "a.laz", "a.npy", "a.png"]
COUNTED = ["text.ply", "text.pcd", "text.ptx", "a.off", "a.pts"]
UNCOUNTED = ["a.xyz", "a.csv", "a.obj", "a.bin"]


@pytest.mark.parametrize("name", BINARY + COUNTED + UNCOUNTED)
def test_a_file_cut_at_any_byte_is_refused_or_is_a_valid_shorter_text(tmp_path, name):
    path = small_file(tmp_path, name)
    data, whole = path.read_bytes(), io.read(path, intrinsics="9,9,1,1").points
    for size in range(len(data)):
        path.write_bytes(data[:size])
        try:
            points = io.read(path, intrinsics="9,9,1,1").points
        except InputError as error:
            assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
            continue
        if name in BINARY:  # The last bytes of these two are a checksum and an index, and every point is there.
            assert name in ("a.png", "a.laz") and size >= len(data) - 4 and np.array_equal(points, whole)
        assert name in UNCOUNTED or len(points) == len(whole)
        np.testing.assert_array_equal(points.ravel()[:-1], whole[: len(points)].ravel()[:-1])


@pytest.mark.parametrize("name", BINARY + COUNTED + UNCOUNTED)
def test_a_damaged_byte_gives_a_cloud_or_a_clear_error(tmp_path, name):
    path, rng = small_file(tmp_path, name), np.random.default_rng(0)
    data = path.read_bytes()
    # LAZ's compressed points have no checksum, and are left to their codec.
    end = struct.unpack_from("<I", data, 96)[0] if name == "a.laz" else len(data)
    for place, byte in zip(rng.integers(0, end, 150), rng.choice(list(b'\0\xff\x7f\n -9e#"'), 150), strict=True):
        path.write_bytes(data[:place] + bytes([byte]) + data[place + 1 :])
        with suppress(InputError):
            assert io.read(path, intrinsics="9,9,1,1").points.shape[1] == 3


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.ply", b"vertex 3", b"vertex %d"),
        ("text.ply", b"vertex 3", b"vertex %d"),
        ("a.ply", b"face 1", b"face %d"),
        *((name, b"WIDTH 3\nHEIGHT 1\nPOINTS 3", b"POINTS %d") for name in ("text.pcd", "packed.pcd")),
        ("a.pcd", b"POINTS 3", b"POINTS %d"),
        ("a.off", b"3 1 0", b"%d 1 0"),
        ("a.pts", b"3\n", b"%d\n"),
        ("text.ptx", b"3\n", b"%d\n"),
        ("a.npy", b"(3, 3), }" + b" " * 12, b"(%d, 3), }"),
        ("a.las", None, None),
        ("a.laz", None, None),
    ],
)
def test_a_promise_of_a_trillion_rows_is_refused(tmp_path, name, old, new):
    path = small_file(tmp_path, name)
    data = path.read_bytes()
    path.write_bytes(data.replace(old, new % 10**12, 1) if old else data[:247] + struct.pack("<Q", 10**12) + data[255:])
    with pytest.raises(InputError, match="promises 1,000,000,000,000"):
        io.read(path)


@pytest.mark.parametrize("suffix", [suffix for entry in io.FORMATS for suffix in entry.suffixes[:1]])
def test_missing_empty_and_foreign_files_are_refused(tmp_path, made, suffix):
    with pytest.raises(InputError, match="no such file"):
        io.read(tmp_path / f"gone{suffix}")
    with pytest.raises(InputError, match="empty"):
        io.read(made(f"a{suffix}", ""))
    with pytest.raises(InputError):
        io.read(made(f"a{suffix}", "<html><body>404 Not Found</body></html>\n" * 2))
    if suffix != ".ply":
        with pytest.raises(InputError, match="it holds PLY"):
            io.read(made(f"a{suffix}", PLY))


def test_a_file_that_cannot_stream_states_its_limit(made, monkeypatch):
    monkeypatch.setattr(base, "MAX_WHOLE_BYTES", 100)
    with pytest.raises(InputError, match="the limit for one that cannot be read in chunks"):
        io.read(made("a.ply", PLY))


@pytest.mark.parametrize("suffix", ["ply", "laz", "xyz"])
def test_an_interrupted_write_leaves_the_earlier_output(tmp_path, made, survey, suffix):
    def chunks():
        yield survey
        raise KeyboardInterrupt

    path = made(f"a.{suffix}", "earlier")
    with pytest.raises(KeyboardInterrupt):
        io.prepare(path, survey).write(chunks())
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"


@pytest.mark.parametrize("suffix", WRITABLE)
def test_a_full_disk_names_the_output_and_leaves_the_earlier_one(tmp_path, made, survey, suffix):
    resource = pytest.importorskip("resource")
    path, limits = made(f"a.{suffix}", "earlier"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        with pytest.raises((OSError, InputError), match=path.name):
            io.write(path, survey)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"


def test_ply_and_text_import_no_heavy_library(made):
    code = "import sys, scoredenoise as s; s.read(s.write(sys.argv[2], s.read(sys.argv[1])).path); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", code, made("a.ply", PLY), made("a.xyz", "")], capture_output=True, check=True
    )
    assert not {"torch", "pandas", "laspy", "pyproj", "scipy", "PIL", "numba"} & set(run.stdout.decode().split())


@pytest.mark.parametrize("name", ["text.ply", "text.pcd", "text.ptx", "a.off", "a.obj"])
def test_decimal_commas_and_utf_16_are_named_where_a_format_has_neither(tmp_path, name):
    path = small_file(tmp_path, name)
    text = path.read_text()
    for data, cause in ((text.replace(".", ",").encode(), "decimal comma"), (text.encode("utf-16"), "UTF-16")):
        path.write_bytes(data)
        with pytest.raises(InputError, match=cause):
            io.read(path)


@pytest.mark.parametrize("name", COUNTED + UNCOUNTED[:3])
@pytest.mark.parametrize("filler", ["1", "1 ", "1.5,", "1,", " ", "(", "x ", "\r"])
def test_a_long_line_is_read_or_refused_quickly(tmp_path, name, filler):
    path = small_file(tmp_path, name)
    text, started = path.read_text(), time.process_time()
    for length in (5000, 1_000_000):
        long = filler * (length // len(filler))
        last = text.index("9.5")
        for damaged in (long, long + "\n" + text, text[:last] + long + text[last:], text.replace("3", long + "3", 1)):
            path.write_bytes(damaged.encode())
            with suppress(InputError):
                io.read(path)
    assert time.process_time() - started < 10


def test_a_row_of_thousands_of_values_states_the_limit(made):
    for name, head in (("a.xyz", ""), ("a.obj", "v "), ("a.off", "OFF\n1 0 0\n")):
        with pytest.raises(InputError, match="more than 4,096 values"):
            io.read(made(name, head + "1.5 " * 5000 + "\n"))


@pytest.mark.parametrize("suffix", ["ply", "pcd", "las", "csv"])
@pytest.mark.parametrize("name", ["", " ", "_"])
def test_a_field_with_no_name_is_kept(tmp_path, survey, suffix, name):
    values = np.arange(200.0) + 0.5
    cloud = io.read(io.write(tmp_path / f"a.{suffix}", Cloud(survey.points, {name: values})).path)
    np.testing.assert_array_equal(list(cloud.fields.values())[-1], values)
