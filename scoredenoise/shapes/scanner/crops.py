"""Square crops of depth frames, as images."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_dilation, gaussian_filter

from ...cameras import Pinhole, look_at
from ..draws import Rng, chance, direction, log_uniform, pick, weighted
from ..mesh import Mesh, unit
from ..procedural import random_shape
from ..raycast import Hits, RayCaster
from . import scenes, sweeps
from .campaigns import depth_noise, plain_object
from .measuring import DOUBTFUL, STRAY, RangeNoise, measure
from .surveys import UP, View, stand

SIDE = 128
CROP = np.dtype(
    [
        ("depth", "f4", (SIDE, SIDE)),  # 0 in holes
        ("error", "f2", (SIDE, SIDE)),  # in pixel widths
        ("facing", "f2", (SIDE, SIDE)),  # the cosine between ray and normal
        ("kind", "i1", (SIDE, SIDE)),  # 0 on a surface, else LEAF, STRAY or DOUBTFUL
        ("pitch", "f4"),  # the angle between two pixels
    ]
)
PLACES: dict[str, float] = {"room": 32, "tabletop": 26, "cartons": 12, "outdoors": 10, "object": 16, "wall": 4}


def crops(rng: Rng) -> Iterator[np.ndarray]:
    """Endless `CROP`s of one random place, each from another side and with another camera."""
    kind = weighted(rng, PLACES)
    place = _place(kind, rng)
    caster = RayCaster(place)
    for attempt in range(1000):
        focal = log_uniform(rng, 180, 1000)
        camera = Pinhole(SIDE, SIDE, focal, focal, *(SIDE / 2 + rng.uniform(-0.3, 0.3, 2) * focal * chance(rng, 0.5)))
        sweep = sweeps.image(camera, _pose(kind, place, focal, rng))
        view = View(place, sweep, caster.cast(sweep.origins, sweep.directions))
        parts = np.unique(place.pieces[view.hits.faces[view.returns]])
        # Most views meet one bare wall, which teaches the least.
        if view.returns.mean() > 0.1 and (len(parts) > 1 or kind == "object" or attempt % 3 == 0):
            yield _measured(_ragged(view, rng) if chance(rng, 0.55) else view, rng)
    yield from crops(rng)


def with_cables(crop: np.ndarray, rng: Rng) -> np.ndarray:
    """A copy with a few narrow strips that stand out of the noise, which scenes have too few of to be learned."""
    crop, (down, right) = np.array(crop), np.indices((SIDE, SIDE)) - SIDE / 2
    noise = np.median(np.abs(crop["error"][crop["depth"] > 0].astype("f4"))) * 1.5 + 0.05 if crop["depth"].any() else 0
    for turn in rng.uniform(0, np.pi, rng.integers(1, 7)):
        across = down * np.cos(turn) + right * np.sin(turn) + rng.uniform(-0.4, 0.4) * SIDE
        proud = noise * log_uniform(rng, 2, pick(rng, [12, 12, 100]))
        crop["depth"][np.abs(across) < log_uniform(rng, 0.8, 3)] /= 1 + proud * crop["pitch"]
    return crop


def _place(kind: str, rng: Rng) -> Mesh:
    if kind == "object":
        return pick(rng, [random_shape, plain_object])(rng).normalised()
    return scenes.bare_wall(rng, SIDE, 1.5, askew=True) if kind == "wall" else getattr(scenes, kind)(rng)


def _pose(kind: str, place: Mesh, focal: float, rng: Rng) -> np.ndarray:
    up = UP + pick(rng, [0, 0.1, 3]) * direction(rng)
    match kind:
        case "object":
            return look_at(direction(rng) * max(1.5, focal / log_uniform(rng, 35, 160)), 0.3 * direction(rng), up)
        case "wall":
            return look_at(unit((0, -1, 0) + 0.8 * direction(rng)) * focal, 30 * direction(rng), up)
        case "cartons":
            return look_at((0, 0, 0), (0, 1, 0) + pick(rng, [0, 0.3, 0.3]) * direction(rng), up)
        case "tabletop":
            eye = np.append(direction(rng)[:2], rng.uniform(0.2, 1)) * rng.uniform(0.8, 1.7)
            return look_at(eye, 0.5 * direction(rng) * (1, 1, 0.4), up)
    return stand(rng, rng.uniform(0.6, 1.8), rng.uniform(-0.7, 0.3))


def _ragged(view: View, rng: Rng) -> View:
    """A camera that matches windows draws outlines a pixel or two off, one way here and the other way there."""
    inverse, blur = 1 / view.hits.distance, rng.uniform(0, 1.5)
    shifts = gaussian_filter(rng.normal(size=(2, SIDE, SIDE)), (0, blur, blur))
    places = np.indices(inverse.shape) + np.rint(shifts / shifts.std() * rng.uniform(0.3, 1.1)).astype(int)
    rows, columns = places.clip(0, SIDE - 1)
    across = np.abs(inverse[rows, columns] - inverse) > 15 * view.sweep.along * inverse
    rows, columns = np.where(across, (rows, columns), np.indices(inverse.shape))
    return view._replace(hits=Hits(*(values[rows, columns] for values in vars(view.hits).values())))


def _measured(view: View, rng: Rng) -> np.ndarray:
    crop, seen, pitch = np.zeros((), CROP), view.returns, view.sweep.along
    scan, rays = measure(*view, _noise(rng, view.spacing), rng), view.sweep.directions[seen]
    depth, true, kind = np.zeros(seen.shape), view.hits.distance, np.zeros(seen.shape, np.int8)
    depth[seen] = np.linalg.norm(scan.noisy - scan.sensor, axis=1) / np.linalg.norm(rays, axis=1)
    kind[seen] = scan.part.clip(None, 0)
    if chance(rng, 0.2):  # False matches, alone or in small clumps, in holes too.
        false = rng.random(seen.shape) < log_uniform(rng, 1e-4, 0.01)
        wrong = np.where(seen, depth, np.median(depth[seen])) * np.exp(rng.uniform(-0.6, 0.4, seen.shape))
        clear = np.abs(wrong - true) > 6 * (view.spacing + np.median(np.abs(depth - true)[seen]))
        false &= seen | ~binary_dilation(seen, iterations=2) & chance(rng, 0.3)
        depth, kind = np.where(false, wrong, depth), np.where(false, np.where(clear, STRAY, DOUBTFUL), kind)
    depth[_dropouts(np.where(seen, true, 0), pitch, rng)] = 0
    scored = seen & (depth > 0)
    crop["depth"], crop["kind"], crop["pitch"] = depth, kind, pitch
    crop["error"][scored] = ((depth[scored] - true[scored]) / (depth[scored] * pitch)).clip(-1e4, 1e4)
    crop["facing"][seen] = np.abs((unit(rays) * scan.normals).sum(1))
    return crop


def _noise(rng: Rng, spacing: float) -> RangeNoise:
    """Of structured light or stereo; of time of flight; or next to none."""
    mixed = pick(rng, [0, rng.uniform(0.2, 1), 1])
    if chance(rng, 0.66):
        return replace(depth_noise(rng, spacing * pick(rng, [1, 1, log_uniform(rng, 0.3, 2)])), mixed=mixed)
    white = spacing * log_uniform(rng, 0.04, 4) * chance(rng, 0.78)
    return RangeNoise(
        white=white,
        shared=white * pick(rng, [0, rng.random()]),
        blur=rng.uniform(0.6, 1.5),
        mixed=mixed,
        growth=rng.uniform(0, 2),
        incidence=rng.uniform(0, 0.7) * chance(rng, 0.6),
        heavy_tails=chance(rng, 0.2),
        tick=spacing * log_uniform(rng, 0.05, 1) * chance(rng, 0.4),
    )


def _dropouts(depth: np.ndarray, pitch: float, rng: Rng) -> np.ndarray:
    """Where a camera gives nothing: in patches, at single pixels, and in the shadows beside jumps in depth."""
    patches = gaussian_filter(rng.normal(size=depth.shape), log_uniform(rng, 1, 8))
    lost = (patches > patches.std() * rng.uniform(1, 2.5)) & chance(rng, 0.35)
    lost |= (rng.random(depth.shape) < log_uniform(rng, 0.001, 0.15)) & chance(rng, 0.15)
    if chance(rng, 0.35):
        jumps = np.abs(np.diff(depth, 2, prepend=depth[:, :1], append=depth[:, -1:])) > 25 * pitch * depth
        lost |= binary_dilation(jumps, np.ones((1, rng.integers(1, 7)), bool))
    return lost
