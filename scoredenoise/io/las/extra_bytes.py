"""The fields that a LAS file adds to its point format, and the records that describe them."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, replace

import laspy
import numpy as np

from ...errors import InputError
from ..arrays import unique_names
from .envelope import EXTRA_BYTES, Envelope, Record

# Table 24 of the LAS 1.4 specification, and the types in table 25: numbered from 1, then as pairs, then as triples.
_DESCRIPTOR = struct.Struct("<2xBB32s76x3d3d32x")
_TYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")
_SCALED, _OFFSET = 8, 16
_MOST_UNTYPED = 255


@dataclass(frozen=True)
class Descriptor:
    """One field. Type 0 is untyped bytes, and has their number in place of its options."""

    data: bytes

    @classmethod
    def new(cls, name: str, kind: int, options: int = 0) -> Descriptor:
        return cls(_DESCRIPTOR.pack(kind, options, name.encode(), *[0] * 6))

    @property
    def name(self) -> str:
        return self.data[4:36].split(b"\0")[0].decode(errors="replace")

    @property
    def dtype(self) -> np.dtype:
        kind, options = self.data[2:4]
        if kind > 3 * len(_TYPES) or not (kind or options):
            raise InputError(f"the extra field {self.name!r} has type {kind}, whose size is unknown")
        code, count = (_TYPES[(kind - 1) % 10], (kind + 9) // 10) if kind else ("u1", options)
        return np.dtype((code, (count,) * (count > 1)))

    def dimension(self, name: str) -> laspy.ExtraBytesParams:
        kind, options, _, *numbers = _DESCRIPTOR.unpack(self.data)
        if not kind or not options & (_SCALED | _OFFSET):
            return laspy.ExtraBytesParams(name, self.dtype)
        count = (kind + 9) // 10
        scales = np.array(numbers[:count]) if options & _SCALED else np.ones(count)
        offsets = np.array(numbers[3 : 3 + count]) if options & _OFFSET else np.zeros(count)
        return laspy.ExtraBytesParams(name, self.dtype, scales=scales, offsets=offsets)


def read_descriptors(envelope: Envelope, room: int) -> tuple[list[Descriptor], list[Descriptor]]:
    """Those that describe exactly the `room` extra bytes of a point, and those for which it has no bytes.

    Some programs add a field with a record of its own, and some repeat the earlier fields in it.
    """
    listed: list[Descriptor] = []
    for record in (record for record in envelope.records if record.key == EXTRA_BYTES):
        known, size = {descriptor.name for descriptor in listed}, _DESCRIPTOR.size
        found = (Descriptor(record.data[end - size : end]) for end in range(size, len(record.data) + 1, size))
        listed += [descriptor for descriptor in found if descriptor.name not in known]
    count = 0
    while room and count < len(listed) and listed[count].dtype.itemsize <= room:
        room, count = room - listed[count].dtype.itemsize, count + 1
    rest = [Descriptor.new("ExtraBytes", 0, min(left, _MOST_UNTYPED)) for left in range(room, 0, -_MOST_UNTYPED)]
    return listed[:count] + rest, listed[count:]


def extended(point_format: laspy.PointFormat, descriptors: list[Descriptor]) -> laspy.PointFormat:
    """A standard point format with these fields, each under a name of its own."""
    taken, wider = taken_names(point_format), laspy.PointFormat(point_format.id)
    names = unique_names(taken + [descriptor.name or "unnamed" for descriptor in descriptors])[len(taken) :]
    for descriptor, name in zip(descriptors, names, strict=True):
        wider.add_extra_dimension(descriptor.dimension(name))
    return wider


def taken_names(point_format: laspy.PointFormat) -> list[str]:
    """The names that laspy gives a meaning in this format."""
    return sorted({*"xyz", *point_format.dimension_names, *point_format.dtype().names})


def describe(fields: Mapping[str, np.ndarray]) -> list[Descriptor]:
    """Descriptors for (N,) fields."""
    return [Descriptor.new(name, _TYPES.index(values.dtype.str[1:]) + 1) for name, values in fields.items()]


def with_descriptors(envelope: Envelope, descriptors: list[Descriptor]) -> Envelope:
    """The envelope with these as its only list of extra fields, where the first list was."""
    data = b"".join(descriptor.data for descriptor in descriptors)
    if len(data) >= 2**16:
        raise InputError(f"LAS holds {2**16 // _DESCRIPTOR.size} extra fields, not {len(descriptors)}")
    vlrs, evlrs = ([r for r in records if r.key != EXTRA_BYTES] for records in (envelope.vlrs, envelope.evlrs))
    old = [*envelope.vlrs, Record(0, *EXTRA_BYTES, b"Extra bytes", b"")]
    place = [record.key for record in old].index(EXTRA_BYTES)
    vlrs[place:place] = [replace(old[place], data=data)] * bool(data)
    return replace(envelope, vlrs=tuple(vlrs), evlrs=tuple(evlrs))
