"""The two 3D views, before and after."""

import numpy as np
import plotly.graph_objects as go

from .outlook import Outlook
from .rows import AFTER, BEFORE, FATE, Fate
from .style import RED, styled
from .surface import normals

# From dark to light in blue, and then again in grey for the points that were left alone.
_SHADES = [(0, "#0b1f3a"), (0.25, "#4a7fb5"), (0.5, "#c9ddf1"), (0.5, "#55524a"), (1, "#cfcbc0")]


def before_and_after(rows: np.ndarray, outlook: Outlook, marked: np.ndarray) -> go.Figure:
    """Both clouds, each lit by its own normals, in which noise looks grainy. The `marked` rows are red.

    The page's script lays the views out, and moves their one camera among those named in `layout.meta`.
    """
    both = np.concatenate([rows[:, BEFORE], rows[:, AFTER]])
    centre, radius = (both.min(axis=0) + both.max(axis=0)) / 2, 0.51 * np.ptp(both, axis=0).max()
    light = 0.3 * outlook.up + 1.5 * np.cross(outlook.forward, outlook.up) - outlook.forward
    size, figure = float(np.clip(420 / len(rows) ** 0.5, 1.8, 6)), go.Figure()
    for scene, part in ("scene", BEFORE), ("scene2", AFTER):
        shade = np.abs(normals(rows[:, part]) @ light) / np.linalg.norm(light)
        shade = (126 * shade + 129 * (rows[:, FATE] != Fate.DENOISED)).astype(np.uint8)
        lit = {"color": shade, "cmin": 0, "cmax": 255, "colorscale": _SHADES, "size": size}
        for points, marker in (rows, lit), (marked, {"color": RED, "size": 9}):
            x, y, z = ((points[:, part] - centre) / radius).astype(np.float32).T
            figure.add_scatter3d(x=x, y=y, z=z, scene=scene, mode="markers", marker=marker, hoverinfo="skip")
    cameras = {
        name: {"eye": _xyz((eye - centre) / radius), "center": _xyz((target - centre) / radius), "up": _xyz(outlook.up)}
        for name, (eye, target) in outlook.cameras(both).items()
    }
    space: dict[str, object] = {f"{name}axis": {"visible": False, "range": [-1, 1]} for name in "xyz"}
    space |= {"aspectmode": "manual", "aspectratio": _xyz(np.full(3, 2.0)), "camera": next(iter(cameras.values()))}
    styled(figure).update_layout(scene=space, scene2=space, meta=cameras, margin=dict.fromkeys("lrtb", 0))
    return figure.update_scenes(dragmode=False, hovermode=False).update_layout(showlegend=False)


def _xyz(vector: np.ndarray) -> dict[str, float]:
    return dict(zip("xyz", vector.tolist(), strict=True))
