"""Values as text. A column of text is an (N, W) uint8 matrix, in which a zero stands for no character."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..precision import Decimals, Precision, fits_decimals
from .cells import Syntax

_BLOCK = 1 << 15
_BLOCK_BYTES = 1 << 20


def spell(values: np.ndarray, syntax: Syntax, decimals: int | None = None) -> np.ndarray:
    """The text of (N,) values: with this many decimals, or else the shortest that reads back the same."""
    if values.dtype.kind not in "biuf":
        return _quoted(values)
    text = _number(values, syntax, decimals)
    return joined([b'"', text, b'"'], len(text)) if syntax.delimiter == syntax.decimal else text


def _number(values: np.ndarray, syntax: Syntax, decimals: int | None) -> np.ndarray:
    if values.dtype.kind in "bi" or (values.dtype.kind == "u" and values.dtype.itemsize < 8):
        return _fixed(values.astype(np.int64), 0, syntax)
    if decimals is None:
        return _shortest(values, syntax)
    fits = fits_decimals(values, decimals)
    text = _fixed(np.rint(np.where(fits, values, 0) * 10.0**decimals).astype(np.int64), decimals, syntax)
    if fits.all():
        return text
    others = _shortest(values[~fits], syntax)
    text = widened(text, max(text.shape[1], others.shape[1]))
    text[~fits] = widened(others, text.shape[1])
    return text


def spell_coordinates(values: np.ndarray, syntax: Syntax, precision: Precision, axis: int) -> np.ndarray:
    """The text of one axis."""
    return spell(values, syntax, precision.counts[axis] if isinstance(precision, Decimals) else None)


def widened(text: np.ndarray, width: int) -> np.ndarray:
    return np.pad(text, ((0, 0), (0, width - text.shape[1])))


def joined(parts: Sequence[np.ndarray | bytes], rows: int) -> np.ndarray:
    """Columns of text and constants, side by side."""
    columns = [np.frombuffer(part, np.uint8) if isinstance(part, bytes) else part for part in parts]
    return np.hstack([np.broadcast_to(column, (rows, column.shape[-1])) for column in columns])


def after_delimiters(columns: Sequence[np.ndarray], syntax: Syntax) -> list[np.ndarray | bytes]:
    """Each (N,) column as text, with a delimiter in front."""
    return [part for column in columns for part in (syntax.delimiter or b" ", spell(column, syntax))]


def render(
    columns: Sequence[np.ndarray], syntax: Syntax, precision: Precision | None = None, prefix: bytes = b""
) -> Iterator[bytes]:
    """Lines of (N,) columns. With a precision, the first three are coordinates."""
    for block in _blocks(columns):
        axes = [spell_coordinates(block[axis], syntax, precision, axis) for axis in range(3)] if precision else []
        parts = [part for axis in axes for part in (syntax.delimiter or b" ", axis)]
        parts += after_delimiters(block[len(axes) :], syntax)
        text = joined([prefix, *parts[1:], b"\n"], len(block[0]))
        yield text[text != 0].tobytes()


def _blocks(columns: Sequence[np.ndarray]) -> Iterator[Sequence[np.ndarray]]:
    """The columns in runs of rows. A column of text is as wide as its longest label, so those with one are shorter."""
    rows = len(columns[0])
    if rows > _BLOCK:
        step = _BLOCK
    else:
        width = sum(max(map(len, labels(column)), default=0) for column in columns if column.dtype.kind == "O")
        step = rows if rows * width <= _BLOCK_BYTES else (rows + 1) // 2
    if rows and step == rows:
        yield columns
    elif rows:
        for start in range(0, rows, step):
            yield from _blocks([column[start : start + step] for column in columns])


def labels(values: np.ndarray) -> list[bytes]:
    """(N,) values that are not numbers, as a cell holds them. Bytes from a file already have their quotes doubled."""
    return [value if isinstance(value, bytes) else str(value).replace('"', '""').encode() for value in values]


def _fixed(scaled: np.ndarray, decimals: int, syntax: Syntax) -> np.ndarray:
    """int64 values, with the decimal mark put in front of their last digits."""
    rest = np.abs(scaled).view(np.uint64)
    digits = max(len(str(rest.max(initial=0))), decimals + 1)
    rows = []
    for place in range(digits):
        if place and place == decimals:
            rows.append(np.full(len(rest), ord(syntax.decimal), np.uint8))
        higher = rest // 10
        char = (rest - higher * 10).astype(np.uint8) + ord("0")
        rows.append(char if place <= decimals else char * (rest > 0))
        rest = higher
    rows.append((scaled < 0) * np.uint8(ord("-")))
    return np.array(rows[::-1]).T


def _shortest(values: np.ndarray, syntax: Syntax) -> np.ndarray:
    text = _matrix(values.astype(np.bytes_))
    text[text == ord(".")] = ord(syntax.decimal)
    return text


def _quoted(values: np.ndarray) -> np.ndarray:
    """Labels, quoted where they would otherwise not be one cell."""
    text = _matrix(values.copy() if values.dtype.kind == "S" else np.array(labels(values), np.bytes_))
    text[(text == ord("\n")) | (text == ord("\r"))] = ord(" ")
    needed = np.isin(text, list(b' \t,;"')).any(axis=1) | ~text.any(axis=1)
    quote = np.expand_dims(needed, 1) * np.uint8(ord('"'))
    return np.hstack([quote, text, quote])


def _matrix(texts: np.ndarray) -> np.ndarray:
    return texts.view(np.uint8).reshape(len(texts), texts.dtype.itemsize)
