"""Reading delimited text."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from ...cloud import Cloud, Layout
from ...errors import InputError
from ..base import Reader
from ..formats import format_of
from ..options import ReadOptions
from ..table import NotANumberError, Table, most_decimals, read_axes, split
from .blocks import BLOCK_BYTES, blocks, encoding_of
from .columns import Columns, find_columns
from .dialect import Dialect, sniff
from .rows import CountLines, classify

COUNT_LINE = rb"[ \t\"]*(\d{1,20})[ \t\",;]*(?:\r*\n|\r|\Z)"
_HEAD_BYTES = 1 << 17
_FIRST_PASS_BYTES = 1 << 19


@dataclass(frozen=True, eq=False, kw_only=True)
class TextLayout(Layout):
    format: str
    encoding: str | None
    dialect: Dialect
    columns: Columns
    promised: int | None
    """The number on the count line."""
    integers: bool = False
    table: Table | None = None
    """The lines of this chunk."""


@dataclass
class TextContents:
    """What holds for all chunks of a file, so that a column has one type in all of them."""

    count: int = 0
    decimals: int | None = 0
    integers: bool = True
    dtypes: dict[str, np.dtype] = field(default_factory=dict)

    def add(self, cloud: Cloud) -> None:
        layout = cloud.layout
        if not len(cloud) or not isinstance(layout, TextLayout):
            return
        self.count += len(cloud)
        self.decimals = most_decimals([self.decimals, layout.decimals])
        self.integers &= layout.integers
        for name, values in cloud.fields.items():
            self.dtypes[name] = np.promote_types(self.dtypes.get(name, values.dtype), values.dtype)


def reader(path: Path, options: ReadOptions) -> Reader:
    layout = _layout(path, options)
    skip = sum(map(len, layout.dialect.preamble))
    row_bytes = sum(len(cell) + 1 for cell in layout.dialect.sample[-1])

    @cache
    def contents() -> TextContents:
        found = TextContents()
        for cloud in _clouds(layout, blocks(path, _FIRST_PASS_BYTES, skip)):
            found.add(cloud)
        return found

    def chunks(rows: int) -> Iterator[Cloud]:
        return _clouds(layout, blocks(path, min(rows * row_bytes, BLOCK_BYTES), skip), contents())

    def read() -> Cloud:
        [cloud] = _clouds(layout, [b"".join(blocks(path, path.stat().st_size, skip))])
        return cloud

    return Reader(read, lambda: contents().count, chunks)


def _layout(path: Path, options: ReadOptions) -> TextLayout:
    pieces = blocks(path, _HEAD_BYTES)
    head = next(pieces, b"")
    head += next(pieces, b"") if len(head) < _HEAD_BYTES // 2 else b""
    dialect, name = sniff(head, options), format_of(path).name
    counts = [int(match[1]) for line in dialect.preamble if (match := re.fullmatch(COUNT_LINE, line))]
    rows = head[sum(map(len, dialect.preamble)) :]
    classify(split(rows, dialect.syntax, _first_line(dialect)), dialect.width, bool(counts))  # No option mends these.
    columns = find_columns(dialect, options.columns, pts=name == "PTS")
    titles = [
        line
        for index, line in enumerate(dialect.preamble)
        if line.strip() and line != BOM_UTF8 and index != columns.header and not re.fullmatch(COUNT_LINE, line)
    ]
    return TextLayout(
        format=name,
        encoding=encoding_of(path),
        dialect=dialect,
        columns=columns,
        promised=counts[-1] if counts else None,
        names=tuple(columns.others),
        extras=("comments",) * bool(titles),
    )


def _first_line(dialect: Dialect) -> int:
    return 1 + sum(line != BOM_UTF8 for line in dialect.preamble)


def _clouds(layout: TextLayout, texts: Iterable[bytes], contents: TextContents | None = None) -> Iterator[Cloud]:
    dialect, count_lines = layout.dialect, CountLines(layout.promised)
    line_number = _first_line(dialect)
    for text in texts:
        cells = split(text, dialect.syntax, line_number)
        line_number += len(cells.first) - 1
        lines = classify(cells, dialect.width, counted=layout.promised is not None)
        count_lines.add(cells, lines)
        first = cells.first[lines.rows]
        columns = {name: first + index for name, index in layout.columns.others.items()}
        yield _cloud(layout, Table(cells, lines.rows, first[:, None] + layout.columns.axes, columns), contents)
    count_lines.check()


def _cloud(layout: TextLayout, table: Table, contents: TextContents | None) -> Cloud:
    try:
        points, decimals, integers = read_axes(table.cells, table.axes)
    except NotANumberError as error:
        raise InputError(f"{error}; --columns, --delimiter and --decimal say where and how x, y and z are") from None
    if contents:
        decimals, integers = contents.decimals, contents.integers
        fields = replace(table, dtypes=contents.dtypes).fields()
    else:
        fields = {name: _narrowed(values) for name, values in table.fields().items()}
    layout = replace(layout, table=table, decimals=decimals, integers=integers)
    return Cloud(points, fields, layout=layout, stored=np.arange(len(points)))


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Integers in the smallest of the usual types, so that a conversion stores colours as bytes."""
    if values.dtype.kind != "i":
        return values
    low, high = values.min(initial=0), values.max(initial=0)
    kinds = (np.uint8, np.uint16, np.int32, np.int64)
    return values.astype(next(kind for kind in kinds if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max))
