"""Leg frames that chairs and tables share. Sizes are in metres, and `x` and `z` place the top of a corner leg."""

import numpy as np

from ..draws import weighted
from ..mesh import Mesh
from .parts import ROD, SQUARE, bar, mirrored


def four_legs(rng: np.random.Generator, x: float, z: float, height: float, radius: float) -> list[Mesh]:
    """Straight or splayed, plain or tapered, and sometimes joined by stretchers."""
    outline = SQUARE if rng.random() < 0.6 else ROD
    splay = rng.uniform(0.04, 0.2) * height * (rng.random() < 0.4)
    top = np.array([x - splay / 2, height, z - splay / 2])
    foot = np.array([x + splay / 2, 0, z + splay / 2])
    radii = [[max(0.018, radius * rng.uniform(0.6, 1))], [radius]]
    rear = np.array([1, 1, -1])
    parts = mirrored(bar([foot, top], radii, outline), bar([foot * rear, top * rear], radii, outline))
    joint, thickness = foot + (top - foot) * rng.uniform(0.25, 0.55), max(0.017, 0.7 * radius)
    stretchers = weighted(rng, {"none": 6, "sides": 1, "H": 1.5, "box": 1.5})
    if stretchers != "none":
        parts += mirrored(bar([joint, joint * rear], thickness, outline))
    for depth in {"H": [0], "box": [1, -1]}.get(stretchers, []):
        parts.append(bar([joint * [1, 1, depth], joint * [-1, 1, depth]], thickness, outline, across=(0, 1, 0)))
    return parts


def runners(rng: np.random.Generator, x: float, z: float, height: float, radius: float) -> list[Mesh]:
    """A frame on each side that runs along the floor: a closed loop, or a cantilever with no rear upright."""
    uprights = [z, -z] if rng.random() < 0.6 else [z]
    parts = [bar([(x, 0, end), (x, height, end)], radius) for end in uprights]
    floor = bar([(x, radius, -z - radius), (x, radius, z + radius)], radius)
    tie = [bar([(-x, radius, -z), (x, radius, -z)], radius, across=(0, 1, 0))] if len(uprights) == 1 else []
    return mirrored(floor, *parts) + tie


def crossed_legs(x: float, z: float, height: float, radius: float) -> list[Mesh]:
    """An X on each side, and a bar between their middles."""
    crosses = mirrored(*(bar([(x, 0, end), (x, height - radius, -end)], radius) for end in (z, -z)))
    return [*crosses, bar([(-x, height / 2, 0), (x, height / 2, 0)], radius, across=(0, 1, 0))]
