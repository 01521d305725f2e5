"""Which columns of a text file are x, y and z, and what the others are called."""

import re
from dataclasses import dataclass

import numpy as np

from ...cloud import NORMALS
from ...errors import InputError
from ..arrays import column_name, is_image, unique_names
from ..attributes import COLOURS
from ..table.numbers import MISSING
from .dialect import Dialect, cells_of, is_comment, is_number

_HEIGHT = "elevation|elev|height|altitude|alt|up|h|z|h(ö|oe)?he"
_SPELLINGS = (
    ("x", "y", "z"),
    ("points0", "points1", "points2"),
    ("east|easting|e|x|rechtswert", "north|northing|n|y|hochwert", _HEIGHT),
    ("lon|long|longitude", "lat|latitude", _HEIGHT),
    tuple(f"(pos|position|points?|coord|coordinate){axis}|{axis}(pos|coord|coordinate|m|mm|cm|ft)" for axis in "xyz"),
)
_UNIT = re.compile(rb"\s{0,8}(\[[^]]{0,40}\]|\([^)]{0,40}\))")
_FIX = "say which are x, y and z with --columns, such as --columns 2,3,4"


@dataclass(frozen=True)
class Columns:
    names: list[str]
    axes: list[int]
    header: int | None
    """Which line of the preamble names the columns."""

    @property
    def others(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names) if index not in self.axes}


def find_columns(dialect: Dialect, given: str | None, pts: bool) -> Columns:
    line, names = _header(dialect)
    table = _sample_table(dialect)
    if not given and not _named_axes(names) and is_image(table):
        raise InputError(
            f"its {dialect.width} columns are nearly equal to their neighbours, so it is a raster or a depth image; "
            f"export one point a line, or if it has that, {_FIX}"
        )
    values = _sample_values(dialect, table)
    axes = _given_axes(given, names, dialect.width) if given else _named_axes(names) or _guessed_axes(values, names)
    if line is None:
        names = _guessed_names(values, axes, dialect.width, pts)
    return Columns(unique_names([name or column_name(index) for index, name in enumerate(names)]), axes, line)


def _header(dialect: Dialect) -> tuple[int | None, list[str]]:
    """The last line that names x, y and z; or else a line of delimited names right above the rows."""
    unnamed: tuple[int | None, list[str]] = None, []
    for index, line in reversed(list(enumerate(dialect.preamble))[-50:]):
        names = _names_in(line, dialect)
        if len(names) == dialect.width and _named_axes(names):
            return index, names
        if _named_axes(names) and dialect.syntax.delimiter:
            raise InputError(
                f"its header names {len(names)} columns and its rows have {dialect.width}; "
                "decimal commas need quotes or another delimiter"
            )
        is_names = len(names) == dialect.width and all(names[1:]) and not is_comment(line)
        if is_names and dialect.syntax.delimiter and index == len(dialect.preamble) - 1:
            unnamed = index, names
    return unnamed


def _names_in(line: bytes, dialect: Dialect) -> list[str]:
    """The cells of a line, less a comment mark and units. A header may lack the rows' trailing delimiter."""
    text = _UNIT.sub(b"", re.sub(rb"^\s*(#+|//|%) *", b"", line))
    names = [cell.decode(errors="replace") for cell in cells_of([text], dialect.syntax)[0]]
    while len(names) > dialect.width and not names[-1]:
        names.pop()
    spare = dialect.width - len(names)
    return names + [""] * spare if spare > 0 and not any(any(row[-spare:]) for row in dialect.sample) else names


def _named_axes(names: list[str]) -> list[int]:
    plain = [re.sub(r"[\W_]", "", name.lower()) for name in names]
    for spellings in _SPELLINGS:
        found = [[index for index, name in enumerate(plain) if re.fullmatch(axis, name)] for axis in spellings]
        if all(found):
            return [indices[0] for indices in found]
    return []


