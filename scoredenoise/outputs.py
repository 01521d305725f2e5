"""Refusing, before any work, outputs that could not be written or would destroy something."""

import os
from collections.abc import Iterable
from pathlib import Path

from .errors import InputError


def check_outputs(paths: Iterable[Path | None], overwrite: bool) -> None:
    """Check the files that one job will write. None stands for an output that was not asked for."""
    wanted = [path for path in paths if path is not None]
    for index, path in enumerate(wanted):
        folder = path.resolve().parent
        if any(same_file(path, earlier) for earlier in wanted[:index]):
            raise InputError(f"{path}: named for two outputs")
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
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()
