import numpy as np
import pytest

from scoredenoise.report import Sampler, write_report
from scoredenoise.report.rows import Fate


@pytest.fixture(scope="session")
def sphere():
    """Points on the unit sphere, and the same with noise of this deviation."""

    def make(count, noise):
        rng = np.random.default_rng(0)
        clean = rng.normal(size=(count, 3))
        clean /= np.linalg.norm(clean, axis=1, keepdims=True)
        return clean + rng.normal(0, noise, clean.shape), clean

    return make


@pytest.fixture
def report(tmp_path):
    """Write the page for points before and after, and give its path. `sensor` says that they are its grid."""
    pytest.importorskip("plotly")

    def make(before, after, fates=Fate.DENOISED, sensor=None, **texts):
        sampler = Sampler()
        sampler.add(before, after, fates)
        sampler.sensor, sampler.gridded = sensor, sensor is not None
        write_report(tmp_path / "a.html", sampler, **{"title": "a.ply", **texts})
        return tmp_path / "a.html"

    return make
