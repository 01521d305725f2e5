"""Time reading and writing each format, beside the library that handles the same bytes.

    python benchmarks/formats.py [--points 10000 1000000] [--repeats 5]

Both sides do the same job: read the file, get float64 coordinates, put moved ones back, and write the file to disk.
Times are the least CPU time of the repeats, in milliseconds. Needs pandas.
"""

import argparse
import io
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import laspy
import lzf
import numpy as np
import pandas as pd
import pye57
from numpy.lib.recfunctions import structured_to_unstructured
from PIL import Image

import scoredenoise
from scoredenoise import Cloud

MOVE = 0.0123
CAMERA = "800,800,50,50"
RECORD = np.dtype([*((axis, "<f8") for axis in "xyz"), *((name, "u1") for name in ("red", "green", "blue"))])
PCD_RECORD = np.dtype([(name, "<f4") for name in ("x", "y", "z", "rgb")])


@dataclass(frozen=True)
class Case:
    name: str
    suffix: str
    make: Callable[[Path, Cloud], Any]
    peer: str
    read: Callable[[Path], tuple[Any, np.ndarray]]
    """Gives what `write` needs, and the points."""
    write: Callable[[Path, Any, np.ndarray], Any] | None


def sample(count: int) -> Cloud:
    """Rolling terrain in scan order, with colours."""
    rng = np.random.default_rng(0)
    y, x = np.divmod(np.arange(count), round(count**0.5)) + rng.normal(0, 0.1, (2, count))
    points = np.column_stack([x, y, 30 + 5 * np.sin(x / 40) * np.cos(y / 30) + rng.normal(0, 0.1, count)]) / 10
    return Cloud(points, {name: rng.integers(0, 256, count, np.uint8) for name in ("red", "green", "blue")})


def text_case(name: str, suffix: str, head: str, delimiter: str = " ", prefix: str = "", writable: bool = True) -> Case:
    def make(path: Path, cloud: Cloud) -> None:
        rows = np.column_stack([cloud.points, *cloud.fields.values()])
        layout = prefix + delimiter.join(["%.6f"] * 3 + ["%d"] * 3)
        np.savetxt(path, rows, layout, header=head.format(len(cloud)), comments="")

    axes = [index + bool(prefix) for index in range(3)]

    def read(path: Path) -> tuple[Any, np.ndarray]:
        frame = pd.read_csv(path, sep=delimiter, header=None, skiprows=len(head.splitlines()))
        return frame, frame[axes].to_numpy()

    def write(path: Path, frame: pd.DataFrame, points: np.ndarray) -> None:
        frame[axes] = points.round(6)
        frame.to_csv(path, sep=delimiter, header=False, index=False)

    return Case(name, suffix, make, "pandas", read, write if writable else None)


def read_records(path: Path, dtype: np.dtype, marker: bytes) -> tuple[Any, np.ndarray]:
    with path.open("rb") as file:
        records = np.fromfile(path, dtype, offset=file.read(999).index(marker) + len(marker))
    return records, structured_to_unstructured(records[["x", "y", "z"]], np.float64, copy=True)


def write_records(path: Path, records: np.ndarray, points: np.ndarray) -> None:
    records["x"], records["y"], records["z"] = points.T
    records.tofile(path)


def pcd_head(encoding: str) -> str:
    fields = "FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F"
    if encoding == "ascii":
        fields = "FIELDS x y z r g b\nSIZE 4 4 4 1 1 1\nTYPE F F F U U U"
    return f"VERSION 0.7\n{fields}\nWIDTH {{0}}\nHEIGHT 1\nPOINTS {{0}}\nDATA {encoding}"


def four_floats(cloud: Cloud) -> np.ndarray:
    return np.column_stack([cloud.points, cloud.fields["red"]]).astype("<f4")


def make_pcd(path: Path, cloud: Cloud) -> None:
    path.write_bytes(pcd_head("binary").format(len(cloud)).encode() + b"\n" + four_floats(cloud).tobytes())


def write_lzf(path: Path, columns: np.ndarray, points: np.ndarray) -> None:
    columns = np.vstack([points.T, columns[3]], dtype="<f4")
    packed = lzf.compress(columns.tobytes(), 2 * columns.nbytes)
    head = pcd_head("binary_compressed").format(len(points)).encode() + b"\n"
    path.write_bytes(head + np.array([len(packed), columns.nbytes], "<u4").tobytes() + packed)


def read_lzf(path: Path) -> tuple[Any, np.ndarray]:
    data = path.read_bytes().partition(b"compressed\n")[2]
    columns = np.frombuffer(lzf.decompress(data[8:], int.from_bytes(data[4:8], "little")), "<f4").reshape(4, -1)
    return columns, columns[:3].T.astype(np.float64, order="C")


def make_las(path: Path, cloud: Cloud) -> None:
    las = laspy.create(point_format=7)
    las.header.scales = np.full(3, 0.001)
    las.red, las.green, las.blue = cloud.fields.values()
    write_las(path, las, cloud.points)


def read_las(path: Path) -> tuple[Any, np.ndarray]:
    las = laspy.read(path)
    return las, las.xyz


def write_las(path: Path, las: laspy.LasData, points: np.ndarray) -> None:
    las.x, las.y, las.z = points.T
    las.write(path)


def read_matrix(path: Path) -> tuple[Any, np.ndarray]:
    width = 5 if path.name.endswith(".pcd.bin") else 4
    matrix = np.load(path) if path.suffix == ".npy" else np.fromfile(path, "<f4").reshape(-1, width)
    return matrix, matrix[:, :3].astype(np.float64)


