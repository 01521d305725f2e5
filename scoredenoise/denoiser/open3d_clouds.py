"""Open3D's two kinds of point cloud."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..extras import require
from .arrays import ArrayInput
from .controls import Controls
from .outcome import Outcome
from .scene import Scene


class LegacyInput:
    """An `open3d.geometry.PointCloud`."""

    def __init__(self, cloud: Any, controls: Controls) -> None:
        if controls.shift_field or controls.outliers == "flag":
            raise InputError("a legacy Open3D cloud cannot hold shifts or flags; Denoiser.run returns them beside it")
        self._cloud = cloud
        self.scene = Scene(np.asarray(cloud.points), normals=np.asarray(cloud.normals) if cloud.has_normals() else None)

    def output(self, outcome: Outcome) -> Any:
        vectors = require("open3d", "open3d").utility.Vector3dVector
        cloud = type(self._cloud)(self._cloud)
        cloud.points = vectors(outcome.points())
        if outcome.controls.normals:
            cloud.normals = vectors(outcome.normals().astype(np.float64))
        if outcome.controls.outliers == "remove":
            return cloud.select_by_index(np.flatnonzero(outcome.outliers()), invert=True)
        return cloud


class TensorInput:
    """An `open3d.t.geometry.PointCloud`."""

    def __init__(self, cloud: Any, controls: Controls) -> None:
        self._cloud = cloud
        points = np.empty((0, 3)) if cloud.is_empty() else cloud.point.positions.cpu().numpy()
        normals = cloud.point.normals.cpu().numpy() if "normals" in cloud.point else None
        self.scene = replace(ArrayInput(points, controls).scene, normals=normals)

    def output(self, outcome: Outcome) -> Any:
        cloud, controls = self._cloud.clone(), outcome.controls
        if cloud.is_empty():
            return cloud
        cloud.point["positions"] = self._tensor(outcome.points())
        if controls.normals:
            cloud.point["normals"] = self._tensor(outcome.normals().astype(self.scene.points.dtype))
        if controls.shift_field:
            cloud.point["shift"] = self._tensor(outcome.shift_field()[:, None])
        if controls.outliers == "flag":
            cloud.point["outlier"] = self._tensor(outcome.outliers().astype(np.uint8)[:, None])
        return cloud.select_by_mask(self._tensor(~outcome.outliers())) if controls.outliers == "remove" else cloud

    def _tensor(self, values: np.ndarray) -> Any:
        return require("open3d", "open3d").core.Tensor(values, device=self._cloud.device)
