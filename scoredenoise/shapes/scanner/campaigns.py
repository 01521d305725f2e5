"""Scans as they come from the field: merged, repeated, with beams that disagree and noise that many rays share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from ...cameras import Pinhole, look_at
from ..draws import Rng, chance, direction, log_uniform, pick, rotation, waves
from ..mesh import Mesh, unit
from ..procedural import FAMILIES, random_shape
from ..procedural.finishing import cast, largest_piece
from ..raycast import RayCaster
from . import scenes, sweeps
from .airborne import flight
from .measuring import RangeNoise, Scan, measure, merge
from .objects import aim
from .surveys import SURVEYS, View, camera_noise, full_view, lidar_noise, stand

MERGED_POINTS = 50_000


def _lidar(survey: str, beams_differ: float, rng: Rng) -> Scan:
    """Noise of a few millimetres to centimetres, however dense the points are."""
    view = full_view(SURVEYS[survey][0], rng)
    noise = lidar_noise(rng, view.spacing)
    if chance(rng, 0.7):
        white = log_uniform(rng, 0.005, 0.035)
        noise = RangeNoise(
            white,
            row_offset=white * rng.uniform(0, 1.8 * beams_differ) * chance(rng, beams_differ),
            tick=pick(rng, [0, 0.004]),
        )
    return measure(*view, replace(noise, mixed=pick(rng, [0, 0, 0, rng.random()])), rng)


def _relief(rng: Rng) -> Scan:
    """Profiles of a wall from close by, in spacings, with relief that is hardly higher than the noise."""
    rings = chance(rng, 0.55)
    size, gap, white = 90, log_uniform(rng, 0.85, 3.2), log_uniform(rng, 0.15, 1.3)
    offset = white * (rng.uniform(0.3, 2.2) if rings else rng.uniform(0, 0.9) * chance(rng, 0.5))
    wall = scenes.bare_wall(rng, size, np.hypot(white, offset), askew=not rings)
    eye = np.array([0, -1.6, rng.uniform(-0.7, 0.7)]) * size
    rows, columns, away = int(size / gap), int(size * gap), np.linalg.norm(eye)
    pose = look_at(eye, (0, 0, 0), [1, 0, 0] + rng.uniform(0, 0.6) * direction(rng))
    sweep = sweeps.rings(pose, np.zeros(rows), columns, 1 / (gap * away), rng.random(rows) * chance(rng, 0.6))
    sweep = sweeps.driven(sweep, np.array([gap, 0, 0]))
    if rings and chance(rng, 0.4):  # Many lidars crowd their lasers about the horizon.
        kept = (np.abs(np.arange(rows) - rows / 2) < rows / 4) | (np.arange(rows) % rng.integers(2, 8) == 0)
        sweep = replace(sweep, origins=sweep.origins[kept], directions=sweep.directions[kept])
    noise = RangeNoise(white, white * rng.uniform(0, 0.5) * rings, rng.uniform(0.6, 1.5), row_offset=offset)
    scan = measure(wall, sweep, RayCaster(wall).cast(sweep.origins, sweep.directions), noise, rng)
    if rings:  # On its side, so that the lines are level and each is one laser's.
        return Scan(*(values[:, ::-1].copy() if values.ndim == 2 else values for values in vars(scan).values()))
    return scan


def _beams(rng: Rng) -> Scan:
    """A moving lidar whose lasers, or whose passes, are out of step by up to several spacings."""
    beams, columns = pick(rng, [2, 3, 8, 16, 32, 32, 32]), int(rng.uniform(120, 400))
    rows, along = 70_000 // columns, rng.uniform(0.8, 1.6) / columns
    fan = np.resize(np.linspace(-1, 1, beams), rows) * rng.uniform(0.02, 0.3)

    def survey(rng: Rng) -> View:
        eye = np.array([rng.uniform(-4, 4), 0, rng.uniform(2, 3)])
        pose = look_at(eye, eye + np.array([0, 1, rng.uniform(-0.1, 0.5)]), [1, 0, 0] + rng.random() * direction(rng))
        sweep = sweeps.rings(pose, fan, columns, along, rng.random(rows))
        sweep = sweeps.driven(sweep, np.array([log_uniform(rng, 0.005, 0.04), 0, 0]))
        place = scenes.outdoors(rng)
        return View(place, sweep, RayCaster(place).cast(sweep.origins, sweep.directions))

    view = full_view(survey, rng)
    white = view.spacing * log_uniform(rng, 0.1, 1.5)
    if beams < 8:
        return measure(*view, RangeNoise(white, row_offset=white * log_uniform(rng, 0.5, 1.2), beams=beams), rng)
    size = view.spacing * log_uniform(rng, 1, 5)
    scan = measure(*view, RangeNoise(min(white, size), row_offset=size * rng.uniform(0.1, 0.8), beams=beams), rng)
    # A wrong mounting shifts each laser by its place in the fan.
    shifts = np.outer(fan / fan.std(), unit(direction(rng) + np.array([0, 1, 0]))) * size * rng.random()
    shifts = shifts + rng.normal(0, size * rng.uniform(0, 0.4), shifts.shape)  # and the vehicle shakes
    return replace(scan, noisy=scan.noisy + shifts[view.returns.nonzero()[0]])


def _repeated(rng: Rng) -> Scan:
    """Many turns of a lidar that stands still."""
    turns, along = int(log_uniform(rng, 2, 40)), np.radians(rng.uniform(0.1, 0.4))
    across = along * log_uniform(rng, 0.6, 6)
    rows = int(np.clip(np.sqrt(MERGED_POINTS / turns * along / across), 12, 128))
    elevations, columns = (np.arange(rows) - rows / 2) * min(across, 0.8 / rows), MERGED_POINTS // turns // rows
    drift, stagger = pick(rng, [0, 0.01, 0.1, 1]), rng.random(rows)
    place, pose = _site(rng)
    caster, white = RayCaster(place), log_uniform(rng, 0.004, 0.03)
    noise = RangeNoise(white, tick=pick(rng, [0, 0.002, 0.004]), incidence=rng.uniform(0, 0.3))
    bias = rng.normal(0, white * rng.uniform(0, 0.5), (rows, 1)) + rng.normal(
        0, white * rng.uniform(0, 0.5), (rows, columns)
    )
    scans = []
    for _ in range(turns):
        sweep = sweeps.rings(pose, elevations, columns, along, stagger + drift * rng.random())
        view = View(place, sweep, caster.cast(sweep.origins, sweep.directions))
        if view.returns.sum() < rows * columns / 4:
            return _repeated(rng)
        scan = measure(*view, noise, rng)
        scans.append(replace(scan, noisy=scan.noisy + (bias[..., None] * sweep.directions)[view.returns]))
    return merge(scans)


def _merged(rng: Rng) -> Scan:
    """Depth frames of one spot from many places, put together with slightly wrong poses."""
    frames, focal = int(log_uniform(rng, 2, 60)), rng.uniform(350, 620)
    place, pose = _site(rng)
    if chance(rng, 0.45):
        place = random_shape(rng).transformed(np.eye(3) * log_uniform(rng, 0.15, 0.8))
        pose = look_at(direction(rng) * rng.uniform(1.2, 2), rng.choice(place.vertices), (0, 0, 1))
    caster = RayCaster(place)
    first = caster.cast(pose[:3, 3], pose[None, :3, 2])
    if not np.isfinite(first.distance[0]):
        return _merged(rng)
    spot, distance = pose[:3, 3] + first.distance[0] * pose[:3, 2], min(first.distance[0], rng.uniform(0.8, 3))
    facing, spread = unit(first.normals[0] * rng.uniform(0, 2) - pose[:3, 2]), log_uniform(rng, 0.02, 0.6)
    side, noise = int(np.sqrt(MERGED_POINTS / frames)), depth_noise(rng, distance / focal)
    size = np.sqrt(noise.white**2 + noise.shared**2 + noise.terrace**2 / 12)
    shifts = rng.normal(0, size * log_uniform(rng, 0.2, 2.2 if frames > 5 else 0.7), (frames, 3))
    scans = []
    for shift in shifts - shifts.mean(0):
        away = rng.uniform(0.75, 1.3)
        eye = spot + unit(facing + spread * rng.normal(size=3)) * distance * away
        camera = Pinhole(int(side / away), int(side / away), focal, focal, side / away / 2, side / away / 2)
        sweep = sweeps.image(camera, look_at(eye, spot, (0, 0, 1) + 0.2 * direction(rng)))
        view = View(place, sweep, caster.cast(sweep.origins, sweep.directions))
        if view.returns.sum() > 100:
            scan = measure(*view, replace(noise, mixed=0, terrace=noise.terrace * away**2), rng)
            turn = Rotation.from_rotvec(rng.normal(0, size / distance, 3))
            scans.append(replace(scan, noisy=turn.apply(scan.noisy - spot) + spot + shift))
    return merge(scans) if len(scans) > frames / 2 else _merged(rng)


def _frame(rng: Rng) -> Scan:
    view = full_view(SURVEYS["frame"][0], rng)
    return measure(*view, depth_noise(rng, view.spacing), rng)


def _steps(rng: Rng) -> Scan:
    """A depth camera that faces straight edges squarely, so that its flying pixels lie in a plane."""
    focal, place = rng.uniform(280, 620), scenes.cartons(rng)
    pose = look_at((0, 0, 0), (0, 1, 0) + pick(rng, [0, 0.3]) * direction(rng), (0, 0, 1))
    sweep = sweeps.image(Pinhole(240, 200, focal, focal, 120, 100), pose)
    view = View(place, sweep, RayCaster(place).cast(sweep.origins, sweep.directions))
    noise = depth_noise(rng, view.spacing) if chance(rng, 0.5) else RangeNoise(view.spacing * log_uniform(rng, 0.1, 2))
    return measure(*view, replace(noise, mixed=pick(rng, [1, rng.random()])), rng)


def _object(rng: Rng) -> Scan:
    """A depth camera's view of one object, cut out of its frame."""
    mesh = random_shape(rng) if chance(rng, 0.25) else plain_object(rng)
    view = View(mesh, *aim(mesh, int(log_uniform(rng, 3000, 25_000)), rng, None, rng.uniform(4, 10)))
    return measure(*view, replace(depth_noise(rng, view.spacing), mixed=0), rng)


