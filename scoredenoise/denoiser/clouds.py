"""Clouds that were read from files, and the chunks of such files."""

from collections.abc import Callable

import numpy as np

from ..cloud import Cloud
from ..errors import InputError
from .controls import Controls
from .outcome import Outcome
from .scene import Rounding, Scene

NOT_SURFACES = (3, 4, 5, 7, 13, 14, 18)
"""The LAS classes of vegetation, noise and wires."""


def _flag(cloud: Cloud, mask: np.ndarray) -> Cloud:
    return cloud.with_fields({"outlier": mask.astype(np.uint8)})


class CloudInput:
    """A `Cloud`. `rounding` and `flag` are those of the file that it is going to."""

    def __init__(
        self,
        cloud: Cloud,
        controls: Controls,
        rounding: Rounding = np.asarray,
        flag: Callable[[Cloud, np.ndarray], Cloud] = _flag,
    ) -> None:
        self._cloud, self._flag = cloud, flag
        self.scene = Scene(
            cloud.points,
            rounding=rounding,
            eligible=_eligible(cloud, controls),
            grid=cloud.grid,
            viewpoint=cloud.viewpoint,
            faces=cloud.faces if cloud.faces is not None and len(cloud.faces) else None,
            normals=cloud.normals if controls.normals else None,
            z_factor=cloud.crs.z_factor if cloud.crs else 1.0,
        )

    def output(self, outcome: Outcome) -> Cloud:
        controls = outcome.controls
        cloud = self._cloud.with_points(outcome.points())
        if controls.normals:
            cloud = cloud.with_normals(outcome.normals())
        if controls.shift_field:
            cloud = cloud.with_fields({"shift": outcome.shift_field()})
        if controls.outliers == "flag":
            return self._flag(cloud, outcome.outliers())
        return cloud.without(outcome.outliers()) if controls.outliers == "remove" else cloud


def check_projected(cloud: Cloud) -> None:
    """Refuse angles: mixed with heights, they would give a wrong result that looks right."""
    if len(cloud) and (crs := cloud.crs) and crs.geographic:
        raise InputError(
            f"x and y are in degrees ({crs.name}) and z is not; project the cloud first, to UTM for example"
        )


def _eligible(cloud: Cloud, controls: Controls) -> np.ndarray | None:
    classes, withheld, chosen = cloud.classes, cloud.withheld, controls.classes
    if classes is None:
        if chosen is not None:
            raise InputError("classes were chosen, but the points have no classification")
        return None
    if chosen is None and withheld is None:
        return None  # Without the LAS flags, the numbers may be any labels.
    numbers = [name for name in chosen or () if not isinstance(name, str)]
    if chosen is not None and "all" in chosen:
        eligible = np.ones(len(cloud), bool)
    elif chosen is None or (chosen and not numbers):
        eligible = ~np.isin(classes, NOT_SURFACES)
    else:
        eligible = np.isin(classes, numbers)
    return eligible if withheld is None or "withheld" in (chosen or ()) else eligible & ~withheld
