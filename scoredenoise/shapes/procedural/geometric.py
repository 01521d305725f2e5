"""Polyhedra, and solids whose curved faces meet at sharp edges."""

from itertools import product

import numpy as np
from manifold3d import Manifold
from scipy.spatial.transform import Rotation

from ..draws import Rng, chance, direction, log_uniform, pick, ring, rotation
from ..mesh import Mesh, unit
from .solids import box, outline, polygon, prism, to_mesh, union


def polyhedron(rng: Rng) -> Mesh:
    """Large flat faces: an irregular or symmetric hull, at times with a pyramid on each face or a twin through it."""
    if chance(rng, 0.55):
        corners = unit(rng.normal(size=(int(log_uniform(rng, 6, 60)), 3)))
    else:
        group = Rotation.create_group(pick(rng, ["T", "O", "D3", "D4", "D5", "D6"]))
        corners = np.concatenate([group.apply(direction(rng)) for _ in range(rng.integers(1, 3))])
    spread = np.linalg.svd(corners - corners.mean(axis=0), full_matrices=False)[0]
    solid = Manifold.hull_points(spread / np.linalg.norm(spread, axis=1).max() * rng.uniform(0.7, 1, 3))
    if chance(rng, 0.2) and solid.num_tri() < 45:
        mesh, height = to_mesh(solid), rng.uniform(0.2, 0.8)
        tips = mesh.triangles.mean(axis=1) + height * mesh.face_normals
        solid += union(
            Manifold.hull_points(np.r_[t * 0.98, [p, p * 0]]) for t, p in zip(mesh.triangles, tips, strict=True)
        )
    elif chance(rng, 0.2):
        solid += _posed(rng, solid, 0.3)
    return to_mesh(solid)


def compound(rng: Rng) -> Mesh:
    """Unions, differences and intersections of primitives at any angle."""
    solid = _primitive(rng)
    for _ in range(rng.integers(5)):
        other = _posed(rng, _primitive(rng).scale([rng.uniform(0.45, 1.1)] * 3), 0.7)
        result = pick(rng, [solid + other, solid + other, solid - other, solid - other, solid ^ other])
        solid = result if result.volume() > 0.3 * solid.volume() else solid
    return to_mesh(solid)


def scooped(rng: Rng) -> Mesh:
    """A primitive with round bites or tunnels taken out of it in a symmetric pattern."""
    solid, radius = _primitive(rng), rng.uniform(0.35, 0.9)
    tool = Manifold.sphere(radius, 40) if chance(rng, 0.6) else Manifold.cylinder(4, radius * 0.7, -1, 40, True)
    centre = direction(rng) * rng.uniform(0.7, 1.2)
    tool = tool.rotate(pick(rng, [(0, 0, 0), (90, 0, 0), (0, 90, 0)])).translate(centre.tolist())
    copies = int(rng.integers(2, 6))
    for step, flip in product(range(copies), [0, 180][: rng.integers(1, 3)]):
        result = solid - tool.rotate((flip, 0, 360 * step / copies))
        solid = result if result.volume() > 0.5 * solid.volume() else solid
    return to_mesh(solid)


def twisted(rng: Rng) -> Mesh:
    """An outline that turns and swells as it is extruded, or that is swept round a circle."""
    section = outline(rng).simplify(0.004)
    if chance(rng, 0.3):
        size = rng.uniform(0.2, 0.55)
        section = section.scale((size, size)).rotate(rng.uniform(0, 180)).translate((1, 0))
        return to_mesh(Manifold.revolve(section, 64, pick(rng, [360.0, rng.uniform(120, 300)])))
    mesh = to_mesh(Manifold.extrude(section, 2).refine_to_length(0.07))
    x, y, z = mesh.vertices.T
    swell = 1 + rng.uniform(0, 0.5) * np.sin(z * rng.uniform(1, 3.5) + rng.uniform(0, 7))
    plane = (x + 1j * y) * swell * np.exp(1j * rng.normal(0, 0.7) * z)
    return Mesh(np.column_stack([plane.real, plane.imag, z * rng.uniform(0.5, 1.8)]), mesh.faces)


def _primitive(rng: Rng) -> Manifold:
    kind = rng.integers(6)
    if kind == 0:
        return box(rng.uniform(0.9, 1.8, 3))
    if kind == 1:
        return Manifold.cylinder(
            rng.uniform(0.8, 2), 0.8, pick(rng, [0.8, 0.8, 0.4, 0]), pick(rng, [4, 6, 48, 64]), True
        )
    if kind == 2:
        return Manifold.revolve(polygon(ring(28) * rng.uniform(0.2, 0.45) + [0.75, 0]), 56)
    if kind == 3:
        return prism(rng, outline(rng), rng.uniform(0.6, 1.6))
    ball = Manifold.sphere(1, 56)
    if kind == 4:
        power = rng.uniform(1.4, 6)
        ball = ball.warp_batch(lambda p: p / np.linalg.norm(p, ord=power, axis=1, keepdims=True))
    return ball.scale(rng.uniform(0.6, 1, 3).tolist())


def _posed(rng: Rng, solid: Manifold, reach: float) -> Manifold:
    return solid.transform(np.column_stack([rotation(rng), direction(rng) * rng.uniform(0.3, 1.2) * reach]))
