import numpy as np
import pytest


@pytest.fixture(scope="session")
def sphere():
    """Points on the unit sphere, and the same with noise of this deviation."""

    def make(count, noise):
        rng = np.random.default_rng(0)
        clean = rng.normal(size=(count, 3))
        clean /= np.linalg.norm(clean, axis=1, keepdims=True)
        return clean + rng.normal(0, noise, clean.shape), clean

    return make
