"""Random places to scan, in metres with z up. Parts may overlap, since rays see only the outside."""

import numpy as np
from manifold3d import Manifold
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from ..draws import Rng, chance, log_uniform, pick, rotation, waves
from ..mesh import Mesh, concatenate, unit
from ..procedural import random_shape
from ..procedural.solids import box, rod, to_mesh, union

FACE_BUDGET = 120_000  # for the copies of procedural shapes in one scene


def street(rng: Rng) -> Mesh:
    """A road along x, with kerbs, house fronts, parked objects, poles, wires and trees."""
    half = rng.uniform(4, 14)
    parts = [_ground(rng, 90), *_objects(rng, 14, (22, half), (0.5, 2.2), clear=2.0)]
    solids = []
    for side in (-1, 1):
        solids.append(box((120, 5, rng.uniform(0.1, 0.4)), (0, side * half, 0)))
        for x in np.arange(-42, 43, 12):
            if chance(rng, 0.8):
                solids += [s.rotate((0, 0, 90 - 90 * side)).translate((x, side * half, 0)) for s in _house(rng)]
        tops = np.column_stack([np.arange(-30, 31, 10), np.full(7, side * (half - 1.5)), np.full(7, rng.uniform(2, 7))])
        solids += [rod(top * [1, 1, 0], top, log_uniform(rng, 0.03, 0.3), 14) for top in tops]
        solids += _wires(rng, tops)
        parts += [_foliage(rng, top, rng.uniform(0.8, 2.2, 3)) for top in tops if chance(rng, 0.15)]
    if chance(rng, 0.7):
        parts.append(_plants(rng, half))
    return concatenate(parts + [to_mesh(solid) for solid in solids])


