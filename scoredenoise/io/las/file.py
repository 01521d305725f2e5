"""Putting a LAS or LAZ file together from its envelope and its points."""

import struct
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import laspy
import lazrs
import numpy as np

from ...errors import InputError
from ..records import as_bytes
from .envelope import EXTRA_BYTES, LASZIP, WAVEFORMS, Envelope, Record
from .scaling import Scaling

# Table 24 of the LAS 1.4 specification, and the types in table 25, numbered from 1.
_DESCRIPTOR = struct.Struct("<2xBB32s156x")
_TYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")
_COMPRESSED = 0x80


def with_extra_bytes(envelope: Envelope, existing: laspy.PointFormat, added: Mapping[str, np.ndarray]) -> Envelope:
    """The envelope with (N,) fields described after the extra bytes that the points already have."""
    if not added:
        return envelope
    old = next((record for record in envelope.vlrs if record.key == EXTRA_BYTES), None)
    data = old.data if old and existing.num_extra_bytes else b""
    for dimension in existing.extra_dimensions:
        if dimension.description == "Un-registered ExtraBytes":
            data += _DESCRIPTOR.pack(0, dimension.num_elements, dimension.name.encode())
    for name, values in added.items():
        data += _DESCRIPTOR.pack(_TYPES.index(values.dtype.str[1:]) + 1, 0, name.encode())
    if len(data) >= 2**16:
        raise InputError(f"LAS holds {2**16 // _DESCRIPTOR.size} extra fields, not {len(data) // _DESCRIPTOR.size}")
    new = replace(old, data=data) if old else Record(0, *EXTRA_BYTES, b"Extra bytes", data)
    vlrs = tuple(new if record is old else record for record in envelope.vlrs)
    return replace(envelope, vlrs=vlrs if old else (*vlrs, new))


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
    number, vlrs = int(fields["format"]) & 0x3F, [record for record in envelope.vlrs if record.key != LASZIP]
    laszip = lazrs.LazVlr.new_for_compression(number, record_size - laspy.PointFormat(number).size)
    frame = next((record for record in envelope.vlrs if record.key == LASZIP), Record(0, *LASZIP, b"laszip", b""))
    vlrs += [replace(frame, data=laszip.record_data())] * compress
    fields["format"], fields["record_size"] = number | _COMPRESSED * compress, record_size
    fields["vlr_count"], fields["scales"], fields["offsets"] = len(vlrs), scaling.scales, scaling.offsets
    returns, bounds = np.zeros(16, np.int64), []
    with path.open("w+b") as file:
        fields["points_start"] = file.write(envelope.header + b"".join(map(Record.to_bytes, vlrs)) + envelope.gap)
        compressor = lazrs.ParLasZipCompressor(file, laszip) if compress else None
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
