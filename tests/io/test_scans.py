"""PTX and E57, against poses worked out by hand."""

import os
import sys

import numpy as np
import pytest

from scoredenoise import io
from scoredenoise.errors import InputError
from scoredenoise.io import ptx
from scoredenoise.io.table import Syntax, parse, split
from scoredenoise.io.table.compiled import all_numbers

# A quarter turn about z, then 100 along x.
TURNED = "2\n2\n100 0 0\n0 1 0\n-1 0 0\n0 0 1\n0 1 0 0\n-1 0 0 0\n0 0 1 0\n100 0 0 1\n"
ROWS = "1 2 3 0.5 9 8 7\n0 0 0 0.5\n4 5 6 0.25 6 5 4\n7 8 9 1 3 2 1\n"
WORLD = [[98, 1, 3], [95, 4, 6], [92, 7, 9]]


def test_one_ptx_scan_keeps_its_grid_and_becomes_a_ply_of_its_returns(made):
    path = made("a.ptx", TURNED + ROWS)
    cloud = io.read(path)
    assert cloud.grid == (2, 2) and cloud.viewpoint.tolist() == [100, 0, 0] and np.isnan(cloud.points[1]).all()
    written = io.write(io.output_path(path), cloud)
    assert written.path.name == "a.denoised.ply" and "world coordinates" in written.notes[0]
    new = io.read(written.path)
    assert (new.points.tolist(), new.fields["red"].tolist()) == (WORLD, [9, 6, 3])
    with pytest.raises(InputError, match="only read"):
        io.write(path, cloud)


def test_several_ptx_scans_give_each_point_its_scanner(made):
    cloud = io.read(made("a.ptx", TURNED + ROWS + TURNED.replace("100", "200") + ROWS))
    assert cloud.points[:, 0].tolist() == [98, 95, 92, 198, 195, 192]
    assert cloud.viewpoint[:, 0].tolist() == [100] * 3 + [200] * 3
    assert cloud.fields["scan"].tolist() == [0] * 3 + [1] * 3


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_the_compiled_parser_agrees_with_the_plain_one(newline):
    rng = np.random.default_rng(0)
    cells = [f"{value:.{rng.integers(10)}f}" for value in rng.normal(size=3000) * 10.0 ** rng.integers(-3, 5, 3000)]
    cells[::300] = "1e-017", "+2", "-.5", "7.", "nan", "0.12345678901234567", "9" * 30, "1.#QNAN", "-0", "-1E3"
    text = "".join(cell + rng.choice([" ", "\t ", newline, f" {newline * 2}"]) for cell in cells).encode()
    for variant in text, text.strip(), b"", b"  " + text:
        (lines, values), plain = all_numbers(variant), split(variant, Syntax())
        assert (lines.first.tolist(), lines.widths.tolist()) == (plain.first.tolist(), plain.widths.tolist())
        np.testing.assert_array_equal(values, parse(plain, np.arange(len(plain.starts))).values)
    for rest in b"1,5", b"-", b".", b"1.2.3", b'"1 2"', b"1e5 " * 100:
        assert all_numbers(text + rest) is None


def test_a_large_ptx_gives_the_same_cloud_and_the_same_errors(made, monkeypatch):
    text = (TURNED + ROWS) * 3
    small = io.read(made("a.ptx", text))
    monkeypatch.setattr(ptx, "_COMPILED_BYTES", 0)
    for damaged, cause in (text[:-3], "cut short: line 42 has 6"), (text.replace("0.25", "x"), "line 13: 'x'"):
        with pytest.raises(InputError, match=cause):
            io.read(made("b.ptx", damaged))
    monkeypatch.delattr(ptx, "split")
    large = io.read(made("a.ptx", text))
    np.testing.assert_equal([large.points, large.fields], [small.points, small.fields])


def test_e57_scans_are_posed_and_invalid_rows_left_out(tmp_path):
    pye57 = pytest.importorskip("pye57")
    data = {f"cartesian{axis}": np.array([1.0, 50, 4, 7]) + i for i, axis in enumerate("XYZ")}
    data |= {"cartesianInvalidState": np.int8([0, 2, 0, 0]), "intensity": np.float32([0.5, 0, 0.25, 1])}
    with pye57.E57(str(tmp_path / "a.e57"), "w") as file:
        for x in (100.0, 200.0):
            file.write_scan_raw(data, rotation=np.array([1, 0, 0, 1]) / 2**0.5, translation=np.array([x, 0, 0]))
    cloud = io.read(tmp_path / "a.e57")
    np.testing.assert_allclose(cloud.points, np.vstack([WORLD, np.add(WORLD, [100, 0, 0])]), atol=1e-9)
    assert cloud.fields["intensity"].tolist() == [0.5, 0.25, 1] * 2
    whole = (tmp_path / "a.e57").read_bytes()
    for damaged, cause in ((whole[:-100], "cut short"), (whole[:100] + b"x" + whole[101:], "damaged")):
        (tmp_path / "b.e57").write_bytes(damaged)
        with pytest.raises(InputError, match=cause):
            io.read(tmp_path / "b.e57")


def one_scan(path):
    pye57 = pytest.importorskip("pye57")
    with pye57.E57(str(path), "w") as file:
        file.write_scan_raw({f"cartesian{axis}": np.arange(3.0) for axis in "XYZ"}, name="Stra-e")
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_an_e57_whose_file_name_is_latin_1_is_read(tmp_path):
    path = one_scan(tmp_path / "a.e57").rename(tmp_path / os.fsdecode(b"Stra\xdfe.e57"))
    assert len(io.read(path)) == 3
    path.write_bytes(path.read_bytes().replace(b"Stra-e", b"Stra+e"))
    with pytest.raises(InputError, match="damaged E57 data: checksum"):
        io.read(path)


def test_an_e57_whose_scan_name_is_latin_1_gives_one_line(tmp_path):
    def checksum(page):  # CRC-32C
        crc = 0xFFFFFFFF
        for byte in page:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
        return (crc ^ 0xFFFFFFFF).to_bytes(4, "big")

    data = one_scan(tmp_path / "a.e57").read_bytes().replace(b"Stra-e", b"Stra\xdfe")
    pages = [data[start : start + 1020] for start in range(0, len(data), 1024)]
    (tmp_path / "a.e57").write_bytes(b"".join(page + checksum(page) for page in pages))
    with pytest.raises(InputError, match="XML not well formed"):
        io.read(tmp_path / "a.e57")
