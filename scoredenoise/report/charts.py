"""The report's charts, as plotly figures. Rows are (M, 6): each point before and after."""

from html import escape

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from .sampler import moves
from .sections import Section
from .surface import frames, normals

BEFORE, AFTER = "#e08214", "#1f5fa8"
_FONT = {"family": "system-ui, sans-serif", "size": 13, "color": "#222"}


def _styled(figure: go.Figure, height: int) -> go.Figure:
    margin = {"l": 10, "r": 10, "t": 30, "b": 10}
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom", "itemsizing": "constant"}
    figure.update_layout(template="plotly_white", font=_FONT, height=height, margin=margin, legend=legend)
    return figure.update_xaxes(zeroline=False, exponentformat="none").update_yaxes(
        zeroline=False, exponentformat="none"
    )


def _titled(name: str, unit: str) -> str:
    """An axis title. plotly reads tags in titles, and the unit comes from the file."""
    return f"{name} ({escape(unit, quote=False)})"


def within_view(rows: np.ndarray) -> np.ndarray:
    """The rows less the few that lie so far out that the rest would be a dot."""
    low, high = np.quantile(rows[:, :3], [0.02, 0.98], axis=0, method="nearest")
    margin = 0.25 * (high - low).max()
    return rows[((rows[:, :3] >= low - margin) & (rows[:, :3] <= high + margin)).all(axis=1)]


def before_and_after(rows: np.ndarray) -> go.Figure:
    """Two 3D views, lit by each cloud's own normals, in which noise looks grainy."""
    figure = make_subplots(
        1, 2, specs=[[{"type": "scene"}] * 2], subplot_titles=["Before", "After"], horizontal_spacing=0
    )
    low, high = rows.reshape(-1, 3).min(axis=0), rows.reshape(-1, 3).max(axis=0)
    half = np.maximum(high - low, 0.02 * (high - low).max() or 1) / 2
    eye = _eye(rows[:, :3])
    light = eye + np.cross(eye, [0.3, 0.4, 0.8])
    for column, points in enumerate((rows[:, :3], rows[:, 3:]), 1):
        shade = np.abs(normals(points) @ light) / np.linalg.norm(light)
        marker = {"color": (255 * shade).astype(np.uint8), "cmin": 0, "cmax": 255}
        marker |= {
            "colorscale": ["#0b1f3a", "#4a7fb5", "#dbe9f6"],
            "size": float(np.clip(420 / len(rows) ** 0.5, 1.8, 6)),
        }
        x, y, z = (points - (low + high) / 2).astype(np.float32).T
        figure.add_trace(go.Scatter3d(x=x, y=y, z=z, mode="markers", marker=marker, hoverinfo="skip"), 1, column)
    axes = {f"{name}axis": {"visible": False, "range": [-size, size]} for name, size in zip("xyz", half, strict=True)}
    figure.update_scenes(
        aspectmode="manual",
        aspectratio=dict(zip("xyz", 1.9 * half / np.linalg.norm(half), strict=True)),
        camera={"eye": dict(zip("xyz", 1.8 * eye, strict=True))},
        dragmode="orbit",
        **axes,
    )
    return _styled(figure, 540).update_layout(showlegend=False)


def _eye(points: np.ndarray) -> np.ndarray:
    """A direction that faces the cloud's broad side, a little askew."""
    thin = frames(points)[:, 0]
    direction = thin * np.sign(thin[np.abs(thin).argmax()]) + [0.25, -0.55, 0.35] * np.where(
        abs(thin[1]) > 0.7, [1, 0, 1], 1
    )
    return direction / np.linalg.norm(direction)


def section(cut: Section, names: tuple[str, str], unit: str) -> go.Figure:
    """A slice at true proportions."""
    figure = go.Figure()
    for name, points, colour, size in (("Before", cut.before, BEFORE, 4), ("After", cut.after, AFTER, 3.5)):
        figure.add_scatter(
            x=points[:, 0], y=points[:, 1], name=name, mode="markers", marker={"color": colour, "size": size}
        )
    figure.update_xaxes(title=_titled(names[0], unit)).update_yaxes(title=_titled(names[1], unit), scaleanchor="x")
    width, height = np.ptp(cut.before, axis=0)
    return _styled(figure, int(np.clip(130 + 1000 * height / (width or 1), 230, 440)))


def move_map(rows: np.ndarray, axes: tuple[int, int], marks: dict[str, np.ndarray], unit: str) -> go.Figure:
    """The mean move over a grid in the plane of two axes, with lettered marks."""
    flat = rows[:, axes]
    extent = np.maximum(np.ptp(flat, axis=0), 0.02 * np.ptp(flat, axis=0).max() or 1)
    step = np.sqrt(extent.prod() * 4 / len(rows))
    edges = [low + step * np.arange(size // step + 2) for low, size in zip(flat.min(axis=0), extent, strict=True)]
    counts, sums = (np.histogramdd(flat, edges, weights=weights)[0].T for weights in (None, moves(rows)))
    means = np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0).astype(np.float32)
    scale = {"colorscale": "Viridis", "zmin": 0, "zmax": float(np.nanquantile(means, 0.99)) or 1}
    bar = {"thickness": 12, "exponentformat": "none", "title": {"text": _titled("mean move", unit), "side": "right"}}
    figure = go.Figure(go.Heatmap(x=edges[0], y=edges[1], z=means, colorbar=bar, hoverongaps=False, name="", **scale))
    for letter, centre in marks.items():
        figure.add_annotation(x=centre[axes[0]], y=centre[axes[1]], text=letter, bgcolor="white", bordercolor="#222")
    figure.update_xaxes(title="xyz"[axes[0]]).update_yaxes(title="xyz"[axes[1]], scaleanchor="x")
    return _styled(figure, 440)


def move_histogram(lengths: np.ndarray, unit: str) -> go.Figure:
    """The share of points by the length of their move. The last bar takes in the longest 0.2%."""
    top = float(np.quantile(lengths, 0.998)) or float(lengths.max()) or 1
    counts, edges = np.histogram(np.minimum(lengths, top), 50, (0, top))
    figure = go.Figure(go.Bar(x=(edges[1:] + edges[:-1]) / 2, y=100 * counts / len(lengths), marker_color=AFTER))
    figure.update_xaxes(title=_titled("move", unit)).update_yaxes(title="% of points").update_layout(bargap=0.05)
    return _styled(figure, 440)
