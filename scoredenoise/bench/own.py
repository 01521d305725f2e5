"""A researcher's own denoiser, named as module:function."""

import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import numpy as np

from ..columns import on_host
from ..errors import InputError


class OwnMethod:
    """Calls the function and checks its answer. What it prints goes to stderr, clear of tables and JSON."""

    def __init__(self, name: str) -> None:
        self.name = name
        module, _, function = name.partition(":")
        if not all(part.isidentifier() for part in f"{module}.{function}".split(".")) or module.endswith(".py"):
            raise InputError(f"a method is module:function, such as smoothers:jet for smoothers.py, not {name!r}")
        with self._blaming():
            self._function = pkgutil.resolve_name(name)
        if not callable(self._function):
            raise InputError(f"{name}: is not a function")

    def __call__(self, points: np.ndarray) -> np.ndarray:
        with self._blaming():
            answer = self._function(points)
            result = on_host(answer)
        if result.shape != points.shape or result.dtype.kind not in "fiu":
            got = f"{result.dtype} of shape {result.shape}" if result.ndim else type(answer).__name__
            raise InputError(f"{self.name}: returned {got}, and must return the {points.shape} points, row for row")
        if not np.isfinite(result).all():
            raise InputError(f"{self.name}: returned points that are not finite")
        return result.astype(np.float64, copy=False)

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        """One line for whatever it raises, with the last place in its own module."""
        try:
            with redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            module = self.name.partition(":")[0]
            frames = traceback.walk_tb(error.__traceback__)
            lines = [line for frame, line in frames if frame.f_globals.get("__name__") == module]
            place = f" at line {lines[-1]} of {module}" if lines else ""
            raise InputError(f"{self.name}: {type(error).__name__}{place}: {' '.join(str(error).split())}") from error
