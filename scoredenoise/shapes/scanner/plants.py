"""Plants as heaps of loose leaves, in metres with z up."""

import numpy as np
from numpy.typing import ArrayLike

from ..draws import Rng, chance, log_uniform, pick
from ..mesh import Mesh, concatenate, unit

MOST_LEAVES = 12_000


def roadside(rng: Rng, half_width: float) -> Mesh:
    """Bushes, hedges and tall trees beside a road along x."""
    plants = []
    for _ in range(rng.integers(4, 24)):
        radii = log_uniform(rng, 0.5, 3) * rng.uniform(0.7, 1.3, 3)
        if chance(rng, 0.3):
            radii = np.append(rng.permutation([rng.uniform(2, 6), rng.uniform(0.5, 1.2)]), rng.uniform(0.8, 2))
        side = pick(rng, [-1, 1]) * max(radii[1] + 2, half_width * rng.uniform(0.5, 1.1))
        plants.append(crown(rng, [rng.normal(0, 15), side, radii[2] * pick(rng, [0.5, 0.8, 2])], radii))
    return concatenate(plants)


def crown(rng: Rng, centre: ArrayLike, radii: np.ndarray) -> Mesh:
    """Leaves that fill an ellipsoid, sparse enough for many rays to go deep."""
    count, size = 4000, np.cbrt(np.prod(radii))
    places = unit(rng.normal(size=(count, 3))) * np.cbrt(rng.random((count, 1)))
    if chance(rng, 0.5):
        places = rng.choice(places[: rng.integers(15, 200)], count) + rng.normal(0, rng.uniform(0.06, 0.2), (count, 3))
    return _leaves(rng, centre + places * radii, size * log_uniform(rng, 0.012, 0.05))


def thicket(rng: Rng, centre: ArrayLike, radii: np.ndarray) -> Mesh:
    """A round or square bush of leafy twigs, so dense that rays stop within 5 to 30 cm."""
    depth, volume = log_uniform(rng, 0.05, 0.3), 6 * np.prod(radii)
    # A leaf of deviation s shades 0.87 s^2 on average.
    size = max(log_uniform(rng, 0.015, 0.05), np.sqrt(volume / (0.87 * depth * MOST_LEAVES)))
    count = int(volume / (0.87 * depth * size**2))
    twigs = rng.uniform(-1, 1, (int(count / log_uniform(rng, 1, 40)) + 30, 3))
    twigs = twigs[np.linalg.norm(twigs, log_uniform(rng, 2, 10), axis=1) < 1]
    lumps = rng.normal(0, log_uniform(rng, 0.03, 0.2), (6, 3))
    twigs = twigs * radii + np.sin(twigs * radii @ rng.normal(0, 2, (3, 6)) + rng.uniform(0, 7, 6)) @ lumps / 2
    return _leaves(rng, centre + rng.normal(rng.choice(twigs, count), log_uniform(rng, 0.03, 0.12)), size)


def _leaves(rng: Rng, places: np.ndarray, size: float) -> Mesh:
    corners = places[:, None] + rng.normal(0, size, (len(places), 3, 3))
    return Mesh(corners.reshape(-1, 3), np.arange(3 * len(places)).reshape(-1, 3))
