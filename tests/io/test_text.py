"""Delimited text, as people and programs save it."""

import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoredenoise import io
from scoredenoise.errors import InputError

POINTS = (np.random.default_rng(0).normal(size=(9, 3)) * 20 + [500_000, 5_400_000, 0]).round(3)


def lines(template, points=POINTS):
    return "".join(template.format(x=x, y=y, z=z, i=i + 1) + "\n" for i, (x, y, z) in enumerate(points))


def commas(text):
    return text.replace(".", ",")


SAVED = {
    "CloudCompare": "//X;Y;Z;R;G;B;Scalar field\n9\n" + lines("{x};{y};{z};255;0;{i};0.5"),
    "CloudCompare, spaces": "//X Y Z Intensity\n" + lines("{x:.8f} {y:.8f} {z:.8f} {i}.000000"),
    "Excel": "\ufeffx,y,z\r\n" + lines("{x},{y},{z}\r") + ",,\r\n,,\r\n",
    "German Excel": ("sep=;\nHöhenplan;;;\n\nNr;Rechtswert;Hochwert;Höhe\n" + commas(lines("{i};{x};{y};{z}"))).encode(
        "cp1252"
    ),
    "Excel, quoted decimal commas": "x,y,z\n" + commas(lines('"{x}","{y}","{z}"')),
    "Excel, Unicode text": ("\ufeffx\ty\tz\t名前\r\n" + lines("{x}\t{y}\t{z}\t壁 {i}\r")).encode("utf-16-le"),
    "old Mac": lines("{x} {y} {z}").replace("\n", "\r"),
    "Python on Windows": "x,y,z\r\r\n" + lines("{x},{y},{z}\r\r"),
    "pandas": ",0,1,2\n" + lines("{i},{x},{y},{z}"),
    "NumPy": "# made on 2020 01 02\n# x y z\n" + lines("{x:.18e} {y:.18e} {z:.18e}"),
    "ParaView": '"id","Points:0","Points:1","Points:2"\n' + lines("{i},{x},{y},{z}"),
    "R": '"name" "z" "y" "x"\n' + lines('"wall {i}" {z} {y} {x}'),
    "units": "Time [s], X (m), Y (m), Z (m), Note\n" + lines('12:00:0{i}, {x}, {y}, {z}, "a, ""b"""'),
    "title with numbers": "Scan 3 of 12 on 2020\n\n" + lines("  {x:14.3f}\t{y:14.3f} {z:9.3f}  \n"),
    "trailing delimiter": "x;y;z\n" + lines("{x};{y};{z};"),
    "labels first": lines("P{i},{x},{y},{z},kerb"),
    "spaces and decimal commas": commas(lines("{x} {y} {z}")),
    "comments between": lines("{x} {y} {z}\n# checked\n// twice").rstrip(),
    "a row of totals": "id,x,y,z\n" + lines("{i},{x},{y},{z}") + "Total,4500000.125,48600000.5,12.25\n",
    "totals under x": "x;y;z\n" + commas(lines("{x};{y};{z}")) + ";;\nSUMME:;48600000,5;12,25\n",
    "subtotals": lines("Totem {i},{x},{y},{z}\nSubtotal,{x},{y},{z}") + "Grand Total,,,9\n",
    "empty cells": "x,y,z,a,b\n" + lines("{x},{y},{z},,n/a"),
}


