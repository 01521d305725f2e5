"""Writing files so that they appear whole, and together, or not at all."""

import hashlib
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import reduce
from operator import and_
from pathlib import Path
from types import MappingProxyType

from filelock import FileLock, Timeout

from .errors import InputError

_DRAFTS: ContextVar[Mapping[Path, Path]] = ContextVar("drafts", default=MappingProxyType({}))
"""Where each file of the enclosing `together` is being written."""


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same name, which replaces `path` if the block, and any `together`, succeeds."""
    target = real(path)
    if draft := _DRAFTS.get().get(target):
        yield draft
        return
    with _draft(target) as draft:
        yield draft
        _publish({target: draft})


@contextmanager
def together(paths: Iterable[Path | None], *sources: Path | None) -> Iterator[None]:
    """Hold back what `atomic_path` writes to these paths until the block succeeds. The first path appears last.

    None appears if any of them changed meanwhile, and others can read them only if they can read all `sources`.
    """
    stamps = {real(path): stamp(path) for path in paths if path is not None}
    allowed = reduce(and_, (path.stat().st_mode for path in sources if path and path.exists()), -1) | stat.S_IRWXU
    with ExitStack() as stack:
        drafts = {target: stack.enter_context(_draft(target)) for target in stamps}
        stack.callback(_DRAFTS.reset, _DRAFTS.set(drafts))
        yield
        _publish(drafts, stamps, allowed)


def real(path: str | os.PathLike[str]) -> Path:
    """The absolute path with its links followed. Unlike `Path.resolve`, it takes a loop of links on every Python."""
    return Path(os.path.realpath(path))


def stamp(path: Path) -> tuple[int, int] | None:
    """Changes when the file is made, written to or deleted."""
    if not path.exists():
        return None
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@contextmanager
def own_folder(folder: Path) -> Iterator[None]:
    """Make a private folder, or take over one that a dead run left, and lock it. It is removed if it ends up empty."""
    try:
        folder.mkdir(0o700 if os.name == "posix" else 0o777)  # On Windows, files would keep the folder's rights.
    except FileExistsError:
        if folder.is_symlink() or (hasattr(os, "getuid") and folder.stat().st_uid not in (os.getuid(), 0)):
            raise InputError(f"{folder}: this working folder is a link or another user's") from None
    lock = FileLock(folder / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"another run is writing the same output (it holds {lock.lock_file})") from error
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink(missing_ok=True)
            folder.rmdir()


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    """A path beside `target` that is the same on every run, so that the next one clears what a kill has left."""
    folder = target.with_name(f".partial-{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]}")
    with ExitStack() as stack:
        try:
            stack.enter_context(own_folder(folder))
            folder /= "draft"
        except InputError, OSError, NotImplementedError:  # It is in use, or this file system has no locks.
            folder = target.with_name(f".partial-{uuid.uuid4().hex[:12]}")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder / target.name


def _publish(drafts: Mapping[Path, Path], stamps: Mapping[Path, object] | None = None, allowed: int = -1) -> None:
    """Move each draft to its target, with only the `allowed` permission bits, or leave every target as it was."""
    for target, draft in drafts.items():
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        mode = stat.S_IMODE((target if target.exists() else draft).stat().st_mode) & allowed
        if mode != stat.S_IMODE(draft.stat().st_mode):
            draft.chmod(mode)
    for target, before in (stamps or {}).items():
        if stamp(target) != before:
            raise InputError(f"{target}: {'changed' if before else 'appeared'} during the run, so nothing was written")
    first, *others = drafts
    with ExitStack() as undo:
        for target in others:
            if target.exists():
                undo.callback(target.replace(drafts[target].with_name(uuid.uuid4().hex)).replace, target)
            undo.callback(drafts[target].replace(target).unlink)
        drafts[first].replace(first)
        undo.pop_all()
