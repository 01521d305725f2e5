"""LAS and LAZ, against laspy."""

import os
import struct
import subprocess
import sys

import laspy
import lazrs
import numpy as np
import pyproj
import pytest

from scoredenoise import Cloud, io
from scoredenoise.errors import InputError
from scoredenoise.io.las import compression


def make(path, version="1.4", point_format=7, edit=lambda header: None, span=50):
    """A file with random bytes in every field."""
    rng, header = np.random.default_rng(0), laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = [0.001] * 3, [500_000, 5_400_000, 0]
    header.add_extra_dims(
        [laspy.ExtraBytesParams("echo", "u2", scales=[0.1], offsets=[5]), laspy.ExtraBytesParams("v", "3i1")]
    )
    header.vlrs.append(laspy.VLR("ours", 7, "a description", b"payload"))
    edit(header)
    records = np.frombuffer(rng.bytes(300 * header.point_format.size), header.point_format.dtype()).copy()
    for name in {"x_t", "y_t", "z_t", "return_point_wave_location", "wavepacket_offset"} & set(records.dtype.names):
        records[name] = 1
    las = laspy.LasData(header, laspy.PackedPointRecord(records, header.point_format))
    las.xyz = rng.random((300, 3)) * span + header.offsets
    if version == "1.4":
        las.evlrs = laspy.vlrs.vlrlist.VLRList([laspy.VLR("ours", 8, "extended", b"more" * 20_000)])
    las.write(path)
    return path


def assert_same_but_axes(old, new, rows=slice(None)):
    for name in old.points.array.dtype.names[3:]:
        assert new.points.array[name].tobytes() == old.points.array[name][rows].tobytes(), name
    assert [(v.record_id, v.record_data_bytes()) for v in new.evlrs or []] == [
        (v.record_id, v.record_data_bytes()) for v in old.evlrs or []
    ]
    assert new.vlrs.get_by_id("ours")[0].record_data == b"payload"


@pytest.mark.parametrize(("source", "target"), [("las", "las"), ("laz", "laz"), ("las", "laz"), ("laz", "las")])
@pytest.mark.parametrize(("version", "point_format"), [("1.1", 1), ("1.2", 3), ("1.3", 5), ("1.4", 3), ("1.4", 8)])
def test_all_but_coordinates_is_kept_and_bounds_follow(tmp_path, nudge, source, target, version, point_format):
    path = make(tmp_path / f"a.{source}", version, point_format)
    output, expected = nudge(path, 0.0374, tmp_path / f"b.{target}")
    old, new = laspy.read(path), laspy.read(output)
    assert_same_but_axes(old, new)
    np.testing.assert_array_equal(new.xyz, expected)
    np.testing.assert_array_equal(new.X, old.X + 37)
    np.testing.assert_array_equal([new.header.mins, new.header.maxs], [expected.min(axis=0), expected.max(axis=0)])
    assert new.header.are_points_compressed == (target == "laz")
    assert (new.header.version, new.header.point_format.id) == (version, point_format)


def test_text_dates_and_descriptions_that_laspy_would_change_are_kept(tmp_path, nudge):
    data = bytearray(make(tmp_path / "a.las").read_bytes())
    data[26:58], data[90:94] = "测量 Größe".encode().ljust(32, b"\0"), bytes(4)
    start = data.index(b"a description")
    data[start : start + 32] = b"\xe9" * 32
    (tmp_path / "a.las").write_bytes(data)
    assert nudge(tmp_path / "a.las", 0)[0].read_bytes() == data


def test_the_waveforms_of_version_1_3_follow_the_points(tmp_path, nudge):
    data = bytearray(make(tmp_path / "a.las", "1.3", 4).read_bytes())
    waves = struct.pack("<H16sHQ32s", 0, b"LASF_Spec", 65535, 5, b"") + b"waves"
    data[6], data[227:235] = 2, struct.pack("<Q", len(data))
    (tmp_path / "a.las").write_bytes(data + waves)
    new = nudge(tmp_path / "a.las", change=lambda cloud: cloud.without(np.arange(300) < 9))[0].read_bytes()
    assert new[struct.unpack_from("<Q", new, 227)[0] :] == waves


