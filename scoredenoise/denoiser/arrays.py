"""NumPy arrays, lists and torch tensors."""

from typing import Any

import numpy as np
import torch

from ..errors import InputError
from .controls import Controls
from .outcome import Outcome
from .scene import Scene


class ArrayInput:
    """An (N, 3), (N, 3 + k) or (H, W, 3) array. What is added goes in new columns: normals, shift, outlier flag."""

    def __init__(self, points: Any, controls: Controls) -> None:
        self._like = points
        array = as_floats(points)
        check_shape(array.shape)
        self._table = array.reshape(-1, array.shape[-1])
        self.scene = Scene(
            self._table[:, :3],
            rounding=lambda moved: as_floats(like(moved.astype(array.dtype), points)).astype(np.float64),
            grid=(array.shape[0], array.shape[1]) if array.ndim == 3 else None,
        )

    def output(self, outcome: Outcome) -> Any:
        controls, grid = outcome.controls, self.scene.grid
        columns = [outcome.points()]
        if self._table.shape[1] > 3:
            columns.append(self._table[:, 3:])
        if controls.normals:
            columns.append(outcome.normals())
        if controls.shift_field:
            columns.append(outcome.shift_field()[:, None])
        if controls.outliers == "flag":
            columns.append(outcome.outliers()[:, None])
        table = columns[0] if len(columns) == 1 else np.concatenate(columns, axis=1, dtype=self._table.dtype)
        if controls.outliers == "remove" and grid:
            table[outcome.outliers(), :3] = np.nan
        elif controls.outliers == "remove":
            table = table[~outcome.outliers()]
        return like(table.reshape(*grid, table.shape[1]) if grid else table, self._like)


def check_shape(shape: tuple[int, ...]) -> None:
    transposed = len(shape) == 2 and 2 <= shape[0] <= 9 and shape[1] >= 64
    if transposed or not ((len(shape) == 2 and shape[1] >= 3) or (len(shape) == 3 and shape[2] == 3)):
        hint = "; transpose it" if transposed else ""
        raise InputError(f"points have shape (N, 3), (N, 3 + k) or (H, W, 3), not {shape}{hint}")


def as_floats(values: Any) -> np.ndarray:
    """A NumPy array that may share the input's memory. Integers become float64, and masked entries NaN."""
    if isinstance(values, torch.Tensor):
        values = (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"points are an array of numbers, with rows of one length ({error})") from error
    if array.dtype.kind not in "fiu":
        hint = "; denoise_file takes paths" if array.ndim == 0 else ""
        raise InputError(f"points are real numbers, not {type(values).__name__} of {array.dtype}{hint}")
    array = array if array.dtype.kind == "f" else array.astype(np.float64)
    return np.where(values.mask, np.nan, array) if np.ma.is_masked(values) else array


def like(array: np.ndarray, model: Any) -> Any:
    """The array as a tensor on the device of `model`, and in its dtype if that is a float, if `model` is a tensor."""
    if not isinstance(model, torch.Tensor):
        return array
    return torch.from_numpy(array).to(model.device, model.dtype if model.is_floating_point() else None)
