"""Writing PLY."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...cloud import Cloud
from ..attributes import Fields, added_fields, as_words, flattened, not_numeric, numeric, portable
from ..base import Target, Writer, only, reusable
from ..colour import EightBitColour
from ..declared import declared_precision, widened
from ..precision import Typed, for_conversion
from ..records import AXES, as_bytes, changed_fields, field_type, holds, pack, write_counted
from .camera import Viewport
from .header import declare
from .lists import unpadded
from .reading import PlyLayout


def writer(cloud: Cloud, target: Target) -> Writer:
    layout = reusable(cloud, PlyLayout)
    return PlyRewriter(cloud, target, layout) if layout else PlyConverter(cloud, target)


class PlyWriter(Writer):
    def __init__(self, target: Target) -> None:
        super().__init__()
        self.whole = target.bounds is None

    def storable(self, fields: Fields) -> Fields:
        """The fields as scalar properties. PLY has no 64-bit integers."""
        fields = as_words(flattened(numeric(fields)))
        for name, values in fields.items():
            if values.dtype.itemsize > 4:
                small = self.whole and values.dtype.kind != "f" and holds(values, np.dtype(np.int32))
                fields[name] = values.astype(np.int32 if small else np.float64, copy=False)
                self.note_rounding(name, values)
        return fields


class PlyRewriter(PlyWriter):
    """The file as it was, with the cloud's values and any new fields."""

    keeps_layout = True

    def __init__(self, cloud: Cloud, target: Target, layout: PlyLayout) -> None:
        super().__init__(target)
        self.layout, self.widened = layout, layout.axes if target.widen else ()
        dtypes = [layout.header.vertex.scalars[axis].dtype for axis in layout.axes]
        self.precision, self.notes = declared_precision(cloud, dtypes, layout.table is not None, target.widen)

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        layout, added = self.layout, self.storable(added_fields(first))
        self.dropped += not_numeric(added_fields(first))

        def viewport(count: int) -> Viewport:
            return Viewport() if count == layout.header.vertex.count else layout.viewport

        def head(count: int) -> bytes:
            return layout.header.edited(count, self.widened, added) + (
                layout.before and viewport(count).patched(layout.before, layout.header.size, count)
            )

        with path.open("w+b") as file:
            if layout.table:
                file.write(head(len(first)))
                sides = viewport(len(first)).sides(len(first))
                file.writelines(layout.table.rewrite(only(clouds), self.precision, list(added.values()), sides))
            else:
                count = write_counted(file, head, clouds, self._binary)
                file.write(viewport(count).patched(layout.after, layout.after_start, count))

    def _binary(self, cloud: Cloud) -> list[np.ndarray]:
        header, added = self.layout.header, self.storable(added_fields(cloud))
        entries = widened(np.asarray(cloud.stored).dtype, self.widened, header.order)
        dtype = np.dtype(entries + [field_type(name, values, header.order) for name, values in added.items()])
        records = pack(cloud, dtype, self.layout.axes, changed_fields(cloud, self.layout.names) | added, keep=True)
        return [unpadded(header.vertex, records)]


class PlyConverter(PlyWriter):
    """A new little-endian file."""

    holds = ("faces",)
    precision: Typed

    def __init__(self, cloud: Cloud, target: Target) -> None:
        super().__init__(target)
        self.precision = for_conversion(cloud, target.widen)
        self.colour = EightBitColour(self)

    def _fields(self, cloud: Cloud) -> Fields:
        return self.storable(self.colour.among(portable(cloud), self.whole))

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        self.dropped += not_numeric(first.fields)
        columns = {axis: np.empty(0, self.precision.dtypes[0]) for axis in AXES} | self._fields(first)
        dtype = np.dtype([field_type(name, values) for name, values in columns.items()])
        rest = declare(columns)
        if first.faces is not None:
            rest += b"element face %d\nproperty list uchar int vertex_indices\n" % len(first.faces)

        def head(count: int) -> bytes:
            return b"ply\nformat binary_little_endian 1.0\nelement vertex %d\n%send_header\n" % (count, rest)

        def body(cloud: Cloud) -> list[np.ndarray]:
            return [as_bytes(pack(cloud, dtype, AXES, self._fields(cloud), keep=False))]

        with path.open("w+b") as file:
            write_counted(file, head, clouds, body)
            if first.faces is not None:
                faces = np.empty(len(first.faces), [("length", "u1"), ("corners", "<i4", 3)])
                faces["length"], faces["corners"] = 3, first.faces
                file.write(faces.data)
