"""Binary rows that hold lists, and so differ in length."""

import struct
from dataclasses import dataclass

import numpy as np

from ..arrays import ranges
from ..base import check_count, check_whole
from ..records import as_bytes
from .header import Element, Property


@dataclass(frozen=True, eq=False)
class Rows:
    """Where an element is in the data."""

    start: int
    end: int
    lists: dict[str, tuple[np.ndarray, np.ndarray]]
    """For each list property, (N,) offsets of its first items and (N,) lengths."""

    def items(self, data: np.ndarray, prop: Property) -> tuple[np.ndarray, np.ndarray]:
        """All items of a list property in one array, and the (N,) lengths."""
        offsets, lengths = self.lists[prop.name]
        return _gather(data, ranges(offsets, lengths, prop.dtype.itemsize), prop.dtype), lengths


def locate(element: Element, data: np.ndarray, start: int) -> Rows:
    """Find the rows of an element. They nearly always have the lengths of the first, which is checked at once."""
    size = sum((prop.length or prop.dtype).itemsize for prop in element.properties)
    if element.lists and element.count:
        size = _walk(element, data, start, 1)[1] - start
    elif size:
        check_count(element.count, min(element.count, (len(data) - start) // size), element.rows)
    end = start + size * element.count
    if not element.lists:
        return Rows(start, end, {})
    if end <= len(data):
        lists = _lists_if_uniform(element, data, np.arange(start, end, size))
        if lists is not None:
            return Rows(start, end, lists)
    starts = np.array(_walk(element, data, start, element.count))
    return Rows(start, int(starts[-1]), _lists(element, data, starts[:-1]))


def padded(element: Element, data: np.ndarray, rows: Rows) -> np.ndarray:
    """The rows as records, in which each list has room for the longest."""
    entries: list[tuple] = []
    for prop in element.properties:
        if prop.length:
            longest = int(rows.lists[prop.name][1].max(initial=0))
            entries += [(_length_name(prop), prop.length), (prop.name, prop.dtype, (longest,))]
        else:
            entries.append((prop.name, prop.dtype))
    check_whole(element.count * np.dtype(entries).itemsize, "the table of vertex lists")
    records = np.zeros(element.count, entries)
    for prop in element.lists:
        records[_length_name(prop)] = rows.lists[prop.name][1]
    as_bytes(records)[_used(element, records)] = data[rows.start : rows.end]
    return records


def unpadded(element: Element, records: np.ndarray) -> np.ndarray:
    """The bytes of records as the file holds them."""
    return as_bytes(records)[_used(element, records)] if element.lists else as_bytes(records)


def _length_name(prop: Property) -> str:
    return f"{prop.name}\nlength"


def _used(element: Element, records: np.ndarray) -> np.ndarray:
    used = np.ones((len(records), records.dtype.itemsize), bool)
    for prop in element.lists:
        kind, offset = records.dtype.fields[prop.name][:2]  # type: ignore[index]
        items = np.arange(kind.itemsize) // prop.dtype.itemsize
        used[:, offset : offset + kind.itemsize] = items < records[_length_name(prop)][:, None]
    return used


def _gather(data: np.ndarray, offsets: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if not len(offsets):
        return np.empty(0, dtype)
    return np.ndarray(len(data) - dtype.itemsize + 1, dtype, data, strides=(1,))[offsets]


def _lists(element: Element, data: np.ndarray, starts: np.ndarray, uniform: bool = False) -> dict:
    """The lists of rows that begin at `starts`. If `uniform`, only up to the first whose lengths differ."""
    lists, offsets = {}, starts
    for prop in element.properties:
        if prop.length is None:
            offsets = offsets + prop.dtype.itemsize
            continue
        lengths = _gather(data, offsets, prop.length).astype(np.int64)
        if uniform and (lengths != lengths[:1]).any():
            break
        lists[prop.name] = offsets + prop.length.itemsize, lengths
        offsets = offsets + prop.length.itemsize + lengths * prop.dtype.itemsize
    return lists


def _lists_if_uniform(element: Element, data: np.ndarray, starts: np.ndarray) -> dict | None:
    lists = _lists(element, data, starts, uniform=True)
    return lists if len(lists) == len(element.lists) else None


def _walk(element: Element, data: np.ndarray, position: int, count: int) -> list[int]:
    """The offsets of the first rows and of their end. Each follows from the last, so this one has to be a loop."""
    steps, gap = [], 0
    for prop in element.properties:
        if prop.length:
            unpack = struct.Struct(prop.length.str[0].replace("|", "<") + "BH.I...Q"[prop.length.itemsize - 1])
            steps.append((gap, unpack.unpack_from, prop.length.itemsize, prop.dtype.itemsize))
        gap = 0 if prop.length else gap + prop.dtype.itemsize
    starts, view = [position], data.data
    try:
        for _ in range(count):
            for before, length_at, length_size, item_size in steps:
                position += before + length_size + length_at(view, position + before)[0] * item_size
            position += gap
            starts.append(position)
    except struct.error, OverflowError:
        pass
    found = int(np.searchsorted(np.array(starts[1:], float), len(data), "right"))
    if found < count:
        check_count(element.count, found, element.rows)
    return starts
