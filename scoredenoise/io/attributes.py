"""Fields under the names that all formats share, for conversion."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from ..cloud import NORMALS, Cloud
from .arrays import unique_names
from .records import AXES

COLOURS = ("red", "green", "blue")
_COLOUR_SPELLINGS = (COLOURS, ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue"))
_PACKED_BYTES = {"rgb": {"red": 2, "green": 1, "blue": 0}, "rgba": {"red": 2, "green": 1, "blue": 0, "alpha": 3}}

Fields = dict[str, np.ndarray]


def portable(cloud: Cloud) -> Fields:
    """The fields with colour as red, green and blue, normals as nx, ny and nz, and no name that means an axis."""
    colours = next(filter(None, (cloud.find(*names) for names in _COLOUR_SPELLINGS)), [])
    renames = dict(zip(colours, COLOURS, strict=False)) | dict(zip(cloud.normal_names or [], NORMALS, strict=False))
    pairs = []
    for name, values in cloud.fields.items():
        if name.lower() in _PACKED_BYTES and not colours and values.ndim == 1 and values.dtype.itemsize == 4:
            channels = values.astype(values.dtype.newbyteorder("<")).view(np.uint8).reshape(-1, 4)
            pairs += [(channel, channels[:, byte]) for channel, byte in _PACKED_BYTES[name.lower()].items()]
        else:
            pairs.append((f"{name}_" if name.lower() in AXES else renames.get(name, name), values))
    return _uniquely(pairs)


def added_fields(cloud: Cloud) -> Fields:
    """The fields that the cloud's file did not have."""
    known = cloud.layout.names if cloud.layout else ()
    return {name: values for name, values in cloud.fields.items() if name not in known}


def numeric(fields: Fields) -> Fields:
    """The fields that are numbers, with bool as uint8 and float16 as float32."""
    wider = {"bool": np.uint8, "float16": np.float32}
    return {
        name: values.astype(wider.get(values.dtype.name, values.dtype), copy=False)
        for name, values in fields.items()
        if values.dtype.kind in "biuf"
    }


def flattened(fields: Fields) -> Fields:
    """Each (N, k) field as k fields."""
    pairs: list[tuple[str, np.ndarray]] = []
    for name, values in fields.items():
        pairs += [(name, values)] if values.ndim == 1 else [(f"{name}_{i}", v) for i, v in enumerate(values.T)]
    return _uniquely(pairs)


def as_words(fields: Fields) -> Fields:
    """The fields under names that are one word each, as a header needs them. PCD takes "_" for padding."""
    words = (re.sub(r"[\s,;\"\x00-\x1f]+", "_", name) for name in fields)
    return _uniquely(
        [
            ("unnamed" if word in ("", "_") else word, values)
            for word, values in zip(words, fields.values(), strict=True)
        ]
    )


def not_numeric(fields: Mapping[str, np.ndarray]) -> list[str]:
    """The names of the fields that `numeric` leaves out."""
    return [name for name, values in fields.items() if values.dtype.kind not in "biuf"]


def select(fields: Fields, names: Iterable[str]) -> Fields:
    """The named (N,) fields of numbers, in any case, if they are all there; else none."""
    known = {name.lower(): name for name, values in reversed(numeric(fields).items()) if values.ndim == 1}
    found = [known.get(name) for name in names]
    return {name: fields[name] for name in found if name} if all(found) else {}


def full_colour(fields: Mapping[str, np.ndarray]) -> int:
    """The value that stands for full brightness in these colour fields: 1, 255 or 65535."""
    top = max(float(np.nanmax(values, initial=0)) for values in fields.values())
    floats = all(values.dtype.kind == "f" for values in fields.values())
    return 1 if floats and top <= 1 else 255 if top <= 255 else 65535


def rescale_colour(values: np.ndarray, full: int, dtype: type[np.unsignedinteger]) -> np.ndarray:
    """A colour channel that reaches `full`, over the whole range of an unsigned type."""
    top = np.iinfo(dtype).max
    if full == 65535 and top == 255:  # The high byte undoes both usual ways of widening a byte: by 256 and by 257.
        values, full = np.nan_to_num(values) // 256, 255
    return np.rint(np.nan_to_num(values * (top / full))).clip(0, top).astype(dtype)


def _uniquely(pairs: list[tuple[str, np.ndarray]]) -> Fields:
    return dict(zip(unique_names([name for name, _ in pairs]), (values for _, values in pairs), strict=True))
