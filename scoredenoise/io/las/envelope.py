"""The bytes around the points of a LAS file.

laspy's writer rebuilds them, which dates an undated file, shortens descriptions, zeroes the legacy counts, refuses
text that is not ASCII and drops the waveforms of version 1.3. So they are kept as they are, and only patched.
"""

import struct
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from ...errors import InputError
from ..base import check_whole

# Offsets from table 3 of the LAS 1.4 specification. Earlier versions end sooner.
_FIELDS = {
    "encoding": ("<u2", 6),
    "minor": ("u1", 25),
    "header_size": ("<u2", 94),
    "points_start": ("<u4", 96),
    "vlr_count": ("<u4", 100),
    "format": ("u1", 104),
    "record_size": ("<u2", 105),
    "legacy_count": ("<u4", 107),
    "legacy_returns": ("(5,)<u4", 111),
    "scales": ("(3,)<f8", 131),
    "offsets": ("(3,)<f8", 155),
    "max_min": ("(3,2)<f8", 179),
    "waveform_start": ("<u8", 227),
    "evlr_start": ("<u8", 235),
    "evlr_count": ("<u4", 243),
    "count": ("<u8", 247),
    "returns": ("(15,)<u8", 255),
}
_HEADER = np.dtype(_FIELDS)  # type: ignore[call-overload]
_SHORTEST = 227
_VLR, _EVLR = struct.Struct("<H16sHH32s"), struct.Struct("<H16sHQ32s")

LASZIP, EXTRA_BYTES, WAVEFORMS = (b"laszip encoded", 22204), (b"LASF_Spec", 4), (b"LASF_Spec", 65535)


@dataclass(frozen=True)
class Record:
    """A VLR or an EVLR."""

    reserved: int
    user: bytes
    number: int
    description: bytes
    data: bytes
    extended: bool = False

    @property
    def key(self) -> tuple[bytes, int]:
        return self.user.split(b"\0")[0], self.number

    def to_bytes(self) -> bytes:
        frame = _EVLR if self.extended else _VLR
        return frame.pack(self.reserved, self.user, self.number, len(self.data), self.description) + self.data


@dataclass(frozen=True)
class Envelope:
    header: bytes
    vlrs: tuple[Record, ...]
    gap: bytes
    """What lies between the VLRs and the points."""
    evlrs: tuple[Record, ...]
    points_end: int
    """The offset that the points cannot reach past."""

    @property
    def records(self) -> tuple[Record, ...]:
        return self.vlrs + self.evlrs

    @property
    def count(self) -> int:
        """The points that the header promises. Some writers of version 1.4 fill in only the legacy count."""
        fields = self.fields()
        return int(fields["count"] if fields["minor"] >= 4 and fields["count"] else fields["legacy_count"])

    @property
    def point_format(self) -> int:
        return int(self.fields()["format"]) & 0x3F

    def fields(self) -> np.ndarray:
        """A copy of the header as a 0-d structured array. Fields past its end are zero."""
        return np.frombuffer(bytearray(self.header.ljust(_HEADER.itemsize, b"\0")), _HEADER, 1).reshape(())

    def patched(self, fields: np.ndarray) -> bytes:
        """The header with these fields, as far as its version has them."""
        size = _known_size(fields)
        return fields.reshape(1).view(np.uint8)[:size].tobytes() + self.header[size:]


def _known_size(fields: np.ndarray) -> int:
    return {3: 235, 4: _HEADER.itemsize}.get(min(int(fields["minor"]), 4), _SHORTEST)


def read_envelope(file: BinaryIO) -> Envelope:
    size = file.seek(0, 2)
    file.seek(0)
    start = file.read(_HEADER.itemsize)
    if not start.startswith(b"LASF"):
        raise InputError("not a LAS or LAZ file, which starts with 'LASF'")
    fields = Envelope(start, (), b"", (), 0).fields()
    header_size, points_start = int(fields["header_size"]), int(fields["points_start"])
    if size < max(_SHORTEST, header_size, points_start):
        raise InputError("cut short: it ends inside the LAS header")
    if not _known_size(fields) <= header_size <= points_start:
        raise InputError("the LAS header is damaged: its size does not fit its version or the start of the points")
    file.seek(0)
    header = file.read(header_size)
    vlrs = _read_records(file, int(fields["vlr_count"]), points_start, extended=False)
    gap = file.read(points_start - file.tell())
    end, count = size, 0
    if fields["minor"] >= 4 and fields["evlr_count"]:
        end, count = int(fields["evlr_start"]), int(fields["evlr_count"])
    elif fields["minor"] >= 3 and fields["encoding"] & 2 and fields["waveform_start"]:
        end, count = int(fields["waveform_start"]), 1
    if end > size:
        return Envelope(header, vlrs, gap, (), end)  # The caller can tell how many points are missing.
    check_whole(size - end, "what follows its points")
    file.seek(end)
    return Envelope(header, vlrs, gap, _read_records(file, count, size, extended=True), end)


def _read_records(file: BinaryIO, count: int, limit: int, extended: bool) -> tuple[Record, ...]:
    frame, records = _EVLR if extended else _VLR, list[Record]()
    while len(records) < count and file.tell() + frame.size <= limit:
        reserved, user, number, length, description = frame.unpack(file.read(frame.size))
        if file.tell() + length > limit:
            break
        records.append(Record(reserved, user, number, description, file.read(length), extended))
    if len(records) < count:
        kind = "EVLRs" if extended else "VLRs"
        raise InputError(f"cut short or damaged: the header promises {count:,} {kind}, and {len(records)} are whole")
    return tuple(records)
