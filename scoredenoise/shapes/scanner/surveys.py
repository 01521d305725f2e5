"""Random scans for training: a random place, sensor and noise."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...cameras import Pinhole, look_at
from ..draws import Rng, chance, direction, log_uniform, pick, weighted
from ..mesh import Mesh
from ..procedural import random_shape
from ..raycast import Hits, RayCaster
from . import scenes, sweeps
from .measuring import RangeNoise, Scan, measure, returns
from .objects import aim
from .sweeps import Sweep

LEAST, MOST = 10_000, 100_000  # points in a scan
RAYS = 80_000
UP = (0, 0, 1)


class View(NamedTuple):
    """A place, the rays sent into it, and what they met."""

    mesh: Mesh
    sweep: Sweep
    hits: Hits

    @property
    def returns(self) -> np.ndarray:
        return returns(self.sweep, self.hits)

    @property
    def spacing(self) -> float:
        """Of the points at the median distance."""
        return float(np.median(self.sweep.footprint(self.hits.distance[self.returns])))


def random_scan(rng: Rng, kind: str | None = None) -> Scan:
    """A scan of 10,000 to 100,000 points, by a random one of `SURVEYS` or the one named."""
    survey, make_noise, _ = SURVEYS[kind or weighted(rng, {name: entry[2] for name, entry in SURVEYS.items()})]
    view = full_view(survey, rng)
    result = measure(*view, make_noise(rng, view.spacing), rng)
    dropped = rng.uniform(0, 0.3) if chance(rng, 0.25) else 0.0
    kept = int(np.clip(len(result) * (1 - dropped), LEAST, MOST))
    return result.take(np.sort(rng.choice(len(result), kept, replace=False)))


def full_view(survey: Callable[[Rng], View], rng: Rng, least: int = LEAST) -> View:
    """The first of a survey's views from which `least` rays come back."""
    while (view := survey(rng)).returns.sum() < least:
        pass
    return view


def lidar_noise(rng: Rng, spacing: float) -> RangeNoise:
    size = spacing * (log_uniform(rng, 0.02, 0.22) if chance(rng, 0.22) else log_uniform(rng, 0.22, 3.2))
    return RangeNoise(
        white=size,
        shared=size * pick(rng, [0, 0, rng.uniform(0, 0.6)]),
        blur=rng.uniform(0.6, 1.5),
        row_offset=size * pick(rng, [0, rng.uniform(0, 0.5), rng.uniform(0, 1.2)]),
        growth=pick(rng, [0, rng.uniform(0, 1)]),
        incidence=rng.uniform(0, 0.5),
        heavy_tails=chance(rng, 0.2),
        tick=size * pick(rng, [0, 0, rng.uniform(0.2, 2)]),
        cap=3.5,
    )


def camera_noise(rng: Rng, spacing: float) -> RangeNoise:
    """Mostly structured light, whose terraces are deeper than its speckle; else time of flight or dense stereo."""
    size = spacing * (log_uniform(rng, 0.02, 0.35) if chance(rng, 0.1) else log_uniform(rng, 0.35, 3.2))
    mix = rng.uniform(0.2, 1.4)
    noise = RangeNoise(size * np.cos(mix), size * np.sin(mix), log_uniform(rng, 0.7, 2.2), growth=2, cap=3.5)
    if chance(rng, 0.75):
        speckle = log_uniform(rng, 0.25, 1)
        return replace(
            noise, white=noise.white * speckle, shared=noise.shared * speckle, terrace=size * rng.uniform(2, 3.4)
        )
    return replace(noise, growth=rng.uniform(1, 2), incidence=rng.uniform(0, 0.6))


def cast(scene: Mesh, sweep: Sweep, reach: float) -> View:
    """Nothing comes back from beyond `reach`, or from a surface that almost touches the sensor."""
    hits = RayCaster(scene).cast(sweep.origins, sweep.directions)
    seen = (hits.distance < reach) & (hits.distance > reach / 80)
    return View(scene, sweep, Hits(np.where(seen, hits.distance, np.inf), hits.normals * seen[..., None], hits.faces))


def stand(rng: Rng, height: float, pitch: float = 0.0) -> np.ndarray:
    """A pose near the middle of a scene, facing any way, tipped up by `pitch` and a little off level."""
    eye, heading = np.array([rng.uniform(-1, 1), rng.uniform(-0.3, 0.3), height]), rng.uniform(0, 2 * np.pi)
    return look_at(eye, eye + np.array([np.cos(heading), np.sin(heading), np.tan(pitch)]), UP + 0.03 * direction(rng))


