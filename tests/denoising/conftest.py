"""Clouds whose true surface is known exactly."""

import laspy
import numpy as np
import pyproj
import pytest
from click.testing import CliRunner

from scoredenoise import Denoiser
from scoredenoise.cli.main import main


class Surfaces:
    """Noise is given in spacings, where a spacing is sqrt(area / n)."""

    @staticmethod
    def sphere(count=3000, noise=0.5, seed=0):
        """Evenly spread points on the unit sphere, in random order, and their spacing."""
        rng, spacing = np.random.default_rng(seed), np.sqrt(4 * np.pi / count)
        z, turn = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
        clean = np.column_stack([np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z])
        return rng.permutation(clean + rng.normal(0, noise * spacing, clean.shape)), spacing

    @staticmethod
    def off_sphere(points):
        """The root mean square distance to the unit sphere."""
        return np.sqrt(np.mean((np.linalg.norm(np.asarray(points, float), axis=-1) - 1) ** 2))

    @staticmethod
    def sheet(side=50, noise=0.5, seed=0):
        """A jittered grid with a spacing of 1 about the plane z = 0, row by row."""
        rng = np.random.default_rng(seed)
        xy = np.mgrid[:side, :side].reshape(2, -1).T + 1 + rng.uniform(-0.3, 0.3, (side**2, 2))
        return np.column_stack([xy, rng.normal(0, noise, side**2)])

    @staticmethod
    def frame(height=48, width=64, noise=0.01, seed=0):
        """An (H, W, 3) view from the origin of the plane z = 2 + x / 2, with noise along the rays."""
        v, u = np.mgrid[:height, :width]
        rays = np.stack([(u - width / 2) / 80, (v - height / 2) / 80, np.ones(u.shape)], axis=-1)
        depth = 2 / (1 - rays[..., 0] / 2) + np.random.default_rng(seed).normal(0, noise, u.shape)
        return rays * depth[..., None]

    @staticmethod
    def grid_faces(side):
        """The triangles of `sheet`, facing up."""
        a = np.arange(side**2).reshape(side, side)[:-1, :-1].ravel()
        return np.concatenate([np.column_stack([a, a + side, a + 1]), np.column_stack([a + 1, a + side, a + side + 1])])


@pytest.fixture(scope="session")
def make():
    return Surfaces


@pytest.fixture(scope="session")
def fast():
    return Denoiser("fast", "cpu")


@pytest.fixture(scope="session", params=["default", "fast"])
def shipped(request):
    return Denoiser(request.param, "cpu")


@pytest.fixture
def command():
    """Runs `scoredenoise denoise` with the fast model."""

    def run(*arguments):
        return CliRunner().invoke(main, ["denoise", "--model", "fast", "--device", "cpu", *map(str, arguments)])

    return run


@pytest.fixture
def write_las(tmp_path):
    """Writes a LAS 1.4 file with laspy, numbering the rows by their GPS time."""

    def write(points, name="survey.las", scale=0.001, crs=None, **fields):
        header = laspy.LasHeader(version="1.4", point_format=6)
        header.scales, header.offsets = np.broadcast_to(scale, 3).copy(), points.min(axis=0).round()
        if crs:
            header.add_crs(pyproj.CRS(crs))
        las = laspy.LasData(header)
        las.x, las.y, las.z = points.T
        for field, values in {"gps_time": np.arange(len(points)), **fields}.items():
            las[field] = values
        las.write(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def known_miss(request, shipped):
    """Marks a target that the named shipped models miss. The test fails once they meet it, so that the mark goes."""

    def mark(reason, models=("default", "fast")):
        request.applymarker(pytest.mark.xfail(shipped.model in models, reason=reason, strict=True))

    return mark
