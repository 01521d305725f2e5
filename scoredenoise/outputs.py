"""Refusing, before any work, outputs that could not be written or would destroy something."""

import os
from collections.abc import Iterable
from pathlib import Path

from .atomic import real
from .errors import InputError


def check_outputs(paths: Iterable[Path | None], overwrite: bool) -> None:
    """Check the files that one job will write. None stands for an output that was not asked for."""
    taken = set()
    for path in filter(None, paths):
        folder, identity = real(path).parent, _identity(path)
        if identity in taken:
            raise InputError(f"{path}: named for two outputs")
        taken.add(identity)
        if real(path).is_symlink():
            raise InputError(f"{path}: is a loop of links")
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: {'is a folder' if path.is_dir() else 'is not a regular file'}")
        if path.exists() and not overwrite:
            raise InputError(f"{path}: exists; --overwrite replaces it")
        if not folder.is_dir():
            raise InputError(f"{path}: its folder does not exist")
        if not os.access(folder, os.W_OK):
            raise InputError(f"{path}: its folder cannot be written to; choose another")


def same_file(a: Path, b: Path) -> bool:
    """Whether two paths, which need not exist, lead to one file."""
    return _identity(a) == _identity(b)


def _identity(path: Path) -> object:
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else real(path)
