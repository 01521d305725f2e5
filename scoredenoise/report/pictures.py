"""The page's pictures, and what it says about each."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..spelling import length, share
from . import charts, sections
from .maps import Map
from .markup import chart, element, table
from .outlook import Outlook, outlook_of, within_view
from .rows import BEFORE, Fate, distinct, moves, no_rows
from .sampler import Sampler
from .sections import Section
from .views import before_and_after

_PEAKS = 5
_REASONS = {
    Fate.EXCLUDED: ("for their class, their return or their withheld flag", (27, 120, 55)),
    Fate.NO_SURFACE: ("as not a surface, such as foliage", (191, 129, 45)),
    Fate.STRAY: ("as stray points", (197, 27, 125)),
}
_LARGEST, _EDGE, _SURFACE, _WHOLE = (
    "At the largest move",
    "Across an edge",
    "Across a surface",
    "Through the whole cloud",
)


class Pictures:
    """`even` and `dense` are the sampler's distinct rows."""

    def __init__(self, sampler: Sampler, even: np.ndarray, dense: np.ndarray, unit: str | None) -> None:
        self._sampler, self._unit, self._shown = sampler, unit, within_view(even)
        self._outlook = outlook_of(self._shown[:, BEFORE], sampler.sensor, sampler.gridded)
        self._whole = self._shown if sampler.patches.levels else within_view(dense)
        self._around = distinct(np.concatenate([sampler.tail.largest[:1], sampler.tail.around]))
        apart = 0.05 * float(np.ptp(self._shown[:, self._outlook.plan], axis=0).max())
        self._peaks = sampler.tail.peaks(_PEAKS, apart, self._outlook.plan)
        self._map = Map(self._whole, self._outlook, unit)
        self._axes = _cut_axes(self._whole, self._outlook)
        cuts = {
            _LARGEST: sections.at_largest_move(self._around, self._outlook.up) if len(self._around) else None,
            _EDGE: sections.across_edge(dense, self._outlook.up),
            _SURFACE: sections.across_surface(dense),
            _WHOLE: sections.overview(self._whole, *self._axes),
        }
        self._cuts = {name: cut for name, cut in cuts.items() if cut}
        self._letters = dict(zip(self._cuts, "ABCD", strict=False))

    def __iter__(self) -> Iterator[str]:
        for part in self._views(), self._moves(), self._sections(), self._left_alone():
            yield from part

    def _views(self) -> Iterator[str]:
        shown, count = len(self._shown), self._sampler.count
        yield element("h2", "Before and after")
        yield element(
            "p",
            "Drag to turn, drag with Shift to pan, and scroll or pinch to zoom; the two views move as one."
            + " Grey points were left alone." * bool(self._sampler.fates[1:].any())
            + f" {shown:,} of the {count:,} points are drawn." * (shown < count),
        )
        yield chart(before_and_after(self._shown, self._outlook, no_rows()))
        if len(self._around) and count > len(self._sampler.even):
            yield element("h3", "Around the largest move, which is red")
            yield chart(
                before_and_after(within_view(self._around), replace(self._outlook, sensor=None), self._around[:1])
            )

    def _moves(self) -> Iterator[str]:
        yield element("h2", "Moves")
        yield element(
            "p",
            "Nothing moved in the grey cells. The top colour stands for its length and all longer ones. "
            "Numbers mark the largest moves, one for each place, and letters the cross-sections.",
        )
        yield self._map_chart(
            self._map.moves(self._peaks, {self._letters[name]: cut for name, cut in self._cuts.items()})
        )
        if len(self._peaks):
            yield "<div class=pair><div>" + element("h3", "The largest moves") + self._peak_table() + "</div><div>"
            yield element("h3", "Every move, counted on a logarithmic scale")
            yield chart(charts.move_histogram(self._sampler.tail, self._unit), 2) + "</div></div>"

    def _peak_table(self) -> str:
        """Positions are as the file has them, to the digit that tells a tenth of the largest move."""
        decimals = max(0, 1 - int(np.floor(np.log10(self._sampler.tail.longest))))
        places, lengths = self._peaks[:, BEFORE] / [1, 1, self._sampler.z_factor], moves(self._peaks)
        lines = [
            [rank, length(move, self._unit), *(f"{value:.{decimals}f}" for value in place)]
            for rank, (move, place) in enumerate(zip(lengths, places, strict=True), 1)
        ]
        return table(["", "Move", "From x", "y", "z"], lines)

    def _sections(self) -> Iterator[str]:
        yield element("h2", "Cross-sections")
        missing = " No clear edge was found among the denoised points." * (_EDGE not in self._cuts)
        yield element("p", f"True proportions, with a line for each move. Drag over a part to zoom in.{missing}")
        square = [name for name in self._cuts if name in (_LARGEST, _EDGE)]
        yield f"<div class=pair>{''.join(f'<div>{self._section(name, 1.3)}</div>' for name in square)}</div>"
        yield from (self._section(name, _aspect(cut)) for name, cut in self._cuts.items() if name not in square)

    def _section(self, name: str, aspect: float) -> str:
        cut, whole = self._cuts[name], name == _WHOLE
        names = ("xyz"[self._axes[0]], "xyz"[self._axes[1]]) if whole else ("along", "across")
        figure = charts.section(cut, names, self._unit, ringed=name == _LARGEST)
        return element("h3", f"{self._letters[name]}. {name}, {length(cut.thickness, self._unit)} thick") + chart(
            figure, aspect
        )

    def _left_alone(self) -> Iterator[str]:
        counts, total = self._sampler.fates, self._sampler.count
        if not (reasons := {fate: reason for fate, reason in _REASONS.items() if counts[fate]}):
            return
        yield element("h2", "Left alone")
        for fate, (reason, colour) in reasons.items():
            text = f"{counts[fate]:,} ({share(counts[fate], total)}) {reason}"
            yield f'<p class=key style="border-color: rgb{colour}">{text}</p>'
        yield self._map_chart(self._map.left_alone({fate: colour for fate, (_, colour) in reasons.items()}))

    def _map_chart(self, figure: object) -> str:
        return chart(figure, 1 / (1 / self._map.aspect + 0.15))


def _cut_axes(rows: np.ndarray, outlook: Outlook) -> tuple[int, int]:
    """The axes of a cut that shows as a line on the map, and is as long as can be."""
    along = max(outlook.plan, key=lambda axis: rows[:, axis].std())
    return along, 3 - sum(outlook.plan)


def _aspect(cut: Section) -> float:
    width, height = np.ptp(cut.before, axis=0)
    return 1 / min(0.12 + height / (width or 1), 0.4)
