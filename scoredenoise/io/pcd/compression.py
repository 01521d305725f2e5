"""binary_compressed: two sizes, then the fields one after another, compressed with LZF."""

import struct

import lzf
import numpy as np

from ...errors import InputError

_SIZES = struct.Struct("<II")
_BEST_RATIO = 88
"""LZF's longest match is 264 bytes, and takes 3."""


def decompress(data: bytes, count: int, dtypes: list[np.dtype]) -> np.ndarray:
    """The records, in the first of `dtypes` that has the stated size."""
    if not count:
        return np.empty(0, dtypes[0])
    packed, size = _SIZES.unpack_from(data) if len(data) >= _SIZES.size else (0, 0)
    if len(data) < _SIZES.size + packed:
        raise InputError(f"cut short: the header promises {count:,} points, and their compressed data ends early")
    dtype = next((dtype for dtype in dtypes if dtype.itemsize * count == size), None)
    if dtype is None or size > packed * _BEST_RATIO:
        found = min(size, packed * _BEST_RATIO) // dtypes[0].itemsize
        raise InputError(f"wrong count: the header promises {count:,} points, and the compressed data holds {found:,}")
    try:
        plain = lzf.decompress(data[_SIZES.size : _SIZES.size + packed], size)
    except ValueError:
        plain = None
    if plain is None or len(plain) != size:
        raise InputError("its compressed data is damaged")
    columns = np.frombuffer(plain, [(name, dtype[name], (count,)) for name in dtype.names or ()])[0]
    records = np.empty(count, dtype)
    for name in dtype.names or ():
        records[name] = columns[name]
    return records


def compress(records: np.ndarray) -> bytes:
    if records.nbytes >= 2**31:
        raise InputError("compressed PCD holds at most 2 GiB of points")
    plain = b"".join(records[name].tobytes() for name in records.dtype.names or ())
    packed = lzf.compress(plain, len(plain) + len(plain) // 16 + 64) if plain else b""
    return _SIZES.pack(len(packed), len(plain)) + packed
