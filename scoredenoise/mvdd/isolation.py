"""Checking that a depth image shows one whole object and nothing else."""

import numpy as np
from scipy import ndimage

from ..errors import InputError

FEWEST_PIXELS = 100
WIDEST_DEGREES = 75
STRAY_SHARE = 0.02
"""Pixels that lie apart from the rest are strays up to this share, and a second object beyond it."""
EDGE = 0.08
"""Sensors leave a rim without depth, of up to this share of the image."""
ADVICE = "name the object with --mask or --pick, or set every other pixel to 0"


def without_strays(points: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Which of an object's pixels, `mask` of `points` (H, W, 3), are near the rest."""
    if mask.sum() < FEWEST_PIXELS:
        raise InputError(
            f"only {mask.sum()} pixels have a depth; completion needs an object of {FEWEST_PIXELS} or more"
        )
    kept = mask.copy()
    kept[mask] = _near_the_rest(points[mask])
    _check_angle(points[kept])
    return kept


def check_alone(points: np.ndarray, mask: np.ndarray) -> None:
    """Raises unless `mask` of `points` (H, W, 3) is one whole object."""
    _check_frame(mask)
    _check_one_outline(mask)
    _check_one_depth(points[mask])


def _near_the_rest(points: np.ndarray) -> np.ndarray:
    centre = np.quantile(points, [STRAY_SHARE, 1 - STRAY_SHARE], axis=0).mean(axis=0)
    distance = np.linalg.norm(points - centre, axis=1)
    return distance <= 1.75 * np.quantile(distance, 1 - STRAY_SHARE)


def _check_angle(points: np.ndarray) -> None:
    widest = np.degrees(np.arctan2(np.hypot(points[:, 0], points[:, 1]), points[:, 2]).max())
    if widest > WIDEST_DEGREES:
        raise InputError(f"the intrinsics put the object {widest:.0f} degrees off the axis; give them in pixels")


def _check_frame(mask: np.ndarray) -> None:
    sides = {"top": mask, "bottom": mask[::-1], "left": mask.T, "right": mask.T[::-1]}
    filled = [side for side, rows in sides.items() if _fills_an_edge(rows)]
    if len(filled) >= 2:
        raise InputError(f"the depth runs along the image's edges ({', '.join(filled)}), as a scene's does; {ADVICE}")
    if cut := [side for side, rows in sides.items() if rows[0].sum() > 2]:
        raise InputError(
            f"the depth reaches the image's edge ({', '.join(cut)}): a background, or a cut object; {ADVICE}"
        )


def _fills_an_edge(rows: np.ndarray) -> bool:
    """Whether the depth starts near the first row, and abruptly, as where a frame cuts a floor or a wall."""
    share = rows.mean(axis=1)
    start = int(np.argmax(share > 0.02))
    return bool(start < EDGE * len(rows) and share[start : start + 1 + len(rows) // 100].max() > 0.3)


def _check_one_outline(mask: np.ndarray) -> None:
    """Narrow gaps are closed first, because sensors drop pixels on thin parts."""
    crop = mask[ndimage.find_objects(mask.astype(np.uint8))[0]]
    labels, count = ndimage.label(ndimage.maximum_filter(crop, 3 + max(crop.shape) // 25))
    if (pieces := np.sum(np.bincount(labels[crop]) > STRAY_SHARE * crop.sum())) != 1:
        raise InputError(f"the image shows {pieces or count} separate objects; {ADVICE}")


def _check_one_depth(points: np.ndarray) -> None:
    """An object hides parts of itself, but seldom a stretch longer than its front is wide."""
    points = points[np.argsort(points[:, 2])]
    skip = max(1, int(STRAY_SHARE * len(points) / 4))  # steps over a trail of mixed pixels
    gaps = points[skip:, 2] - points[:-skip, 2]
    split = int(gaps.argmax())
    front, share = points[: split + 1], split / len(points)
    if STRAY_SHARE < share < 1 - STRAY_SHARE and gaps[split] > np.linalg.norm(np.ptp(front, axis=0)):
        near, far = points[split, 2], points[split + skip, 2]
        raise InputError(
            f"the image shows separate things, before a depth of {near:.3g} and behind {far:.3g}; {ADVICE}"
        )
