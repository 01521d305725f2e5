"""PCD, against files built here byte by byte, and against pypcd4."""

import struct

import lzf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoredenoise import io

ENCODINGS = ["ascii", "binary", "binary_compressed"]


def encode(records, encoding, height=1, case=str):
    kinds, names = [records.dtype[name] for name in records.dtype.names], records.dtype.names
    head = [
        "# made by a test\nVERSION .7",
        "FIELDS " + " ".join("_" if name.startswith("pad") else case(name) for name in names),
        "SIZE " + " ".join(str(kind.base.itemsize) for kind in kinds),
        "TYPE " + " ".join(case(kind.base.kind) for kind in kinds),
        "COUNT " + " ".join(str(kind.itemsize // kind.base.itemsize) for kind in kinds),
        f"WIDTH {len(records) // height}\nHEIGHT {height}\nVIEWPOINT 1 2 3.5 0 1 0 0",
        f"POINTS {len(records)}\nDATA {encoding}\n",
    ]
    if encoding == "ascii":
        body = "".join(
            " ".join(str(v) for name in names for v in np.ravel(row[name])) + "\n" for row in records
        ).encode()
    elif encoding == "binary":
        body = records.tobytes()
    else:
        plain = b"".join(records[name].tobytes() for name in names)
        packed = lzf.compress(plain, len(plain) + len(plain) // 16 + 64)
        body = struct.pack("<II", len(packed), len(plain)) + packed
    return "\n".join(head).encode() + body


@st.composite
def layouts(draw):
    rng, height = np.random.default_rng(draw(st.integers(0, 99))), draw(st.integers(1, 3))
    kinds = st.tuples(st.sampled_from(["i1", "u2", "i4", "u8", "f4", "f8"]), st.sampled_from([(), (), (3,)]))
    entries = [(axis, draw(st.sampled_from(["f4", "f8"])), ()) for axis in "xyz"]
    entries += [(f"p{i}", *kind) for i, kind in enumerate(draw(st.lists(kinds, max_size=4)))]
    entries += [(f"pad{i}", "u1", (4,)) for i in range(draw(st.integers(0, 2)))]
    records = np.empty(height * draw(st.integers(2, 5)), draw(st.permutations(entries)))
    for name, *_ in entries:
        records[name] = rng.integers(1, 800, records[name].shape) / 8
    return records, draw(st.sampled_from(ENCODINGS)), height, draw(st.sampled_from([str.lower, str.upper]))


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(layouts())
def test_any_layout_comes_back_with_only_its_coordinates_changed(tmp_path_factory, nudge, layout):
    records, encoding, height, case = layout
    path = tmp_path_factory.mktemp("pcd") / "a.pcd"
    path.write_bytes(encode(*layout))
    cloud = io.read(path)
    np.testing.assert_array_equal(cloud.points.T, [records[axis] for axis in "xyz"])
    assert cloud.grid == ((height, len(records) // height) if height > 1 else None)
    assert cloud.viewpoint.tolist() == [1, 2, 3.5]
    assert list(cloud.fields) == [case(name) for name in records.dtype.names if name[0] == "p" and name[1] != "a"]
    for name, values in cloud.fields.items():
        np.testing.assert_array_equal(values, records[name.lower()], strict=True)

    for axis in "xyz":
        records[axis] += 0.375
    output, expected = nudge(path)[0].read_bytes(), encode(*layout)
    if encoding == "ascii":
        output, expected = ([w.rstrip(b"0") if b"." in w else w for w in text.split()] for text in (output, expected))
    assert output == expected


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_new_fields_and_removed_rows_are_read_by_pypcd4(made, nudge, encoding):
    pypcd4 = pytest.importorskip("pypcd4")
    records = np.array([(i, 1, 2, 7 * i) for i in range(12)], [*((axis, "f4") for axis in "xyz"), ("label", "u4")])
    path = made("a.pcd", encode(records, encoding, case=lambda word: word.upper() if word in "fu" else word))
    keep = np.arange(12) > 3
    output, _ = nudge(path, change=lambda c: c.with_normals(np.full((12, 3), 0.5)).without(~keep), widen=True)
    new = pypcd4.PointCloud.from_path(output).pc_data
    assert new.dtype.names == ("x", "y", "z", "label", "normal_x", "normal_y", "normal_z")
    assert new["x"].dtype == np.float64
    assert new.tolist() == [(i + 0.375, 1.375, 2.375, 7 * i, 0.5, 0.5, 0.5) for i in range(4, 12)]


@pytest.mark.parametrize("encoding", ENCODINGS[1:])
def test_an_organised_cloud_keeps_its_holes_and_the_bits_of_its_colour(made, nudge, encoding):
    records = np.ones(480 * 640, [(name, "f4") for name in ("x", "y", "z", "rgb")])
    records["rgb"] = np.arange(0xFF80_0001, 0xFF80_0001 + len(records), dtype=np.uint32).view("f4")  # Signalling NaNs.
    for axis in "xyz":
        records[axis][::7] = np.nan
    stray = np.arange(len(records)) == 1
    output, _ = nudge(made("a.pcd", encode(records, encoding, 480)), 1, change=lambda cloud: cloud.without(stray))
    for axis in "xyz":
        records[axis] = np.where(stray, np.nan, records[axis] + 1)
    assert output.read_bytes() == encode(records, encoding, 480)


def test_colour_is_packed_for_pcl_and_unpacked_again(tmp_path, survey):
    packed = io.read(io.write(tmp_path / "a.pcd", survey).path)
    red, green, blue = (survey.fields[name].astype(np.uint32) for name in ("red", "green", "blue"))
    np.testing.assert_array_equal(packed.fields["rgb"].view("<u4"), red << 16 | green << 8 | blue)
    np.testing.assert_array_equal(io.read(io.write(tmp_path / "a.ply", packed).path).fields["red"], red)


def test_a_conversion_uses_float32_only_where_it_loses_no_digit(made):
    near = io.write(made("a.pcd", ""), io.read(made("a.xyz", "0.123456 0.2 0.3\n0.4 0.5 0.6\n")))
    far = io.write(made("b.pcd", ""), io.read(made("b.xyz", "500000.123 0.2 0.3\n500000.4 0.5 0.6\n")))
    assert b"SIZE 4 4 4" in near.path.read_bytes() and not near.notes
    assert b"SIZE 8 8 8" in far.path.read_bytes() and "PCL" in far.notes[0]
