"""Rasters and depth images are not taken for tables of points."""

import numpy as np
import pytest

from scoredenoise import io
from scoredenoise.errors import InputError

RNG = np.random.default_rng(0)
DEPTH = 2 + np.arange(128) / 200 + np.arange(96)[:, None] / 300 + RNG.normal(0, 0.005, (96, 128))
BORDER = np.arange(128) < 8
IMAGES = {
    "metres": DEPTH.astype(np.float32),
    "millimetres": (DEPTH * 1000).astype(np.uint16),
    "holes": DEPTH * (RNG.random(DEPTH.shape) > 0.3),
    "a border of zeros": DEPTH * ~BORDER,
    "a border of NaN": np.where(BORDER, np.nan, DEPTH),
    "a border of no data": np.where(BORDER, -9999, DEPTH),
    "heights about 0": np.sin(np.arange(96) / 9)[:, None] * 3 + np.arange(128) / 20 + RNG.normal(0, 0.15, DEPTH.shape),
    "a wall": np.full((20, 30), 2.0),
    "nothing in view": np.zeros((96, 128)),
}
XYZ, SPECTRA = RNG.random((200, 3)), 500 + np.arange(40) + RNG.random((200, 1))
CLOUDS = {
    "features": np.hstack([XYZ, RNG.normal(size=(200, 60))]),
    "spectra": np.hstack([XYZ, SPECTRA]),
    "far along the diagonal": np.hstack([XYZ + 1000, SPECTRA]),
    "the diagonal itself": np.repeat(XYZ[:, :1], 6, axis=1),
    "a plane at z = 0": np.hstack([XYZ * [1, 1, 0], np.zeros((200, 20))]),
    "a plane at y = 0": np.hstack([XYZ * [1, 0, 1], np.zeros((200, 1)), np.ones((200, 12))]),
    "a stray": np.vstack([np.hstack([XYZ, np.ones((200, 12))]), np.full(15, 1e4)]),
    "mostly misses": np.hstack([XYZ, SPECTRA]) * (np.arange(200) % 5 == 0)[:, None],
    "no rows": np.empty((0, 200)),
}


@pytest.mark.parametrize("name", IMAGES)
def test_an_image_is_refused_as_one(tmp_path, name):
    assert io.is_image(IMAGES[name])
    np.save(tmp_path / "a.npy", IMAGES[name])
    np.savetxt(tmp_path / "a.csv", IMAGES[name], "%.3f", ",")
    for path in ("a.npy", "a.csv"):
        with pytest.raises(InputError, match="depth image"):
            io.read(tmp_path / path)
    assert len(io.read(tmp_path / "a.csv", columns="1,2,3")) == len(IMAGES[name])


@pytest.mark.parametrize("name", CLOUDS)
def test_points_with_many_attributes_are_points(tmp_path, name):
    np.save(tmp_path / "a.npy", CLOUDS[name])
    np.testing.assert_array_equal(io.read(tmp_path / "a.npy").points, CLOUDS[name][:, :3])


@pytest.mark.parametrize(
    "head",
    [
        "ncols 3\nnrows 3\nxllcorner 500000\nyllcorner 5400000\ncellsize 1\nNODATA_value -9999\n",
        "NCOLS    3\r\nNROWS    3\r\n",
        "north: 3\nsouth: 0\neast: 3\nwest: 0\nrows: 3\ncols: 3\n",
        "DSAA\n3 3\n0 2\n0 2\n1 9\n",
    ],
)
def test_a_raster_is_known_by_its_header_however_narrow(made, head):
    with pytest.raises(InputError, match="raster of heights"):
        io.read(made("a.asc", head + "1.5 2.5 9\n" * 3))