def skeleton(data):
    """The text without its decimal numbers."""
    text = data.decode("utf-16" if data[:2] == b"\xff\xfe" else "latin-1")
    return re.sub(r"-?\d+\.\d+(e[+-]\d+)?" if "." in text else r"-?\d+,\d+", "#", text)


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_gives_the_clean_result_in_its_own_layout(made, nudge, name):
    path = made("a.txt", SAVED[name])
    options = {"columns": "2,3,4"} if name == "pandas" else {}
    np.testing.assert_array_equal(io.read(path, **options).points, POINTS)
    assert nudge(path, 0, **options)[0].read_bytes() == path.read_bytes()
    output, _ = nudge(path, 0.00025, **options)
    np.testing.assert_allclose(io.read(output, **options).points, POINTS + 0.00025, rtol=0, atol=1e-8)
    assert skeleton(output.read_bytes()) == skeleton(path.read_bytes())
    flagged, _ = nudge(
        path, 0, change=lambda c: c.with_fields({"shift": np.arange(9) / 4}).without(np.arange(9) < 2), **options
    )
    again = io.read(flagged, **options)
    np.testing.assert_array_equal(again.points, POINTS[2:])
    np.testing.assert_array_equal(list(again.fields.values())[-1], np.arange(2, 9) / 4)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    marks=st.sampled_from([(" ", "."), ("\t", "."), (",", "."), (", ", "."), (";", "."), (";", ","), ("\t", ",")]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    preamble=st.sampled_from(["", "\ufeff", "My scan\n", "# note\n\n"]),
    names=st.lists(st.sampled_from(["id", "time", "label"]), unique=True).flatmap(
        lambda more: st.permutations([*"xyz", *more])
    ),
    header=st.sampled_from(["", "//", "# "]),
    count=st.integers(1, 9),
    counted=st.booleans(),
)
def test_any_layout_round_trips(tmp_path_factory, nudge, marks, newline, preamble, names, header, count, counted):
    def text(points, decimals):
        cells = {axis: f"{{{axis}:.{decimals}f}}" for axis in "xyz"} | {"id": "00{i}", "time": "1e{i}", "label": "w{i}"}
        rows = lines("@".join(cells[name] for name in names), points).replace(".", marks[1]).replace("@", marks[0])
        head = preamble + header + marks[0].join(names) + "\n" + f"{count}\n" * counted
        return (head + rows).replace("\n", newline).encode()

    path = tmp_path_factory.mktemp("text") / "a.xyz"
    path.write_bytes(text(POINTS[:count], 4))
    np.testing.assert_array_equal(io.read(path).points, POINTS[:count])
    assert nudge(path, 0.000125)[0].read_bytes() == text(POINTS[:count] + 0.000125, 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines("{i},{x},{y},{z}"), "column 1 looks like a point number.*--columns"),
        (lines("160000000{i}.{i}7 {x} {y} {z}"), "column 1 looks like .* a time.*--columns"),
        ("a,b,c,d\n" + lines("{x},{y},{z},1"), "no columns are named x, y and z among a, b, c, d.*--columns"),
        ("x,y,z\n" + commas(lines("{x},{y},{z}")), "names 3 columns and its rows have 6; decimal commas"),
        (lines("{x:,};{y:,};{z}"), "--decimal"),
        (lines("{x} {y}"), "no rows of three or more numbers"),
        ("1.5 oops 3.5\n" + lines("{x} {y} {z}"), "line 1: 'oops' is not a number"),
        ("#DIV/0!,2.5,3.5\n" + lines("{x},{y},{z}"), "line 1: '#DIV/0!' is not a number"),
        (lines("{x} {y} {z}") + "1.5 2.5", "cut short: line 10 has 2 values where 3"),
        ("12\n" + lines("{x} {y} {z}"), "promises 12 points, and the file holds 9"),
        ("\0\1\2" * 50, "binary data"),
    ],
)
def test_what_is_ambiguous_or_damaged_is_named(made, text, message):
    with pytest.raises(InputError, match=message):
        io.read(made("a.csv", text))


def test_a_whole_number_between_commas_gains_quotes_with_its_decimal_comma(made, nudge):
    assert nudge(made("a.csv", 'x,y,z\n"1,5","2,5",3\n'))[0].read_text() == 'x,y,z\n"1,87500","2,87500","3,37500"\n'


def test_columns_settle_it_by_name_or_number(made):
    path = made("a.csv", "a,b,c,d\n" + lines("{i},{y},{x},{z}"))
    for columns in ("C,b,d", "3,2,4"):
        np.testing.assert_array_equal(io.read(path, columns=columns).points, POINTS)
    with pytest.raises(InputError, match="three different numbers from 1 to 4"):
        io.read(path, columns="2,2,5")


def test_integer_coordinates_stay_integers_unless_widened(made, nudge):
    path = made("a.xyz", "10 20 30 7\n11 25 31 9\n")
    assert nudge(path, 0.75)[0].read_text() == "11 21 31 7\n12 26 32 9\n"
    assert nudge(path, 0.75, widen=True)[0].read_text() == "10.75 20.75 30.75 7\n11.75 25.75 31.75 9\n"