@pytest.mark.parametrize(("version", "point_format"), [("1.2", 3), ("1.4", 6)])
def test_flags_normals_and_removal(tmp_path, version, point_format):
    path = make(tmp_path / "a.laz", version, point_format)
    cloud, old, index = io.read(path), laspy.read(path), np.arange(300)
    np.testing.assert_array_equal(cloud.withheld, old.withheld == 1)
    np.testing.assert_array_equal(cloud.fields["echo"], old.echo)
    output = io.prepare(tmp_path / "b.laz", cloud)
    raised = cloud.with_points(cloud.points + np.outer((index % 3 == 0) * np.where(index % 2, 90, -90), [0, 0, 1]))
    noise = np.where((index % 2 == 1) & (point_format >= 6), 18, 7)
    output.write([output.flag(raised, index % 3 == 0).with_normals(np.full((300, 3), 0.5)).without(index < 30)])
    new = laspy.read(output.path)
    np.testing.assert_array_equal(new.classification, np.where(index % 3 == 0, noise, old.classification)[30:])
    for name in ("withheld", "echo", "v", "intensity"):
        np.testing.assert_array_equal(new[name], np.array(old[name])[30:])
    assert (new.NormalZ == 0.5).all() and (io.read(output.path).normals == 0.5).all()
    assert new.header.number_of_points_by_return[0] == np.count_nonzero(new.return_number == 1)


def test_widening_keeps_moves_that_the_scale_would_round_away(tmp_path, nudge):
    path = make(tmp_path / "a.las")
    old, output = laspy.read(path), io.prepare(tmp_path / "b.las", io.read(path))
    assert (output.precision, output.widens) == ("a LAS scale of 0.001", True)
    np.testing.assert_array_equal(laspy.read(nudge(path, 0.0002)[0]).xyz, old.xyz)
    np.testing.assert_allclose(laspy.read(nudge(path, 0.0002, widen=True)[0]).xyz, old.xyz + 0.0002, rtol=0, atol=1e-8)


def test_a_point_outside_the_range_of_the_scale_is_an_error(tmp_path):
    cloud = io.read(make(tmp_path / "a.las"))
    with pytest.raises(InputError, match="range of the LAS scale"):
        io.write(tmp_path / "b.las", cloud.with_points(cloud.points * 2))


@pytest.mark.parametrize("suffix", ["las", "laz"])
def test_a_file_with_evlrs_cut_anywhere_is_refused(tmp_path, made, suffix):
    data = make(tmp_path / f"a.{suffix}").read_bytes()
    for size in (300, 600, 5000, len(data) - 70_000, len(data) - 1):
        with pytest.raises(InputError, match="cut short"):
            io.read(made(f"b.{suffix}", data[:size]))


def test_a_chunk_table_that_promises_billions_is_refused(tmp_path, made):
    data = bytearray(make(tmp_path / "a.laz", "1.2", 3).read_bytes())
    table = struct.unpack_from("<Q", data, struct.unpack_from("<I", data, 96)[0])[0]
    data[table + 4 : table + 8] = b"\xff" * 4
    with pytest.raises(InputError, match="table of their chunks"):
        io.read(made("b.laz", data))


def test_copc_becomes_plain_laz(tmp_path):
    data = make(tmp_path / "a.laz", edit=lambda h: h.vlrs.insert(0, laspy.VLR("cxpc", 1, "", bytes(160)))).read_bytes()
    (tmp_path / "a.copc.laz").write_bytes(data.replace(b"cxpc", b"copc"))
    written = io.write(io.output_path(tmp_path / "a.copc.laz"), io.read(tmp_path / "a.copc.laz"))
    assert written.path.name == "a.denoised.laz" and "COPC" in written.notes[0]
    assert "copc" not in [vlr.user_id for vlr in laspy.read(written.path).vlrs]


def geo_keys(*pairs):
    entries = [1, 1, 0, len(pairs), *(number for key, value in pairs for number in (key, 0, 1, value))]
    return lambda header: header.vlrs.append(
        laspy.VLR("LASF_Projection", 34735, "", np.array(entries, "<u2").tobytes())
    )


