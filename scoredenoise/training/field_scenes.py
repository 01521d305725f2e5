"""Simulated field scans as the network meets them: at any scale, with leaves and false returns."""

import numpy as np
import torch

from ..model.pyramid import Scale, build_pyramid
from ..ops.graph import local_spacing
from ..ops.neighbours import search, spatial_order
from ..shapes.draws import Rng, chance, weighted
from ..shapes.scanner import CAMPAIGNS, Scan
from ..shapes.scanner.measuring import DOUBTFUL, STRAY
from .patches import Scene

SHARES: dict[str, float] = {
    "forest": 6, "town": 4, "rings": 9, "profiles": 9, "relief": 7, "mobile": 3, "tripod": 3,
    "beams": 8, "repeated": 5, "merged": 7, "frame": 22, "steps": 3, "object": 18, "fine": 6,
}  # fmt: skip
SCALES, COARSER = 4, 0.45
"""The scales that are learned from, and the chance of going on from one to the next."""
THICKEST = 10.0
"""A scale is passed over if 3% of its errors are longer than this many spacings."""


def field_scene(size: int, rng: Rng) -> Scene:
    """A scene of at least `size` points."""
    scan = CAMPAIGNS[weighted(rng, SHARES)](rng)
    scan = scan.take(np.unique(scan.noisy, axis=0, return_index=True)[1])
    scan = scan.take(spatial_order(torch.from_numpy(scan.noisy)).numpy())
    pyramid = build_pyramid(torch.from_numpy(scan.noisy), search, SCALES)
    for fine, coarse in zip(pyramid, [*pyramid[1:], None], strict=True):
        if _thickness(scan) < THICKEST and (coarse is None or len(scan) < size or not chance(rng, COARSER)):
            return _scene(scan, size)
        if coarse is not None:
            scan = _coarser(scan, fine, coarse)
    return field_scene(size, rng)


def _thickness(scan: Scan) -> float:
    clean = torch.from_numpy(scan.clean)
    spacing = local_spacing(search(clean, clean, 20))[0].numpy()
    errors = np.linalg.norm(scan.noisy - scan.clean, axis=1) * (scan.part >= 0)
    return float(np.quantile(errors / (spacing + 1e-12), 0.97))


def _coarser(scan: Scan, fine: Scale, coarse: Scale) -> Scan:
    """The truth of an averaged point is its foot on the tangent plane of its seed."""
    assert fine.seeds is not None
    seeds, noisy = scan.take(fine.seeds.numpy()), coarse.points.numpy()
    heights = ((noisy - seeds.clean) * seeds.normals).sum(1, keepdims=True)
    return Scan(noisy - heights * seeds.normals, noisy, seeds.normals, seeds.sensor, seeds.part)


def _scene(scan: Scan, size: int) -> Scene:
    """What is on no surface should stay. Too small a scan is repeated side by side."""
    surface, copies = scan.part[:, None] >= 0, -(-size // len(scan))
    places = np.arange(copies).repeat(len(scan))[:, None] * 2 * np.ptp(scan.noisy, axis=0)
    clearance = np.select([scan.part == STRAY, scan.part == DOUBTFUL], [1e3, 1e-6])
    _, part, sizes = np.unique(scan.part, return_inverse=True, return_counts=True)
    interest = np.tile(sizes[part] ** -0.5, copies)
    clean, normals, noisy = (
        np.tile(values, (copies, 1))
        for values in (np.where(surface, scan.clean, scan.noisy), scan.normals * surface, scan.noisy)
    )
    return Scene(
        clean + places,
        normals,
        noisy + places,
        interest=interest / interest.sum(),
        clearance=np.tile(clearance, copies),
    )
