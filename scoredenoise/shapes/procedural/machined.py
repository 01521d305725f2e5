"""Engineering parts: milled blocks, cast housings, brackets and turned pieces."""

import numpy as np
from manifold3d import Manifold

from ..draws import Rng, chance, direction, log_uniform, pick, ring
from ..mesh import Mesh, unit
from ..sampling import sample_surface
from .solids import band, box, convex_outline, fillet, grow, outline, place, polygon, prism, rod, to_mesh, union


def block(rng: Rng) -> Mesh:
    """A thick extrusion, shaped from a second side or by large curved cuts, then drilled and milled."""
    solid = prism(rng, outline(rng), log_uniform(rng, 0.35, 1.8))
    for _ in range(rng.integers(4)):
        axis, kind = np.eye(3)[rng.integers(3)], rng.integers(4)
        if kind == 0:
            other = prism(rng, outline(rng), rng.uniform(0.5, 2)).scale([rng.uniform(0.4, 0.9)] * 3)
            solid += place(other, rng.uniform(-0.5, 0.5, 3), axis)
        elif kind == 1:
            solid = _cut(solid, solid ^ place(prism(rng, outline(rng), 4), rng.uniform(-0.2, 0.2, 3), axis))
        elif kind == 2:
            radius = log_uniform(rng, 0.4, 2)
            centre = unit(np.cross(axis, direction(rng))) * (radius + rng.uniform(0, 0.5))
            solid = _cut(solid, solid - rod(centre - 3 * axis, centre + 3 * axis, radius, 72))
        else:
            solid = _cut(
                solid, solid.trim_by_plane(unit(np.cross(axis, direction(rng))).tolist(), -rng.uniform(0.3, 0.8))
            )
    return _with_features(rng, solid, int(rng.integers(8)))


def housing(rng: Rng) -> Mesh:
    """A thin-walled case or cover, with a flange, ribs, bosses and ports."""
    section = convex_outline(rng) if chance(rng, 0.6) else fillet(outline(rng), 0.15)
    height, wall = log_uniform(rng, 0.3, 1.8), log_uniform(rng, 0.035, 0.15)
    outer = prism(rng, section, height)
    low, high = np.reshape(outer.bounding_box(), (2, 3))
    inner = outer.scale((1 - 2 * wall / (high - low)).clip(0.3).tolist())
    opening = Manifold.extrude(grow(section, -wall), height)
    solid = _cut(outer, outer - inner - opening.translate((0, 0, -height * rng.choice([0, 0, 0, 0.55]))), 0.02)
    solid = solid.trim_by_plane((0, 0, -1), -height * 0.3)
    if chance(rng, 0.55):
        rim = grow(section, rng.uniform(0.1, 0.35)) - grow(section, -wall / 2)
        solid += Manifold.extrude(rim, wall * rng.uniform(1, 2)).translate((0, 0, height * 0.3 - wall * 0.9))
    for _ in range(rng.integers(3)):
        rib = box((4, wall, height * rng.uniform(0.4, 1.5)), (0, rng.uniform(-0.5, 0.5), -height / 2))
        solid += rib.rotate((0, 0, pick(rng, [0, 90, 45]))) ^ outer.scale((0.99, 0.99, 0.99))
    return _with_features(rng, solid, int(rng.integers(1, 8)))


def shell(rng: Rng) -> Mesh:
    """A curved thin wall, cut open: a hood, a pipe or a moulded cover."""
    wall = log_uniform(rng, 0.03, 0.13)
    centres, radii = rng.normal(0, 0.35, (rng.integers(1, 5), 3)), rng.uniform(0.4, 0.8, 4)
    stretch = rng.uniform(0.75, 1.25, 3).tolist()

    def body(inset: float) -> list[Manifold]:
        return [Manifold.sphere(r - inset, 40).translate(c.tolist()) for c, r in zip(centres, radii, strict=False)]

    join = pick(rng, [union, Manifold.batch_hull])
    solid = (join(body(0)) - join(body(wall))).scale(stretch)
    if chance(rng, 0.3):
        section = convex_outline(rng)
        solid = prism(rng, section - grow(section, -wall), rng.uniform(0.8, 3))
    for _ in range(rng.integers(1, 3)):
        solid = _cut(solid, solid.trim_by_plane(direction(rng).tolist(), -rng.uniform(0, 0.4)), 0.2)
    return _with_features(rng, solid, int(rng.integers(4)))


def bracket(rng: Rng) -> Mesh:
    """A flat or folded plate with cut-outs."""
    wall = log_uniform(rng, 0.035, 0.22)
    if chance(rng, 0.3):
        return _with_features(rng, prism(rng, outline(rng), wall), int(rng.integers(2, 7)))
    turns = np.radians(rng.choice([-90, 90, 90, 45, -45, 30], rng.integers(2, 6)).cumsum())
    path = (np.column_stack([np.cos(turns), np.sin(turns)]) * rng.uniform(0.4, 1.2, (len(turns), 1))).cumsum(axis=0)
    path = np.r_[[[0, 0]], path]
    section = band(path - path.mean(axis=0), wall)
    if chance(rng, 0.5):
        section = grow(grow(section, 0.12), -0.12)
    solid = prism(rng, section, rng.uniform(0.4, 1.6))
    if chance(rng, 0.5):
        solid = _cut(solid, solid ^ place(prism(rng, convex_outline(rng), 6), (0, 0, 0), np.eye(3)[rng.integers(2)]))
    if chance(rng, 0.3):
        solid += Manifold.extrude(polygon(path[:3] - path.mean(axis=0)), wall)
    return _with_features(rng, solid, int(rng.integers(1, 7)))


