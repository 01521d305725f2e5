"""Abstract smooth solids: lumps, branches, handles and knots."""

import numpy as np

from ..draws import Rng, chance, direction, log_uniform, pick, ring, rotation
from ..mesh import Mesh, unit
from .clay import Stroke, tube
from .sculpting import sculpt, wander


def lump(rng: Rng) -> Mesh:
    """A few large masses, melted together or meeting in creases, with hollows."""
    soft, strokes, centre = log_uniform(rng, 0.02, 0.4), [], np.zeros(3)
    for _ in range(rng.integers(1, 8)):
        radius = rng.uniform(0.25, 0.6)
        path = wander(rng, centre, direction(rng), rng.uniform(0.05, 0.9), 1.5, 2)
        nodes = tube(path, radius * rng.uniform(0.55, 1.1, 2), 3)
        strokes.append(Stroke(nodes, soft, rng.uniform(0.5, 1), tuple(direction(rng))))
        centre = pick(rng, strokes).nodes[-1, :3] * 0.7 + direction(rng) * radius * 0.7
    for _ in range(rng.integers(3)):
        node, out = pick(rng, strokes).nodes[0], direction(rng)
        ends = node[:3] + np.outer([3, rng.choice([-3, 0.9])], out * node[3])
        strokes.append(Stroke(tube(ends, node[3] * rng.uniform(0.25, 0.55)), max(soft, 0.1), carve=True))
    return sculpt(rng, strokes, marks=int(rng.choice([0, 0, 0, 10, 30])))


def branches(rng: Rng) -> Mesh:
    """Arms that radiate from a core: starfish, corals, urchins and roots."""
    count, core, soft = int(rng.integers(3, 11)), rng.uniform(0.2, 0.55), log_uniform(rng, 0.04, 0.35)
    flat = chance(rng, 0.4)
    headings = np.column_stack([ring(count), np.zeros(count)]) if flat else unit(rng.normal(size=(count, 3)))
    squash, curl = rng.uniform(0.45, 1) if flat else 1.0, float(rng.choice([0, 1, 2.5]))
    radii = [core * rng.uniform(0.35, 0.9), log_uniform(rng, 0.03, 0.16)]
    strokes = [Stroke(tube(np.zeros(3), core), soft, squash, (0, 0, 1))]
    for heading in headings:
        path = wander(rng, heading * core / 3, heading, rng.uniform(0.7, 1), curl)
        strokes.append(Stroke(tube(path, radii, 2 if curl else 1), soft, squash, (0, 0, 1)))
        if curl and chance(rng, 0.4):
            twig = wander(rng, path[2], heading + direction(rng), 0.45, curl, 3)
            strokes.append(Stroke(tube(twig, [np.mean(radii) * 0.7, radii[1]], 2), soft / 2))
    return sculpt(rng, strokes)


def handles(rng: Rng) -> Mesh:
    """One to five loops fused into a surface of that genus or more."""
    thickness, soft, tilt = rng.uniform(0.22, 0.68), log_uniform(rng, 0.15, 0.9), rng.choice([0, 0.3, 1.5])
    strokes, centre, frame = [], np.zeros(3), np.eye(3)
    for _ in range(rng.choice([1, 2, 2, 3, 3, 4, 5])):
        size = rng.uniform(0.8, 1.2, 2)
        loop = centre + ring(48) * size @ frame[:2]
        radii = thickness * (1 + rng.uniform(0, 0.3) * ring(48, rng.uniform(0, 7))[:, 0])
        closed = np.r_[:48, 0]
        strokes.append(Stroke(tube(loop[closed], radii[closed]), soft, rng.uniform(0.65, 1), tuple(frame[2])))
        joint = loop[rng.integers(48)]
        out = unit(joint - centre)
        side = unit(np.cross(frame[2], out) + tilt * rng.normal() * frame[2])
        centre, frame = joint + out * rng.uniform(1, 1 + thickness), np.array([out, side, np.cross(out, side)])
    return sculpt(rng, strokes)


def knot(rng: Rng) -> Mesh:
    """A rope along a torus knot, a coil or a random closed curve."""
    t = np.linspace(0, 2 * np.pi, 120)[:, None]
    kind = rng.integers(3)
    if kind == 0:
        p, q = pick(rng, [(2, 3), (3, 2), (2, 5), (3, 4), (1, 4), (1, 3)])
        radius = 0.7 + 0.3 * np.cos(q * t)
        path = np.hstack([radius * np.cos(p * t), radius * np.sin(p * t), rng.uniform(0.25, 0.5) * np.sin(q * t)])
    elif kind == 1:
        turns, radius = rng.uniform(1.5, 4), 0.55 * (1 - rng.uniform(0, 0.1) * t)
        path = np.hstack([radius * np.cos(turns * t), radius * np.sin(turns * t), t * rng.uniform(0.15, 0.3)])
    else:
        path = np.sum(
            [np.sin(k * t + rng.uniform(0, 7, 3)) @ rotation(rng) * 0.5 / np.sqrt(k) for k in (1, 2, 3)], axis=0
        )
    return sculpt(rng, [Stroke(tube(path, log_uniform(rng, 0.05, 0.22) * rng.uniform(0.8, 1.2, 4)), 0.0)])