@pytest.mark.parametrize(
    ("edit", "unit", "z_factor"),
    [
        (lambda header: header.add_crs(pyproj.CRS("EPSG:26910+6360")), "metre", 1200 / 3937),
        (lambda header: header.add_crs(pyproj.CRS("EPSG:2994")), "foot", 1),
        (geo_keys((1024, 1), (3072, 2994), (4099, 9001)), "foot", 1 / 0.3048),
        (geo_keys((1024, 1), (3072, 26910), (4096, 6360)), "metre", 1200 / 3937),
        (geo_keys((1024, 1), (2048, 4269), (3072, 32767), (3076, 9002)), "foot", 1),
    ],
)
def test_units_come_from_wkt_or_geotiff_keys(tmp_path, edit, unit, z_factor):
    crs = io.read(make(tmp_path / "a.las", edit=edit)).crs
    assert (crs.unit, crs.geographic, crs.z_factor) == (unit, False, pytest.approx(z_factor))
    assert crs.metres == pytest.approx({"metre": 1, "foot": 0.3048}[unit])


def test_degrees_are_recognised(tmp_path):
    def edit(header):
        header.offsets = [10, 50, 0]
        header.add_crs(pyproj.CRS("EPSG:4326"))

    crs = io.read(make(tmp_path / "a.las", "1.2", 0, edit, span=1)).crs
    assert crs.geographic and crs.metres is None


def test_a_conversion_fills_standard_dimensions_and_keeps_the_rest_as_extra_bytes(tmp_path, survey):
    cloud = survey.with_fields({"Classification": np.full(200, 6.0), "user_data": np.full(200, 0.5)})
    las = laspy.read(io.write(tmp_path / "a.laz", cloud).path)
    np.testing.assert_array_equal(las.red >> 8, survey.fields["red"])
    np.testing.assert_array_equal(las.intensity, survey.fields["intensity"])
    assert (las.classification == 6).all()
    *kept, renamed = las.point_format.extra_dimension_names
    assert kept == ["range", "NormalX", "NormalY", "NormalZ"] and (las[renamed] == 0.5).all()


def test_rows_without_a_position_are_left_out_and_counted(tmp_path):
    written = io.write(tmp_path / "a.las", Cloud([[1, 2, 3], [np.nan, 0, 0], [4, 5, 6]], {"intensity": [7, 8, 9]}))
    assert written.count == 2 and "1 rows without a position" in written.notes[-1]
    assert laspy.read(written.path).intensity.tolist() == [7, 9]


def laszip_read(path):
    pytest.importorskip("laszip")
    return laspy.read(path, laz_backend=laspy.LazBackend.Laszip)


def with_count(data, count):
    """The bytes of a file whose header promises another number of points."""
    place, form = (247, "<Q") if data[25] == 4 else (107, "<I")
    return data[:place] + struct.pack(form, count) + data[place + struct.calcsize(form) :]


@pytest.mark.parametrize("suffix", ["las", "laz"])
@pytest.mark.parametrize(("version", "point_format"), [("1.2", 3), ("1.4", 1), ("1.4", 7)])
@pytest.mark.parametrize("count", [0, 1, 150, 299, 301, 60_000])
def test_a_count_that_disagrees_with_the_points_is_refused(tmp_path, made, suffix, version, point_format, count):
    data = make(tmp_path / f"a.{suffix}", version, point_format).read_bytes()
    with pytest.raises(InputError, match=f"promises {count:,} points, and the file holds 300$"):
        io.open_source(made(f"b.{suffix}", with_count(data, count)))


@pytest.mark.parametrize("point_format", [1, 6])
@pytest.mark.parametrize("total", [50_000, 50_001, 50_700])
def test_the_count_of_several_chunks_is_checked(tmp_path, made, point_format, total):
    las = laspy.create(point_format=point_format)
    las.xyz = np.random.default_rng(0).random((total, 3)) * 1000
    las.write(tmp_path / "a.laz")
    assert io.open_source(tmp_path / "a.laz").count == total
    for count in (500, total - 1):
        with pytest.raises(InputError, match=f"promises {count:,} points, and the file holds {total:,}"):
            io.read(made("b.laz", with_count((tmp_path / "a.laz").read_bytes(), count)))


