"""Compiling with Numba, wherever the package is installed."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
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


@contextmanager
def on_compiling(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` when Numba first compiles within the block, which it does not if all is in its cache."""
    once = cache(notify)

    class Listener(event.Listener):
        def on_start(self, event: Any) -> None:
            once()

        def on_end(self, event: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def working_seconds() -> float:
    """A clock that stands still while Numba compiles."""
    return time.perf_counter() - (_COMPILING.duration if _COMPILING.done else 0)