def test_pts_keeps_its_scans_and_recounts_them(made, nudge):
    rows = lines("{x} {y} {z} -100{i} 1 2 3").splitlines(keepends=True)
    path = made("a.pts", "".join(["4\n", *rows[:4], "5\n", *rows[4:]]))
    assert list(io.read(path).fields) == ["intensity", "red", "green", "blue"]
    output, _ = nudge(path, 0, change=lambda cloud: cloud.without(np.isin(np.arange(9), [0, 7, 8])))
    assert output.read_text() == "".join(["3\n", *rows[1:4], "3\n", *rows[4:7]])


def test_unnamed_normals_and_colours_are_recognised(made):
    cloud = io.read(made("a.xyz", lines("{x} {y} {z} 200 100 {i} 0.6 0 0.8")))
    assert list(cloud.fields) == ["red", "green", "blue", "nx", "ny", "nz"]


def test_a_label_cannot_become_a_formula(made):
    cloud = io.read(made("a.xyz", 'x y z label\n1 2 3 =1+A1\n1 2 4 -5\n1 2 5 "a,b"\n'))
    rows = io.write(made("a.csv", ""), cloud).path.read_text().splitlines()[1:]
    assert [row.split(",", 3)[3] for row in rows] == ["'=1+A1", "-5", '"a,b"']


def test_a_rising_first_column_is_x_only_if_the_fourth_cannot_be_z(made):
    rows = np.sort(np.random.default_rng(0).random((40, 4)), axis=0)
    with pytest.raises(InputError, match="--columns"):
        io.read(made("a.xyz", "".join(f"{t} {x} {y} {z}\n" for t, x, y, z in rows)))
    cloud = io.read(made("a.xyz", "".join(f"{x} {y} {z} 255 0 0\n" for x, y, z, _ in rows)))
    np.testing.assert_array_equal(cloud.points, rows[:, :3])


def test_a_field_name_cannot_become_a_formula_or_a_line(made, survey):
    written = io.write(made("a.csv", ""), survey.with_fields({"=SUM(A1,B1)\nx": survey.fields["red"]}))
    assert written.path.read_text().splitlines()[0].endswith(",nz,_=SUM(A1_B1)_x")


def test_rows_of_unequal_length_are_refused_as_that(made):
    tracks = "".join(f"{i + 1} {x} {y} {z} 10 20 30 0.5{' 4 17' * (2 + i % 3)}\n" for i, (x, y, z) in enumerate(POINTS))
    with pytest.raises(InputError, match="line 2 has 12 values where 16 are expected; rows of unequal length"):
        io.read(made("points3D.txt", "# id, x, y, z, r, g, b, error, then pairs of image and feature\n" + tracks))


@pytest.mark.parametrize("target", ["csv", "tsv"])
@pytest.mark.parametrize("label", ["=" + "é" * 5000, "7" * 10_000])
def test_one_long_cell_takes_memory_only_for_itself(made, target, label):
    path = made("a.csv", "x,y,z,note\n" + "1.5,2,3,a\n" * 15_000 + f"1.5,2,3,{label}\n" + "1.5,2,3,\n" * 5000)
    tracemalloc.start()
    try:
        source = io.open_source(path)
        cloud, chunks = source.read(), list(source.chunks(4000))
        whole = io.write(made(f"b.{target}", ""), cloud.with_points(cloud.points + 1))
        pieces = io.prepare(made(f"c.{target}", ""), chunks[0]).write(c.with_points(c.points + 1) for c in chunks)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100 * path.stat().st_size
    assert whole.path.read_bytes() == pieces.path.read_bytes()
    notes = io.read(whole.path).fields["note"]
    assert [notes[0], notes[15_000].lstrip(b"'"), notes[-1]] == [b"a", label.encode(), b""]


def test_any_run_of_blanks_around_a_cell_is_skipped(made):
    blanks = " " * 500
    cloud = io.read(made("a.csv", f"x,y,z,a\n1.5,{blanks}2,3{blanks},{blanks}\n4,5,6,{blanks}b{blanks}\n"))
    assert cloud.points.tolist() == [[1.5, 2, 3], [4, 5, 6]] and cloud.fields["a"].tolist() == [b"", b"b"]
