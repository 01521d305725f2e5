"""Telling a depth camera's frame from other grids, such as a lidar's."""

import numpy as np

from ..model.frames import DepthFrame
from .selection import Selection

MOST_PIXELS = 2_400_000
"""A frame is never tiled, so a larger one is denoised as points."""
_SAMPLE = 1000
_MISFIT, _STRETCH = 0.1, 1.25
"""In pixels, how far a ray may be from a pinhole's; and the longer side of a pixel over the shorter."""
_FILLED = 0.7
"""The share of pixels that must have a neighbour each way. A lidar's points in a camera's image have few."""


def as_frame(chunk: Selection) -> DepthFrame | None:
    """The frame, if the chunk's grid is a well-filled image of one pinhole camera that looks along z."""
    cloud, sensors = chunk.cloud, chunk.sensors()
    if cloud.grid is None or sensors is None or len(sensors) > 1 or cloud.classes is not None or chunk.z_factor != 1:
        return None
    if len(cloud) > MOST_PIXELS or not len(chunk.rows):
        return None
    (height, width), some = cloud.grid, np.arange(_SAMPLE) * 0.618034 % 1 * len(chunk.rows)
    pixels, offsets = chunk.rows[some.astype(int)], chunk.before[some.astype(int)] - sensors
    beside = pixels[:, None] + (1, width)
    if (chunk.rows.take(np.searchsorted(chunk.rows, beside), mode="clip") == beside).mean(0).min() < _FILLED:
        return None
    way = float(np.sign(offsets[0, 2]))
    if not (way * (chunk.before[:, 2] - sensors[0, 2]) > 0).all():
        return None
    places, slopes = np.column_stack([*np.divmod(pixels, width), np.ones(_SAMPLE)]), offsets[:, :2] / offsets[:, 2:]
    camera = np.linalg.lstsq(places, slopes)[0]
    longer, shorter = np.linalg.svdvals(camera[:2])
    if not (longer < _STRETCH * shorter and np.abs(places @ camera - slopes).max() < _MISFIT * shorter):
        return None
    return DepthFrame(height, width, float(np.sqrt(longer * shorter)), tuple(sensors[0].tolist()))
