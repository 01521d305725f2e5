"""Writing delimited text."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...atomic import atomic_path
from ...cloud import Cloud
from ..attributes import COLOURS, Fields, added_fields, as_words, flattened, portable, select
from ..base import Target, Writer, reusable
from ..colour import EightBitColour
from ..lines import LineWriter
from ..precision import INTEGERS, Typed, for_text
from ..records import AXES, write_counted
from ..table import Syntax, labels, render, split
from .blocks import blocks, recoded
from .reading import COUNT_LINE, TextLayout
from .rows import CountLines, classify

_DELIMITERS = {"CSV": b",", "TSV": b"\t"}
_FORMULA = (b"=", b"+", b"-", b"@")


def writer(cloud: Cloud, target: Target) -> Writer:
    layout = reusable(cloud, TextLayout)
    if layout and layout.format == target.format.name:
        return TextRewriter(cloud, target, layout)
    return PtsConverter(cloud, target) if target.format.name == "PTS" else TextConverter(cloud, target)


def _names(fields: Fields) -> list[bytes]:
    """Names for a header. A spreadsheet would run one that starts like a formula."""
    return [re.sub(r"^(?=[=+@-])", "_", name).encode() for name in as_words(fields)]


class TextRewriter(Writer):
    """The file as it was, with the cloud's values and any new fields as the last columns."""

    keeps_layout = True

    def __init__(self, cloud: Cloud, target: Target, layout: TextLayout) -> None:
        super().__init__()
        self.layout = layout
        stored = INTEGERS if layout.integers else for_text(cloud.points, layout.decimals)
        self.precision = Typed() if target.widen else stored

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        head, removed = self._head(flattened(added_fields(first))), False
        with path.open("wb") as raw:
            file = recoded(raw, self.layout.encoding)
            file.write(head)
            for cloud in clouds:
                table = cloud.layout.table  # type: ignore[union-attr]
                removed |= len(cloud) != len(table.rows)
                for piece in table.rewrite(cloud, self.precision, list(flattened(added_fields(cloud)).values())):
                    file.write(piece)
        if removed and self.layout.promised is not None:
            self._recount(path, head)

    def _head(self, added: Fields) -> bytes:
        lines, header = list(self.layout.dialect.preamble), self.layout.columns.header
        if added and header is None:
            self.note(f"the last columns are new: {' '.join(added)}")
        elif added and header is not None:
            delimiter = self.layout.dialect.syntax.delimiter or b" "
            text = lines[header].rstrip(b"\r\n")
            width = int(split(text, self.layout.dialect.syntax).widths[0])
            missing = max(self.layout.dialect.width - width, 0) if self.layout.dialect.syntax.delimiter else 0
            lines[header] = delimiter.join([text + delimiter * missing, *_names(added)]) + lines[header][len(text) :]
        return b"".join(lines)

    def _recount(self, path: Path, head: bytes) -> None:
        """Copy the file with each count line set to the rows that are left after it."""
        dialect, count_lines = self.layout.dialect, CountLines(None)
        for text in blocks(path, skip=len(head)):
            cells = split(text, dialect.syntax)
            count_lines.add(cells, classify(cells, None, counted=True))
        counts = iter(count_lines.found)

        def recounted(match: re.Match[bytes]) -> bytes:
            return match[0].replace(match[1], b"%d" % next(counts))

        pattern = re.compile(rb"(?:\A|(?<=[\r\n])|(?<=\xef\xbb\xbf))" + COUNT_LINE)
        last = list(pattern.finditer(head))[-1]
        with atomic_path(path) as copy, copy.open("wb") as raw:
            file = recoded(raw, self.layout.encoding)
            file.write(head[: last.start()] + recounted(last) + head[last.end() :])
            for text in blocks(path, skip=len(head)):
                file.write(pattern.sub(recounted, text) if len(count_lines.found) > 1 else text)


class TextConverter(LineWriter):
    """A new file with every field. Its header is a comment, except in CSV and TSV."""

    def __init__(self, cloud: Cloud, target: Target) -> None:
        super().__init__(cloud, target)
        self.syntax = Syntax(_DELIMITERS.get(target.format.name))

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        names = [axis.encode() for axis in AXES] + _names(flattened(portable(first)))
        with path.open("wb") as file:
            if self.syntax.delimiter:
                file.write(self.syntax.delimiter.join(names) + b"\n")
            elif first.fields or not len(first):
                file.write(b" ".join([b"#", *names]) + b"\n")
            for cloud in clouds:
                columns = [*cloud.points.T, *map(self._inert, flattened(portable(cloud)).values())]
                file.writelines(render(columns, self.syntax, self.precision))

    def _inert(self, values: np.ndarray) -> np.ndarray:
        """Labels that a spreadsheet would run as formulas, with the apostrophe that makes them text."""
        if values.dtype.kind not in "SUO" or not self.syntax.delimiter:
            return values
        texts = labels(values)
        risky = [row for row, text in enumerate(texts) if text.startswith(_FORMULA) and text.strip(b"+-.0123456789")]
        for row in risky:
            texts[row] = b"'" + texts[row]
            self.note("labels that start like a formula now start with an apostrophe")
        return np.array(texts, object) if risky else values


class PtsConverter(LineWriter):
    """A count, then x y z, intensity, and 8-bit colour."""

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        fields = portable(first)
        intensity, colour = select(fields, ["intensity"]), EightBitColour(self)
        self.dropped += [name for name in fields if name not in intensity | select(fields, COLOURS)]

        def body(cloud: Cloud) -> Iterator[bytes]:
            fields = portable(cloud)
            channels = colour.channels(fields)
            lead = [fields[name] for name in intensity] or [np.zeros(len(cloud), np.uint8)] * bool(channels)
            return render([*cloud.points.T, *lead, *channels], Syntax(), self.precision)

        with path.open("w+b") as file:
            write_counted(file, lambda count: b"%d\n" % count, clouds, body)
