"""What the report's plotly figures have in common."""

from html import escape

import plotly.graph_objects as go

from ..spelling import symbol

ORANGE, BLUE, RED, GREY = "#e08214", "#1f5fa8", "#d7191c", "#9a9a9a"
_FONT = {"family": "system-ui, sans-serif", "size": 13, "color": "#222"}


def styled(figure: go.Figure) -> go.Figure:
    """The figure in the page's style. Its size is that of its place in the page."""
    margin = {"l": 10, "r": 10, "t": 30, "b": 50}
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom", "itemsizing": "constant"}
    figure.update_layout(template="plotly_white", font=_FONT, margin=margin, legend=legend)
    axis = {"zeroline": False, "exponentformat": "none"}
    return figure.update_xaxes(**axis).update_yaxes(**axis)


def titled(name: str, unit: str | None) -> str:
    """An axis title. plotly reads tags in titles, and the unit comes from the file."""
    return f"{name} ({escape(symbol(unit), quote=False)})"
