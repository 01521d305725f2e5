"""Outlines and building blocks for exact boolean modelling, with Manifold."""

from collections.abc import Iterable

import numpy as np
from manifold3d import CrossSection, JoinType, Manifold, OpType
from numpy.typing import ArrayLike

from ..draws import Rng, chance, log_uniform, pick, ring
from ..mesh import Mesh, unit


def to_mesh(solid: Manifold) -> Mesh:
    mesh = solid.to_mesh64()
    return Mesh(np.array(mesh.vert_properties[:, :3]), np.array(mesh.tri_verts))


def union(parts: Iterable[Manifold]) -> Manifold:
    return Manifold.batch_boolean(list(parts), OpType.Add)


def place(solid: Manifold, position: ArrayLike, axis: ArrayLike = (0, 0, 1)) -> Manifold:
    """Move the origin of `solid` to `position`, and turn its z onto `axis`."""
    z = unit(axis)
    x = unit(np.cross(z, np.eye(3)[np.abs(z).argmin()]))
    return solid.transform(np.column_stack([x, np.cross(z, x), z, np.asarray(position)]))


def box(size: ArrayLike, centre: ArrayLike = (0, 0, 0)) -> Manifold:
    return Manifold.cube(np.asarray(size).tolist(), True).translate(np.asarray(centre).tolist())


def rod(start: ArrayLike, end: ArrayLike, radius: float, sides: int = 20, taper: float = 1.0) -> Manifold:
    axis = np.asarray(end) - np.asarray(start)
    return place(Manifold.cylinder(float(np.linalg.norm(axis)), radius, radius * taper, sides), start, axis)


def polygon(points: ArrayLike) -> CrossSection:
    return CrossSection.even_odd([np.asarray(points, dtype=np.float64)])


def grow(section: CrossSection, distance: float) -> CrossSection:
    """Offset outward, or inward if negative, with round corners."""
    return section.offset(distance, JoinType.Round, 2.0, 24)


def fillet(section: CrossSection, radius: float) -> CrossSection:
    """Round the corners, both convex and concave, unless little would be left."""
    rounded = grow(grow(grow(section, -radius), 2 * radius), -radius).simplify(radius / 200)
    return rounded if rounded.area() > 0.6 * section.area() else section


def band(path: np.ndarray, thickness: float) -> CrossSection:
    """A strip along `path` (K, 2)."""
    tangents = unit(np.diff(path, axis=0))
    sides = tangents[:, ::-1] * [-thickness / 2, thickness / 2]
    quads = [np.array([a - s, b - s, b + s, a + s]) for a, b, s in zip(path, path[1:], sides, strict=False)]
    joints = [joint + ring(12) * thickness / 2 for joint in path[1:-1]]
    return CrossSection(quads + joints)


def convex_outline(rng: Rng) -> CrossSection:
    """A rectangle, disc, regular polygon, lever or irregular polygon, about 2 across."""
    kind, aspect = rng.choice(5, p=[0.36, 0.28, 0.1, 0.13, 0.13]), rng.uniform(0.35, 1)
    if kind == 1:
        return CrossSection.circle(1, pick(rng, [24, 40, 64]))
    if kind == 3:
        return CrossSection.hull_points(
            np.r_[ring(32) * aspect * 0.7 - [0.5, 0], ring(32) * rng.uniform(0.2, 0.5) + [0.6, 0]]
        )
    if kind == 0:
        section = CrossSection.square((2, 2 * aspect), True)
    elif kind == 2:
        section = CrossSection.circle(1, pick(rng, [3, 5, 6, 6, 8]))
    else:
        section = CrossSection.hull_points(ring(6) + rng.normal(0, 0.22, (6, 2)))
    return fillet(section, log_uniform(rng, 0.05, 0.3)) if chance(rng, 0.5) else section


def outline(rng: Rng) -> CrossSection:
    """Any plane shape about 2 across: convex, compound, lobed or toothed."""
    kind = rng.choice(4, p=[0.4, 0.38, 0.11, 0.11])
    if kind == 0:
        return convex_outline(rng)
    if kind == 1:
        section = convex_outline(rng).scale((0.85, 0.85))
        for _ in range(rng.integers(1, 5)):
            other = convex_outline(rng).scale([rng.uniform(0.25, 0.7)] * 2).rotate(pick(rng, [0, 0, 90, 90, 30, 45]))
            other = other.translate((unit(rng.normal(size=2)) * rng.uniform(0.55, 0.9)).tolist())
            section = section + other if chance(rng, 0.55) or (section - other).area() < 0.6 else section - other
        return fillet(section, log_uniform(rng, 0.04, 0.2)) if chance(rng, 0.5) else section
    if kind == 2:
        angles = np.arange(96) * 2 * np.pi / 96
        lobes = sum(rng.uniform(0.05, 0.2) * np.cos(k * angles + rng.uniform(0, 7)) for k in rng.integers(2, 7, 2))
        return polygon(ring(96) * (0.85 + np.reshape(lobes, (-1, 1))))
    count = int(log_uniform(rng, 3, 22))
    root = max(1 - rng.uniform(1.5, 3) / count, 0.4)
    tooth = pick(rng, [[1, root], [1, 1, root, root]])
    return polygon(ring(count * len(tooth)) * np.tile(tooth, count)[:, None])


def prism(rng: Rng, section: CrossSection, height: float) -> Manifold:
    """`section` extruded about z = 0: plain, drafted or, if it is convex, with chamfered or rounded rims."""
    hull = section.hull()
    if hull.area() > 1.001 * section.area() or chance(rng, 0.5):
        draft = rng.uniform(0.6, 0.95) if chance(rng, 0.15) else 1.0
        return Manifold.extrude(section, height, scale_top=(draft, draft)).translate((0, 0, -height / 2))
    corners = hull.to_polygons()[0]
    centre, half = corners.mean(axis=0), np.ptp(corners, axis=0) / 2
    edge = min(height / 2, half.min()) * rng.uniform(0.15, 0.9)
    layers = []
    for angle in np.linspace(0, np.pi / 2, pick(rng, [2, 6, 6])):
        inset = centre + (corners - centre) * (1 - edge * (1 - np.cos(angle)) / half)
        level = np.full(len(inset), height / 2 - edge * (1 - np.sin(angle)))
        layers += [np.column_stack([inset, level]), np.column_stack([inset, -level])]
    return Manifold.hull_points(np.concatenate(layers))
