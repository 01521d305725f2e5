"""Finding an object's pixels in a depth frame, from one of them or from a rough mask."""

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..errors import InputError
from .support import BACKDROP, Plane, find_planes, width

JUMP = 0.02
"""Pixels belong together if their depths differ by less than this share."""
REACH = 3
"""And if they are at most this far apart, as sensors drop pixels."""
FOOTPRINT = 0.75
"""An object may be this wide for its height, though less of it shows in one piece."""


def pieces(depth: np.ndarray) -> np.ndarray:
    """(H, W) a number for each unbroken surface. Each NaN is a piece by itself."""
    index, links = np.arange(depth.size).reshape(depth.shape), []
    for gap in range(1, REACH + 1):
        for z, rows in (depth, index), (depth.T, index.T):
            joined = np.abs(z[gap:] - z[:-gap]) < JUMP * z[gap:]
            links.append([rows[gap:][joined], rows[:-gap][joined]])
    pairs = np.hstack(links)
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (depth.size, depth.size))
    return connected_components(graph, directed=False)[1].reshape(depth.shape)


def without_spill(points: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The `mask` of (H, W, 3) `points`, less the slivers of other surfaces that it takes in along its outline.

    Those go on outside the mask, or lie far from its thick pieces.
    """
    depth = points[..., 2]
    labels, outside = pieces(np.where(mask, depth, np.nan)), np.where(mask, np.nan, depth)
    sizes, goes_on = np.bincount(labels.ravel()), np.zeros_like(mask)
    for gap in range(1, 2 * REACH + 1):
        for shift in (gap, 0), (-gap, 0), (0, gap), (0, -gap):
            goes_on |= np.abs(np.roll(outside, shift, (0, 1)) - depth) < JUMP * depth
    thick = np.bincount(labels.ravel(), ndimage.binary_erosion(mask, iterations=REACH + 1).ravel()) > 0.2 * sizes
    thick[sizes.argmax()] = True
    body, thin = points[mask & thick[labels]], mask & ~thick[labels]
    if len(body):
        goes_on[thin] |= KDTree(body[:: 1 + len(body) // 2000]).query(points[thin])[0] > width(body) / 3
    return mask & (thick | (np.bincount(labels.ravel(), goes_on.ravel()) < 0.8 * sizes))[labels]


def grown(points: np.ndarray, pixel: tuple[int, int], up: np.ndarray) -> np.ndarray:
    """The mask of the object at `pixel` (u, v) of (H, W, 3) `points`, less what it stands on and large walls."""
    (u, v), depth = pixel, points[..., 2]
    if not (0 <= u < depth.shape[1] and 0 <= v < len(depth)):
        raise InputError(f"pixel ({u}, {v}) is outside the image of {depth.shape[1]} columns and {len(depth)} rows")
    if np.isnan(depth[v, u]):
        raise InputError(f"pixel ({u}, {v}) has no depth: pick another on the object, as its column and then its row")
    planes = find_planes(points)
    level = [plane for plane, _ in planes if plane.is_level(up)]
    floor = min(level, key=lambda plane: -plane.height(points[v, u]), default=None)
    if floor and floor.holds(points[v, u]) and _spans_the_image(floor.holds(points)):
        raise InputError(f"pixel ({u}, {v}) is on the floor: pick one on the object, as its column and then its row")
    if floor and floor.clears(points[v, u]):
        depth = np.where(floor.clears(points), depth, np.nan)
    others = [(plane, pixels) for plane, pixels in planes if plane is not floor and not pixels[v, u] and pixels.any()]
    # An upright plane beside a small piece may be the back of the same chair.
    least = BACKDROP * floor.height(points[v, u]) if floor else 0
    barriers = [pixels for plane, pixels in others if plane.is_level(up) or width(points[pixels]) > least]
    while True:
        labels = pieces(np.where(np.any(barriers, axis=0), np.nan, depth))
        mask = labels == labels[v, u]
        wide = [pixels for pixels in barriers if width(points[pixels]) > BACKDROP * width(points[mask])]
        if len(wide) == len(barriers):
            return mask if floor is None else _with_parts(points, labels, mask, floor)
        barriers = wide


def _with_parts(points: np.ndarray, labels: np.ndarray, mask: np.ndarray, floor: Plane) -> np.ndarray:
    """Add the pieces that border on the object in the image and hardly widen it, as a seat cuts off its far legs."""
    plan = points @ np.linalg.svd(floor.normal[None])[2][1:].T
    plan = plan @ np.linalg.eigh(np.cov(plan[mask].T, ddof=0))[1]
    least, heights = 1.15 * np.ptp(plan[mask], axis=0), floor.height(points)
    untried = np.bincount(labels.ravel()) > 10
    while len(near := np.unique(labels[ndimage.maximum_filter(mask, 2 * REACH + 1) & ~mask & untried[labels]])):
        untried[near] = False
        for label in near:
            wider = mask | (labels == label)
            if (np.ptp(plan[wider], axis=0) < np.maximum(least, FOOTPRINT * heights[wider].max())).all():
                mask = wider
    return mask


def _spans_the_image(pixels: np.ndarray) -> bool:
    return bool(pixels.any(0).mean() > 0.5)
