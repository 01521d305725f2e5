"""The patterns in which sensors send their rays. Angles are in radians."""

from dataclasses import dataclass

import numpy as np

from ...cameras import Pinhole


@dataclass(frozen=True)
class Sweep:
    """A grid of rays. A row is one ring of a lidar, one profile of a mobile scanner or one line of an image."""

    origins: np.ndarray  # broadcasts to (R, C, 3)
    directions: np.ndarray  # (R, C, 3); unit for a lidar, of depth 1 for a camera
    along: float  # the angle between neighbours in a row
    across: float  # the angle between rows
    advance: float = 0.0  # how far the sensor travels between rows

    def footprint(self, distance: np.ndarray) -> np.ndarray:
        """The spacing of the points on a surface that faces the sensor at `distance`."""
        return np.sqrt(distance * self.along * (distance * self.across + self.advance))


def image(camera: Pinhole, pose: np.ndarray) -> Sweep:
    return Sweep(pose[:3, 3], camera.rays() @ pose[:3, :3].T, 1 / camera.fx, 1 / camera.fy)


def rings(pose: np.ndarray, elevations: np.ndarray, columns: int, along: float, stagger: np.ndarray) -> Sweep:
    """A scanner that spins about the y axis of `pose`, with its z in mid-sweep.

    Each ring has one of the `elevations` (R,), and starts late by its `stagger` (R,), in columns.
    """
    azimuth = (np.arange(columns) - columns / 2 + stagger[:, None]) * along
    level, rise = np.cos(elevations)[:, None], np.broadcast_to(np.sin(elevations)[:, None], azimuth.shape)
    directions = np.stack([level * np.sin(azimuth), -rise, level * np.cos(azimuth)], axis=-1)
    return Sweep(pose[:3, 3], directions @ pose[:3, :3].T, along, float(np.ptp(elevations)) / len(elevations))


def driven(sweep: Sweep, step: np.ndarray) -> Sweep:
    """The same rays from a vehicle that moves by `step` (3,) for each row."""
    rows, columns = sweep.directions.shape[:2]
    time = np.arange(rows)[:, None] - rows / 2 + np.arange(columns) / columns
    return Sweep(
        sweep.origins + time[..., None] * step, sweep.directions, sweep.along, 0.0, float(np.linalg.norm(step))
    )
