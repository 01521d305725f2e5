"""Five fixed shapes from formulas. None comes from the families that the models train on."""

from collections.abc import Callable
from itertools import product

import numpy as np

from ..shapes.mesh import Mesh
from ..shapes.procedural.clay import isosurface
from ..shapes.procedural.finishing import subdivide
from ..shapes.procedural.solids import box, to_mesh, union


def tangle() -> Mesh:
    """The tangle cube: smooth, of genus 5."""
    return _implicit(lambda x, y, z: x**4 + y**4 + z**4 - 5 * (x**2 + y**2 + z**2) + 11.8, 2.4)


def heart() -> Mesh:
    """A smooth body with a cleft and a point."""
    return _implicit(lambda x, y, z: x**2 + 2.25 * y**2 + z**2 - 1 - z * np.cbrt(x**2 + 0.1125 * y**2), 1.35)


def ripple() -> Mesh:
    """A ball with waves on it."""
    return _implicit(
        lambda x, y, z: np.sqrt(x**2 + y**2 + z**2) - 1 - 0.15 * np.prod(np.sin([5 * x, 5 * y, 5 * z]), 0), 1.2
    )


def sponge() -> Mesh:
    """The first step of Menger's sponge: flat faces and right angles."""
    solid = box((3, 3, 3)) - union(box(1 + 3 * axis) for axis in np.eye(3))
    return subdivide(to_mesh(solid).normalised())


def mobius() -> Mesh:
    """A Möbius band with a thin rectangular section."""
    steps = 160
    side = np.linspace(-0.4, 0.4, 16) - 0.05j
    section = np.concatenate([side, -side])
    angles = np.arange(steps)[:, None] * 2 * np.pi / steps
    turned = section * np.exp(0.5j * angles)
    vertices = np.stack([(1 + turned.real) * np.cos(angles), (1 + turned.real) * np.sin(angles), turned.imag], axis=-1)
    size = len(section)

    def index(step: int, corner: int) -> int:
        """After a full circuit the section has turned half way round."""
        return step % steps * size + (corner + step // steps * size // 2) % size

    quads = np.array(
        [
            [index(i, j), index(i + 1, j), index(i + 1, j + 1), index(i, j + 1)]
            for i, j in product(range(steps), range(size))
        ]
    )
    return Mesh(vertices.reshape(-1, 3), np.concatenate([quads[:, :3], quads[:, [0, 2, 3]]])).normalised()


def _implicit(function: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray], half: float) -> Mesh:
    axis = np.linspace(-half, half, 64)
    return isosurface(function(*np.meshgrid(axis, axis, axis, indexing="ij"))).normalised()


SHAPES = {shape.__name__: shape for shape in (heart, mobius, ripple, sponge, tangle)}
