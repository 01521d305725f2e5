"""Tables: dining, coffee and side tables, and desks. Sizes are in metres."""

import numpy as np

from ..draws import weighted
from ..mesh import Mesh
from .legs import crossed_legs, four_legs, runners
from .parts import PLATES, bar, mirrored, pedestal, slab


def table(rng: np.random.Generator) -> list[Mesh]:
    """The parts of a random table."""
    form = weighted(rng, {"square": 5.5, "rounded": 2, "round": 2.5})
    outline, inset = PLATES[form]
    x = rng.uniform(0.35, 0.8)
    z = x if rng.random() < (0.7 if form == "round" else 0.2) else min(x, rng.uniform(0.25, 0.5))
    height = rng.uniform(0.35, 0.5) if rng.random() < 0.3 else rng.uniform(0.6, 0.8)
    top = slab(height, height + rng.uniform(0.04, 0.09), (x, z), outline)
    if rng.random() < (0.2 if z > 0.7 * x else 0) + 0.35 * (form == "round"):
        return [top, *pedestal(rng, height, z * rng.uniform(0.65, 0.9), rng.uniform(0.04, 0.1))]
    inset *= rng.uniform(0.85, 1)
    return [top, *_base(rng, x * inset, z * inset, height + 0.02)]


def _base(rng: np.random.Generator, x: float, z: float, height: float) -> list[Mesh]:
    radius = rng.uniform(0.028, 0.052)
    corner = (x - radius, z - radius, height, radius)
    kind = weighted(rng, {"legs": 52, "runners": 10, "crossed": 8, "desk": 20, "trestles": 10})
    if kind == "legs":
        apron = [slab(height - rng.uniform(0.08, 0.18), height, corner[:2])] if rng.random() < 0.4 else []
        return four_legs(rng, *corner) + apron + _shelf(rng, *corner[:3], chance=0.2)
    if kind == "runners":
        return runners(rng, *corner)
    if kind == "crossed":
        return crossed_legs(*corner)
    return _desk(rng, x, z, height) if kind == "desk" else _trestles(rng, *corner)


def _shelf(rng: np.random.Generator, x: float, z: float, height: float, chance: float) -> list[Mesh]:
    level = height * rng.uniform(0.2, 0.5)
    return [slab(level, level + 0.04, (x, z))] if rng.random() < chance else []


def _desk(rng: np.random.Generator, x: float, z: float, height: float) -> list[Mesh]:
    """Side panels or cabinets, with a shelf or a rear panel between them."""
    half = x * rng.uniform(0.18, 0.3) if rng.random() < 0.4 else rng.uniform(0.022, 0.04)
    rear = [slab(height * rng.uniform(0.1, 0.6), height, (x, 0.02), z=0.02 - z)] if rng.random() < 0.5 else []
    return mirrored(slab(0, height, (half, z), x=x - half)) + (rear or _shelf(rng, x, z, height, chance=0.5))


def _trestles(rng: np.random.Generator, x: float, z: float, height: float, radius: float) -> list[Mesh]:
    """An upright on a long foot at each end, and a beam between them."""
    x, level = x * rng.uniform(0.7, 1), height * rng.uniform(0.15, 0.55)
    ends = mirrored(slab(0, height, (radius, rng.uniform(0.05, 0.14)), x=x), slab(0, 2 * radius, (radius, z), x=x))
    return [*ends, bar([(-x, level, 0), (x, level, 0)], radius, across=(0, 1, 0))]
