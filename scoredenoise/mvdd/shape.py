"""From maps to one cloud."""

from dataclasses import dataclass, field

import numpy as np
import torch

from .fusion import keep_confirmed
from .rigs import THRESHOLD, Rig
from .views import Views, back_project


@dataclass(frozen=True, eq=False)
class Shape:
    """A generated or completed shape."""

    points: np.ndarray  # (N, 3) float64
    maps: np.ndarray  # (V, S, S) as sampled; Rig.decode gives their depths
    rig: Rig
    category: str | None
    observed: int = 0
    """How many of the points, at the start, were measured."""
    frame: np.ndarray = field(default_factory=lambda: np.eye(4))
    """The similarity (4, 4) from the rig's frame to that of the points."""


def to_points(maps: np.ndarray, rig: Rig, first_view: int = 0) -> np.ndarray:
    """The points (N, 3) of maps (V, S, S) that pass the final filter, in the rig's frame, from `first_view` on."""
    views = Views.of([rig], torch.device("cpu"))
    kept = keep_confirmed(torch.tensor(maps[None], dtype=torch.float32), views)
    points = back_project(kept, views)[0, first_view:]
    return points[kept[0, first_view:].flatten(1) > THRESHOLD].double().numpy()
