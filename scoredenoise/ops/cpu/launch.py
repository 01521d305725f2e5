"""Compiling Numba kernels and calling them on tensors."""

import math
import os
import threading
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
import torch

from .spread import entry_of, loop

# A wrapper for Python or C takes as long to compile as a small function does.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
routine: Any = numba.njit(**_OPTIONS)
_INLINED: dict[str, Any] = _OPTIONS | {"forceinline": True, "_nrt": False}
inline: Any = numba.njit(**_INLINED)

# Numba's fallback thread pool aborts when two threads use it at once.
_LOCK = threading.Lock()
_HUGE = 1 << 20
_FORKED = threading.Event()


@inline
def span(start: int, stop: int) -> Any:
    """Unsigned rows, which spare each index its check for a negative one."""
    return range(np.uint64(start), np.uint64(stop))


@routine
def aligned(values: np.ndarray) -> np.ndarray:
    """The part of a flat array that begins at a cache line. It lacks up to 64 bytes."""
    return values[(64 - np.int64(values.ctypes.data) % 64) // values.itemsize :]


def kernel(function: Callable[..., None]) -> Any:
    """Make `function(start, stop, *args)` fit to `launch`. What it raises is lost."""
    return entry_of(routine(function))


def launch(function: Any, count: int, *args: Any, least: int = 256) -> None:
    """Run a kernel over `count` rows, on as many threads as torch uses and as get `least` rows each.

    Tensors are passed as contiguous arrays.
    """
    arrays = [a.contiguous().numpy(force=True) if isinstance(a, torch.Tensor) else a for a in args]
    address, most = _start_pool(), numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    threads = min(pool := min(torch.get_num_threads(), most), count // least)
    if threads < 2 or _FORKED.is_set():
        function(address, 1, count, *arrays)
        return
    with _LOCK:
        if (before := numba.get_num_threads()) != pool:
            numba.set_num_threads(pool)
        try:
            function(address, threads, count, *arrays)
        finally:
            if before != pool:
                numba.set_num_threads(before)


@cache
def _start_pool() -> int:
    """Start the threads, arrange for a forked process to do without them, and return the address of their loop."""
    with _LOCK:
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=_abandon_pool)
        if "NUMBA_THREADING_LAYER_PRIORITY" not in os.environ:
            # torch uses OpenMP. Beside it, TBB's idle threads spin on the cores that the other pool needs.
            numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]  # type: ignore[attr-defined]
        threads = torch.get_num_threads()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The TBB threading layer")  # Open3D brings an old one, which Numba skips
            numba.get_num_threads()
        if torch.get_num_threads() != threads:  # Numba resets the OpenMP runtime that it shares with torch
            torch.set_num_threads(threads)
        return loop().address


def _abandon_pool() -> None:
    """A fork copies OpenMP's pool without its threads: torch would wait on them for ever, and Numba would abort."""
    _FORKED.set()
    torch.set_num_threads(1)


def empty(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """An output tensor, aligned to a cache line. NumPy allocates a large one, as it asks for huge pages."""
    size = math.prod(shape) * dtype.itemsize
    if size < _HUGE:
        return torch.empty(shape, dtype=dtype, device="cpu")
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return torch.from_numpy(raw[start : start + size]).view(dtype).view(shape)
