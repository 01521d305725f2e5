"""Compiling Numba kernels and calling them on tensors."""

import threading
import warnings
from functools import cache
from typing import Any

import numba
import numpy as np
import torch

kernel: Any = numba.njit(cache=True, parallel=True, nogil=True, error_model="numpy")
routine: Any = numba.njit(cache=True, nogil=True, error_model="numpy")
inline: Any = numba.njit(forceinline=True, error_model="numpy")

# Numba's fallback thread pool aborts when two threads use it at once.
_LOCK = threading.Lock()


@cache
def _start_pool() -> None:
    threads = torch.get_num_threads()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The TBB threading layer")  # Open3D brings an old one, which Numba skips
        numba.get_num_threads()
    if torch.get_num_threads() != threads:  # Numba resets the OpenMP runtime that it shares with torch
        torch.set_num_threads(threads)


def launch(function: Any, *args: Any) -> None:
    """Run a kernel on as many threads as torch uses, with tensors passed as contiguous arrays."""
    arrays = [a.detach().contiguous().numpy() if isinstance(a, torch.Tensor) else a for a in args]
    with _LOCK:
        _start_pool()
        before = numba.get_num_threads()
        numba.set_num_threads(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
        try:
            function(*arrays)
        finally:
            numba.set_num_threads(before)


def empty(*shape: int, dtype: Any = np.float32) -> torch.Tensor:
    """An output tensor, aligned to a cache line. NumPy allocates it because it asks for huge pages, unlike torch."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return torch.from_numpy(raw[start : start + size].view(dtype).reshape(shape))