def yard(rng: Rng) -> Mesh:
    """A road between plain walls, with what is easily taken for noise: small relief, railings, steps and debris."""
    length, solids = pick(rng, [8, 8, 16, 60]), [box((200, 60, 1), (0, 0, -0.5))]
    for side in (0, 180):
        wall, kerb = rng.uniform(3.5, 10), rng.uniform(0.05, 0.2)
        parts = [box((200, 1, rng.uniform(7, 20)), (0, wall + 0.5, 0)), box((200, wall, 2 * kerb), (0, wall, 0))]
        parts += [_relief(rng, length).translate((0, wall, 0)) for _ in range(rng.integers(2 * length))]
        for _ in range(rng.integers(1, 4 + length // 8)):
            parts += [part.translate((rng.uniform(-1, 1) * length / 2, 0, 0)) for part in _furniture(rng, wall)]
        for x, y in rng.uniform([-length / 2, 0], [length / 2, wall], (rng.integers(3 * length), 2)):
            lump = box(log_uniform(rng, 0.04, 0.3) * rng.uniform(0.4, 1.6, 3)).rotate(rng.normal(0, [9, 9, 90]))
            parts.append(lump.translate((x, y, kerb * (y > wall / 2))))
        solids += [part.rotate((0, 0, side)) for part in parts]
    return concatenate(map(to_mesh, solids))


def bare_wall(rng: Rng, size: float, noise: float, askew: bool) -> Mesh:
    """The wall y = 0, `size` spacings across, with a few strips and plates that stand out by about the `noise`."""
    solids = [box((9 * size, 1, 9 * size), (0, 0.5, 0))]
    for _ in range(rng.integers(5)):
        proud, width, run = noise * log_uniform(rng, 0.9, 4), log_uniform(rng, 0.7, 3), size * rng.uniform(0.3, 2)
        if chance(rng, 0.15):
            width, run = log_uniform(rng, 3, 15), log_uniform(rng, 3, 15)
        strip = box((run, 2 * proud, width)).rotate(
            (0, pick(rng, [0, 0, rng.uniform(-1, 1) * (90 if askew else 60)]), 0)
        )
        solids.append(strip.translate(rng.uniform(-0.35, 0.35, 3) * (size, 0, size)))
    return concatenate(map(to_mesh, solids))


def outdoors(rng: Rng) -> Mesh:
    return street(rng) if chance(rng, 0.55) else yard(rng)


def room(rng: Rng) -> Mesh:
    """Four walls, a floor and a ceiling round the origin, with cupboards, tables, pipes and objects."""
    size = rng.uniform([3.5, 3.5, 2.4], [10, 8, 4])
    solids = [box(size, (0, 0, size[2] / 2))]
    for _ in range(rng.integers(4, 14)):
        centre, axis = rng.uniform(-0.5, 0.5, 3) * size + [0, 0, size[2] / 2], int(rng.integers(2))
        centre[axis] = rng.choice([-0.5, 0.5]) * size[axis]
        extent = rng.uniform(0.3, 2, 3)
        extent[axis] = log_uniform(rng, 0.03, 1.4)
        run = np.eye(3)[pick(rng, [1 - axis, 2])] * 5
        pipe = rod(centre * 0.95 - run, centre * 0.95 + run, log_uniform(rng, 0.01, 0.12), 16)
        solids.append(pipe if chance(rng, 0.2) else box(extent, centre))
    for x, y in rng.uniform(-0.5, 0.5, (rng.integers(1, 5), 2)) * size[:2]:
        top = box((*rng.uniform(0.5, 1.6, 2), 0.04), (0, 0, 0.75))
        solids.append(
            (top + rod((0, 0, 0), (0, 0, 0.75), 0.04)).rotate((0, 0, rng.uniform(0, 90))).translate((x, y, 0))
        )
    return concatenate([*map(to_mesh, solids), *_objects(rng, 8, size[:2] / 2, (0.2, 0.9), clear=0.8)])


def tabletop(rng: Rng) -> Mesh:
    """Objects and cartons on a plane, perhaps before a wall."""
    solids = [box((8, 8, 0.1), (0, 0, -0.05))]
    if chance(rng, 0.5):
        solids.append(box((0.1, 8, 4), (float(rng.choice([-1.8, 1.8])), 0, 2)))
    for x, y in rng.uniform(-0.7, 0.7, (rng.integers(4), 2)):
        solids.append(box(rng.uniform(0.05, 0.4, 3)).rotate((0, 0, rng.uniform(0, 90))).translate((x, y, 0.02)))
    return concatenate([*map(to_mesh, solids), *_objects(rng, 6, (0.5, 0.5), (0.1, 0.35), clear=0.0)])


def cartons(rng: Rng) -> Mesh:
    """Boxes that stand square before a wall, around the y axis, so that their edges are long and straight."""
    depth = rng.uniform(1.5, 4)
    solids = [box((20, 0.1, 20), (0, depth, 0))]
    for _ in range(rng.integers(1, 6)):
        away = rng.uniform(0.4, 0.95) * depth
        size = away * rng.uniform(0.05, 0.8), log_uniform(rng, 0.005, 0.2), away * rng.uniform(0.05, 0.8)
        carton = box(size).rotate((0, pick(rng, [0, 0, rng.uniform(0, 90)]), 0))
        solids.append(carton.translate(away * np.array([rng.uniform(-0.3, 0.3), 1, rng.uniform(-0.3, 0.3)])))
    return concatenate(map(to_mesh, solids))


def pebble(rng: Rng) -> Mesh:
    """A smooth solid of radius about 1, from a ball to a box with round edges, perhaps bent, tapered or dented."""
    ball = to_mesh(Manifold.sphere(1, 192))
    power = pick(rng, [2, 2, rng.uniform(2, 8)])
    points = ball.vertices / np.linalg.norm(ball.vertices, power, axis=1, keepdims=True)
    size = log_uniform(rng, 0.3, 2)
    points *= 1 + waves(rng, points, size) * size * rng.uniform(0, 0.06)
    points[:, 1:] *= rng.uniform(0.4, 1, 2) * log_uniform(rng, 0.3, 1) * (1 + rng.uniform(0, 0.3) * points[:, :1])
    points[:, 1] += rng.uniform(-0.5, 0.5) * points[:, 0] ** 2
    return Mesh(points @ rotation(rng), ball.faces)


def _ground(rng: Rng, radius: float) -> Mesh:
    sheet = random_shape(rng, "sheet")
    relief = pick(rng, [0.0, 0.5, 3.0])
    return sheet.transformed(np.diag([2 * radius, 2 * radius, relief]))


def _objects(rng: Rng, count: int, half: ArrayLike, radii: tuple[float, float], clear: float) -> list[Mesh]:
    """Copies of two procedural shapes, resting on z = 0, that keep `clear` of the line y = 0."""
    shapes, faces = [random_shape(rng), random_shape(rng)], 0
    placed: list[Mesh] = []
    while len(placed) < count and faces < FACE_BUDGET:
        turn = rotation(rng) if chance(rng, 0.4) else Rotation.from_euler("z", rng.uniform(0, 7)).as_matrix()
        shape = shapes[len(placed) % 2].transformed(turn * log_uniform(rng, *radii))
        x, y = rng.uniform(-1, 1, 2) * np.asarray(half)
        placed.append(
            Mesh(
                shape.vertices + np.array([x, np.copysign(max(abs(y), clear), y), -shape.vertices[:, 2].min()]),
                shape.faces,
            )
        )
        faces += len(shape.faces)
    return placed


def _house(rng: Rng) -> list[Manifold]:
    """A front near y = 0 that faces -y, with recessed windows, ledges and a pitched roof."""
    width, height, setback = rng.uniform(8, 12.5), rng.uniform(4, 14), rng.choice([0, rng.uniform(0, 8)])
    window, pitch = (rng.uniform(0.8, 1.6), log_uniform(rng, 0.1, 0.9), rng.uniform(1, 2.2)), rng.uniform(2, 3.5)
    floors = np.arange(1.8, height - 1, 3)
    openings = [box(window, (x, 0, z)) for x in np.arange(1.5 - width / 2, width / 2 - 1, pitch) for z in floors]
    ledge = (width, log_uniform(rng, 0.06, 0.8), rng.uniform(0.08, 0.4))
    ridge = box((width, 5.6, 5.6)).rotate((45, 0, 0)).scale((1, 1, rng.uniform(0.1, 1))).translate((0, 4, height))
    parts = [box((width, 8, height), (0, 4, height / 2)) - union(openings), ridge]
    parts += [box(ledge, (0, 0, z + 1.4)) for z in floors if chance(rng, 0.5)]
    return [part.translate((0, setback, 0)) for part in parts]


def _relief(rng: Rng, length: float) -> Manifold:
    """A conduit, a pipe or a plate on the wall y = 0."""
    proud, width, run = log_uniform(rng, 0.012, 0.08), log_uniform(rng, 0.025, 0.12), log_uniform(rng, 1, 8)
    if chance(rng, 0.25):
        width, run = log_uniform(rng, 0.1, 0.8), log_uniform(rng, 0.1, 0.8)
    pipe = rod((-run / 2, -proud / 2, 0), (run / 2, -proud / 2, 0), proud / 2, 12)
    solid = pipe if chance(rng, 0.25) else box((run, 2 * proud, width))
    turn = pick(rng, [0, 0, 0, 90, 90, rng.uniform(0, 180)])
    return solid.rotate((0, turn, 0)).translate((rng.uniform(-1, 1) * length / 2, 0, rng.uniform(0.3, 4.5)))


def _furniture(rng: Rng, wall: float) -> list[Manifold]:
    """Steps, a railing, a cable or a pole, between the kerb and the wall."""
    kind, y = pick(rng, ["steps", "railing", "railing", "cable", "pole", "pole"]), wall * rng.uniform(0.5, 0.95)
    if kind == "steps":
        width, tread, rise = rng.uniform(1, 3), rng.uniform(0.22, 0.4), rng.uniform(0.1, 0.2)
        count = rng.integers(2, 7)
        return [union(box((width, 2 * tread * (count - n), 2 * rise * (n + 1)), (0, wall, 0)) for n in range(count))]
    if kind == "pole":
        return [rod((0, y, 0), (0, y, rng.uniform(1, 6)), log_uniform(rng, 0.02, 0.15), 16)]
    if kind == "cable":
        return [rod((-20, y, rng.uniform(2, 5)), (20, y, rng.uniform(2, 5)), log_uniform(rng, 0.005, 0.025), 8)]
    half, top, radius = rng.uniform(0.7, 3), rng.uniform(0.8, 2), log_uniform(rng, 0.007, 0.03)
    bars = [rod((x, y, 0), (x, y, top), radius, 8) for x in np.arange(-half, half, log_uniform(rng, 0.1, 0.5))]
    return [union(bars), rod((-half, y, top), (half, y, top), radius * rng.uniform(1, 2), 10)]


def _wires(rng: Rng, tops: np.ndarray) -> list[Manifold]:
    """Cables or rails along a row of poles."""
    radius = log_uniform(rng, 0.01, 0.05)
    heights = rng.uniform(0.15, 1, rng.integers(4))
    return [rod(tops[0] * [1, 1, height], tops[-1] * [1, 1, height], radius, 8) for height in heights]


def _plants(rng: Rng, half_width: float) -> Mesh:
    """Bushes, hedges and tall trees beside a road."""
    plants = []
    for _ in range(rng.integers(4, 24)):
        radii = log_uniform(rng, 0.5, 3) * rng.uniform(0.7, 1.3, 3)
        if chance(rng, 0.3):
            radii = np.append(rng.permutation([rng.uniform(2, 6), rng.uniform(0.5, 1.2)]), rng.uniform(0.8, 2))
        side = pick(rng, [-1, 1]) * max(radii[1] + 2, half_width * rng.uniform(0.5, 1.1))
        plants.append(_foliage(rng, [rng.normal(0, 15), side, radii[2] * pick(rng, [0.5, 0.8, 2])], radii))
    return concatenate(plants)


def _foliage(rng: Rng, centre: ArrayLike, radii: np.ndarray) -> Mesh:
    """Loose leaves that fill an ellipsoid, from so few that most rays pass to so many that none goes deep."""
    count, size = 4000, np.cbrt(np.prod(radii))
    leaves = unit(rng.normal(size=(count, 3))) * np.cbrt(rng.random((count, 1)))
    if chance(rng, 0.5):
        leaves = rng.choice(leaves[: rng.integers(15, 200)], count) + rng.normal(0, rng.uniform(0.06, 0.2), (count, 3))
    corners = (centre + leaves * radii)[:, None] + rng.normal(0, size * log_uniform(rng, 0.012, 0.05), (count, 3, 3))
    return Mesh(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))