def plain_object(rng: Rng) -> Mesh:
    """A bottle, a box or a fruit: most things that a robot picks up have no detail that its camera could see."""
    if chance(rng, 0.5):
        return scenes.pebble(rng)
    mesh = largest_piece(FAMILIES[pick(rng, ["vessel", "lump", "lump", "turned", "compound"])].make(rng)).normalised()
    stretch = np.diag([1, *rng.uniform(0.35, 1, 2)]) @ rotation(rng)
    return (largest_piece(cast(rng, mesh)) if chance(rng, 0.5) else mesh).transformed(stretch)


def _fine(rng: Rng) -> Scan:
    """A triangulating scanner's view of a sculpted object, with detail as small as its slight noise allows."""
    mesh = random_shape(rng) if chance(rng, 0.3) else plain_object(rng)
    view = View(mesh, *aim(mesh, int(log_uniform(rng, 8000, 40_000)), rng, pick(rng, [None, 1, 1.5]), 5))
    white = view.spacing * log_uniform(rng, 0.04, 0.4) * chance(rng, 0.92)
    scan = measure(*view, RangeNoise(white, white * rng.random(), rng.uniform(0.5, 1), incidence=rng.random()), rng)
    size = view.spacing * log_uniform(rng, 6, 40)
    relief = scan.normals * waves(rng, scan.clean, size) * size * log_uniform(rng, 0.002, 0.03)
    return replace(scan, clean=scan.clean + relief, noisy=scan.noisy + relief)


