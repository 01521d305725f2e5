"""Bars and slabs, the parts that the families are built from. Each is one closed loft."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ..mesh import Mesh, unit


def _superellipse(corners: int, exponent: float) -> np.ndarray:
    angle = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    circle = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    outline = np.sign(circle) * np.abs(circle) ** (2 / exponent)
    return outline / outline.max(axis=0)


# Outlines (n, 2) that fill the square [-1, 1]².
SQUARE, ROD, ROUNDED, DISC = _superellipse(4, 2), _superellipse(8, 2), _superellipse(20, 4.5), _superellipse(24, 2)
PLATES = {"square": (SQUARE, 1.0), "rounded": (ROUNDED, 0.9), "round": (DISC, 0.73)}
"""A plate's outline, and how far out the legs can stand under it."""


@cache
def _loft_faces(rings: int, corners: int) -> np.ndarray:
    index = np.arange(rings * corners).reshape(rings, corners)
    following = np.roll(index, -1, axis=1)
    a, b, c, d = index[:-1], following[:-1], following[1:], index[1:]
    first, last = np.full(corners, index.size), np.full(corners, index.size + 1)
    fans = [(a, b, c), (a, c, d), (first, following[0], index[0]), (last, index[-1], following[-1])]
    return np.concatenate([np.stack(fan, axis=-1).reshape(-1, 3) for fan in fans])


def loft(rings: np.ndarray) -> Mesh:
    """The solid through `rings` (K, n, 3), capped at both ends."""
    vertices = np.concatenate([rings.reshape(-1, 3), rings[[0, -1]].mean(axis=1)])
    faces = _loft_faces(*rings.shape[:2])
    outward = np.linalg.det(vertices[faces]).sum() > 0
    return Mesh(vertices, faces if outward else faces[:, ::-1])


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Several times quicker than np.cross on a handful of rows."""
    return a[..., [1, 2, 0]] * b[..., [2, 0, 1]] - a[..., [2, 0, 1]] * b[..., [1, 2, 0]]


def bar(path: ArrayLike, radii: ArrayLike, outline: np.ndarray = SQUARE, across: ArrayLike = (1, 0, 0)) -> Mesh:
    """Sweep `outline` along `path` (K, 3). `radii` broadcasts to (K, 2): towards `across`, then at right angles."""
    centres = np.asarray(path, dtype=np.float64)
    padded = np.concatenate([centres[:1], centres, centres[-1:]])
    tangent = unit(padded[2:] - padded[:-2])
    second = unit(_cross(tangent, np.asarray(across)))
    axes = np.stack([_cross(second, tangent), second], axis=1) * np.asarray(radii)[..., None]
    return loft(centres[:, None] + outline @ axes)


def slab(low: float, high: float, half: ArrayLike, outline: np.ndarray = SQUARE, x: float = 0, z: float = 0) -> Mesh:
    """An upright prism from height `low` to `high`, whose half-sizes in x and z are `half`."""
    return bar([(x, low, z), (x, high, z)], half, outline)


def mirrored(*parts: Mesh) -> list[Mesh]:
    """The parts, and their reflections in the plane x = 0."""
    return [*parts, *(Mesh(part.vertices * [-1, 1, 1], part.faces[:, ::-1]) for part in parts)]


def pedestal(rng: np.random.Generator, height: float, reach: float, radius: float) -> list[Mesh]:
    """A central column, on a plate or on a star of three to five feet."""
    column = slab(0.03, height, radius, ROD)
    if rng.random() < 0.4:
        flare = [[reach], [reach], [radius]]
        return [column, bar([(0, 0, 0), (0, 0.035, 0), (0, rng.uniform(0.05, 0.16), 0)], np.multiply(flare, 0.8), DISC)]
    feet, rise = rng.integers(3, 6), rng.uniform(0.05, 0.16)
    angles = (np.arange(feet) + 0.5) * 2 * np.pi / feet
    paths = [[(0, rise, 0), (reach * np.sin(a), 0.03, reach * np.cos(a))] for a in angles]
    return [column, *(bar(path, (0.028, 0.03), across=(0, 1, 0)) for path in paths)]
