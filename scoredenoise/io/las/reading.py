"""Reading LAS and LAZ."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import laspy
import lazrs
import numpy as np

from ...cloud import Cloud, Layout
from ...errors import InputError
from ..base import Reader, check_count, spans
from ..options import ReadOptions
from .crs import read_crs
from .envelope import EXTRA_BYTES, LASZIP, Envelope, read_envelope
from .scaling import Scaling

AXES = ("X", "Y", "Z")
COPC = (b"copc", b"entwine")
_UNCHUNKED = 1
_LARGEST_CHUNK = 2_000_000
_CRS_USERS = (b"LASF_Projection", b"liblas")


@dataclass(frozen=True, eq=False, kw_only=True)
class LasLayout(Layout):
    envelope: Envelope
    point_format: laspy.PointFormat
    scaling: Scaling

    def dimensions(self, records: np.ndarray) -> laspy.ScaleAwarePointRecord:
        """The records with their bit fields and scaled extra bytes by name."""
        return laspy.ScaleAwarePointRecord(records, self.point_format, self.scaling.scales, self.scaling.offsets)


def reader(path: Path, options: ReadOptions) -> Reader:
    with path.open("rb") as file, _explained():
        envelope = read_envelope(file)
        _check_size(file, envelope)
        file.seek(0)
        header = laspy.LasHeader.read_from(file, read_evlrs=True)
        backend = _backend(header)
    layout, crs = _layout(header, envelope), read_crs(header)

    def chunks(rows: int) -> Iterator[Cloud]:
        with laspy.open(path, laz_backend=backend, read_evlrs=False) as source:
            for start, count in spans(header.point_count, rows):
                with _explained():
                    records = source.read_points(count).array
                if len(records) < count:
                    check_count(header.point_count, start + len(records))
                points, dimensions = layout.scaling.to_points(records), layout.dimensions(records)
                fields = {name: np.asarray(dimensions[name]) for name in layout.names}
                yield Cloud(points, fields, crs=crs, layout=layout, stored=records)

    def read() -> Cloud:
        [cloud] = chunks(header.point_count + 1)
        return cloud

    return Reader(read, lambda: header.point_count, chunks)


def _layout(header: laspy.LasHeader, envelope: Envelope) -> LasLayout:
    if not (np.isfinite([header.scales, header.offsets]).all() and header.scales.all()):
        raise InputError(f"the LAS header is damaged: its scales are {header.scales} and its offsets {header.offsets}")
    keys = [record.key for record in (*envelope.vlrs, *envelope.evlrs)]
    others = [key for key in keys if key not in (LASZIP, EXTRA_BYTES) and key[0] not in (*COPC, *_CRS_USERS)]
    return LasLayout(
        envelope=envelope,
        point_format=header.point_format,
        scaling=Scaling(header.scales, header.offsets),
        names=tuple(name for name in header.point_format.dimension_names if name not in AXES),
        extras=("LAS header", *["VLRs"] * bool(others)),
        decimals=max(0, int(np.ceil(-np.log10(np.abs(header.scales).min()) - 1e-9))),
    )


def _check_size(file: BinaryIO, envelope: Envelope) -> None:
    """Compare the promised points with the room there is for them, before anything is allocated."""
    fields, size = envelope.fields(), file.seek(0, 2)
    promised, start = int(fields["count" if fields["minor"] >= 4 else "legacy_count"]), int(fields["points_start"])
    laszip = next((record.data for record in envelope.vlrs if record.key == LASZIP), None)
    if not fields["format"] & 0xC0:
        room = (min(size, envelope.points_end) - start) // max(int(fields["record_size"]), 1)
        check_count(promised, min(room, promised) if promised else room)
    elif laszip is None:
        raise InputError("the points are compressed, but the record that says how is missing")
    elif promised and int.from_bytes(laszip[:2], "little") != _UNCHUNKED:
        held = _points_in_chunks(file, start, size, laszip)
        if held is None or held < promised:
            found = "the table of their chunks is missing" if held is None else f"at most {held:,} are there"
            raise InputError(f"cut short: the header promises {promised:,} points, and {found}")
    if envelope.points_end > size:
        raise InputError("cut short: the header promises EVLRs, and the file ends before them")


def _points_in_chunks(file: BinaryIO, start: int, size: int, laszip: bytes) -> int | None:
    """What the chunk table has room for. lazrs allocates whatever the table says, so its sizes are checked here."""

    def number(offset: int, length: int) -> int:
        file.seek(min(offset, size))
        return int.from_bytes(file.read(length), "little")

    table = number(start, 8)
    table = table if start < table < size else number(size - 8, 8)  # Where a writer that cannot seek puts it.
    if not start < table < size or number(table + 4, 4) > table - start:
        return None
    file.seek(start)
    try:
        chunks = lazrs.read_chunk_table(file, lazrs.LazVlr(laszip))
    except lazrs.LazrsError:
        return None
    return sum(points for points, _ in chunks) if sum(length for _, length in chunks) <= size else None


def _backend(header: laspy.LasHeader) -> laspy.LazBackend:
    """The parallel reader holds whole chunks, which some writers make as large as the file or larger."""
    records = [lazrs.LazVlr(record.record_data) for record in header.vlrs.get("LasZipVlr")]
    huge = any(record.chunk_size() > _LARGEST_CHUNK and not record.uses_variable_size_chunks() for record in records)
    return laspy.LazBackend.Lazrs if huge else laspy.LazBackend.LazrsParallel


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (laspy.LaspyException, lazrs.LazrsError, ValueError, OverflowError, struct.error) as error:
        raise InputError(f"damaged LAS data: {type(error).__name__}: {error}") from error