def _site(rng: Rng) -> tuple[Mesh, np.ndarray]:
    """A place, and a pose in it."""
    place = pick(rng, [scenes.room, scenes.room, scenes.yard])(rng)
    return place, stand(rng, rng.uniform(0.9, 1.7), rng.uniform(-0.6, 0.1))


def depth_noise(rng: Rng, spacing: float) -> RangeNoise:
    """A matching window shares each error between neighbouring pixels, and the pattern's flaws between many."""
    noise = camera_noise(rng, spacing)
    if chance(rng, 0.82):
        size = spacing * log_uniform(rng, 0.8, 3)
        noise = RangeNoise(
            white=size * log_uniform(rng, 0.02, 0.3),
            shared=size * rng.uniform(0.55, 1.2),
            blur=log_uniform(rng, 1.8, 6),
            patchy=rng.uniform(0.2, 0.8),
            swell=size * rng.uniform(0, 0.25),
            rim=size * pick(rng, [0, rng.uniform(0, 4)]),
            growth=2,
            incidence=rng.uniform(0, 0.5),
            terrace=size * log_uniform(rng, 0.6, 2.8) * chance(rng, 0.85),
            softened=pick(rng, [0, 0, rng.uniform(0.4, 1)]),
            tick=min(spacing, size) * rng.uniform(0.2, 1) * chance(rng, 0.8),
        )
    return replace(noise, mixed=pick(rng, [0, rng.uniform(0.2, 1), 1]))


CAMPAIGNS: dict[str, Callable[[Rng], Scan]] = {
    "forest": partial(flight, town=False),
    "town": partial(flight, town=True),
    "rings": partial(_lidar, "spinning", 0.8),
    "profiles": partial(_lidar, "profiles", 0.25),
    "relief": _relief,
    "mobile": partial(_lidar, "mobile", 0.4),
    "tripod": partial(_lidar, "tripod", 0.4),
    "beams": _beams,
    "repeated": _repeated,
    "merged": _merged,
    "frame": _frame,
    "steps": _steps,
    "object": _object,
    "fine": _fine,
}
