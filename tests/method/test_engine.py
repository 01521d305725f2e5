import numpy as np
import pytest
import torch

from scoredenoise.columns import record_type
from scoredenoise.errors import InputError
from scoredenoise.model.engine import Engine, ModelOptions, Observations, unmoved
from scoredenoise.ops import backends, neighbours


@pytest.fixture(scope="module")
def sphere():
    rng = np.random.default_rng(0)
    clean = rng.normal(size=(3000, 3))
    return rng.normal(clean / np.linalg.norm(clean, axis=1, keepdims=True), 0.03)


def error(points):
    return np.sqrt(np.mean((np.linalg.norm(points, axis=1) - 1) ** 2))


@pytest.mark.parametrize("model", ["default", "fast"])
def test_shipped_models_find_a_sphere(sphere, model):
    engine = Engine(model)
    found = engine.run(Observations(sphere), ModelOptions(normals=True))
    assert error(found.points) < 0.3 * error(sphere)
    assert np.median(found.spacing) == pytest.approx(np.sqrt(4 * np.pi / 3000), rel=0.2)
    assert np.abs((found.normals * found.points).sum(1)).mean() > 0.99
    assert engine.path.stat().st_size < 5e6


def test_the_torch_code_of_the_gpu_path_gives_the_kernels_result(sphere, monkeypatch):
    given, engine = Observations(sphere), Engine("default", "cpu")
    expected = engine.run(given, ModelOptions())
    monkeypatch.setattr(backends, "on_numba", lambda tensor: False)
    engine.search = neighbours.search_plain
    np.testing.assert_allclose(engine.run(given, ModelOptions()).points, expected.points, atol=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_gives_the_cpu_result(sphere):
    points = np.concatenate([sphere, sphere[:50], [[1e3, 0, 0]]]) + 5e5
    cpu, cuda = (Engine("default", device).run(Observations(points), ModelOptions()) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(cuda.points, cpu.points, atol=5e-4, rtol=0)
    assert np.array_equal(cuda.stray, cpu.stray)


def test_the_result_does_not_depend_on_the_order_of_the_rows(sphere):
    engine, order = Engine("fast"), np.random.default_rng(1).permutation(len(sphere))
    shuffled, plain = (engine.run(Observations(points), ModelOptions()).points for points in (sphere[order], sphere))
    np.testing.assert_allclose(shuffled, plain[order], atol=1e-4)


@pytest.mark.parametrize("options", [ModelOptions(), ModelOptions(normals=True)])
def test_an_unmoved_estimate_has_the_columns_of_a_real_one(sphere, options):
    given = Observations(sphere)
    assert record_type(unmoved(given, options)) == record_type(Engine("fast").run(given, options))


def test_a_weights_file_that_was_replaced_is_loaded_again(tmp_path):
    for name, width in ("fast", 32), ("default", 64):
        (tmp_path / "a").write_bytes(Engine(name).path.read_bytes())
        assert Engine(tmp_path / "a").model.network.config.width == width


@pytest.mark.parametrize("device", ["cuda:99", "abacus", "meta"])
def test_a_device_that_cannot_run_is_named(device):
    with pytest.raises(InputError, match=device):
        Engine("fast", device)