def write_matrix(path: Path, matrix: np.ndarray, points: np.ndarray) -> None:
    matrix[:, :3] = points
    np.save(path, matrix) if path.suffix == ".npy" else matrix.tofile(path)


def read_png(path: Path) -> tuple[Any, np.ndarray]:
    depth = np.asarray(Image.open(io.BytesIO(path.read_bytes()))) / 1000
    v, u = np.indices(depth.shape)
    return depth.shape, np.dstack([(u - 50) / 800 * depth, (v - 50) / 800 * depth, depth]).reshape(-1, 3)


def write_png(path: Path, shape: tuple[int, ...], points: np.ndarray) -> None:
    Image.fromarray(np.rint(points[:, 2] * 1000).astype(np.uint16).reshape(shape)).save(path)


def make_png(path: Path, cloud: Cloud) -> None:
    side = int(len(cloud) ** 0.5)
    write_png(path, (side, side), cloud.points[: side * side])


def make_e57(path: Path, cloud: Cloud) -> None:
    with pye57.E57(str(path), "w") as file:
        file.write_scan_raw(dict(zip(("cartesianX", "cartesianY", "cartesianZ"), cloud.points.T.copy(), strict=True)))


def read_e57(path: Path) -> tuple[Any, np.ndarray]:
    with pye57.E57(str(path)) as file:
        return None, np.column_stack(list(file.read_scan(0, ignore_missing_fields=True).values()))


def write_e57(path: Path, _: None, points: np.ndarray) -> None:
    make_e57(path, Cloud(points))


PLY_HEAD = "ply\nformat ascii 1.0\nelement vertex {{0}}\n{}end_header".format(
    "".join(f"property {'float' if name in 'xyz' else 'uchar'} {name}\n" for name in RECORD.names or ())
)
PTX_HEAD = "{0}\n1\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1"
MATRIX = ("NumPy", read_matrix, write_matrix)
CASES = [
    Case(
        "PLY, binary",
        ".ply",
        scoredenoise.write,
        "NumPy",
        partial(read_records, dtype=RECORD, marker=b"end_header\n"),
        write_records,
    ),
    text_case("PLY, ASCII", ".ply", PLY_HEAD),
    Case(
        "PCD, binary",
        ".pcd",
        make_pcd,
        "NumPy",
        partial(read_records, dtype=PCD_RECORD, marker=b"binary\n"),
        write_records,
    ),
    Case(
        "PCD, compressed",
        ".pcd",
        lambda path, cloud: write_lzf(path, four_floats(cloud).T, cloud.points),
        "NumPy, LZF",
        read_lzf,
        write_lzf,
    ),
    text_case("PCD, ASCII", ".pcd", pcd_head("ascii")),
    Case("LAS", ".las", make_las, "laspy", read_las, write_las),
    Case("LAZ", ".laz", make_las, "laspy", read_las, write_las),
    text_case("XYZ", ".xyz", ""),
    text_case("CSV", ".csv", "x,y,z,red,green,blue", ","),
    text_case("PTS", ".pts", "{0}"),
    text_case("OBJ", ".obj", "", prefix="v "),
    text_case("OFF", ".off", "COFF\n{0} 0 0"),
    Case("NumPy", ".npy", lambda path, cloud: np.save(path, four_floats(cloud)), *MATRIX),
    Case("KITTI", ".bin", lambda path, cloud: four_floats(cloud).tofile(path), *MATRIX),
    Case("nuScenes", ".pcd.bin", lambda path, cloud: four_floats(cloud)[:, [0, 1, 2, 3, 3]].tofile(path), *MATRIX),
    Case("depth PNG", ".png", make_png, "Pillow", read_png, write_png),
    text_case("PTX", ".ptx", PTX_HEAD, writable=False),
    Case("E57", ".e57", make_e57, "pye57", read_e57, write_e57),
]


def timed(job: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = job()
        times.append(time.process_time() - start)
    return 1000 * min(times), result


def measure(case: Case, cloud: Cloud, folder: Path, repeats: int) -> str:
    source, target = folder / f"in{case.suffix}", folder / f"out{case.suffix}"
    case.make(source, cloud)
    our_read, ours = timed(lambda: scoredenoise.read(source, intrinsics=CAMERA), repeats)
    peer_read, (state, points) = timed(lambda: case.read(source), repeats)
    np.testing.assert_allclose(ours.points, points, atol=1e-9)
    our_write = peer_write = 0.0
    if write := case.write:

        def peer() -> None:
            write(target, state, moved)
            with target.open("rb+") as file:
                os.fsync(file.fileno())

        moved = points + MOVE
        our_write = timed(lambda: scoredenoise.write(target, ours.with_points(moved)), repeats)[0]
        peer_write = timed(peer, repeats)[0]
    times = [f"{value:.{int(value < 10)}f}" if value else "" for value in (our_read, our_write, peer_read, peer_write)]
    ratio = (our_read + our_write) / (peer_read + peer_write)
    return f"| {case.name} | {len(cloud):,} | {' | '.join([*times[:2], case.peer, *times[2:]])} | {ratio:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--points", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", default="", help="run the formats whose name contains this")
    arguments = parser.parse_args()
    print("| Format | Points | Read | Write | Peer | Its read | Its write | Ours / peer |\n" + "|---" * 8 + "|")
    for cloud in map(sample, arguments.points):
        for case in CASES:
            if arguments.only in case.name:
                with tempfile.TemporaryDirectory() as folder:
                    print(measure(case, cloud, Path(folder), arguments.repeats), flush=True)


if __name__ == "__main__":
    main()
