"""The shapes that the denoiser trains on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..draws import Rng, chance, weighted
from ..mesh import Mesh
from . import blobs, creatures, finishing, geometric, household, machined


@dataclass(frozen=True)
class Family:
    """A maker of shapes, its share of the corpus, and the chance of each finish."""

    make: Callable[[Rng], Mesh]
    share: float
    cast: float = 0.0
    bend: float = 0.0
    roughen: float = 0.0
    facet: float = 0.0
    coarse: bool = False  # it has large faces, to be split before a warp


FAMILIES = {
    "beast": Family(creatures.beast, 16, bend=0.6, roughen=0.55, facet=0.4),
    "flier": Family(creatures.flier, 4, bend=0.4, roughen=0.3, facet=0.4),
    "figure": Family(creatures.figure, 8, bend=0.6, roughen=0.55, facet=0.4),
    "bust": Family(creatures.bust, 5, bend=0.5, roughen=0.7, facet=0.4),
    "hand": Family(creatures.hand, 1.5, bend=0.7, roughen=0.4, facet=0.4),
    "lump": Family(blobs.lump, 6, bend=0.6, roughen=0.5, facet=0.4),
    "branches": Family(blobs.branches, 3.5, bend=0.4, roughen=0.25, facet=0.3),
    "handles": Family(blobs.handles, 6, bend=0.5, roughen=0.15, facet=0.3),
    "knot": Family(blobs.knot, 2, bend=0.4, roughen=0.15, facet=0.3),
    "block": Family(machined.block, 11, cast=0.25, bend=0.15, coarse=True),
    "housing": Family(machined.housing, 8, cast=0.35, bend=0.1, coarse=True),
    "bracket": Family(machined.bracket, 5, cast=0.3, bend=0.2, coarse=True),
    "shell": Family(machined.shell, 4, cast=0.15, bend=0.4, roughen=0.1, coarse=True),
    "turned": Family(machined.turned, 3.5, cast=0.2, coarse=True),
    "polyhedron": Family(geometric.polyhedron, 6, cast=0.15, bend=0.1, coarse=True),
    "compound": Family(geometric.compound, 5, cast=0.2, bend=0.25, roughen=0.08, coarse=True),
    "scooped": Family(geometric.scooped, 2.5, cast=0.2, bend=0.2, coarse=True),
    "twisted": Family(geometric.twisted, 2.5, cast=0.25),
    "vessel": Family(household.vessel, 4.5, cast=0.2, bend=0.15, roughen=0.1, coarse=True),
    "furniture": Family(household.furniture, 3.5, cast=0.4, bend=0.35, coarse=True),
    "frame": Family(household.frame, 2, cast=0.4, bend=0.2, coarse=True),
    "sheet": Family(household.sheet, 1.5, bend=0.6, roughen=0.3),
}


def random_shape(rng: Rng, family: str | None = None) -> Mesh:
    """One connected surface with a bounding radius of 1 and z up, from a random family or the one named."""
    kind = FAMILIES[family or weighted(rng, {name: entry.share for name, entry in FAMILIES.items()})]
    mesh = finishing.largest_piece(kind.make(rng)).normalised()
    if chance(rng, 0.3):
        mesh = mesh.transformed(np.diag(rng.uniform(0.7, 1, 3))).normalised()
    warps = [warp for warp, p in [(finishing.bend, kind.bend), (finishing.roughen, kind.roughen)] if chance(rng, p)]
    if chance(rng, kind.cast):
        mesh = finishing.largest_piece(finishing.cast(rng, mesh))
    if warps and kind.coarse:
        mesh = finishing.subdivide(mesh)
    for warp in warps:
        mesh = warp(rng, mesh)
    if chance(rng, kind.facet):
        mesh = finishing.facet(rng, mesh)
    return mesh.normalised()