def _given_axes(given: str, names: list[str], width: int) -> list[int]:
    known = {str(index + 1): index for index in range(width)}
    known = {name.lower(): index for index, name in enumerate(names)} | known
    axes = [known.get(word.strip().lower(), -1) for word in given.split(",")]
    if len(axes) != 3 or len(set(axes) - {-1}) != 3:
        among = f" or names among {', '.join(names)}" if names else ""
        raise InputError(f"--columns takes three different numbers from 1 to {width}{among}, not {given!r}")
    return axes


def _sample_table(dialect: Dialect) -> np.ndarray:
    """The first rows, with NaN for what is no number."""
    return np.array(
        [
            [float(cell.replace(b",", b".")) if is_number(cell, dialect.syntax) else np.nan for cell in row]
            for row in dialect.sample
        ]
    )


def _sample_values(dialect: Dialect, table: np.ndarray) -> dict[int, np.ndarray]:
    """The numbers in each column that mostly holds numbers."""
    values = {}
    for index, column in enumerate(zip(*dialect.sample, strict=True)):
        numbers = sum(is_number(cell, dialect.syntax) for cell in column)
        if numbers and 2 * numbers >= sum(cell.lower() not in MISSING for cell in column):
            values[index] = table[np.isfinite(table[:, index]), index]
        elif any(re.fullmatch(rb"[+-]?\d[\d.,' ]*[.,]\d+", cell) for cell in column) and len(values) < 3:
            values[index] = np.empty(0)  # Numbers spelled another way: reading them gives the error.
    return values


def _guessed_axes(values: dict[int, np.ndarray], names: list[str]) -> list[int]:
    numeric = list(values)
    if len(numeric) < 3:
        raise InputError(f"it has {len(numeric)} columns of numbers, and a cloud needs three")
    if len(numeric) > 3 and names and not any(name.isdigit() for name in names):
        raise InputError(f"no columns are named x, y and z among {', '.join(names)}; {_FIX}")
    if len(numeric) > 3 and _is_no_axis(*values.values()):
        raise InputError(f"column {numeric[0] + 1} looks like a point number, a time or an attribute; {_FIX}")
    return numeric[:3]


def _whole(values: np.ndarray) -> bool:
    return bool((values == np.rint(values)).all())


def _is_no_axis(first: np.ndarray, *following: np.ndarray) -> bool:
    """Whether the first of four or more columns may well be something else than x."""
    steps, whole = np.diff(first), [_whole(values) for values in following[:3]]
    if len(steps) < 2 or (whole[2] and not whole[0]) or (len(following) >= 5 and _is_normal(list(following[2:5]))):
        return False  # The fourth column could not be z.
    wandering = all(len(np.unique(values)) > 2 for values in following[:2])
    rising = wandering and (steps >= 0).all() and (steps > 0).mean() > 0.5
    counter = rising and len(steps) >= 5 and np.ptp(steps) < 1e-3 * steps.max()
    clock = (rising and len(steps) >= 30) or ((steps >= 0).all() and first[0] > 1e8)
    return bool(counter or clock or (_whole(first) and steps.any() and not any(whole)))


def _guessed_names(values: dict[int, np.ndarray], axes: list[int], width: int, pts: bool) -> list[str]:
    """Names for columns that have none: normals by their length, colour by its range, and intensity in PTS."""
    names = [""] * width
    rest = [index for index in values if index > max(axes)]
    if rest and ((pts and len(rest) not in (3, 6)) or (len(rest) == 4 and not _is_colour([values[i] for i in rest]))):
        names[rest.pop(0)] = "intensity" if pts else ""
    while len(rest) >= 3:
        three = [values[index] for index in rest[:3]]
        kind = NORMALS if _is_normal(three) else COLOURS if _is_colour(three) else None
        if kind is None or kind[0] in names:
            rest.pop(0)
            continue
        for name in kind:
            names[rest.pop(0)] = name
    return names


def _is_normal(three: list[np.ndarray]) -> bool:
    if len({len(values) for values in three}) != 1:
        return False
    lengths = np.linalg.norm(np.clip(three, -2, 2), axis=0)
    return bool(lengths.any() and (np.abs(lengths[lengths > 0] - 1) < 0.02).all())


def _is_colour(columns: list[np.ndarray]) -> bool:
    return all(_whole(values) and ((values >= 0) & (values <= 255)).all() for values in columns)
