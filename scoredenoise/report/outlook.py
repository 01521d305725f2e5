"""From where a cloud is best seen: which way is up, the cameras of the 3D views, and the axes of the map."""

from dataclasses import dataclass

import numpy as np

from ..cameras import look_at
from ..shapes.mesh import unit
from .rows import BEFORE
from .surface import frames

ASPECT = 4 / 3
"""A 3D view's width over its height, at every size of the page."""
_SLOPES = 0.94 * np.tan(np.pi / 8) * np.array([ASPECT, 1])
"""Half the width and height that are filled, at unit distance. plotly's cameras see 45 degrees from top to bottom."""
_X, _Y, _Z = np.eye(3)


@dataclass(frozen=True, eq=False)
class Outlook:
    up: np.ndarray
    forward: np.ndarray
    """The direction in which the views first look."""
    plan: tuple[int, int] = (0, 1)
    """The axes that run across the map, and up it."""
    sensor: np.ndarray | None = None
    """The position of a sensor that stood among the points, from where they cannot all be seen at once."""

    @property
    def map_runs_down(self) -> bool:
        return bool(self.up[self.plan[1]] < 0)

    def cameras(self, points: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Named pairs of an eye and its target. The first is as near as it can be with all (N, 3) points in view."""
        axes = look_at(np.zeros(3), self.forward, self.up)[:3, :3]
        seen = points @ axes
        high, low = ((sign * seen[:, :2] - _SLOPES * seen[:, 2:]).max(axis=0) for sign in (1, -1))
        depth = min(-((high + low) / (2 * _SLOPES)).max(), seen[:, 2].min() - 0.05 * np.ptp(seen, axis=0).max())
        eye, target = (axes @ [*(high - low) / 2, along] for along in (depth, np.median(seen[:, 2])))
        cameras = {"Whole cloud": (eye, target)}
        if self.sensor is not None:
            reach = np.median(np.linalg.norm(points - self.sensor, axis=1))
            cameras["From the sensor"] = (self.sensor, self.sensor + reach * unit(_X - 0.15 * _Z))
        return cameras


def within_view(rows: np.ndarray) -> np.ndarray:
    """The rows less the few that lie so far out that the rest would be a dot."""
    low, high = np.quantile(rows[:, BEFORE], [0.02, 0.98], axis=0, method="nearest")
    margin = 1.5 * (high - low).max() or np.inf
    return rows[((rows[:, BEFORE] >= low - margin) & (rows[:, BEFORE] <= high + margin)).all(axis=1)]


def outlook_of(points: np.ndarray, sensor: np.ndarray | None = None, gridded: bool = False) -> Outlook:
    """Look as the sensor did, if it saw all (N, 3) points in one direction. Otherwise z is up."""
    if sensor is not None:
        gaze = unit(points - sensor).mean(axis=0)
        near = np.linalg.norm(points.mean(axis=0) - sensor) < 20 * np.ptp(points, axis=0).max()
        if near and abs(gaze[2]) > 0.75:  # A camera's frame: y is down if it looks along z, and up if along -z.
            return Outlook(-np.sign(gaze[2]) * _Y, unit(gaze))
        # A file that knows of no sensor may name the origin all the same.
        if np.linalg.norm(gaze) > 0.75 and (gridded or sensor.any()):
            return Outlook(_Z, unit(gaze), _plan(points))
        if not ((points.min(axis=0) <= sensor) & (sensor <= points.max(axis=0)))[:2].all():
            sensor = None
    # North is ahead, as on the map, unless the cloud is a strip or a wall, which then runs across the picture.
    axes, plan = frames(points[:, :2]), _plan(points)
    across, along = (points[:, :2] @ axes).std(axis=0)
    right = np.append(axes[:, 1], 0) if along > 5 * across or plan != (0, 1) else _X
    level = np.cross(_Z, right * np.sign(right[np.abs(right).argmax()]))
    return Outlook(_Z, unit(level - (1.1 if plan == (0, 1) else 0.2) * _Z), plan, sensor)


def _plan(points: np.ndarray) -> tuple[int, int]:
    """From above, unless the cloud is an upright sheet, such as a facade."""
    across = (points[:, :2] @ frames(points[:, :2]))[:, 0].std()
    return (int(points[:, :2].std(axis=0).argmax()), 2) if across < 0.5 * points[:, 2].std() else (0, 1)
