"""The header of a PCD file."""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..arrays import unique_names
from ..base import check_columns

ENCODINGS = ("ascii", "binary", "binary_compressed")
_ALIASES = {"COLUMNS": "FIELDS"}


@dataclass(frozen=True, eq=False)
class PcdHeader:
    lines: list[bytes]
    """As they are in the file, each with its line end."""
    dtype: np.dtype
    padding: tuple[str, ...]
    """The names in `dtype` of the fields called "_"."""
    count: int
    height: int
    pose: np.ndarray
    """(7,) position and quaternion."""
    encoding: str

    def edited(self, count: int, widened: tuple[str, ...], added: Mapping[str, np.ndarray]) -> bytes:
        """The header with another number of points, some fields as doubles, and more fields after them."""
        doubles = [index for index, name in enumerate(self.dtype.names or ()) if name in widened]
        more, lines = declare(added), []
        for line in self.lines:
            key, words = _split(line)
            new = words + more.get(key, [])
            for index in doubles if key in ("SIZE", "TYPE") else ():
                new[index] = b"8" if key == "SIZE" else b"F"
            if key in ("WIDTH", "POINTS") and count != self.count:
                new = [b"%d" % count]
            ending = line[len(line.rstrip(b"\r\n")) :]
            lines.append(line if new == words else b" ".join([line.split()[0], *new]) + ending)
        return b"".join(lines)


def declare(fields: Mapping[str, np.ndarray]) -> dict[str, list[bytes]]:
    """The words that declare (N,) or (N, k) fields, for each of the four lines."""
    return {
        "FIELDS": [name.encode() for name in fields],
        "SIZE": [b"%d" % values.dtype.itemsize for values in fields.values()],
        "TYPE": [values.dtype.kind.upper().encode() for values in fields.values()],
        "COUNT": [b"%d" % np.prod(values.shape[1:]) for values in fields.values()],
    }


def parse_header(data: bytes) -> PcdHeader:
    end = re.search(rb"(?i)[\r\n][ \t]*DATA[ \t]+(\w+)[ \t]*(\r?\n|\r(?!\Z))", data[: 1 << 20])
    if end is None:
        raise InputError("not a PCD file, or cut short: the header has no DATA line")
    lines = data[: end.end()].splitlines(keepends=True)
    words = {key: [word.decode(errors="replace") for word in rest] for key, rest in map(_split, lines)}
    check_columns(len(words.get("FIELDS", ())))
    try:
        dtype, padding = _dtype(words)
        width, height = int((words.get("WIDTH") or words["POINTS"])[0]), int(words.get("HEIGHT", "1")[0])
        count = int(words["POINTS"][0]) if "POINTS" in words else width * height
        pose = np.array(words.get("VIEWPOINT", [0, 0, 0, 1, 0, 0, 0]), float).reshape(7)
        encoding = ENCODINGS[ENCODINGS.index(words["DATA"][0].lower())]
    except (LookupError, TypeError, ValueError) as error:
        cause = f"it has no {error.args[0]} line" if isinstance(error, KeyError) else error
        raise InputError(f"the PCD header is not understood: {cause}") from None
    if count < 0 or (width * height != count and (height > 1 or width > count)):
        raise InputError(f"the PCD header promises {count:,} points, and a grid of {width:,} by {height:,}")
    return PcdHeader(lines, dtype, padding, count, height, pose, encoding)


def _split(line: bytes) -> tuple[str, list[bytes]]:
    key, *words = line.removeprefix(BOM_UTF8).split() or [b""]
    name = key.decode(errors="replace").upper()
    return _ALIASES.get(name, name), words


def _dtype(words: dict[str, list[str]]) -> tuple[np.dtype, tuple[str, ...]]:
    given = words["FIELDS"]
    names, counts = unique_names(given), words.get("COUNT", ["1"] * len(given))
    if {len(words["SIZE"]), len(words["TYPE"]), len(counts)} != {len(names)}:
        raise ValueError("FIELDS, SIZE, TYPE and COUNT differ in length")
    entries = []
    for name, size, kind, count in zip(names, words["SIZE"], words["TYPE"], counts, strict=True):
        if kind.upper() not in ("F", "I", "U") or size not in ("1", "2", "4", "8"):
            raise ValueError(f"field {name} has type {kind} and size {size}")
        entries.append((name, f"<{kind.lower()}{size}", () if int(count) == 1 else (int(count),)))
    return np.dtype(entries), tuple(name for name, spelled in zip(names, given, strict=True) if spelled == "_")