def _spinning(rng: Rng) -> View:
    """One turn of a multi-ring lidar on a car or a robot."""
    rows, along = pick(rng, [16, 32, 32, 64, 64, 128]), np.radians(rng.uniform(0.08, 0.36))
    across = min(along * log_uniform(rng, 1, 10), np.radians(50) / rows)
    elevations = (np.arange(rows) - rows * rng.uniform(0.5, 0.95) + rng.normal(0, 0.12, rows)) * across
    columns = min(RAYS // rows, int(2 * np.pi / along))
    sweep = sweeps.rings(stand(rng, rng.uniform(1, 2.2)), elevations, columns, along, rng.random(rows))
    return cast(scenes.outdoors(rng), sweep, 100) if chance(rng, 0.8) else cast(scenes.room(rng), sweep, 30)


def _mobile(rng: Rng) -> View:
    """Profiles across a street from a moving van: one laser, or a fan of them whose traces interleave."""
    columns, beams = int(rng.uniform(250, 700)), pick(rng, [1, 1, 8, 32])
    along, rows = np.pi * rng.uniform(0.6, 1.2) / columns, RAYS // columns
    elevations = np.resize(np.linspace(-1, 1, beams), rows) * rng.uniform(0.03, 0.15) * (beams > 1)
    eye = np.array([rng.uniform(-10, 10), 0, rng.uniform(2, 3)])
    pose = look_at(
        eye, eye + np.array([0, 1, rng.uniform(-0.4, 0.5)]), [1, 0, 0] + rng.uniform(0, 0.7) * direction(rng)
    )
    sweep = sweeps.rings(pose, elevations, columns, along, rng.random(rows))
    return cast(scenes.outdoors(rng), sweeps.driven(sweep, np.array([7 * along * log_uniform(rng, 0.6, 5), 0, 0])), 50)


def _profiles(rng: Rng) -> View:
    """Profiles of a house front from a slow van, up to 20 times as far apart as the points along them."""
    columns, rows = int(log_uniform(rng, 300, 1500)), 90
    along, eye = 2.3 / columns, np.array([0, 0, rng.uniform(1.5, 2.8)])
    pose = look_at(eye, eye + np.array([0, 1, -0.3]), [1, 0, 0] + rng.uniform(0, 0.6) * direction(rng))
    sweep = sweeps.rings(pose, np.zeros(rows), columns, along, rng.random(rows) * chance(rng, 0.7))
    return cast(scenes.yard(rng), sweeps.driven(sweep, np.array([log_uniform(rng, 0.02, 0.16), 0, 0])), 30)


def _airborne(rng: Rng) -> View:
    """Scan lines from above."""
    columns = int(rng.uniform(250, 600))
    rows, swath = RAYS // columns, rng.uniform(30, 60)
    pose = look_at((0, 0, 100), (0, 0, 0), (1, rng.normal(0, 0.2), 0))
    sweep = sweeps.rings(pose, np.zeros(rows), columns, swath / 100 / columns, rng.random(rows))
    return cast(
        scenes.street(rng), sweeps.driven(sweep, np.array([swath / columns * log_uniform(rng, 1, 3), 0, 0])), 200
    )


def _tripod(rng: Rng) -> View:
    """A window of a terrestrial scanner's grid of angles."""
    across = np.radians(log_uniform(rng, 0.08, 0.45))
    along, rows = across * log_uniform(rng, 0.5, 3), 240
    elevations = (np.arange(rows) - rows / 2) * across + rng.uniform(-0.4, 0.4)
    columns = min(RAYS // rows, int(2 * np.pi / along))
    sweep = sweeps.rings(stand(rng, rng.uniform(1, 1.8)), elevations, columns, along, np.zeros(rows))
    return cast(scenes.room(rng), sweep, 30) if chance(rng, 0.6) else cast(scenes.outdoors(rng), sweep, 80)


def _frame(rng: Rng) -> View:
    """A crop of a depth camera's image of a room or a table."""
    focal = rng.uniform(280, 620)
    camera = Pinhole(320, 240, focal, focal, rng.uniform(60, 260), rng.uniform(40, 200))
    if chance(rng, 0.55):
        return cast(
            scenes.room(rng), sweeps.image(camera, stand(rng, rng.uniform(0.9, 1.7), rng.uniform(-0.7, 0.1))), 7
        )
    eye = np.append(direction(rng)[:2], rng.uniform(0.4, 1)) * rng.uniform(0.8, 1.5)
    return cast(scenes.tabletop(rng), sweeps.image(camera, look_at(eye, (0, 0, 0.1), UP)), 4)


def _object_by_lidar(rng: Rng) -> View:
    mesh = random_shape(rng)
    return View(mesh, *aim(mesh, _object_count(rng), rng, log_uniform(rng, 1, 7), rng.uniform(2, 5)))


def _object_by_camera(rng: Rng) -> View:
    mesh = random_shape(rng)
    return View(mesh, *aim(mesh, _object_count(rng), rng, None, rng.uniform(2, 5)))


def _object_count(rng: Rng) -> int:
    return int(log_uniform(rng, LEAST, 50_000))


# Each kind's rays, its noise, and its share of the scans.
SURVEYS: dict[str, tuple[Callable[[Rng], View], Callable[[Rng, float], RangeNoise], float]] = {
    "spinning": (_spinning, lidar_noise, 32),
    "mobile": (_mobile, lidar_noise, 12),
    "profiles": (_profiles, lidar_noise, 8),
    "airborne": (_airborne, lidar_noise, 12),
    "tripod": (_tripod, lidar_noise, 8),
    "frame": (_frame, camera_noise, 12),
    "object-lidar": (_object_by_lidar, lidar_noise, 14),
    "object-camera": (_object_by_camera, camera_noise, 10),
}
