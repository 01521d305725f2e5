"""The points in a text, and writing that text back with only the changed cells replaced."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ...cloud import Cloud
from ...errors import InputError
from ..precision import Precision
from ..records import holds
from .cells import Cells
from .numbers import NotANumberError, parse
from .render import after_delimiters, joined, spell, spell_coordinates
from .splice import Edits, splice


@dataclass(frozen=True, eq=False)
class Table:
    """Where N points and their fields are in a text. A cloud's `stored` counts these rows from 0."""

    cells: Cells
    rows: np.ndarray
    """(N,) lines."""
    axes: np.ndarray
    """(N, 3) cells."""
    columns: Mapping[str, np.ndarray]
    """(N,) or (N, k) cells of each field."""
    dtypes: Mapping[str, np.dtype] = field(default_factory=dict)
    """The fields' types, where the file declares them."""
    twins: np.ndarray | None = None
    """(N,) further lines that go when their row goes."""

    def fields(self) -> dict[str, np.ndarray]:
        return {name: read_column(self.cells, cells, self.dtypes.get(name)) for name, cells in self.columns.items()}

    def rewrite(
        self,
        cloud: Cloud,
        precision: Precision,
        added: Sequence[np.ndarray] = (),
        others: Mapping[int, int] | None = None,
    ) -> Iterator[bytes]:
        """The text with the cloud's values, without the rows that it lacks, and with (N,) columns `added`.

        `others` are new values for cells outside the rows.
        """
        kept, syntax = np.asarray(cloud.stored), self.cells.syntax
        if (np.diff(kept) <= 0).any():
            raise InputError("the rows of a text file cannot be reordered; make a new Cloud of the points and fields")
        edits = [self._removal(kept)]
        for axis in range(3):
            text = partial(spell_coordinates, syntax=syntax, precision=precision, axis=axis)
            edits.append(self._change(self.axes[kept, axis], cloud.points[:, axis], None, text))
        for name, cells in self.columns.items():
            values, dtype = cloud.fields[name], self.dtypes.get(name)
            if dtype is not None and dtype.kind not in "SO":
                if not holds(values, dtype):
                    raise InputError(f"the values of {name!r} do not fit its type in the file, {dtype.name}")
                values = values.astype(dtype, copy=False)
            edits.append(self._change(cells[kept].ravel(), values.ravel(), dtype, partial(spell, syntax=syntax)))
        for cell, value in (others or {}).items():
            edits.append(self._change(np.array([cell]), np.array([value]), None, partial(spell, syntax=syntax)))
        if added:
            edits.append(self._addition(kept, added))
        return splice(self.cells, edits)

    def _change(self, cells: np.ndarray, values: np.ndarray, dtype: np.dtype | None, text: Callable) -> Edits:
        if values.dtype.kind in "biuf":
            old = read_column(self.cells, cells, dtype)
            changed = (old != values) & ((old == old) | (values == values)) if old.dtype.kind in "iuf" else slice(None)
        else:
            changed = self.cells.strings(cells) != values if values.dtype.kind in "SO" else slice(None)
        cells, values = cells[changed], values[changed]
        # Labels bring their own quotes, and so do decimal commas between commas.
        own = values.dtype.kind not in "biuf" or self.cells.syntax.delimiter == self.cells.syntax.decimal
        quoted = (self.cells.data[self.cells.starts[cells] - 1] == ord('"')) & own
        return Edits(
            self.cells.starts[cells] - quoted, self.cells.ends[cells] + quoted, lambda part: text(values[part])
        )

    def _removal(self, kept: np.ndarray) -> Edits:
        lines = np.delete(self.rows, kept)
        if self.twins is not None:
            lines = np.union1d(lines, np.delete(self.twins, kept))
        starts, ends = self.cells.lines[lines], np.minimum(self.cells.lines[lines + 1], len(self.cells.data) - 1)
        return Edits(starts, ends, lambda part: np.empty((len(lines[part]), 0), np.uint8))

    def _addition(self, kept: np.ndarray, added: Sequence[np.ndarray]) -> Edits:
        cells, lines = self.cells, self.rows[kept]
        ends = cells.ends[cells.first[lines] + cells.widths[lines] - 1]
        ends += cells.data[ends] == ord('"')

        def text(part: slice) -> np.ndarray:
            return joined(after_delimiters([column[part] for column in added], cells.syntax), len(ends[part]))

        return Edits(ends, ends, text)


def read_axes(cells: Cells, which: np.ndarray) -> tuple[np.ndarray, int | None, bool]:
    """The (N, 3) float64 in these cells, their decimals, and whether they are all written as integers."""
    numbers = parse(cells, which)
    return numbers.values.astype(np.float64, copy=False), numbers.decimals, numbers.values.dtype.kind == "i"


def read_column(cells: Cells, which: np.ndarray, dtype: np.dtype | None = None) -> np.ndarray:
    """Cells as `dtype`; without one, as the first of int64, float64 and bytes that takes them all."""
    if dtype is not None and dtype.kind in "SO":
        return cells.strings(which).astype(object) if dtype.kind == "O" else cells.strings(which)
    try:
        values = parse(cells, which).values
    except NotANumberError:
        if dtype is not None:
            raise
        return cells.strings(which)
    if dtype is None or not holds(values, dtype):
        return values  # Files exist with 255 in a `char`. The text is what counts.
    with np.errstate(over="ignore"):
        return values.astype(dtype, copy=False)
