"""Arrays, records, tensors, depth images and Open3D clouds, to a `Cloud` and back."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from ..cameras import Pinhole
from ..cloud import NORMALS, Cloud, Layout
from ..columns import Array, library, on_host
from ..errors import InputError
from ..io.arrays import check_not_image, check_shape
from ..io.structured import from_records, to_records
from ..tiling import MemoryStore, Tiler
from .batches import is_list_of_clouds
from .controls import Controls
from .moves import Moves
from .run import Stream


class MemoryStream(Stream[tuple[Any, Moves]]):
    """A caller's object as one chunk. `restore` makes a new one of its kind, and `stored` gives points its dtype."""

    def __init__(
        self, cloud: Cloud, restore: Callable[[Cloud], Any], stored: Callable[[np.ndarray], Array] = np.asarray
    ) -> None:
        self.first, self.count, self.store = cloud, len(cloud), MemoryStore()
        self.restore, self.stored = restore, stored

    def round(self, points: np.ndarray) -> np.ndarray:
        return on_host(self.stored(points)).astype(np.float64, copy=False)

    def write(self, moves: Iterator[Moves], tiler: Tiler) -> tuple[Any, Moves]:
        [only] = moves
        return self.restore(only.cloud()), only


class _TensorCloud(Cloud):
    """A cloud whose columns stay tensors, on their device. Controls need NumPy, so it takes none."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", torch.as_tensor(self.points).double())


def as_stream(points: Any, controls: Controls, device: torch.device | None = None) -> MemoryStream:
    """Any input of the API. A float tensor that is on `device` stays there."""
    if isinstance(points, Cloud):
        return MemoryStream(points, lambda cloud: cloud)
    if isinstance(points, np.ndarray) and points.dtype.names:
        return _from_structured(points)
    if is_list_of_clouds(points, controls.batch):
        return _from_list(points, controls, device)
    if open3d := sys.modules.get("open3d"):
        if isinstance(points, open3d.geometry.PointCloud):
            return _from_legacy_open3d(open3d, points, controls)
        if isinstance(points, open3d.t.geometry.PointCloud):
            return _from_tensor_open3d(open3d, points, controls)
    return _from_array(points, _is_float_on(points, device))


def _is_float_on(points: Any, device: torch.device | None) -> bool:
    return torch.is_tensor(points) and points.is_floating_point() and points.device == device


def _from_list(clouds: Sequence[Array], controls: Controls, device: torch.device | None) -> MemoryStream:
    """Clouds of any sizes, as one array with their rows in turn."""
    if len({(library(cloud), cloud.dtype, cloud.device, cloud.shape[1]) for cloud in clouds}) > 1:
        raise InputError("the clouds of a list have one type, one dtype, one device and as many columns each")
    tensors = torch.is_tensor(clouds[0])
    whole = torch.cat(list(clouds)) if tensors else np.concatenate([as_floats(cloud) for cloud in clouds])
    inner, sizes = _from_array(whole, _is_float_on(whole, device)), [len(cloud) for cloud in clouds]

    def restore(cloud: Cloud) -> list[Array]:
        fields, edges = dict(cloud.fields), np.cumsum([0, *sizes])
        edges = np.searchsorted(fields.pop("row"), edges) if "row" in fields else edges
        rows = inner.restore(replace(cloud, fields=fields))
        return [rows[start:stop] for start, stop in pairwise(edges.tolist())]

    numbered = controls.outliers == "remove"
    cloud = inner.first.with_fields({"row": np.arange(len(whole))}) if numbered else inner.first
    stream = MemoryStream(cloud, restore, inner.stored)
    stream.sizes = sizes
    return stream


def _from_array(points: Any, stays: bool) -> MemoryStream:
    """(N, 3), (N, 3 + k), (H, W, 3) or (B, N, 3). The fields that a run adds become new last columns."""
    array = points.detach() if stays else as_floats(points)
    check_shape(tuple(array.shape), widest_cell=3)
    table, grid = array.reshape(-1, array.shape[-1]), (array.shape[0], array.shape[1]) if array.ndim == 3 else None
    check_not_image(table, on_host)

    def cast(values: Array) -> Array:
        return values.to(array.dtype) if stays else values.astype(array.dtype, copy=False)

    def restore(cloud: Cloud) -> Array:
        columns = [cast(values) for values in (cloud.points, *cloud.fields.values())]
        rows = cast(library(array).column_stack(columns)) if cloud.fields else columns[0]
        return like(rows.reshape(*grid, rows.shape[1]) if grid else rows, points)

    others = {"others": table[:, 3:]} if table.shape[1] > 3 else {}
    with np.errstate(invalid="ignore"):  # Signalling NaNs.
        cloud = (_TensorCloud if stays else Cloud)(table[:, :3], others, grid, layout=Layout(bare=True))
    return MemoryStream(cloud, restore, lambda moved: like(cast(moved), points))


def _from_structured(array: np.ndarray) -> MemoryStream:
    """(N,) or (H, W) records. They keep their dtype, unless the run adds fields."""
    if np.ma.isMaskedArray(array):
        raise InputError("a masked array of records is not taken; pass its .data, and a mask of the rows to denoise")
    cloud, layout = from_records(np.asarray(array))

    def restore(result: Cloud) -> np.ndarray:
        return to_records(result, layout, array.dtype).view(type(array))

    return MemoryStream(cloud, restore, layout.precision(array.dtype).round)


def depth_stream(image: Any, intrinsics: Any, controls: Controls) -> MemoryStream:
    """An (H, W) depth image. A pixel that is not positive and finite, or is its integer type's largest, is a hole."""
    depth, pixels = as_floats(image).astype(np.float64), on_host(image)
    if depth.ndim != 2 or not depth.size:
        raise InputError(f"a depth image has shape (H, W), not {depth.shape}")
    if controls.added_fields:
        raise InputError(f"a depth image cannot hold new fields ({', '.join(controls.added_fields)})")
    whole = pixels.dtype.kind != "f"
    largest = np.iinfo(pixels.dtype).max - 1 if whole else np.finfo(pixels.dtype).max
    seen = (depth > 0) & (depth <= largest)
    points = _camera(intrinsics, *depth.shape).back_project(np.where(seen, depth, np.nan)).reshape(-1, 3)

    def cast(depths: np.ndarray) -> Array:
        return like((np.rint(depths).clip(1, largest) if whole else depths).astype(pixels.dtype), image)

    def restore(cloud: Cloud) -> Array:
        result, depths = pixels.copy(), cloud.points[:, 2].reshape(depth.shape)
        kept = ~np.isnan(depths)
        result[kept], result[seen & ~kept] = on_host(cast(depths[kept])), 0 if whole else np.nan
        return np.ma.array(result, mask=image.mask.copy()) if np.ma.isMaskedArray(image) else like(result, image)

    def stored(moved: np.ndarray) -> np.ndarray:
        return moved * (on_host(cast(moved[:, 2])) / moved[:, 2])[:, None]

    stream = MemoryStream(Cloud(points, grid=(len(depth), depth.shape[1]), viewpoint=np.zeros(3)), restore, stored)
    stream.rays_only = True
    return stream


