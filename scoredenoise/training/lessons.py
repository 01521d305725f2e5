"""What the judge learns from: pieces of simulated clouds, with their truth and the network's proposal at each scale."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..model.climbing import climb
from ..model.network import Network
from ..model.pyramid import MIN_POINTS, SCALES, build_pyramid
from ..noise import MODELS
from ..ops.neighbours import search, spatial_order
from ..shapes.draws import Rng, chance, direction, log_uniform, pick, waves, weighted
from ..shapes.mesh import unit
from ..shapes.procedural import random_shape
from ..shapes.sampling import METHODS, sample_surface
from ..shapes.scanner import CAMPAIGNS, Scan
from ..shapes.scanner.measuring import DOUBTFUL, LEAF, STRAY, merge
from .batches import NOISE_SHARES
from .scenes import KINDS

FORMAT_VERSION = 3
ROW = np.dtype(
    [
        ("point", "f4", 3),  # in median spacings, as are all lengths
        ("error", "f2", 3),  # from the true position to the point
        ("normal", "f2", 3),  # zero where the error counts in every direction
        ("ray", "f2", 3),  # zero without a sensor
        ("moves", "f2", (SCALES, 3)),
        ("slides", "f2", 3),
        ("stray", "f2"),
        ("part", "i2"),
        ("sampled", "?"),  # noise spoilt a sample of a shape, so the points should slide
        ("upright", "?"),
    ]
)
# Each kind's share, and its typical number of points.
KINDS_OF_LESSON = {
    "shape": (14, 16_000),
    "shell": (3, 16_000),
    "small": (1, 4000),
    "walls": (2, 8000),
    "uneven": (3.5, 14_000),
    "wires": (1, 3000),
    "volume": (2.5, 5000),
    "sheets": (6, 8000),
    "copies": (1.5, 10_000),
    "dense": (6, 28_000),
    "forest": (17, 10_000),
    "town": (8, 10_000),
    "rings": (9, 14_000),
    "profiles": (14, 14_000),
    "relief": (11, 8000),
    "mobile": (3, 12_000),
    "tripod": (3, 14_000),
    "beams": (10, 14_000),
    "repeated": (5, 28_000),
    "merged": (5, 28_000),
    "frame": (13, 16_000),
    "steps": (4, 12_000),
    "object": (12, 12_000),
    "fine": (6, 10_000),
}
SAMPLED = "shape", "shell", "small", "walls", "uneven"
CAMERAS = "frame", "steps", "object", "fine"
MOST_SLIDING = 4.7
"""Under heavier noise than this, in spacings, a sample slides only if the finest scale is about the best."""


def make_lesson(network: Network, rng: Rng, kind: str | None = None) -> np.ndarray:
    """The (N,) `ROW`s of distinct points in spatial order, of a random kind or the one named."""
    kind = kind or weighted(rng, {name: share for name, (share, _) in KINDS_OF_LESSON.items()})
    size = KINDS_OF_LESSON[kind][1] * log_uniform(rng, 0.6, 1.5) if chance(rng, 0.95) else log_uniform(rng, 60, 3000)
    scan = whole = (
        CAMPAIGNS[kind](rng) if kind in CAMPAIGNS else _OTHERS.get(kind, partial(_synthetic, kind))(int(size), rng)
    )
    scan = _cropped(
        scan,
        len(scan) if kind in _OTHERS else int(size),
        kind in ("frame", "steps") or (kind in ("rings", "tripod") and chance(rng, 0.5)),
        rng,
    )
    if kind not in ("volume", "copies", "dense") and chance(rng, 0.4 if kind == "sheets" else 0.08):
        scan = _with_inset(scan, rng)
    if kind not in ("volume", "wires", "copies") and chance(rng, 0.8 if kind == "uneven" else 0.2):
        scan = _with_strays(scan, kind in SAMPLED or chance(rng, 0.3), rng)
    scan = scan.take(np.unique(scan.noisy, axis=0, return_index=True)[1])
    if len(scan) < MIN_POINTS:
        return make_lesson(network, rng, kind)
    scan = scan.take(spatial_order(torch.from_numpy(scan.noisy)).numpy())
    turn = Rotation.identity()
    if kind in CAMERAS:  # into about the camera's own frame
        turn = Rotation.align_vectors([0, 0, pick(rng, [1, 1, -1])], (whole.clean - whole.sensor).mean(0))[0]
    rows = _proposals(network, scan, turn, kind)
    # Under middling noise, nothing tells a sheet from a flat face of a sampled shape.
    alike = kind == "sheets" and 0.6 < rows["error"].astype(float).std(0).max() < MOST_SLIDING
    rows["sampled"] = kind in SAMPLED or alike or (kind == "dense" and _finest_will_do(rows))
    rows["upright"] = kind in CAMPAIGNS and kind not in CAMERAS
    return rows


def _finest_will_do(rows: np.ndarray) -> bool:
    """Whether no coarser scale finds the surface much better, as on thin parts, whose rims only sliding restores."""
    errors = rows["error"][:, None].astype(float) + rows["moves"]
    across = np.square(np.einsum("nsi,ni->ns", errors, rows["normal"].astype(float))).mean(0)
    return bool(across[0] < 1.6 * across.min())


@torch.no_grad()
def _proposals(network: Network, scan: Scan, turn: Rotation, kind: str) -> np.ndarray:
    pyramid = build_pyramid(torch.from_numpy(scan.noisy), search)
    points, spacing = pyramid[0].points, pyramid[0].spacing.median().item()
    climbs = [climb(network, scale.points, search, points if index else None) for index, scale in enumerate(pyramid)]
    clean, normals = scan.clean, scan.normals
    if kind in (*SAMPLED, "dense"):  # Any place on the surface will do, so the nearest stands for the truth.
        aim = scan.noisy + (climbs[0].moves + climbs[0].slides).numpy() * (kind != "dense")
        real = np.flatnonzero(scan.part >= 0)
        nearest = real[KDTree(clean[real]).query(aim, eps=0.02)[1]]
        normals = normals[nearest]
        clean = scan.noisy - normals * ((scan.noisy - clean[nearest]) * normals).sum(1, keepdims=True)
    rows = np.zeros(len(scan), ROW)
    rows["point"] = turn.apply(scan.noisy - np.median(scan.noisy, 0)) / spacing

    def turned(vectors: np.ndarray) -> np.ndarray:
        return (vectors @ turn.as_matrix().T).clip(-6e4, 6e4)

    rows["error"], rows["slides"] = turned((scan.noisy - clean) / spacing), turned(climbs[0].slides.numpy() / spacing)
    rows["moves"] = turned(np.stack([found.moves for found in climbs], 1) / spacing)
    rows["normal"] = turned(normals * (scan.part >= 0)[:, None])
    rows["ray"] = turned(unit(scan.noisy - scan.sensor)) * (kind in CAMPAIGNS)
    rows["stray"] = climbs[0].stray
    rows["part"] = np.where(scan.part < 0, scan.part, np.unique(scan.part, return_inverse=True)[1])
    return rows


def _synthetic(kind: str, size: int, rng: Rng) -> Scan:
    """Points that no sensor saw, with one of the benchmark's noises."""
    model = weighted(rng, NOISE_SHARES)
    level = pick(rng, [log_uniform(rng, 0.15, MOST_SLIDING)] * 2 + [rng.uniform(2, MOST_SLIDING)])
    level = level if chance(rng, 0.9) else pick(rng, [0, log_uniform(rng, 0.01, 0.2)])
    level, noisy = level * MODELS[model].deviation ** (0.9 if model == "laplace" else 0), None
    if kind == "dense":
        level, mesh = log_uniform(rng, MOST_SLIDING, pick(rng, [8, 24])), random_shape(rng)
        count = int(np.clip(mesh.area * (level / log_uniform(rng, 0.005, 0.035)) ** 2, size, 1_500_000))
        clean, normals = sample_surface(mesh, count, rng, "random")
        spacing, model = np.sqrt(mesh.area / count), pick(rng, ["gaussian", "gaussian", "unidirectional"])
    elif kind == "uneven":
        mesh = random_shape(rng)
        clean, normals = sample_surface(mesh, 10 * size, rng, "random")
        density = log_uniform(rng, 1, 14) ** (clean @ direction(rng))
        density *= size / density.sum()
        kept = rng.random(len(clean)) < density
        clean, normals, level = clean[kept], normals[kept], log_uniform(rng, 0.1, 1.5)
        spacing = np.sqrt(mesh.area / (10 * size * density[kept, None].clip(0, 1)))
    else:
        scene = KINDS[kind][0](max(size // 2, 512), rng)
        clean, normals, noisy = scene.clean.astype(float), scene.normals * (kind != "wires"), scene.noisy
        spacing = np.median(KDTree(clean).query(clean[::50], 11)[0][:, -1]) / np.sqrt(10 / np.pi)
    if noisy is None:
        noisy = clean + level * spacing * MODELS[model].draw(rng, len(clean)) / MODELS[model].deviation
    return Scan(clean, noisy, normals, np.zeros_like(clean), np.full(len(clean), LEAF if kind == "volume" else 0))


def _sheets(size: int, rng: Rng) -> Scan:
    """One level sheet with noise of any depth, which is no wood; or two that are just far enough apart to tell."""
    count, gap = pick(rng, [1, 2]), log_uniform(rng, 1.5, 7)
    level = log_uniform(rng, 0.1, 14) if count == 1 else gap / rng.uniform(4.3, 9)
    side = int(np.sqrt(size * (1 + level / 4) / count)) + 3
    places = np.tile(np.mgrid[:side, :side].reshape(2, -1).T, (count, 1)).astype(float)
    places += rng.uniform(-1, 1, places.shape) * pick(rng, [rng.uniform(0, 0.5), rng.uniform(0, 0.5), 2])
    part, (swell, growth) = np.arange(count).repeat(side**2), waves(rng, places, 2 * side, 2).T
    clean = np.column_stack([places, part * gap + swell * pick(rng, [0, rng.uniform(0, 0.03)]) * side])
    up, growth = np.tile([0.0, 0, 1], (len(clean), 1)), growth * pick(rng, [0, 0.7]) * (count == 1)
    return Scan(clean, clean + up * rng.normal(0, level * np.exp(growth))[:, None], up, clean + up, part)


def _copies(size: int, rng: Rng) -> Scan:
    """A cloud that was saved many times over with slight differences. Its clumps are no floaters."""
    copies = int(log_uniform(rng, 3, 60))
    mesh, count = random_shape(rng), max(size // copies, 150)
    clean, normals = (values.repeat(copies, 0) for values in sample_surface(mesh, count, rng, pick(rng, list(METHODS))))
    spacing = np.sqrt(mesh.area / count)
    errors = rng.normal(0, spacing * log_uniform(rng, 0.02, 0.6), (count, 3)).repeat(copies, 0)
    noisy = rng.normal(clean + errors, spacing * log_uniform(rng, 1e-4, 0.03))
    return Scan(clean, noisy, normals, np.zeros_like(clean), np.zeros(len(clean), int))


_OTHERS = {"sheets": _sheets, "copies": _copies}


def _cropped(scan: Scan, size: int, as_seen: bool, rng: Rng) -> Scan:
    """The points nearest to one, in space or `as_seen` by the sensor. Small things are the likeliest centres."""
    if len(scan) <= size:
        return scan
    _, part, sizes = np.unique(scan.part, return_inverse=True, return_counts=True)
    interest = sizes[part] ** -0.7
    places = unit(scan.clean - scan.sensor) if as_seen else scan.clean
    offsets = places - rng.choice(places, p=interest / interest.sum())
    return scan.take(np.argpartition(np.einsum("ij,ij->i", offsets, offsets), size)[:size])


def _with_inset(scan: Scan, rng: Rng) -> Scan:
    """Add a shrunken copy beside it, as where a close scan joins a far sparser one. The sparse points are no strays."""
    inset, shrink = _cropped(scan, int(len(scan) * rng.uniform(0.15, 0.7)) + 1, False, rng), log_uniform(rng, 3, 40)
    side = scan.clean[rng.integers(len(scan))] - scan.clean.mean(0)
    outermost, innermost = scan.clean[(scan.clean @ side).argmax()], inset.clean[(inset.clean @ side).argmin()]
    moved = {name: outermost + (getattr(inset, name) - innermost) / shrink for name in ("clean", "noisy", "sensor")}
    part = np.where(inset.part < 0, inset.part, inset.part + scan.part.max() + 1)
    return merge([scan, replace(inset, **moved, part=part)])


def _with_strays(scan: Scan, scattered: bool, rng: Rng) -> Scan:
    """Add floaters, which are clumps far from everything, and perhaps points `scattered` through the bounding box."""
    tree = KDTree(scan.clean)
    spacing = tree.query(scan.clean, 11)[0][:, -1] / np.sqrt(10 / np.pi) + 1e-9
    strays, clearances = [np.empty((0, 3))], [np.empty(0)]
    for row in rng.integers(len(scan), size=rng.integers(12) if not scattered or chance(rng, 0.4) else 0):
        centre = scan.clean[row] + direction(rng) * spacing[row] * log_uniform(rng, 20, 200)
        count, width = int(log_uniform(rng, 1, 70)), spacing[row] * log_uniform(rng, 0.3, 4)
        strays.append(rng.normal(centre, width * rng.uniform(0.6, 1, 3), (count, 3)))
        clearances.append(np.full(count, 10.0))
    if scattered and (scan.part == LEAF).mean() < 0.02:
        low, high = np.percentile(scan.clean, [0.5, 99.5], axis=0)
        pad = (high - low) * rng.uniform(0, 0.3) + np.median(spacing) * log_uniform(rng, 2, 30)
        count = int(len(scan) * (log_uniform(rng, 0.002, 0.05) if chance(rng, 0.5) else rng.uniform(0.03, 0.14)))
        strays.append(rng.uniform(low - pad, high + pad, (count, 3)))
        clearances.append(np.ones(count))
    points = np.concatenate(strays)
    distance, nearest = tree.query(points, eps=0.05)
    noise = np.median(np.linalg.norm(scan.noisy - scan.clean, axis=1) / spacing) / 1.5
    clear = distance > (np.concatenate(clearances) + 3 * noise) * spacing[nearest]
    added = replace(scan.take(nearest), clean=points, noisy=points, part=np.where(clear, STRAY, DOUBTFUL))
    return merge([scan, added])
