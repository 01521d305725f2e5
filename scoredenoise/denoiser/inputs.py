"""The kinds of input that a denoiser takes."""

import sys
from typing import Any, Protocol

from ..cloud import Cloud
from ..errors import InputError
from .arrays import ArrayInput
from .clouds import CloudInput, check_projected
from .controls import Controls
from .open3d_clouds import LegacyInput, TensorInput
from .outcome import Outcome
from .scene import Scene


class Input(Protocol):
    """Describes the caller's object, and builds a new one of the same kind."""

    scene: Scene

    def output(self, outcome: Outcome) -> Any:
        """The denoised object."""


def wrap(points: Any, controls: Controls) -> Input:
    """The adapter for this kind of object."""
    if isinstance(points, Cloud):
        check_projected(points)
        return CloudInput(points, controls)
    if controls.classes is not None:
        raise InputError("only a Cloud has classes; pass a mask")
    if open3d := sys.modules.get("open3d"):
        if isinstance(points, open3d.geometry.PointCloud):
            return LegacyInput(points, controls)
        if isinstance(points, open3d.t.geometry.PointCloud):
            return TensorInput(points, controls)
    return ArrayInput(points, controls)
