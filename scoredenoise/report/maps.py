"""Maps of a cloud: where it moved, and where it was left alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ..spelling import number
from .outlook import Outlook
from .rows import BEFORE, FATE, Fate, moves
from .sections import Section
from .style import RED, styled, titled

_CELLS = 40_000
_UNMOVED = "#dcdcdc"
_CUTS = ((RED, -28, -28), ("#c51b9d", 28, -28), ("#b35806", 28, 28), ("#111", -28, 28))
"""Each cut has its own colour, and its letter its own side in pixels, since the cuts may be at one place."""


class Map:
    """A grid over some rows, with about four of them in a cell."""

    def __init__(self, rows: np.ndarray, outlook: Outlook, unit: str | None) -> None:
        self._rows, self._outlook, self._unit = rows, outlook, unit
        flat = rows[:, outlook.plan]
        extent = np.maximum(np.ptp(flat, axis=0), 0.02 * np.ptp(flat, axis=0).max() or 1)
        self.aspect = float(extent[0] / extent[1])
        self._step = np.sqrt(extent.prod() / min(len(rows) / 4, _CELLS))
        self._first = flat.min(axis=0) + self._step / 2
        self._cells = tuple(((flat - flat.min(axis=0)) // self._step).astype(int).T[::-1])
        self._counts = self._gathered(np.add, np.ones(len(rows)))

    def moves(self, peaks: np.ndarray, cuts: Mapping[str, Section]) -> go.Figure:
        """The largest move in each cell, with the `peaks` rows numbered and the cuts outlined."""
        figure, largest = self._footprint(), self._gathered(np.maximum, moves(self._rows))
        if largest.any():
            top = float(np.quantile(largest[largest > 0], 0.99))
            ticks = {"tickvals": [0, top / 2, top], "ticktext": ["0", number(top / 2), f"≥ {number(top)}"]}
            bar = {"orientation": "h", "thickness": 10, "len": 0.7, "y": 1, "ypad": 12, "tickangle": 0, **ticks}
            bar["title"] = {"text": titled("largest move in the cell", self._unit), "side": "top"}
            self._paint(figure, largest, colorscale="Viridis", zmax=top, colorbar=bar, hovertemplate="%{z:.3r}")
        for (colour, ax, ay), (letter, cut) in zip(_CUTS, cuts.items(), strict=False):
            corners = cut.outline[:, self._outlook.plan]
            x, y = corners[[0, 1, 2, 3, 0]].T
            for name, line in ("", {"color": "white", "width": 4.5}), (letter, {"color": colour, "width": 2.5}):
                figure.add_scatter(x=x, y=y, name=name, mode="lines", line=line)
            x, y = 0.85 * corners[0] + 0.15 * corners[2]
            label = {"bgcolor": colour, "bordercolor": "white", "font": {"color": "white"}, "arrowcolor": colour}
            figure.add_annotation(x=x, y=y, ax=ax, ay=ay, text=letter, arrowwidth=1.5, **label)
        figure.update_traces(hoverinfo="skip", selector={"type": "scatter"})
        x, y = peaks[::-1, BEFORE][:, self._outlook.plan].T
        ranks = {"text": [str(rank) for rank in range(len(peaks), 0, -1)], "textfont": {"color": "white", "size": 11}}
        dots = {"size": 16, "color": RED, "line": {"color": "white", "width": 1}}
        return figure.add_scatter(x=x, y=y, name="largest", mode="markers+text", marker=dots, hoverinfo="x+y", **ranks)

    def left_alone(self, colours: Mapping[Fate, tuple[int, int, int]]) -> go.Figure:
        """Each fate in its colour, which is the stronger the more of a cell's points had it."""
        figure = self._footprint()
        for fate, (red, green, blue) in colours.items():
            shares = self._gathered(np.add, self._rows[:, FATE] == fate) / np.maximum(self._counts, 1)
            scale = [f"rgba({red},{green},{blue},{opacity})" for opacity in (0.25, 1)]
            if shares.any():
                self._paint(figure, shares, colorscale=scale, zmax=1, showscale=False, hovertemplate="%{z:.0%}")
        return figure

    def _gathered(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        grid = np.zeros([index.max() + 1 for index in self._cells])
        operation.at(grid, self._cells, values)
        return grid

    def _footprint(self) -> go.Figure:
        figure = go.Figure(layout={"showlegend": False})
        self._paint(figure, self._counts, colorscale=[_UNMOVED] * 2, showscale=False, hoverinfo="skip")
        across, up = (titled("xyz"[axis], self._unit) for axis in self._outlook.plan)
        order = "reversed" if self._outlook.map_runs_down else True
        return styled(figure).update_xaxes(title=across).update_yaxes(title=up, scaleanchor="x", autorange=order)

    def _paint(self, figure: go.Figure, grid: np.ndarray, **style: Any) -> None:
        """Cells that hold zero stay clear."""
        place = {"x0": self._first[0], "y0": self._first[1], "dx": self._step, "dy": self._step}
        values = np.where(grid > 0, grid, np.nan).astype(np.float32)
        figure.add_heatmap(z=values, zmin=0, hoverongaps=False, name="", **place, **style)
