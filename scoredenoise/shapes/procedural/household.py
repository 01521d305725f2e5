"""Vessels, furniture, frames and open sheets."""

from itertools import pairwise, product

import numpy as np
from manifold3d import CrossSection, Manifold
from scipy.interpolate import CubicSpline

from ..draws import Rng, chance, direction, log_uniform, pick, ring, waves
from ..mesh import Mesh
from .solids import band, box, convex_outline, outline, place, polygon, prism, rod, to_mesh, union


def vessel(rng: Rng) -> Mesh:
    """A cup, bowl, vase or bottle, hollow or closed, perhaps with handles and a spout."""
    height, knots = log_uniform(rng, 0.6, 2.6), rng.integers(2, 7)
    along = np.linspace(0, 1, 24)
    radii = CubicSpline(np.linspace(0, 1, knots), rng.uniform(0.3, 0.9, knots), bc_type="natural")(along).clip(0.18)
    side = np.r_[[[-0.1, 0]], np.column_stack([radii, along * height])]
    filled, wall = polygon(np.r_[side, [[-0.1, height]]]), log_uniform(rng, 0.03, 0.12)
    hollow = chance(rng, 0.75)
    section = band(side, wall) if hollow else filled
    if chance(rng, 0.4):
        section += polygon(side[-1] + ring(16) * wall * rng.uniform(0.7, 1.3))
    solid, cavity = Manifold.revolve(section.simplify(0.002), 48), Manifold.revolve(filled, 48)
    for angle in [0, 180][: rng.integers(3)]:
        grip = polygon(ring(14) * rng.uniform(0.04, 0.1, 2) + [min(height, 1.4) * rng.uniform(0.22, 0.35), 0])
        handle = place(Manifold.revolve(grip, 32), (radii[12] + 0.08, 0, height / 2), (0, 1, 0))
        solid += handle.rotate((0, 0, angle)) - cavity
    if chance(rng, 0.2):
        solid += rod((0, 0, height * 0.3), (0, 1.2, height * 0.9), 0.2, 24, 0.4) - cavity
    return to_mesh(solid)


def furniture(rng: Rng) -> Mesh:
    """A slab on legs, with rails, shelves, a back or arms."""
    half, height = rng.uniform(0.4, [0.9, 0.6]), rng.uniform(0.5, 1.1)
    slab, post, sides = log_uniform(rng, 0.04, 0.25), log_uniform(rng, 0.04, 0.11), pick(rng, [4, 4, 16])
    top = CrossSection.square((2 * half + 3 * post).tolist(), True)
    top = (top + convex_outline(rng)).hull() if chance(rng, 0.25) else top
    parts = [prism(rng, top, slab)]
    corners = np.array([[1, 1, 0], [1, -1, 0], [-1, -1, 0], [-1, 1, 0]]) * [*half, 0]
    feet = corners * rng.uniform(1, 1.25) - [0, 0, height]
    taper = rng.uniform(0.6, 1)
    parts += [rod(corner, foot, post, sides, taper) for corner, foot in zip(corners, feet, strict=True)]
    joints = corners + (feet - corners) * rng.uniform(0.15, 0.75)
    if chance(rng, 0.55):
        parts += [rod(a, b, post * 0.7, sides) for a, b in pairwise([*joints, joints[0]])]
    elif chance(rng, 0.4):
        parts.append(box((*(2 * joints[0, :2]), slab * 0.7), (0, 0, joints[0, 2])))
    if chance(rng, 0.7):
        rise = np.array([0, -rng.uniform(0, 0.25), rng.uniform(0.6, 1.2)])
        bars = np.linspace(corners[1], corners[2], rng.integers(2, 7))
        parts += [rod(bar, bar + rise, post * 0.8, sides) for bar in bars]
        share = rng.uniform(0.15, 1)
        panel = prism(rng, CrossSection.square((2 * half[0] + 2 * post, share * rise[2]), True), max(slab, 1.8 * post))
        lean = np.degrees(np.arctan2(rise[2], rise[1]))
        parts.append(panel.rotate((lean, 0, 0)).translate((bars.mean(axis=0) + rise * (1 - share / 2)).tolist()))
        for front, back in [(0, 1), (3, 2)] if chance(rng, 0.35) else []:
            elbow = corners[front] + [0, 0, 0.4 * rise[2]]
            parts += [
                rod(corners[front], elbow, post, sides),
                rod(elbow, corners[back] + 0.4 * rise, post * 1.1, sides),
            ]
    return to_mesh(union(parts))


def frame(rng: Rng) -> Mesh:
    """Rods, slabs, wheels and balls joined end to end: tools, toys, pipework and trusses."""
    radius, sides, square = log_uniform(rng, 0.04, 0.2), pick(rng, [4, 6, 20, 20]), chance(rng, 0.5)
    joints, parts = [np.zeros(3)], []
    for _ in range(rng.integers(3, 12)):
        start = pick(rng, joints)
        heading = np.eye(3)[rng.integers(3)] * rng.choice([-1, 1]) if square else direction(rng)
        end = start + heading * rng.uniform(0.4, 1.1)
        joints.append(end)
        parts.append(rod(start - heading * radius / 2, end, radius * rng.uniform(0.7, 1.3), sides))
        if chance(rng, 0.35):
            size = rng.uniform(0.25, 0.6)
            parts.append(place(prism(rng, outline(rng).scale((size, size)), log_uniform(rng, 0.06, 0.4)), end, heading))
        elif chance(rng, 0.5):
            parts.append(Manifold.sphere(radius * rng.uniform(1.2, 2.2), 24).translate(end.tolist()))
    return to_mesh(union(parts))


def sheet(rng: Rng) -> Mesh:
    """One open surface with a border: terrain, drapery, a corrugated or folded panel."""
    size = 72
    plane = np.array(list(product(np.linspace(-1, 1, size), repeat=2)))
    height = np.zeros(len(plane))
    for _ in range(rng.integers(4)):
        wavelength = log_uniform(rng, 0.3, 3)
        swell = waves(rng, plane * [1, pick(rng, [1, 1, 0.15, 0])], wavelength)[:, 0]
        height += pick(rng, [swell, swell, np.abs(swell), swell.clip(-0.4, 0.4)]) * wavelength * rng.uniform(0.03, 0.12)
    cells = np.arange(size * size).reshape(size, size)[:-1, :-1].reshape(-1, 1)
    faces = np.r_[cells + np.array([0, size, 1]), cells + np.array([1, size, size + 1])]
    if chance(rng, 0.5):
        faces = faces[np.linalg.norm(plane[faces].mean(axis=1), axis=1) < 1]
    return Mesh(np.column_stack([plane * [1, rng.uniform(0.5, 1)], height]), faces)