@pytest.mark.parametrize("backend", ["Lazrs", "LazrsParallel", "Laszip"])
@pytest.mark.parametrize("total", [0, 1, 2, 3000])
def test_points_that_compress_to_almost_nothing_keep_their_count(tmp_path, backend, total):
    if backend == "Laszip":
        pytest.importorskip("laszip")
    las = laspy.create(point_format=0)
    las.xyz = np.ones((total, 3))
    las.write(tmp_path / "a.laz", laz_backend=laspy.LazBackend[backend])
    assert len(io.read(tmp_path / "a.laz")) == total


def test_padding_and_a_legacy_count_alone_are_no_damage(tmp_path, made):
    assert len(io.read(made("b.las", make(tmp_path / "a.las", "1.2", 3).read_bytes() + bytes(500)))) == 300
    data = with_count(make(tmp_path / "a.las", "1.4", 3).read_bytes(), 0)
    assert len(io.read(made("c.las", data[:107] + struct.pack("<I", 300) + data[111:]))) == 300


@pytest.mark.parametrize("point_format", [4, 5, 9, 10])
def test_waveform_fields_are_what_laszip_reads_and_writes(tmp_path, nudge, point_format):
    pytest.importorskip("laszip")
    header = laspy.LasHeader(version="1.4", point_format=point_format)
    data = np.random.default_rng(0).bytes(3000 * header.point_format.size)  # All four scanner channels.
    records = np.frombuffer(data, header.point_format.dtype()).copy()
    las = laspy.LasData(header, laspy.PackedPointRecord(records, header.point_format))
    las.write(tmp_path / "a.laz", laz_backend=laspy.LazBackend.Laszip)
    assert io.read(tmp_path / "a.laz").stored.tobytes() == data
    output, _ = nudge(tmp_path / "a.laz", 0)
    assert laszip_read(output).points.array.tobytes() == io.read(output).stored.tobytes() == data


def test_a_lazrs_that_corrupts_waveforms_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "version", lambda name: "0.8.2")
    with pytest.raises(InputError, match=r"lazrs>=0\.9"):
        io.read(make(tmp_path / "a.laz", "1.4", 9))
    assert len(io.read(make(tmp_path / "a.laz", "1.4", 6))) == 300


def test_the_single_stream_of_laszip_1_is_read(tmp_path, made, nudge):
    las = laspy.create(point_format=3)
    las.xyz = np.random.default_rng(0).random((300, 3)) * 100
    las.write(tmp_path / "a.laz")
    data, record = (tmp_path / "a.laz").read_bytes(), lazrs.LazVlr.new_for_compression(3, 0).record_data()
    items = b"".join(item[:4] + b"\1\0" for (item,) in struct.iter_unpack("6s", record[34:]))
    packed = lazrs.compress_points(lazrs.LazVlr(record[:34] + items), las.points.array.tobytes(), False)
    old = b"\1\0\0\0\1\2" + record[6:12] + bytes(4) + record[16:34] + items
    data = data[: data.index(record)] + old + packed[8 : struct.unpack_from("<Q", packed)[0]]
    path = made("old.laz", data)
    np.testing.assert_array_equal(laszip_read(path).xyz, las.xyz)
    np.testing.assert_array_equal(np.vstack([chunk.points for chunk in io.open_source(path).chunks(70)]), las.xyz)
    np.testing.assert_array_equal(laszip_read(nudge(path, 0)[0]).xyz, las.xyz)
    with pytest.raises(InputError, match="promises 200 points, and the file holds 300"):
        io.read(made("b.laz", with_count(data, 200)))
    with pytest.raises(InputError, match="compressed in a way that cannot be read"):
        io.read(made("c.laz", data.replace(old, old[:2] + b"\1" + old[3:])))


