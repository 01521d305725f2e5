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

from ...cloud import Cloud
from ...errors import InputError
from ..base import Reader, check_count, spans
from ..options import ReadOptions
from ..runs import RecordedLayout
from .compression import check_points, decompressor
from .crs import PROJECTION, read_crs
from .envelope import EXTRA_BYTES, LASZIP, Envelope, read_envelope
from .extra_bytes import Descriptor, extended, read_descriptors, with_descriptors
from .runs import read_runs
from .scaling import Scaling

AXES = ("X", "Y", "Z")
COPC = (b"copc", b"entwine")
_CRS_USERS = (PROJECTION, b"liblas")
_EXTERNAL_WAVEFORMS = 4
_MOST_PADDING = 1 << 16


@dataclass(frozen=True, eq=False, kw_only=True)
class LasLayout(RecordedLayout):
    envelope: Envelope
    point_format: laspy.PointFormat
    descriptors: list[Descriptor]
    """One for each extra dimension of the point format."""
    scaling: Scaling
    waveforms: str | None
    """The name of the file that holds the waveforms, if it is another."""

    def dimensions(self, records: np.ndarray) -> laspy.ScaleAwarePointRecord:
        """The records with their bit fields and scaled extra bytes by name."""
        return laspy.ScaleAwarePointRecord(records, self.point_format, self.scaling.scales, self.scaling.offsets)


def reader(path: Path, options: ReadOptions) -> Reader:
    with path.open("rb") as file, _explained():
        envelope = read_envelope(file)
        layout, laszip = _layout(envelope, path), _laszip(envelope)
        _check_count(file, envelope, laszip)
    crs, total, dtype = read_crs(envelope), envelope.count, layout.point_format.dtype()

    def chunks(rows: int) -> Iterator[Cloud]:
        with path.open("rb") as file, _explained():
            file.seek(int(envelope.fields()["points_start"]))
            decompress = decompressor(file, laszip) if laszip and total else None
            for start, count in spans(total, rows):
                data = np.empty(count * dtype.itemsize, np.uint8)
                if decompress:
                    decompress(data.data)
                elif (size := file.readinto(data.data)) < len(data):
                    check_count(total, start + size // dtype.itemsize)
                records = data.view(dtype)
                points, dimensions = layout.scaling.to_points(records), layout.dimensions(records)
                fields = {name: np.asarray(dimensions[name]) for name in layout.names}
                yield Cloud(points, fields, crs=crs, layout=layout, stored=records)

    def read() -> Cloud:
        [cloud] = chunks(total + 1)
        return cloud

    return Reader(read, lambda: total, chunks)


def _layout(envelope: Envelope, path: Path) -> LasLayout:
    fields = envelope.fields()
    scales, offsets, size = fields["scales"], fields["offsets"], int(fields["record_size"])
    if not (np.isfinite([scales, offsets]).all() and scales.all()):
        raise InputError(f"the LAS header is damaged: its scales are {scales} and its offsets {offsets}")
    standard = laspy.PointFormat(envelope.point_format)
    if size < standard.size:
        raise InputError(f"the LAS header is damaged: format {standard.id} takes {standard.size} bytes, not {size}")
    descriptors, absent = read_descriptors(envelope, size - standard.size)
    point_format = extended(standard, descriptors)
    note = f"the header lists extra fields for which the points have no bytes: {', '.join(d.name for d in absent)}"
    keys = [record.key for record in envelope.records]
    others = [key for key in keys if key not in (LASZIP, EXTRA_BYTES) and key[0] not in (*COPC, *_CRS_USERS)]
    external = standard.has_waveform_packet and bool(fields["encoding"] & _EXTERNAL_WAVEFORMS)
    return LasLayout(
        envelope=with_descriptors(envelope, descriptors) if absent else envelope,
        point_format=point_format,
        descriptors=descriptors,
        scaling=Scaling(scales, offsets),
        waveforms=path.with_suffix(".wdp").name if external else None,
        names=tuple(name for name in point_format.dimension_names if name not in AXES),
        runs=read_runs(envelope),
        notes=(note,) * bool(absent),
        extras=("LAS header", *["VLRs"] * bool(others), *["waveforms"] * external),
        decimals=max(0, int(np.ceil(-np.log10(np.abs(scales).min()) - 1e-9))),
    )


def _laszip(envelope: Envelope) -> bytes | None:
    """The record that says how the points are compressed, if they are."""
    if not envelope.fields()["format"] & 0xC0:
        return None
    laszip = next((record.data for record in envelope.vlrs if record.key == LASZIP), None)
    if not laszip:
        raise InputError("the points are compressed, but the record that says how is missing")
    return laszip


def _check_count(file: BinaryIO, envelope: Envelope, laszip: bytes | None) -> None:
    """Compare the promised points with those that are there, before anything is allocated."""
    fields, size = envelope.fields(), file.seek(0, 2)
    start, end, record_size = int(fields["points_start"]), min(size, envelope.points_end), int(fields["record_size"])
    if laszip:
        check_points(file, laszip, start, end, envelope.count, record_size)
    else:
        spare = end - start - envelope.count * record_size
        file.seek(end - max(spare, 0))
        padded = 0 <= spare < _MOST_PADDING and not any(file.read(spare))
        check_count(envelope.count, envelope.count if padded else (end - start) // record_size)
    if envelope.points_end > size:
        raise InputError("cut short: the header promises EVLRs, and the file ends before them")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (laspy.LaspyException, lazrs.LazrsError, ValueError, OverflowError, struct.error) as error:
        raise InputError(f"damaged LAS data: {type(error).__name__}: {error}") from error
