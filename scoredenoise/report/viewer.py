"""Open3D's window, with a key that flips between clouds."""

import ctypes
import os
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..cloud import Cloud, is_point
from ..errors import InputError, ScoreDenoiseError
from ..extras import require
from ..io.attributes import COLOURS, full_colour, portable, select

FLIP_KEY = " "
_INSTEAD = "`scoredenoise denoise FILE --report out.html` writes a page that shows the same in any browser"


def require_display() -> None:
    """Raise now, before any file is read, if no window could open."""
    if sys.platform.startswith("linux") and not (_wayland_is_there() or _x11_answers()):
        raise ScoreDenoiseError(f"there is no display; {_INSTEAD}")


def _wayland_is_there() -> bool:
    name = os.environ.get("WAYLAND_DISPLAY")
    return bool(name and os.path.exists(os.path.join(os.environ.get("XDG_RUNTIME_DIR", ""), name)))


def _x11_answers() -> bool:
    """Given a stale DISPLAY, Open3D opens a window that nobody can see, and waits for it to be closed."""
    try:
        x11 = ctypes.CDLL("libX11.so.6")
    except OSError:
        return False
    x11.XOpenDisplay.restype = ctypes.c_void_p
    if display := x11.XOpenDisplay(None):
        x11.XCloseDisplay(ctypes.c_void_p(display))
    return bool(display)


def show(clouds: Mapping[str, Cloud], shown: Callable[[str], None] = lambda name: None) -> None:
    """Show one cloud at a time from the same camera, until the window closes. `shown` gets each one's name."""
    require_display()
    open3d = require("open3d", "open3d")
    names, origin = list(clouds), _centre(*next(iter(clouds.items())))
    geometries = [_geometry(open3d, cloud, origin) for cloud in clouds.values()]
    window = open3d.visualization.VisualizerWithKeyCallback()
    with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        if not window.create_window(" | ".join(names) + " (space flips)" * (len(names) > 1), 1280, 800):
            raise ScoreDenoiseError(f"no window could be opened on the display; {_INSTEAD}")

    def flip(window: Any) -> bool:
        window.remove_geometry(geometries[0], reset_bounding_box=False)
        for items in (geometries, names):
            items.append(items.pop(0))
        window.add_geometry(geometries[0], reset_bounding_box=False)
        shown(names[0])
        return True

    window.add_geometry(geometries[0])
    window.get_render_option().point_size = float(np.clip(900 / len(geometries[0].points) ** 0.5, 2, 8))
    window.register_key_callback(ord(FLIP_KEY), flip)
    shown(names[0])
    try:
        while window.poll_events():  # Unlike `run`, this lets Ctrl-C through.
            time.sleep(0.005)
    finally:
        window.destroy_window()


def _centre(name: str, cloud: Cloud) -> np.ndarray:
    """The point to draw around, as the window's float32 would round map coordinates."""
    if not is_point(cloud.points).any():
        raise InputError(f"{name}: there are no points to show")
    return np.median(cloud.points[is_point(cloud.points)], axis=0)


def _geometry(open3d: Any, cloud: Cloud, origin: np.ndarray) -> Any:
    """The cloud in its colours, shaded by normals from its own positions, since stored ones hide the noise."""
    valid, vectors = is_point(cloud.points), open3d.utility.Vector3dVector
    geometry = open3d.geometry.PointCloud(vectors(cloud.points[valid] - origin))
    geometry.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(12))
    shade = 0.25 + 0.75 * np.abs(np.asarray(geometry.normals).reshape(-1, 3) @ [[0.36], [0.48], [0.8]])
    colours = select(portable(cloud), COLOURS)
    base = np.column_stack(list(colours.values()))[valid] / full_colour(colours) if colours else np.zeros(3)
    geometry.colors = vectors(shade * (base if base.any() else [0.55, 0.7, 0.9]))
    geometry.normals = vectors()
    return geometry
