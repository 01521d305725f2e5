"""Structured arrays, as PDAL and ROS give them."""

import numpy as np
import pytest
from numpy.lib.recfunctions import structured_to_unstructured

import scoredenoise
from scoredenoise.errors import InputError

PADDED = {"names": ["x", "y", "z", "rgb"], "formats": ["<f4"] * 4, "offsets": [0, 4, 8, 16], "itemsize": 32}


def records(points, dtype=None, **fields):
    """Records whose other bytes are random."""
    dtype = np.dtype(dtype or [*((axis, "f8") for axis in "XYZ"), *((name, "u1") for name in fields)])
    noise = np.random.default_rng(0).integers(0, 256, len(points) * dtype.itemsize, np.uint8)
    array = np.zeros(len(points), dtype) if dtype.hasobject else noise.view(dtype)
    for name, values in {**dict(zip(dtype.names, points.T, strict=False)), **fields}.items():
        array[name] = values
    return array


def xyz(array):
    return structured_to_unstructured(array[list(array.dtype.names[:3])])


@pytest.mark.parametrize(
    "dtype",
    [
        PADDED,
        [("X", ">f8"), ("Y", ">f8"), ("Z", ">f8"), ("name", "S3"), ("pair", "u2", 2), ("covariance", "f4", (3, 3))],
    ],
)
def test_only_the_coordinates_change(fast, make, dtype):
    given = records(make.sheet(30), dtype)
    before, result = given.tobytes(), fast(given)
    assert result.dtype == given.dtype and given.tobytes() == before
    np.testing.assert_array_equal(xyz(result), fast(xyz(given)))
    old, new = (array.view(np.uint8).reshape(900, -1)[:, 3 * given.dtype[0].itemsize :] for array in (given, result))
    np.testing.assert_array_equal(new, old)


def test_a_grid_and_a_recarray_stay_what_they_are(fast, make):
    frame = make.frame().astype(np.float32)
    frame[0] = np.nan
    result = fast(records(frame.reshape(-1, 3), PADDED).reshape(48, 64).view(np.recarray), sensor=(0, 0, 0))
    np.testing.assert_array_equal(result.z, fast(frame, sensor=(0, 0, 0))[..., 2])


def test_integer_coordinates_keep_their_cap(fast, make):
    given = records((make.sheet(30) * 10).round(), [(axis, "i4") for axis in "XYZ"])
    assert 2 <= np.linalg.norm(xyz(fast(given, max_shift=2.7)) - xyz(given), axis=1).max() <= 2.7


@pytest.mark.parametrize("spelling", [str, lambda name: name.title().replace("_", "")], ids=["laspy", "PDAL"])
@pytest.mark.parametrize("absent", [(), ("withheld",), ("withheld", "classification")])
def test_classes_and_returns_count_as_in_a_las_file(fast, make, write_las, spelling, absent):
    group = np.arange(2500) % 5
    fields = {
        "classification": np.array([2, 5, 1, 1, 2])[group],
        "return_number": np.ones(2500, int),
        "number_of_returns": 1 + (group == 2),
        "withheld": group == 4,
    }
    fields = {name: values for name, values in fields.items() if name not in absent}
    cloud = scoredenoise.read(write_las(make.sheet(), **fields))
    result = fast(records(cloud.points, **{spelling(name): values for name, values in fields.items()}))
    np.testing.assert_array_equal(xyz(result), fast(cloud).points)
    still = {1: "classification", 2: "return_number", 4: "withheld"}
    moved = (xyz(result) != cloud.points).any(axis=1)
    assert set(group[moved]) == {index for index in range(5) if index not in still or still[index] in absent}


def test_rows_can_be_removed_and_fields_added(fast, make):
    points = np.vstack([make.sheet(30), [15, 15, 200]])
    dtype = [*((name, "f8") for name in ("X", "Y", "Z", "NormalX", "NormalY", "NormalZ")), ("note", "O")]
    given = records(points, dtype, note=[str(row) for row in range(901)])
    result = fast(given, outliers="remove", normals=True)
    assert result.dtype == given.dtype and result["note"][-1] == "899" and result["NormalZ"].mean() > 0.9
    flagged = fast(given, outliers="flag")
    assert flagged.dtype.names == (*given.dtype.names, "outlier") and flagged["outlier"][-1] == 1


def test_records_can_be_written(make, tmp_path):
    given = records(make.sheet(5), Classification=np.arange(25))
    cloud = scoredenoise.read(scoredenoise.write(tmp_path / "a.ply", given).path)
    assert (cloud.points == xyz(given)).all() and cloud.classes.tolist() == list(range(25))
    given = records(make.sheet(5), [*((axis, "f8") for axis in "xyz"), ("covariance", "f4", (3, 3))])
    assert scoredenoise.write(tmp_path / "a.ply", given).dropped == ("covariance",)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(50, [("x", "f4"), ("y", "f4"), ("height", "f4")]), "no x, y and z, only x y height"),
        (np.zeros((2, 2, 50), PADDED), r"\(N,\) or \(H, W\)"),
        (np.ma.zeros(50, [(axis, "f4") for axis in "xyz"]), "masked"),
    ],
)
def test_other_records_are_refused(fast, array, cause):
    with pytest.raises(InputError, match=cause):
        fast(array)
