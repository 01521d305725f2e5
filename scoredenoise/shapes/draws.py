"""Random numbers, directions and smooth functions for procedural shapes and scans."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from .mesh import unit

Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def chance(rng: Rng, probability: float) -> bool:
    return rng.random() < probability


def pick[T](rng: Rng, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def weighted[T](rng: Rng, weights: dict[T, float]) -> T:
    """A key, drawn in proportion to its value."""
    shares = np.array(list(weights.values()))
    return list(weights)[rng.choice(len(shares), p=shares / shares.sum())]


def direction(rng: Rng) -> np.ndarray:
    return unit(rng.normal(size=3))


def rotation(rng: Rng) -> np.ndarray:
    """A uniformly random rotation matrix."""
    return Rotation.from_quat(rng.normal(size=4)).as_matrix()


def waves(rng: Rng, points: np.ndarray, wavelength: float, channels: int = 1) -> np.ndarray:
    """Smooth random functions of `points` (N, D), as (N, channels), with mean 0 and deviation about 1."""
    count = 16
    frequencies = unit(rng.normal(size=(count, points.shape[1]))) * rng.uniform(0.6, 1.4, (count, 1)) / wavelength
    phases = (2 * np.pi * (points @ frequencies.T + rng.random(count))).astype(np.float32)
    return np.sin(phases) @ rng.normal(scale=np.sqrt(2 / count), size=(count, channels))


def ring(count: int, phase: float = 0.0) -> np.ndarray:
    """`count` points (N, 2) spread evenly round the unit circle."""
    angles = phase + np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.cos(angles), np.sin(angles)])
