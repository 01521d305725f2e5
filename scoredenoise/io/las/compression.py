"""LAZ's compressed points, through lazrs."""

import io
import multiprocessing
import os
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any, BinaryIO

import lazrs

from ...errors import InputError
from ..base import check_count

# The LASzip record starts with the number of its compressor. LASzip 1.x wrote one stream, with no chunks.
_UNCHUNKED, _CHUNKED, _LAYERED = 1, 2, 3
_ITEMS_START, _ITEM = 34, struct.Struct("<HHH")
_WAVE_PACKET, _LAYERED_WAVE_PACKET = 9, 13
_LARGEST_CHUNK = 2_000_000
_STEP = 10_000


def new_record(point_format: int, extra_bytes: int) -> bytes:
    """The LASzip record for such points. lazrs calls the wave packet version 2, and LASzip knows that coding as 1."""
    record = lazrs.LazVlr.new_for_compression(point_format, extra_bytes).record_data()
    items = (_ITEM.pack(kind, size, 1 if kind == _WAVE_PACKET else coding) for kind, size, coding in _items(record))
    return record[:_ITEMS_START] + b"".join(items)


def compressor(file: BinaryIO, record: bytes) -> Any:
    """What takes the points in `compress_many`, and ends the file in `done`."""
    return (lazrs.ParLasZipCompressor if _has_threads() else lazrs.LasZipCompressor)(file, _parsed(record))


def decompressor(file: BinaryIO, record: bytes) -> Callable[[Any], None]:
    """What fills a buffer with the next points of a file that stands at the first.

    The parallel one holds whole chunks, which some writers make as large as the file or larger.
    """
    vlr = _parsed(record)
    small = _kind(record) != _UNCHUNKED and (vlr.uses_variable_size_chunks() or vlr.chunk_size() <= _LARGEST_CHUNK)
    kind = lazrs.ParLasZipDecompressor if small and _has_threads() else lazrs.LasZipDecompressor
    return kind(file, record).decompress_many


def check_points(file: BinaryIO, record: bytes, start: int, end: int, promised: int, record_size: int) -> None:
    """Refuse compressed points between two offsets that are more or fewer than promised."""
    vlr = _parsed(record)
    if vlr.item_size() != record_size:
        raise InputError(f"the LAS header is damaged: its points take {vlr.item_size()} bytes, not {record_size}")
    chunks = [(promised, end - start)] if _kind(record) == _UNCHUNKED else _chunk_table(file, vlr, start)
    if chunks is None:
        if promised or end - start > record_size:
            raise InputError(
                f"cut short: the header promises {promised:,} points, and the table of their chunks is missing"
            )
        return
    while chunks and chunks[-1][1] < record_size:  # A chunk starts with one point as it is, unless it is empty.
        chunks.pop()
    held = sum(points for points, _ in chunks[:-1])
    if chunks:  # Only chunks of varying size have their counts in the table.
        points, length = chunks[-1]
        last = start + 8 * (_kind(record) != _UNCHUNKED) + sum(length for _, length in chunks[:-1])
        if _kind(record) == _LAYERED:
            points = _number(file, last + record_size, 4)
        elif _kind(record) == _UNCHUNKED or not vlr.uses_variable_size_chunks():
            points = _count_stream(file, record, last, last + length, promised - held)
        held += points
    check_count(promised, held)


def _kind(record: bytes) -> int:
    return int.from_bytes(record[:2], "little")


def _items(record: bytes) -> list[tuple[int, ...]]:
    return list(_ITEM.iter_unpack(record[_ITEMS_START:][: _ITEM.size * int.from_bytes(record[32:34], "little")]))


def _parsed(record: bytes) -> Any:
    if _kind(record) not in (_UNCHUNKED, _CHUNKED, _LAYERED) or any(record[2:4]):
        raise InputError("its points are compressed in a way that cannot be read here; decompress it with LASzip")
    # Installing laspy's own extra takes lazrs back to 0.8, whatever this package asks for.
    if any(kind == _LAYERED_WAVE_PACKET for kind, _, _ in _items(record)) and version("lazrs").startswith("0.8."):
        raise InputError('this lazrs corrupts the waveform fields of formats 9 and 10: pip install "lazrs>=0.9"')
    return lazrs.LazVlr(record)


@cache
def _first_process() -> int:
    return os.getpid()


def _has_threads() -> bool:
    """lazrs has one pool of threads, which a forked process inherits without the threads, and would wait on."""
    return _first_process() == os.getpid() and multiprocessing.parent_process() is None


def _number(file: BinaryIO, offset: int, length: int) -> int:
    file.seek(min(offset, file.seek(0, 2)))
    return int.from_bytes(file.read(length), "little")


def _chunk_table(file: BinaryIO, vlr: Any, start: int) -> list[tuple[int, int]] | None:
    """The points and bytes of each chunk. lazrs allocates whatever the table says, so its sizes are checked here."""
    size, table = file.seek(0, 2), _number(file, start, 8)
    table = table if start < table < size else _number(file, size - 8, 8)  # Where a writer that cannot seek puts it.
    if not start < table < size or _number(file, table + 4, 4) > table - start:
        return None
    file.seek(start)
    try:
        chunks: list[tuple[int, int]] = lazrs.read_chunk_table(file, vlr)
    except lazrs.LazrsError:
        return None
    return chunks if sum(length for _, length in chunks) <= size else None


class _Stream(io.RawIOBase):
    """A span of a file. Its last byte comes alone, so that even a buffered reader shows whether it needed it."""

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self.file, self.position, self.end = file, start, end

    def readinto(self, buffer: Any) -> int:
        left = self.end - self.position
        self.file.seek(self.position)
        data = self.file.read(min(len(buffer), left - (left > 1)))
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


def _count_stream(file: BinaryIO, record: bytes, start: int, end: int, expected: int) -> int:
    """The points in one arithmetic-coded stream, which has no count: decoding all of them ends on its last byte.

    Points that take less than a byte between them cannot be told apart, and `expected` decides among those counts.
    """
    record, size = _UNCHUNKED.to_bytes(2, "little") + record[2:], lazrs.LazVlr(record).item_size()
    stream = _Stream(file, start, end)
    with suppress(lazrs.LazrsError):
        decode = lazrs.LasZipDecompressor(stream, record).decompress_many
        for done in range(0, expected, _STEP):
            decode(bytearray(min(_STEP, expected - done) * size))
        if stream.position == end:
            return expected
    stream, count, point = _Stream(file, start, end), 0, bytearray(size)
    with suppress(lazrs.LazrsError):
        decode = lazrs.LasZipDecompressor(stream, record).decompress_many
        while stream.position < end:
            decode(point)
            count += 1
    return count
