"""Scanning one object from one side."""

import numpy as np

from ...cameras import Pinhole, look_at
from ...errors import InputError
from ..draws import Rng, direction
from ..mesh import Mesh
from ..raycast import Hits, RayCaster
from . import sweeps
from .measuring import RangeNoise, Scan, measure, returns
from .sweeps import Sweep

SENSORS = ("lidar", "depth-camera")
DISTANCE = 3.0  # from the object's centre, in bounding radii
RING_GAP = 3.0  # between a lidar's rings, in steps along a ring
LEAST_FILL = 0.002  # the share of the view that an object must cover


def scan(mesh: Mesh, sensor: str, count: int, level: float, rng: Rng) -> Scan:
    """Exactly `count` points from a random side, with an RMS range error near `level`% of the bounding radius."""
    if sensor not in SENSORS:
        raise InputError(f"unknown sensor '{sensor}': choose from {', '.join(SENSORS)}")
    if count < 1 or not 0 <= level < np.inf:
        raise InputError(f"cannot scan {count} points at level {level}: it takes 1 or more, and a level of 0 or more")
    s = level / 100 * mesh.bounding_sphere[1]
    if sensor == "lidar":
        noise = RangeNoise(white=0.85 * s, row_offset=0.3 * s, growth=0.5, incidence=0.25)
    else:
        noise = RangeNoise(white=0.5 * s, shared=0.5 * s, blur=1.0, growth=2, terrace=2.4 * s)
    result = measure(mesh, *aim(mesh, count, rng, RING_GAP if sensor == "lidar" else None), noise, rng)
    return result.take(np.sort(rng.choice(len(result), count, replace=False)))


def aim(mesh: Mesh, count: int, rng: Rng, ring_gap: float | None, distance: float = DISTANCE) -> tuple[Sweep, Hits]:
    """Rays of which a little over `count` come back: a lidar's, or with no `ring_gap` a camera's."""
    caster, (centre, radius) = RayCaster(mesh), mesh.bounding_sphere
    field = 2 * np.arcsin(1 / distance)

    def fire(pose: np.ndarray, rays: float) -> tuple[Sweep, Hits, int]:
        sweep = _cover(pose, field, rays, ring_gap, rng)
        hits = caster.cast(sweep.origins, sweep.directions)
        return sweep, hits, int(returns(sweep, hits).sum())

    # The better of two sides, so that a flat object is not seen edge-on.
    poses = [look_at(centre + distance * radius * direction(rng), centre, direction(rng)) for _ in range(2)]
    trials = [fire(pose, 5000)[2] / 5000 for pose in poses]
    if max(trials) < LEAST_FILL:
        raise InputError(f"the mesh is too thin to scan: it fills under {LEAST_FILL:.1%} of the sensor's view")
    rays = count / max(trials)
    while True:
        sweep, hits, found = fire(poses[np.argmax(trials)], rays)
        if count <= found:
            return sweep, hits
        rays *= 1.01 * min(count / max(found, 1), 2)


def _cover(pose: np.ndarray, field: float, rays: float, ring_gap: float | None, rng: Rng) -> Sweep:
    """About this many `rays` over a square `field` of view."""
    if ring_gap is None:
        side = int(np.sqrt(rays)) + 2
        return sweeps.image(Pinhole.from_fov(side, side, np.degrees(field)), pose)
    rows = int(np.sqrt(rays / ring_gap)) + 2
    columns = int(rays / rows) + 2
    return sweeps.rings(pose, np.linspace(-field / 2, field / 2, rows), columns, field / columns, rng.random(rows))
