"""How figures are written for people, so that the summary and the report spell a number alike."""

import numpy as np

_SYMBOLS = {"metre": "m", "foot": "ft", "US survey foot": "US ft"}


def number(value: float) -> str:
    """Three significant digits, with an exponent only where zeros would be hard to count."""
    if value and not 1e-6 <= abs(value) < 1e9:
        return f"{value:.3g}"
    return np.format_float_positional(value + 0.0, 3, unique=False, fractional=False, trim="-")


def symbol(unit: str | None) -> str:
    """The short name of a file's unit of length."""
    return _SYMBOLS.get(unit, unit) if unit else "file units"


def length(value: float, unit: str | None) -> str:
    """A length, with its unit if the file names one."""
    return f"{number(value)} {symbol(unit)}" if unit else number(value)


def share(part: float, whole: float) -> str:
    """A percentage that reads as none or all only if it is."""
    percent = 100 * part / whole if whole else 0
    return "under 0.1%" if 0 < percent < 0.1 else "over 99.9%" if 99.9 < percent < 100 else f"{percent:.1f}%"
