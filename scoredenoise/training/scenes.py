"""The procedural scenes that the shipped models learn from."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline

from ..shapes.draws import Rng, chance, log_uniform, pick, rotation, weighted
from ..shapes.mesh import Mesh, concatenate, unit
from ..shapes.procedural import random_shape
from ..shapes.sampling import sample_surface
from ..shapes.scanner import random_scan
from .field_scenes import field_scene
from .patches import Scene

SAMPLERS = {"poisson": 0.55, "dart": 0.27, "random": 0.18}


def sampled(mesh: Mesh, size: int, rng: Rng) -> Scene:
    count = max(size, int(log_uniform(rng, 6_000, 16_000) if chance(rng, 0.45) else log_uniform(rng, 16_000, 70_000)))
    return Scene(*sample_surface(mesh, count, rng, weighted(rng, SAMPLERS)))


def _shape(size: int, rng: Rng) -> Scene:
    return sampled(random_shape(rng), size, rng)


def _shell(size: int, rng: Rng) -> Scene:
    """Thin double walls, which are easily mistaken for noise."""
    return sampled(random_shape(rng, "vessel" if chance(rng, 0.6) else "housing"), size, rng)


def _small_objects(size: int, rng: Rng) -> Scene:
    """Copies of a shape with a few hundred or thousand points each."""
    mesh, count, method = random_shape(rng), int(log_uniform(rng, 200, 4000)), weighted(rng, SAMPLERS)
    step = log_uniform(rng, 2, 30)
    places = np.stack(np.unravel_index(np.arange(size // count + 1), (8, 8, 8)), 1) * step
    copies = [sample_surface(mesh.transformed(rotation(rng)), count, rng, method) for _ in places]
    clean = np.concatenate([points + place for (points, _), place in zip(copies, places, strict=True)])
    deviation = np.sqrt(mesh.area / count) * log_uniform(rng, 0.05, 0.9) * chance(rng, 0.85)
    return Scene(clean, np.concatenate([normals for _, normals in copies]), rng.normal(clean, deviation))


def _scan(size: int, rng: Rng) -> Scene:
    scan = random_scan(rng)
    # Most returns are from the ground beside the sensor, which has the least to teach.
    interest = np.linalg.norm(scan.clean - scan.sensor, axis=1) * (1.12 - np.abs(scan.normals[:, 2])).astype(float)
    return Scene(scan.clean, scan.normals, scan.noisy if chance(rng, 0.9) else None, interest=interest / interest.sum())


def _depth_frame(size: int, rng: Rng) -> Scene:
    """More depth images than `_scan` gives, because their terraces are easily mistaken for walls."""
    scan = random_scan(rng, "frame" if chance(rng, 0.4) else "object-camera")
    return Scene(scan.clean, scan.normals, scan.noisy)


def _walls(size: int, rng: Rng) -> Scene:
    """One or two flat sheets, a few spacings apart, sampled as a mesh is or on a grid."""
    sheets, side = int(rng.integers(1, 3)), int(np.sqrt(3 * size))
    heights = np.arange(sheets) * log_uniform(rng, 1.5, 7)
    if chance(rng, 0.3):
        points = np.stack(np.meshgrid(np.arange(side), np.arange(side), heights), -1).reshape(-1, 3)
        return Scene(points, np.tile([0.0, 0, 1], (len(points), 1)))
    corners, faces = (
        np.array([[0, 0, 0], [side, 0, 0], [side, side, 0], [0, side, 0]]),
        np.array([[0, 1, 2], [0, 2, 3]]),
    )
    mesh = concatenate([Mesh(corners + np.array([0, 0, height]), faces) for height in heights])
    return Scene(*sample_surface(mesh, sheets * side**2, rng, "random" if chance(rng, 0.6) else "poisson"))


def _wires(size: int, rng: Rng) -> Scene:
    """Straight and curved lines, in space or in a plane, with points evenly or randomly along them."""
    count, flatten, even = int(rng.integers(1, 9)), [1, 1, chance(rng, 0.7)], chance(rng, 0.6)
    length, wires, tangents = 2 * size // count, [], []
    for _ in range(count):
        knots = np.linspace(0, length, rng.integers(3, 12))
        bends = rng.normal(size=(len(knots), 3)) * knots[1] * (log_uniform(rng, 0.02, 0.5) if chance(rng, 0.5) else 0)
        straight = np.outer(knots - length / 2, unit(rng.normal(size=3) * flatten))
        curve = CubicSpline(knots, (straight + bends + 60 * rng.normal(size=3)) * flatten)
        along = np.arange(length) if even else rng.uniform(0, length, length)
        wires.append(curve(along))
        tangents.append(curve(along, 1))
    clean = np.concatenate(wires)
    normals = unit(np.cross(np.concatenate(tangents), rng.normal(size=clean.shape)))
    deviation = log_uniform(rng, 0.05, 2) if chance(rng, 0.7) else 0
    return Scene(clean, normals, clean + deviation * rng.normal(size=clean.shape) * flatten)


def _volume(size: int, rng: Rng) -> Scene:
    """Points that fill a box, a ball or a puff, evenly or in clumps as leaves do. They should stay."""
    count, form = int(size * log_uniform(rng, 1, 6)), pick(rng, ["box", "ball", "puff"])
    points = rng.normal(0, 0.5, (count, 3)) if form == "puff" else rng.uniform(-1, 1, (count, 3))
    if form == "ball":
        points = unit(rng.normal(size=(count, 3))) * np.cbrt(rng.random((count, 1)))
    if chance(rng, 0.6):
        clumps = int(count / log_uniform(rng, 4, 300)) + 1
        points = rng.normal(rng.choice(points[:clumps], count), log_uniform(rng, 0.12, 0.9) / np.cbrt(clumps))
    points = points * rng.uniform(0.6, 1, 3) @ rotation(rng)
    return Scene(points, np.zeros_like(points), points, strays=False)


# Each kind of scene's maker and share, and whether it needs the scanner.
KINDS: dict[str, tuple[Callable[[int, Rng], Scene], float, bool]] = {
    "shape": (_shape, 0.55, False),
    "shell": (_shell, 0.08, False),
    "small": (_small_objects, 0.02, False),
    "scan": (_scan, 0.07, True),
    "depth": (_depth_frame, 0.02, True),
    "field": (field_scene, 0.21, True),
    "walls": (_walls, 0.02, False),
    "wires": (_wires, 0.015, False),
    "volume": (_volume, 0.015, False),
}


def random_scene(size: int, rng: Rng, scans: bool) -> Scene:
    """A scene that is, as a rule, large enough for patches of `size` points."""
    shares = {kind: share for kind, (_, share, scanned) in KINDS.items() if scans or not scanned}
    return KINDS[weighted(rng, shares)][0](size, rng)
