"""Putting a LAS or LAZ file together from its envelope and its points."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np

from ..records import as_bytes
from . import compression
from .envelope import LASZIP, WAVEFORMS, Envelope, Record
from .scaling import Scaling

_COMPRESSED = 0x80


def write_file(
    path: Path,
    envelope: Envelope,
    scaling: Scaling,
    record_size: int,
    compress: bool,
    chunks: Iterable[tuple[np.ndarray, np.ndarray]],
) -> None:
    """Write chunks of records, each with the (N, 3) points to store in them, and a header that describes them."""
    fields = envelope.fields()
    number, vlrs = envelope.point_format, [record for record in envelope.vlrs if record.key != LASZIP]
    laszip = compression.new_record(number, record_size - laspy.PointFormat(number).size)
    frame = next((record for record in envelope.vlrs if record.key == LASZIP), Record(0, *LASZIP, b"laszip", b""))
    vlrs += [replace(frame, data=laszip)] * compress
    fields["format"], fields["record_size"] = number | _COMPRESSED * compress, record_size
    fields["vlr_count"], fields["scales"], fields["offsets"] = len(vlrs), scaling.scales, scaling.offsets
    returns, bounds = np.zeros(16, np.int64), []
    with path.open("w+b") as file:
        fields["points_start"] = file.write(envelope.header + b"".join(map(Record.to_bytes, vlrs)) + envelope.gap)
        compressor = compression.compressor(file, laszip) if compress else None
        for records, points in filter(lambda chunk: len(chunk[0]), chunks):
            bounds.append(scaling.store(points, records))
            returns += np.bincount(records["bit_fields"] & (15 if number >= 6 else 7), minlength=16)
            (compressor.compress_many if compressor else file.write)(as_bytes(records).ravel().data)
        if compressor:
            compressor.done()
        fields["evlr_count"], fields["evlr_start"] = len(envelope.evlrs), file.seek(0, 2) * bool(envelope.evlrs)
        for record in envelope.evlrs:
            if record.key == WAVEFORMS or fields["minor"] == 3:
                fields["waveform_start"] = file.tell()
            file.write(record.to_bytes())
        _summarise(fields, returns, np.array(bounds or [np.zeros((3, 2))]))
        file.seek(0)
        file.write(envelope.patched(fields))


def _summarise(fields: np.ndarray, returns: np.ndarray, bounds: np.ndarray) -> None:
    """Set the counts and bounds. Version 1.4 has legacy counts only where the input had them."""
    count = int(returns.sum())
    if fields["minor"] < 4 or fields["legacy_count"]:
        fields["legacy_count"], fields["legacy_returns"] = count, returns[1:6]
    fields["count"], fields["returns"] = count, returns[1:]
    fields["max_min"] = np.column_stack([bounds[..., 0].max(axis=0), bounds[..., 1].min(axis=0)])
