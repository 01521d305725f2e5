"""The shipped model, on few steps."""

import numpy as np
import pytest
from plyfile import PlyData

from scoredenoise import mvdd
from scoredenoise.cameras import to_world
from scoredenoise.metrics import chamfer, nearest_squared
from scoredenoise.mvdd.rigs import THRESHOLD
from scoredenoise.shapes.families import FAMILIES, random_member
from scoredenoise.shapes.sampling import sample_surface
from scoredenoise.weights import locate

QUICK = mvdd.Sampling(steps=8)


@pytest.fixture(scope="module")
def model():
    return mvdd.Model()


def surface(mesh, count=2000):
    return sample_surface(mesh, count, np.random.default_rng(0), "random")[0]


def test_it_is_under_10_mb(model):
    assert locate("mvdd").stat().st_size < 10_000_000
    assert (model.size, model.categories) == (64, tuple(FAMILIES))


def test_each_class_gives_a_consistent_shape_of_that_class(model):
    real = [(name, surface(random_member(name, np.random.default_rng(i)))) for name in FAMILIES for i in range(8)]
    for shape in mvdd.generate(3, model=model, sampling=QUICK):
        # Airplanes, the thinnest class, keep about 85% of their pixels. Views drawn without attention keep half.
        assert len(shape.points) > 0.75 * np.sum(shape.maps > THRESHOLD) > 1000
        assert min(real, key=lambda pair: chamfer(pair[1], shape.points))[0] == shape.category


def test_completion_finds_the_hidden_side(model, photo):
    mesh, depth, camera, pose = photo
    shape = mvdd.complete(1000 * depth, camera, model=model, sampling=QUICK)
    points, truth = to_world(shape.points / 1000, pose), surface(mesh, 10_000)
    assert chamfer(points, truth) < 0.5 * chamfer(points[: shape.observed], truth)


def test_denoising_moves_the_points_a_little(model, tmp_path):
    clouds = []
    for denoise in (False, True):
        options = {"denoise": denoise, "model": model, "sampling": QUICK}
        (written,) = mvdd.generate_files(tmp_path / str(denoise), **options)
        clouds.append(np.column_stack([PlyData.read(written.path)["vertex"][axis] for axis in "xyz"]))
    assert 0 < np.median(nearest_squared(*clouds)) < 0.02**2
