"""Cells as numbers."""

import re
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..precision import MAX_DIGITS
from .cells import Cells

# What spreadsheets, R and the Windows C library write where a number is missing, in lower case.
MISSING = (b"", b"na", b"n/a", b"#n/a", b"null", b"none", b"nan(ind)", b"-nan(ind)", b"1.#qnan", b"-1.#ind")
LONGEST_NUMBER = 400
"""Characters. The largest float64 has 309 digits."""
_BLOCK = 1 << 14
_UINT64_DIGITS = 19
_POWERS = 10.0 ** np.arange(_UINT64_DIGITS + 3)


class NotANumberError(InputError):
    """A cell that should hold a number and does not."""


@dataclass(frozen=True, eq=False)
class Numbers:
    values: np.ndarray
    """int64 if every cell is written as an integer, else float64."""
    decimals: int | None
    """The most decimals in a cell, or None if some cell has all the digits of a float64."""


def parse(cells: Cells, which: np.ndarray) -> Numbers:
    """The numbers in an array of cells, of any shape, rounded exactly as `float` rounds them."""
    flat = which.ravel()
    blocks = [_parse_block(cells, flat[start : start + _BLOCK]) for start in range(0, len(flat), _BLOCK)]
    values = np.concatenate([block.values for block in blocks] or [np.empty(0, np.int64)])
    return Numbers(values.reshape(which.shape), most_decimals([block.decimals for block in blocks]))


def list_lengths(cells: Cells, which: np.ndarray) -> np.ndarray:
    """(N,) cells that each say how many values follow, as int64."""
    values = parse(cells, which).values
    wrong = which[~((values >= 0) & (values < 2**53) & (values == np.floor(values)))]
    if len(wrong):
        raise InputError(f"line {cells.line_of(wrong[0]):,}: {cells.text(wrong[0])!r} is not a count")
    return values.astype(np.int64)


def most_decimals(counts: list[int | None]) -> int | None:
    """The decimals of a whole, from those of its parts."""
    return None if None in counts else max(filter(None, counts), default=0)


def _parse_block(cells: Cells, which: np.ndarray) -> Numbers:
    """Plain decimals are an integer over a power of ten, which is exact up to 15 digits. NumPy parses the others."""
    which = which.astype(np.intp)
    starts, ends = cells.starts.take(which), cells.ends.take(which)
    lengths = ends - starts
    mantissa, digits, marks, decimals = _digits(cells, ends, lengths)
    lead = cells.data.take(starts)
    negative = lead == ord("-")
    plain = (digits + marks + (negative | (lead == ord("+"))) == lengths) & (marks <= 1) & (digits > 0)
    if plain.all() and not marks.any() and digits.max() <= _UINT64_DIGITS and mantissa.max() < 2**63:
        return Numbers(mantissa.view(np.int64) * (1 - 2 * negative.view(np.int8)), 0)
    plain &= digits <= MAX_DIGITS
    decimals *= plain
    values = mantissa.view(np.int64) / _POWERS.take(decimals)
    values *= 1 - 2 * negative.view(np.int8)
    if not plain.all():
        values[~plain] = _parse_others(cells, which[~plain])
    return Numbers(values, None if digits.max() > MAX_DIGITS else int(decimals.max()))


def _digits(cells: Cells, ends: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each cell: its digits as one integer, their count, the count of decimal marks, and the places after it."""
    width = int(np.clip(lengths.max(), 1, _UINT64_DIGITS + 2))
    place = np.arange(width, dtype=np.uint8)[::-1, None]
    windows = np.ndarray(len(cells.data) - width + 1, f"V{width}", cells.data, strides=(1,))
    chars = np.ascontiguousarray(windows[ends - width].view(np.uint8).reshape(-1, width).T)
    chars *= place < np.minimum(lengths, width).astype(np.uint8)
    is_mark = chars == ord(cells.syntax.decimal)
    chars -= ord("0")
    is_digit = chars < 10
    chars *= is_digit
    mantissa = _horner(chars, is_digit.view(np.uint8) * np.uint8(9) + np.uint8(1))
    counts = is_digit.view(np.uint8), is_mark.view(np.uint8), is_mark.view(np.uint8) * place
    return mantissa, *(count.sum(axis=0, dtype=np.uint8) for count in counts)


def _horner(digits: np.ndarray, bases: np.ndarray) -> np.ndarray:
    """The uint64 that each column of digits spells. Rows are joined in pairs, in the narrowest type that will do."""
    for kind in (np.uint8, np.uint16, np.uint32, np.uint64, np.uint64):
        digits, bases, odd = digits.astype(kind, copy=False), bases.astype(kind, copy=False), len(digits) % 2
        digits[odd + 1 :: 2] += digits[odd::2] * bases[odd + 1 :: 2]
        bases[odd + 1 :: 2] *= bases[odd::2]
        digits, bases = digits[1 - odd :: 2], bases[1 - odd :: 2]
    return digits[0]


def _parse_others(cells: Cells, which: np.ndarray) -> np.ndarray:
    for cell in which[cells.ends[which] - cells.starts[which] > LONGEST_NUMBER][:1]:
        raise _not_a_number(cells, cell)
    texts = cells.strings(which).astype(np.bytes_, copy=False)
    chars = texts.view(np.uint8)
    chars[chars == ord("_")] = ord("?")  # `float` would read 1_000.
    if cells.syntax.decimal != b".":
        chars[chars == ord(".")] = ord("?")
        chars[chars == ord(cells.syntax.decimal)] = ord(".")
    try:
        return texts.astype(np.float64)
    except ValueError:
        texts = np.where(np.isin(np.strings.lower(texts), MISSING), b"nan", texts)
    try:
        return texts.astype(np.float64)
    except ValueError:
        cell = next(cell for cell, text in zip(which, texts, strict=True) if not _is_float(text))
        raise _not_a_number(cells, cell) from None


def _not_a_number(cells: Cells, cell: int) -> NotANumberError:
    text = cells.text(cell)
    comma = re.fullmatch(r"[+-]?\d+,\d+([eE][+-]?\d+)?", text)
    cause = ": it has a decimal comma, where a point is expected" if comma and cells.syntax.decimal == b"." else ""
    return NotANumberError(f"line {cells.line_of(cell):,}: {text!r} is not a number{cause}")


def _is_float(text: bytes) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
