"""Compiling Numba kernels and calling them on tensors."""

import math
import os
import threading
import warnings
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
import torch

from ...jit import njit

# Only kernels are called from Python, and a wrapper takes as long to compile as a small function.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
kernel: Any = njit(parallel=True, nogil=True, **_OPTIONS)
routine: Any = numba.njit(no_cpython_wrapper=True, **_OPTIONS)
inline: Any = numba.njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)

# Numba's fallback thread pool aborts when two threads use it at once.
_LOCK = threading.Lock()
_HUGE = 1 << 20
_FORKED = threading.Event()


@cache
def _start_pool() -> None:
    """Start the threads, and arrange for a forked process to do without them."""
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


def _abandon_pool() -> None:
    """A fork copies OpenMP's pool without its threads: torch would wait on them for ever, and Numba would abort."""
    _FORKED.set()
    torch.set_num_threads(1)


@cache
def _serial(function: Any) -> Any:
    """A kernel compiled for one thread. Numba's cache tells functions apart by name, and not by their options."""
    source = function.py_func
    twin = FunctionType(source.__code__, source.__globals__, None, source.__defaults__, source.__closure__)
    twin.__qualname__ = f"{source.__qualname__}_serial"
    return njit(nogil=True, **_OPTIONS)(twin)


def launch(function: Any, *args: Any) -> None:
    """Run a kernel on as many threads as torch uses, with tensors passed as contiguous arrays."""
    arrays = [a.contiguous().numpy(force=True) if isinstance(a, torch.Tensor) else a for a in args]
    if _FORKED.is_set():
        _serial(function)(*arrays)
        return
    with _LOCK:
        _start_pool()
        before = numba.get_num_threads()
        threads = min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
        if threads == before:
            function(*arrays)
            return
        numba.set_num_threads(threads)
        try:
            function(*arrays)
        finally:
            numba.set_num_threads(before)


def task_rows(count: int, unit: int, most: int) -> int:
    """How many of `count` rows make a task: up to `most` units, or fewer if that would leave threads idle."""
    return unit * min(most, 1 + count // (8 * unit * torch.get_num_threads()))


def empty(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """An output tensor, aligned to a cache line. NumPy allocates a large one, as it asks for huge pages."""
    size = math.prod(shape) * dtype.itemsize
    if size < _HUGE:
        return torch.empty(shape, dtype=dtype, device="cpu")
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return torch.from_numpy(raw[start : start + size]).view(dtype).view(shape)