FORK = """
import os, signal, sys
from scoredenoise import io
count = len(io.read(sys.argv[1]))
if os.fork() == 0:
    signal.alarm(30)
    os._exit(io.write(sys.argv[2], io.read(sys.argv[1])).count != count)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_forked_process_reads_and_writes_laz(tmp_path):
    path = io.write(tmp_path / "a.laz", np.random.default_rng(0).random((110_000, 3))).path
    subprocess.run([sys.executable, "-c", FORK, path, tmp_path / "b.laz"], check=True)


def with_lists(path, extra, *lists):
    """Points whose extra bytes count from 1, under a record for each list of names and types."""
    header = laspy.LasHeader(version="1.2", point_format=1)
    header.add_extra_dim(laspy.ExtraBytesParams("bytes", f"{extra}u1"))
    las = laspy.LasData(header)
    las.xyz, las["bytes"] = np.eye(3), np.tile(np.arange(1, extra + 1), (3, 1))
    las.write(path)
    data = path.read_bytes()
    bodies = [b"".join(struct.pack("<2xBB32s156x", kind, 0, name) for name, kind in fields) for fields in lists]
    vlrs = b"".join(struct.pack("<H16sHH32s", 0, b"LASF_Spec", 4, len(body), b"") + body for body in bodies)
    head = data[:96] + struct.pack("<II", 227 + len(vlrs), len(lists)) + data[104:227]
    path.write_bytes(head + vlrs + data[struct.unpack_from("<I", data, 96)[0] :])
    return path


@pytest.mark.parametrize(
    ("extra", "lists", "expected"),
    [
        (3, [[(b"a", 3)], [(b"b", 1)]], {"a": 513, "b": 3}),
        (3, [[(b"a", 3)], [(b"a", 3), (b"b", 1)]], {"a": 513, "b": 3}),
        (4, [[(b"a", 3), (b"b", 4), (b"c", 3)]], {"a": 513, "b": 1027}),
        (3, [[(b"a", 3), (b"b", 9)]], {"a": 513, "ExtraBytes": 3}),
        (2, [], {"ExtraBytes": [1, 2]}),
    ],
)
def test_extra_fields_become_one_list_with_every_name_at_its_offset(tmp_path, nudge, extra, lists, expected):
    path = with_lists(tmp_path / "a.las", extra, *lists)
    assert {name: io.read(path).fields[name][0].tolist() for name in expected} == expected
    new = laspy.read(nudge(path, change=lambda cloud: cloud.with_fields({"shift": np.float32([0.5] * 3)}))[0])
    assert len(new.vlrs) == 1
    assert {name: new[name][0].tolist() for name in new.point_format.extra_dimension_names} == expected | {"shift": 0.5}


def test_a_listed_field_that_has_no_bytes_is_named_and_unlisted(tmp_path):
    written = io.write(tmp_path / "b.las", io.read(with_lists(tmp_path / "a.las", 2, [(b"a", 3), (b"gone", 3)])))
    assert written.notes == ("the header lists extra fields for which the points have no bytes: gone",)
    assert list(laspy.read(written.path).point_format.extra_dimension_names) == ["a"]


def test_fields_with_empty_repeated_or_foreign_names_are_kept(tmp_path):
    cloud = io.read(with_lists(tmp_path / "a.las", 4, [(b"", 1), (b"H\xf6he", 1), (b"x", 1), (b"x", 1)]))
    assert [values[0] for values in cloud.fields.values()][-4:] == [1, 2, 3, 4]
    written = io.write(tmp_path / "b.las", Cloud(np.eye(3), {"": [1, 2, 3], "GPS_Time": np.ones((3, 2))}))
    assert laspy.read(written.path)["unnamed"].tolist() == [1, 2, 3]


def test_external_waveforms_are_mentioned(tmp_path):
    def edit(header):
        header.global_encoding.waveform_data_packets_external = True

    cloud = io.read(make(tmp_path / "a.las", "1.3", 4, edit))
    assert "a.wdp; the output needs a copy" in io.write(tmp_path / "b.laz", cloud).notes[0]
    assert "waveforms" in io.write(tmp_path / "b.ply", cloud).dropped


@pytest.mark.parametrize(("version", "point_format"), [("1.2", 1), ("1.4", 6)])
def test_return_numbers_are_fields(tmp_path, version, point_format):
    path = make(tmp_path / "a.laz", version, point_format)
    for name in ("return_number", "number_of_returns"):
        np.testing.assert_array_equal(io.read(path).fields[name], np.array(laspy.read(path)[name]), strict=True)
