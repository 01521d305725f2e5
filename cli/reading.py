"""The options that say how to read a file, for every command that reads one."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

_OPTIONS: dict[str, dict[str, Any]] = {
    "columns": {"metavar": "X,Y,Z", "help": "Text: the columns of x, y and z, by name or from 1."},
    "delimiter": {
        "type": click.Choice(["space", "tab", "comma", "semicolon", "pipe"]),
        "metavar": "NAME",
        "help": "Text: space, tab, comma, semicolon or pipe.  [default: detected]",
    },
    "decimal": {"type": click.Choice(["point", "comma"]), "help": "Text: the decimal mark.  [default: detected]"},
    "bin_columns": {"type": click.IntRange(min=3), "metavar": "N", "help": ".bin: the floats in a point."},
    "intrinsics": {"metavar": "FX,FY,CX,CY|FILE", "help": "Depth PNG: the camera, or a file with its matrix."},
    "depth_scale": {"type": float, "default": 1000.0, "help": "Depth PNG: stored steps in a metre."},
}


def read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which gets them as one `reading: ReadOptions`."""

    @wraps(command)
    def with_reading(*args: Any, **kwargs: Any) -> Any:
        from scoredenoise.io import ReadOptions

        reading = ReadOptions(**{name: kwargs.pop(name) for name in _OPTIONS})
        return command(*args, reading=reading, **kwargs)

    decorated: Callable[..., Any] = with_reading
    for name, settings in reversed(_OPTIONS.items()):
        decorated = click.option(f"--{name.replace('_', '-')}", **settings)(decorated)
    return decorated