def turned(rng: Rng) -> Mesh:
    """A stepped shaft, pulley, flange or nozzle."""
    count = rng.integers(2, 7)
    heights = np.r_[0, np.cumsum(rng.dirichlet(np.full(count, 2.0)))] * log_uniform(rng, 0.6, 3)
    radii = np.repeat(rng.uniform(0.3, 1, count), 2) * np.where(rng.random(2 * count) < 0.25, 0.75, 1)
    side = np.column_stack([radii, np.repeat(heights, 2)[1:-1] - heights[-1] / 2])
    bore = radii.min() * rng.uniform(0.3, 0.85) if chance(rng, 0.6) else -0.3
    section = polygon(np.r_[side, [[bore, side[-1, 1]], [bore, side[0, 1]]]])
    if chance(rng, 0.5):
        section = fillet(section, log_uniform(rng, 0.025, 0.1))
    solid = Manifold.revolve(section, pick(rng, [32, 48, 64]))
    if chance(rng, 0.5):
        tool = pick(rng, [rod((0, 0, -2), (0, 0, 2), rng.uniform(0.06, 0.16)), box((0.5, rng.uniform(0.08, 0.25), 4))])
        tool, copies = tool.translate((radii.max() * rng.uniform(0.7, 1), 0, 0)), rng.integers(2, 9)
        solid = _cut(solid, solid - union(tool.rotate((0, 0, 360 * i / copies)) for i in range(copies)))
    return _with_features(rng, solid, int(rng.integers(3)))


def _cut(before: Manifold, after: Manifold, least: float = 0.3) -> Manifold:
    """Accept a cut only if it leaves this share of the volume."""
    return after if after.volume() > least * before.volume() else before


def _with_features(rng: Rng, solid: Manifold, count: int) -> Mesh:
    """Put `count` features, or patterns of them, at random places on the surface and square to it."""
    points, normals = sample_surface(to_mesh(solid), count + 1, rng, "random")
    for point, normal in zip(points[1:], normals[1:], strict=True):
        size = log_uniform(rng, 0.06, 0.42)
        added, removed = pick(rng, [_hole, _hole, _boss, _boss, _pocket, _pocket, _rib])(rng, size)
        spots = _pattern(rng, size)
        added, removed = (
            place(union(part.translate((*s, 0)) for s in spots), point, normal) for part in (added, removed)
        )
        solid = _cut(solid, solid + added - removed, 0.5)
    return to_mesh(solid)


def _pattern(rng: Rng, size: float) -> np.ndarray:
    """Where copies of a feature go, (K, 2): alone, in a row or round a circle."""
    if size > 0.2 or chance(rng, 0.4):
        return np.zeros((1, 2))
    count, pitch = int(rng.integers(2, 6)), size * rng.uniform(2.6, 4.5)
    if chance(rng, 0.5):
        return ring(count, np.pi / 4) * pitch * 0.8
    return np.outer(np.arange(count) - (count - 1) / 2, np.eye(2)[rng.integers(2)]) * pitch


def _hole(rng: Rng, size: float) -> tuple[Manifold, Manifold]:
    """Each feature is (material added, material removed), on a surface at z = 0 that faces up."""
    hole = rod((0, 0, 0.2), (0, 0, -float(rng.choice([0.3, 0.6, 3]))), size * 0.8, 28)
    if chance(rng, 0.35):
        hole += rod((0, 0, 0.1), (0, 0, -size / 2), size * 1.3, 28, pick(rng, [1, 0.6]))
    return Manifold(), hole


def _boss(rng: Rng, size: float) -> tuple[Manifold, Manifold]:
    height = log_uniform(rng, 0.08, 0.6)
    boss = prism(rng, polygon(ring(32) * size), height + 0.06).translate((0, 0, height / 2 - 0.03))
    bore = rod((0, 0, height + 0.01), (0, 0, -rng.uniform(0, 0.8)), size * rng.uniform(0.4, 0.8), 28)
    return boss, bore if chance(rng, 0.65) else Manifold()


def _pocket(rng: Rng, size: float) -> tuple[Manifold, Manifold]:
    """A pocket, slot or window; or the same outline raised as a pad."""
    section = convex_outline(rng).scale((size * pick(rng, [1.3, 1.3, 4]), size * 1.3))
    tool = prism(rng, section, log_uniform(rng, 0.12, 1.2))
    return (tool, Manifold()) if chance(rng, 0.3) else (Manifold(), tool)


def _rib(rng: Rng, size: float) -> tuple[Manifold, Manifold]:
    length, height = rng.uniform(0.3, 0.8), rng.uniform(0.1, 0.5)
    side = polygon([[-length, -0.03], [length, -0.03], [length * rng.uniform(-0.9, 1), height], [-length, height]])
    return Manifold.extrude(side, max(size * 0.4, 0.05)).rotate((90, 0, pick(rng, [0, 90]))), Manifold()
