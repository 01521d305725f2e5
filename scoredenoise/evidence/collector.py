"""All the evidence about one cloud, gathered in one pass over its chunks."""

from dataclasses import dataclass

import numpy as np

from ..cloud import Cloud, is_point
from .checkpoints import CheckpointErrors, Checkpoints, Surroundings
from .heights import HeightChange, Heights
from .offsets import Offset, measure_offsets
from .overlaps import BlockSample

_SOURCES = {"scan": "station", "point_source_id": "strip", "pointsourceid": "strip"}
"""The fields that say which pass a point is from, and what such a pass is called."""
_GROUND = 2


@dataclass(frozen=True)
class Evidence:
    """Lengths are in the unit of x and y, heights included."""

    heights: tuple[HeightChange, ...] = ()
    """One for each class, in ascending order."""
    offsets: tuple[Offset, ...] = ()
    """One for each pair of strips or stations that share a surface, the largest first."""
    checkpoints: CheckpointErrors | None = None


class Collector:
    """Call `add` on each chunk, then `evidence`. Memory does not grow with the cloud."""

    def __init__(self, checkpoints: Checkpoints | None = None) -> None:
        self._heights, self._sample, self._kind = Heights(), BlockSample(), ""
        self._surroundings = Surroundings(checkpoints) if checkpoints else None
        self._z_factor, self._upright = 1.0, True

    def add(self, cloud: Cloud, after: np.ndarray, surface: np.ndarray, discarded: np.ndarray) -> None:
        """Take in a chunk as it was read, and the (N, 3) positions that its rows have in the output.

        `surface` (N,) marks the rows that may be on a hard surface, and `discarded` those that the output drops or
        marks as noise.
        """
        if cloud.crs:
            self._z_factor, self._upright = cloud.crs.z_factor, not cloud.crs.geocentric
        scale, valid, classes = np.array([1, 1, self._z_factor]), is_point(cloud.points), cloud.classes
        moves = (after[valid] - cloud.points[valid]) * scale
        if self._upright:
            rises = moves[:, 2]
        else:  # The radius is within 0.2 degrees of the vertical.
            rises = (moves * cloud.points[valid]).sum(axis=1) / np.linalg.norm(cloud.points[valid], axis=1)
        self._heights.add(rises, moves.any(axis=1), None if classes is None else classes[valid])

        sources = self._sources(cloud)
        if sources is None and not self._surroundings:
            return
        rows = np.hstack([cloud.points * scale, after * scale])
        if sources is not None:
            self._sample.add(rows[surface], sources[surface])
        if self._surroundings:
            rows[discarded, 3:] = np.nan
            ground = np.zeros(len(cloud), bool) if classes is None else classes == _GROUND
            self._surroundings.add(rows[surface], ground[surface])

    def evidence(self) -> Evidence:
        """What the chunks so far show."""
        return Evidence(
            self._heights.changes(),
            measure_offsets(self._sample, self._kind, self._upright),
            self._surroundings.errors(self._z_factor) if self._surroundings else None,
        )

    def _sources(self, cloud: Cloud) -> np.ndarray | None:
        for name, kind in _SOURCES.items():
            for values in (cloud.fields[found] for found in cloud.find(name) or ()):
                if values.ndim == 1 and values.dtype.kind in "iuf":
                    self._kind = kind
                    return np.nan_to_num(values.astype(np.float64)).clip(-(2**31), 2**31).astype(np.int64)
        return None