def _camera(given: Any, height: int, width: int) -> Pinhole:
    if not isinstance(given, Pinhole) and np.shape(given) != (4,):
        raise InputError(f"intrinsics are a Pinhole or (fx, fy, cx, cy) in pixels, not {given!r}")
    camera = given if isinstance(given, Pinhole) else Pinhole(width, height, *map(float, given))
    if (camera.width, camera.height) != (width, height) or not (0 <= camera.cx <= width and 0 <= camera.cy <= height):
        raise InputError(f"the intrinsics are not those of an image of {width} by {height} pixels: {camera}")
    return camera


def _from_legacy_open3d(open3d: Any, given: Any, controls: Controls) -> MemoryStream:
    if controls.shift_field or controls.uncertainty or controls.outliers == "flag":
        raise InputError("a legacy Open3D cloud cannot hold new fields; Denoiser.run returns them beside it")

    def restore(cloud: Cloud) -> Any:
        rows = cloud.fields["row"]
        result = type(given)(given) if len(rows) == len(given.points) else given.select_by_index(rows)
        result.points = open3d.utility.Vector3dVector(cloud.points)
        if controls.normals:
            result.normals = open3d.utility.Vector3dVector(cloud.normals)
        return result

    return MemoryStream(_numbered(given.points, given.normals if given.has_normals() else None), restore)


def _from_tensor_open3d(open3d: Any, given: Any, controls: Controls) -> MemoryStream:
    points = as_floats(np.empty((0, 3)) if given.is_empty() else given.point.positions.cpu().numpy())
    normals = given.point.normals.cpu().numpy() if "normals" in given.point else None

    def restore(cloud: Cloud) -> Any:
        if given.is_empty():
            return given.clone()
        result = given.select_by_index(open3d.core.Tensor(cloud.fields["row"], device=given.device))
        columns = {name: values[:, None] for name, values in cloud.fields.items() if name not in ("row", *NORMALS)}
        columns["positions"] = cloud.points.astype(points.dtype)
        if controls.normals:
            columns["normals"] = np.asarray(cloud.normals, points.dtype)
        for name, values in columns.items():
            result.point[name] = open3d.core.Tensor(values, device=given.device)
        return result

    return MemoryStream(_numbered(points, normals), restore, lambda moved: moved.astype(points.dtype))


def _numbered(points: Any, normals: Any) -> Cloud:
    """A cloud whose field "row" leads the rows that are kept back to their other attributes."""
    fields = {} if normals is None else dict(zip(NORMALS, np.asarray(normals).T, strict=True))
    return Cloud(points, {"row": np.arange(len(points)), **fields})


def as_floats(values: Any) -> np.ndarray:
    """A NumPy array that may share the input's memory. Integers become float64, and masked entries NaN."""
    try:
        array = on_host(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"points are an array of numbers, with rows of one length ({error})") from error
    if array.dtype.kind not in "fiu":
        hint = "; denoise_file takes paths" if array.ndim == 0 else ""
        raise InputError(f"points are real numbers, not {type(values).__name__} of {array.dtype}{hint}")
    array = array if array.dtype.kind == "f" else array.astype(np.float64)
    return np.where(values.mask, np.nan, array) if np.ma.is_masked(values) else array


def like(array: Array, model: Any) -> Array:
    """The array as a tensor on the device of `model`, and in its dtype if that is a float, if `model` is a tensor."""
    if not torch.is_tensor(model):
        return array
    return torch.as_tensor(array).to(model.device, model.dtype if model.is_floating_point() else None)
