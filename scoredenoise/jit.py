"""Compiling with Numba, wherever the package is installed."""

import time
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

_COMPILING = event.TimingListener()
event.register("numba:compile", _COMPILING)


def cached(compiler: Callable[..., Any], *args: Any, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """One of Numba's decorators, with a cache on disk if there is a folder that can hold one."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return compiler(*args, cache=True, **options)(function)
        except RuntimeError:
            return compiler(*args, **options)(function)

    return decorate


def njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    return cached(numba.njit, **options)


def working_seconds() -> float:
    """A clock that stands still while Numba compiles."""
    return time.perf_counter() - (_COMPILING.duration if _COMPILING.done else 0)
