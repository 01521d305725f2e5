"""Rendering the training maps in a pool of processes, once for each run."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from ..atomic import atomic_path
from ..errors import InputError
from ..progress import Progress, silent
from .rendering import render_example
from .rigs import VIEWS
from .sources import Source, shape_rng

CHUNK = 64


def record_type(size: int) -> np.dtype:
    return np.dtype([("maps", "<f2", (2, VIEWS, size, size)), ("distance", "<f4"), ("category", "<i4")])


def rendered(
    path: Path, source: Source, count: int, size: int, seed: int, workers: int, progress: Progress = silent
) -> np.ndarray:
    """`count` records, mapped from `path`, which is rendered first unless it exists."""
    if not path.exists():
        needed, free = count * record_type(size).itemsize, shutil.disk_usage(path.parent).free
        if needed > free:
            raise InputError(f"{count} shapes need {needed / 1e9:.1f} GB, and {path.parent} has {free / 1e9:.1f} GB")
        chunks = [range(start, min(start + CHUNK, count)) for start in range(0, count, CHUNK)]
        with atomic_path(path) as scratch, _mapper(min(workers, len(chunks))) as mapper:
            np.lib.format.open_memmap(scratch, "w+", record_type(size), (count,)).flush()
            for done in mapper(partial(_render_chunk, scratch, source, size, seed), chunks):
                progress("rendering", done, count)
    return np.load(path, mmap_mode="c")  # copy on write, since torch takes no read-only array


def _render_chunk(path: Path, source: Source, size: int, seed: int, indices: range) -> int:
    records = np.load(path, mmap_mode="r+")
    for index in indices:
        rng = shape_rng(seed, index)
        records[index] = (*render_example(source.mesh(index, rng), size, rng), source.category(index))
    return indices.stop


@contextmanager
def _mapper(workers: int) -> Iterator:
    """`map`, across processes if there are several. They are spawned, since forking a process with threads can hang."""
    if workers == 1:
        yield map
        return
    pool = ProcessPoolExecutor(workers, get_context("spawn"))
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
