"""16-bit depth images. Each pixel is z along the camera's axis."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
from PIL import Image, PngImagePlugin

from ..cameras import Pinhole
from ..cloud import Cloud, Layout
from ..errors import InputError
from .base import Reader, Target, Writer, only, reusable
from .options import ReadOptions

_NO_RETURN = (0, 65535)
_HOW = "--intrinsics takes fx,fy,cx,cy in pixels, or a file with those or with the camera matrix"


@dataclass(frozen=True)
class DepthSteps:
    """Depth in whole steps. A point is rounded along its ray."""

    scale: float
    widens: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return f"depth steps of {1 / self.scale:g}"

    def steps(self, points: np.ndarray) -> np.ndarray:
        return np.rint(points[:, 2] * self.scale).clip(_NO_RETURN[0] + 1, _NO_RETURN[1] - 1)

    def round(self, points: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return points / points[:, 2:] * (self.steps(points) / self.scale)[:, None]


@dataclass(frozen=True, eq=False, kw_only=True)
class DepthLayout(Layout):
    blanks_are_rows: ClassVar[bool] = False
    camera: Pinhole
    steps: DepthSteps
    info: dict


def reader(path: Path, options: ReadOptions) -> Reader:
    if not 0 < options.depth_scale < np.inf:
        raise InputError(f"--depth-scale is a positive number, not {options.depth_scale}")
    return Reader(lambda: _read(path, options))


def _read(path: Path, options: ReadOptions) -> Cloud:
    pixels, info = _load(path)
    height, width = pixels.shape
    depth = np.where(_is_return(pixels), pixels / options.depth_scale, np.nan)
    camera = _camera(options, width, height)
    points = camera.back_project(depth).reshape(-1, 3)
    layout = DepthLayout(camera=camera, steps=DepthSteps(options.depth_scale), info=info, single=True)
    return Cloud(points, grid=(height, width), viewpoint=np.zeros(3), layout=layout, stored=pixels.ravel())


def _is_return(pixels: np.ndarray) -> np.ndarray:
    return (pixels != _NO_RETURN[0]) & (pixels != _NO_RETURN[1])


def _load(path: Path) -> tuple[np.ndarray, dict]:
    try:
        with Image.open(path, formats=["PNG"]) as image:
            image.verify()
        with Image.open(path, formats=["PNG"]) as image:
            if image.mode not in ("I;16", "I"):
                raise InputError(f"not a depth image: it is {image.mode}, and depth is one channel of 16 bits")
            return np.asarray(image).astype(np.uint16), dict(image.info)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "it does not start like one" if isinstance(error, Image.UnidentifiedImageError) else error
        raise InputError(f"not a PNG file, or cut short: {cause}") from error


def _camera(options: ReadOptions, width: int, height: int) -> Pinhole:
    given = options.intrinsics
    if given is None:
        raise InputError(f"a depth image needs its camera: {_HOW}")
    if isinstance(given, Pinhole):
        camera = given
    else:
        numbers, stated = _numbers(given)
        if stated and stated != (width, height):
            raise InputError(f"the intrinsics are for {stated[0]} by {stated[1]} pixels, not {width} by {height}")
        if len(numbers) == 4:
            camera = Pinhole(width, height, *numbers.tolist())
        elif len(numbers) in (9, 12, 16):
            camera = Pinhole.from_matrix(numbers.reshape(-1, 3 if len(numbers) == 9 else 4)[:3, :3], width, height)
        else:
            raise InputError(f"{_HOW}, and {str(given)[:80]!r} is neither")
    if (camera.width, camera.height) != (width, height) or not (0 <= camera.cx <= width and 0 <= camera.cy <= height):
        raise InputError(f"the intrinsics are not those of an image of {width} by {height} pixels: {camera}")
    return camera


def _numbers(given: object) -> tuple[np.ndarray, tuple[int, int] | None]:
    """The numbers in an array, a string, or the file that it names, and any image size that it states.

    A camera from Open3D has its matrix by columns, and a size.
    """
    if not isinstance(given, str | Path):
        return np.asarray(given, float).ravel(), None
    text = Path(given).read_text("utf-8-sig", "replace") if os.path.isfile(given) else str(given)
    open3d = re.search(r'"intrinsic_matrix"\s*:\s*\[([^]]*)\]', text)
    width, height = (re.search(rf'"{side}"\s*:\s*(\d{{1,9}})', text) for side in ("width", "height"))
    size = (int(width[1]), int(height[1])) if width and height else None
    try:
        numbers = np.array(re.findall(r"[^\s,;\[\]]+", re.sub("#.*", "", open3d[1] if open3d else text)), float)
        return numbers.reshape(3, 3).T.ravel() if open3d else numbers, size
    except ValueError:
        return np.empty(0), None


def writer(cloud: Cloud, target: Target) -> Writer:
    layout = reusable(cloud, DepthLayout)
    if layout is None or cloud.grid is None:
        raise InputError("only a cloud that was read from a depth image can be written as one; write .ply or .pcd")
    if target.widen:
        raise InputError("a depth image holds only 16 bits, so it cannot be widened; write .ply or .pcd")
    return DepthWriter(layout)


class DepthWriter(Writer):
    """The image with each point's z. A point that was removed becomes 0."""

    keeps_layout = True

    def __init__(self, layout: DepthLayout) -> None:
        super().__init__()
        self.layout, self.precision = layout, layout.steps

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        cloud, texts = only(clouds), PngImagePlugin.PngInfo()
        self.dropped += cloud.fields
        steps, stored = self.layout.steps.steps(cloud.points), np.asarray(cloud.stored)
        pixels = np.where(np.isnan(steps), stored * ~_is_return(stored), steps).astype(np.uint16)
        for key, value in self.layout.info.items():
            if isinstance(value, str):
                texts.add_text(key, value)
        kept = {key: self.layout.info[key] for key in ("dpi", "exif", "transparency") if key in self.layout.info}
        Image.fromarray(pixels.reshape(cloud.grid or -1)).save(path, "PNG", pnginfo=texts, **kept)
