"""Where tiles wait: named arrays, in memory or in a scratch folder."""

import hashlib
import shutil
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

import numpy as np

from ..atomic import own_folder

RESULT = "result"
"""The start of the names that outlive a run which does not finish."""
DAMAGED = "files in the scratch folder were deleted or damaged during the run; start it again"


class Store(Protocol):
    """Arrays by name. The caller knows their types."""

    def append(self, name: str, rows: np.ndarray) -> None:
        """Add rows to an array, which need not exist."""

    def get(self, name: str, dtype: np.dtype) -> np.ndarray:
        """The array, not to be changed; empty if there is none. Only the rows that are used take memory."""

    def put(self, name: str, rows: np.ndarray) -> None:
        """Keep a whole array."""

    def intact(self, name: str) -> bool:
        """Whether the array is there, just as it was `put`."""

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

    def intact(self, name: str) -> bool:
        return bool(self._parts[name])

    def drop(self, name: str) -> None:
        self._parts.pop(name, None)

    def claim(self, plan: str, inputs: Iterable[np.ndarray]) -> None:
        pass


class DiskStore:
    """A store of one raw file an array. It keeps no results of another `job`."""

    def __init__(self, folder: Path, job: str = "") -> None:
        self.folder, self._job = folder, job
        self.unfinished = False
        """Set if some of the work failed, so that its results are still needed."""

    def append(self, name: str, rows: np.ndarray) -> None:
        with (self.folder / name).open("ab") as file:
            file.write(np.ascontiguousarray(rows).data)

    def get(self, name: str, dtype: np.dtype) -> np.ndarray:
        path = self.folder / name
        count = path.stat().st_size // dtype.itemsize if path.exists() else 0
        return np.asarray(np.memmap(path, dtype, "r", shape=count)) if count else np.empty(0, dtype)

    def put(self, name: str, rows: np.ndarray) -> None:
        self.drop(name)  # Writing over a file that is mapped would crash its reader.
        self.append(name, rows)
        self._seal(name).touch()

    def intact(self, name: str) -> bool:
        return self._seal(name).exists()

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

    def _seal(self, name: str) -> Path:
        """An empty file named by the array's checksum. Neither a kill nor a power cut can leave a wrong one valid."""
        rows = self.get(name, np.dtype(np.uint8))
        return self.folder / f"{name}-{len(rows)}-{zlib.crc32(rows.data):08x}"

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
    store, finished = DiskStore(folder / "arrays", job), False
    with own_folder(folder):
        try:
            store.folder.mkdir(exist_ok=True)
            store.sweep()
            yield store
            finished = not store.unfinished
        finally:
            with suppress(OSError):
                store.sweep()
            if finished or not any(store.folder.glob(f"{RESULT}-[0-9]*")):
                shutil.rmtree(store.folder, ignore_errors=True)
