"""LAS and LAZ, against laspy."""

import struct

import laspy
import numpy as np
import pyproj
import pytest

from scoredenoise import Cloud, io
from scoredenoise.errors import InputError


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
    output.write([output.flag(cloud, index % 3 == 0).with_normals(np.full((300, 3), 0.5)).without(index < 30)])
    new = laspy.read(output.path)
    np.testing.assert_array_equal(new.classification, np.where(index % 3 == 0, 7, old.classification)[30:])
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


def test_degrees_are_recognised(tmp_path):
    def edit(header):
        header.offsets = [10, 50, 0]
        header.add_crs(pyproj.CRS("EPSG:4326"))

    assert io.read(make(tmp_path / "a.las", "1.2", 0, edit, span=1)).crs.geographic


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
