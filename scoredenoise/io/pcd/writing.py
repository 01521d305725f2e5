"""Writing PCD."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...cloud import NORMALS, Cloud
from ..attributes import COLOURS, Fields, added_fields, as_words, flattened, not_numeric, numeric, portable
from ..base import Target, Writer, only, reusable
from ..colour import EightBitColour
from ..declared import declared_precision, widened
from ..precision import SINGLE, Typed, for_conversion, single_holds_decimals
from ..records import AXES, as_bytes, changed_fields, field_type, pack, write_counted
from ..scans import ScansLayout
from .compression import compress
from .header import declare
from .reading import PcdLayout

_NORMALS = dict(zip(NORMALS, ("normal_x", "normal_y", "normal_z"), strict=True))


def writer(cloud: Cloud, target: Target) -> Writer:
    layout = reusable(cloud, PcdLayout)
    return PcdRewriter(cloud, target, layout) if layout else PcdConverter(cloud, target)


def _storable(fields: Fields) -> Fields:
    """The fields as PCL knows them: its names for normals, and 8-bit colour packed into four bytes."""
    fields = as_words(numeric({_NORMALS.get(name, name): values for name, values in fields.items()}))
    is_byte = {name for name, values in fields.items() if values.dtype == np.uint8 and values.ndim == 1}
    if set(COLOURS) <= is_byte and not {"rgb", "rgba"} & set(fields):
        channels = [fields.pop(name) for name in (*reversed(COLOURS), "alpha") if name in is_byte]
        packed = np.column_stack([*channels, np.zeros_like(channels[0])][:4])
        fields |= {"rgba": packed.view("<u4")[:, 0]} if "alpha" in is_byte else {"rgb": packed.view("<f4")[:, 0]}
    return fields


class PcdRewriter(Writer):
    """The file as it was, with the cloud's values and any new fields."""

    keeps_layout = True

    def __init__(self, cloud: Cloud, target: Target, layout: PcdLayout) -> None:
        super().__init__()
        self.layout, self.widened = layout, layout.axes if target.widen else ()
        dtypes = [layout.header.dtype[axis] for axis in layout.axes]
        self.precision, self.notes = declared_precision(cloud, dtypes, layout.table is not None, target.widen)

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        layout, cloud = self.layout, only(clouds)
        added = _storable(flattened(added_fields(cloud)))
        self.dropped += not_numeric(cloud.fields)
        with path.open("wb") as file:
            file.write(layout.header.edited(len(cloud), self.widened, added))
            if layout.table:
                file.writelines(layout.table.rewrite(cloud, self.precision, list(added.values())))
                return
            entries = widened(np.asarray(cloud.stored).dtype, self.widened, "<")
            dtype = np.dtype(entries + [field_type(name, values) for name, values in added.items()])
            records = pack(cloud, dtype, layout.axes, changed_fields(cloud, layout.names) | added, keep=True)
            file.write(as_bytes(records).data if layout.header.encoding == "binary" else compress(records))
            file.write(layout.after)


class PcdConverter(Writer):
    """A new binary file."""

    precision: Typed

    def __init__(self, cloud: Cloud, target: Target) -> None:
        super().__init__()
        self.precision = for_conversion(cloud, target.widen)
        if not target.widen and single_holds_decimals(cloud, target.bounds):
            self.precision = Typed((SINGLE,) * 3)
        if not self.precision.widens:
            self.note("coordinates are float64, so as not to round them; PCL and Open3D's legacy reader need float32")
        # PCL applies VIEWPOINT to the points, and those of posed scans have had their pose applied.
        posable = np.ndim(cloud.viewpoint) == 1 and not isinstance(cloud.layout, ScansLayout)  # type: ignore[arg-type]
        self.holds = ("grid", "viewpoint") if posable else ("grid",)
        self.colour, self.whole = EightBitColour(self), target.bounds is None

    def _fields(self, cloud: Cloud) -> Fields:
        return _storable(self.colour.among(portable(cloud), self.whole))

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        self.dropped += not_numeric(first.fields)
        columns = {axis: np.empty(0, self.precision.dtypes[0]) for axis in AXES} | self._fields(first)
        dtype = np.dtype([field_type(name, values) for name, values in columns.items()])
        declared = b"".join(b" ".join([key.encode(), *words]) + b"\n" for key, words in declare(columns).items())
        height = first.grid[0] if first.grid and len(first) else 1
        position = np.asarray(first.viewpoint, float).tolist() if "viewpoint" in self.holds else [0, 0, 0]

        def head(count: int) -> bytes:
            sizes = b"WIDTH %d\nHEIGHT %d\nVIEWPOINT %r %r %r 1 0 0 0\n" % (count // height, height, *position)
            return b"# .PCD v0.7\nVERSION 0.7\n%s%sPOINTS %d\nDATA binary\n" % (declared, sizes, count)

        def body(cloud: Cloud) -> list[np.ndarray]:
            return [as_bytes(pack(cloud, dtype, AXES, self._fields(cloud), keep=False))]

        with path.open("w+b") as file:
            write_counted(file, head, clouds, body)
