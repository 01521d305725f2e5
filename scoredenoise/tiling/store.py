"""Where tiles wait: named arrays, in memory or in a scratch folder."""

import hashlib
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

import numpy as np
from filelock import FileLock, Timeout

from ..atomic import atomic_path
from ..errors import InputError

RESULT = "result"
"""The start of the names that outlive a run which does not finish."""


class Store(Protocol):
    """Arrays by name. The caller knows their types."""

    def append(self, name: str, rows: np.ndarray) -> None:
        """Add rows to an array, which need not exist."""

    def get(self, name: str, dtype: np.dtype) -> np.ndarray:
        """The array, not to be changed; empty if there is none. Only the rows that are used take memory."""

    def put(self, name: str, rows: np.ndarray) -> None:
        """Keep an array whole or, if interrupted, not at all."""

    def drop(self, name: str) -> None:
        """Forget an array."""

    def claim(self, plan: str, inputs: Iterable[np.ndarray]) -> None:
        """Keep the results of an earlier run only if it had the same plan and inputs."""


class MemoryStore:
    """A store that holds references, so what it is given must not change."""

    def __init__(self) -> None:
        self._parts: dict[str, list[np.ndarray]] = defaultdict(list)

    def append(self, name: str, rows: np.ndarray) -> None:
        self._parts[name].append(rows)

    def get(self, name: str, dtype: np.dtype) -> np.ndarray:
        parts = self._parts[name]
        if len(parts) > 1:
            parts[:] = [np.concatenate(parts)]
        return parts[0] if parts else np.empty(0, dtype)

    def put(self, name: str, rows: np.ndarray) -> None:
        self._parts[name] = [rows]

    def drop(self, name: str) -> None:
        self._parts.pop(name, None)

    def claim(self, plan: str, inputs: Iterable[np.ndarray]) -> None:
        pass


class DiskStore:
    """A store of one raw file an array. It keeps no results of another `job`."""

    def __init__(self, folder: Path, job: str = "") -> None:
        self.folder, self._job = folder, job

    def append(self, name: str, rows: np.ndarray) -> None:
        with (self.folder / name).open("ab") as file:
            file.write(np.ascontiguousarray(rows).data)

    def get(self, name: str, dtype: np.dtype) -> np.ndarray:
        path = self.folder / name
        count = path.stat().st_size // dtype.itemsize if path.exists() else 0
        return np.asarray(np.memmap(path, dtype, "r", shape=count)) if count else np.empty(0, dtype)

    def put(self, name: str, rows: np.ndarray) -> None:
        with atomic_path(self.folder / name) as scratch:
            scratch.write_bytes(rows.data)

    def drop(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def claim(self, plan: str, inputs: Iterable[np.ndarray]) -> None:
        fingerprint = hashlib.sha256((self._job + plan).encode())
        for rows in inputs:
            fingerprint.update(rows.data)
        mark = self.folder / f"{RESULT}-of-{fingerprint.hexdigest()}"
        if not mark.exists():
            for path in self.folder.glob(f"{RESULT}*"):
                path.unlink()
            mark.touch()

    def sweep(self) -> None:
        """Delete everything but results."""
        for path in self.folder.iterdir():
            if not path.name.startswith(RESULT):
                path.unlink()

    def size(self) -> int:
        """The bytes in use."""
        return sum(path.stat().st_size for path in self.folder.iterdir())


@contextmanager
def scratch_store(folder: Path, job: str) -> Iterator[DiskStore]:
    """A store that only this run uses. It goes when the block succeeds; otherwise its finished tiles stay."""
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.is_symlink() or (hasattr(os, "getuid") and folder.stat().st_uid not in (os.getuid(), 0)):
        raise InputError(f"{folder}: the scratch folder is a link or another user's; choose another with --scratch")
    lock, store = FileLock(folder / "lock", timeout=0), DiskStore(folder / "arrays", job)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"another run is writing the same output (it holds {lock.lock_file})") from error
    finished = False
    try:
        store.folder.mkdir(exist_ok=True)
        store.sweep()
        yield store
        finished = True
    finally:
        with suppress(OSError):
            store.sweep()
        resumable = not finished and any(store.folder.glob(f"{RESULT}-[0-9]*"))
        lock.release()
        if not resumable:
            shutil.rmtree(folder, ignore_errors=True)
