"""Which rows of a cloud are denoised, and what the model is told about them."""

import numpy as np
import torch

from ..cloud import Cloud, is_point
from ..columns import Array, library, on_host
from ..errors import InputError
from ..model.engine import Observations
from ..shapes.mesh import unit
from .controls import Controls

NOT_SURFACES = (3, 4, 5, 7, 13, 14, 18)
"""The LAS classes of vegetation, noise and wires."""
UNCLASSIFIED = (0, 1)


class Selection:
    """The M rows to denoise, of a cloud's N. The others neither move nor count as neighbours."""

    def __init__(self, cloud: Cloud, controls: Controls, mask: Array | None = None) -> None:
        self.cloud = cloud
        self.faces = cloud.faces if cloud.faces is not None and len(cloud.faces) else None
        self.z_factor = cloud.crs.z_factor if cloud.crs else 1.0
        self.sensor = cloud.viewpoint if controls.sensor is None else np.array(controls.sensor)
        """(3,) or (N, 3), in the cloud's units."""
        self.valid = chosen = is_point(cloud.points)
        for allowed in _in_classes(cloud, controls), _in_mask(cloud, mask):
            chosen = chosen if allowed is None else chosen & allowed
        self.rows = library(chosen).where(chosen)[0]
        points = self.pick(cloud.points)
        self.before: Array = points if torch.is_tensor(points) else np.require(points, None, ["C", "W", "A"])
        """(M, 3) float64, in the cloud's units."""

    def observations(self, along: str | None = None) -> Observations:
        """The model's input."""
        points, classes, sensors = self.isotropic(self.before), self.cloud.classes, self.sensors()
        return Observations(
            points=points,
            classes=None if classes is None else np.nan_to_num(self.pick(classes)).clip(0, 255).astype(np.uint8),
            rays=unit(points - sensors).astype(np.float32) if along == "ray" and sensors is not None else None,
        )

    def isotropic(self, points: Array) -> Array:
        """(..., 3) positions or moves, with z in the unit of x and y."""
        return points if self.z_factor == 1 else points * (1, 1, self.z_factor)

    def sensors(self) -> np.ndarray | None:
        """(1, 3) or (M, 3) isotropic positions from which the points were seen."""
        if self.sensor is None:
            return None
        positions = np.array(self.sensor, np.float64)
        return self.isotropic(positions[None] if positions.ndim == 1 else self.pick(positions))

    def pick(self, values: Array) -> Array:
        """The M rows to denoise, out of N."""
        if len(self.rows) == len(values):
            return values
        return values[self.rows] if torch.is_tensor(values) else values.take(self.rows, axis=0)

    def spread(self, values: Array, others: Array) -> Array:
        """A copy of the N `others` with the M denoised rows set to `values`."""
        if torch.is_tensor(others):
            return others.index_copy(0, self.rows, torch.as_tensor(values).to(others))
        values = np.ascontiguousarray(values, others.dtype)
        if len(values) == len(others):
            return values.copy() if np.may_share_memory(values, self.cloud.points) else values
        spread = np.array(others, order="C")
        # NumPy copies whole rows several times faster as single opaque items.
        row = np.dtype((np.void, spread.strides[0]))
        spread.ravel().view(row)[self.rows] = values.ravel().view(row)
        return spread


def _in_mask(cloud: Cloud, mask: Array | None) -> np.ndarray | None:
    if mask is None:
        return None
    mask = on_host(mask)
    if mask.dtype != bool or mask.shape not in ((len(cloud),), cloud.grid):
        shape = cloud.grid or (len(cloud),)
        raise InputError(f"the mask is bool of shape {shape}, not {mask.dtype} of shape {mask.shape}")
    return mask.ravel()


def _in_classes(cloud: Cloud, controls: Controls) -> np.ndarray | None:
    classes, withheld, chosen = cloud.classes, cloud.withheld, controls.classes
    if classes is None:
        if chosen is not None:
            raise InputError("classes were chosen, but the points have no classification; for an array, pass a mask")
        return None
    if chosen is None and withheld is None:
        return None  # Without the LAS flags, the numbers may be any labels.
    numbers = [name for name in chosen or () if not isinstance(name, str)]
    if chosen is not None and "all" in chosen:
        eligible = np.ones(len(cloud), bool)
    elif chosen is None or (chosen and not numbers):
        eligible = ~np.isin(classes, NOT_SURFACES) & ~(np.isin(classes, UNCLASSIFIED) & _passed_through(cloud))
    else:
        eligible = np.isin(classes, numbers)
    return eligible if withheld is None or "withheld" in (chosen or ()) else eligible & ~withheld


def _passed_through(cloud: Cloud) -> np.ndarray:
    """(N,) bool: the returns whose pulse went on to another, as it does past leaves and wires."""
    if not (names := cloud.find("return_number", "number_of_returns")):
        return np.zeros(len(cloud), bool)
    number, count = (cloud.fields[name] for name in names)
    return (number > 0) & (number < count)
