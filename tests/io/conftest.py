import numpy as np
import pytest

from scoredenoise import Cloud, io

MAP_ORIGIN = np.array([500_000, 5_400_000, 100])


@pytest.fixture
def survey():
    """200 points in map coordinates, to the millimetre, with the usual fields."""
    rng = np.random.default_rng(0)
    normals = rng.normal(size=(200, 3))
    fields = {name: rng.integers(0, 256, 200, np.uint8) for name in ("red", "green", "blue")}
    fields |= {"intensity": rng.integers(0, 60_000, 200, np.uint16), "range": rng.random(200, np.float32)}
    cloud = Cloud((rng.random((200, 3)) * 30 + MAP_ORIGIN).round(3), fields)
    return cloud.with_normals(normals / np.linalg.norm(normals, axis=1, keepdims=True))


@pytest.fixture(scope="session")
def nudge():
    """Read a file, move its points, and write it beside itself. Gives the output and the points that it should hold."""

    def run(path, by=0.375, to=None, change=lambda cloud: cloud, widen=False, **options):
        cloud = change(io.read(path, **options))
        output = io.prepare(to or io.output_path(path), cloud, widen=widen)
        return output.write([cloud.with_points(cloud.points + by)]).path, output.round(cloud.points + by)

    return run


@pytest.fixture
def made(tmp_path):
    """Write bytes or text under a name, and give the path."""

    def make(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return make
