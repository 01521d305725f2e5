"""PCL's `camera` element, whose viewport is the width and height of the cloud and so has to follow its rows."""

from dataclasses import dataclass

import numpy as np

from ..table import Cells, parse
from .header import Element

_SIDES = ("viewportx", "viewporty")


@dataclass(frozen=True)
class Viewport:
    """Where the width and the height are: their cells in ASCII, and else their offsets in the file."""

    places: tuple[int, ...] = ()
    dtypes: tuple[np.dtype, ...] = ()

    def sides(self, count: int) -> dict[int, int]:
        """What each place holds for a single row of points."""
        return dict(zip(self.places, (count, 1), strict=False))

    def patched(self, data: bytes, start: int, count: int) -> bytes:
        """The bytes that were at offset `start`, for a single row of points."""
        for (place, side), dtype in zip(self.sides(count).items(), self.dtypes, strict=True):
            if 0 <= (at := place - start) < len(data):
                data = data[:at] + np.array(side).astype(dtype).tobytes() + data[at + dtype.itemsize :]
        return data


def is_camera(element: Element) -> bool:
    return element.name == "camera" and element.count == 1 and not element.lists and set(_SIDES) <= set(element.scalars)


def binary_viewport(element: Element, row: np.ndarray, start: int, vertices: int) -> Viewport:
    """The viewport in the camera's row of bytes, which is at offset `start`."""
    dtype = np.dtype([(prop.name, prop.dtype) for prop in element.properties])
    places = tuple(start + dtype.fields[name][1] for name in _SIDES)  # type: ignore[index]
    width, height = (row.view(dtype)[name].item() for name in _SIDES)
    return Viewport(places, tuple(dtype[name] for name in _SIDES)) if width * height == vertices else Viewport()


def ascii_viewport(cells: Cells, columns: dict[str, np.ndarray], vertices: int) -> Viewport:
    """The viewport among the camera's cells. One of another size is that of a picture, as MeshLab writes it."""
    places = np.concatenate([columns[name] for name in _SIDES])
    return Viewport(tuple(places.tolist())) if parse(cells, places).values.prod() == vertices else Viewport()
