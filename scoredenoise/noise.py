"""The benchmark's six noise models. Each is drawn at scale 1, then multiplied by s = level% of the bounding radius."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .shapes.mesh import bounding_sphere, unit

COVARIANCE = np.array([[1, -1 / 2, -1 / 4], [-1 / 2, 1, -1 / 4], [-1 / 4, -1 / 4, 1]])
STEPS = np.concatenate([np.zeros((4, 3)), np.eye(3), -np.eye(3)])  # ten, equally likely


@dataclass(frozen=True)
class NoiseModel:
    draw: Callable[[np.random.Generator, int], np.ndarray]  # offsets (N, 3) at s = 1
    deviation: float  # on each axis that it moves, at s = 1


MODELS = {
    "gaussian": NoiseModel(lambda rng, n: rng.normal(size=(n, 3)), 1.0),
    "anisotropic": NoiseModel(lambda rng, n: rng.normal(size=(n, 3)) @ np.linalg.cholesky(COVARIANCE).T, 1.0),
    "unidirectional": NoiseModel(lambda rng, n: rng.normal(size=(n, 1)) * [1, 0, 0], 1.0),
    "laplace": NoiseModel(lambda rng, n: rng.laplace(size=(n, 3)), 2**0.5),
    "uniform": NoiseModel(lambda rng, n: unit(rng.normal(size=(n, 3))) * np.cbrt(rng.random((n, 1))), 0.2**0.5),
    "discrete": NoiseModel(lambda rng, n: rng.choice(STEPS, n), 0.2**0.5),
}


def add_noise(points: np.ndarray, kind: str, level: float, rng: np.random.Generator) -> np.ndarray:
    """A noisy copy of finite `points` (N, 3), with s = `level`% of their bounding radius."""
    if kind not in MODELS:
        raise InputError(f"unknown noise '{kind}': choose from {', '.join(MODELS)}")
    if not 0 <= level < np.inf:
        raise InputError(f"the noise level is a percentage of 0 or more, not {level}")
    return points + level / 100 * bounding_sphere(points)[1] * MODELS[kind].draw(rng, len(points))
