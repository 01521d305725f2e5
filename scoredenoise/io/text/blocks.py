"""A text file as blocks of whole lines."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, cast

from ...errors import InputError

BLOCK_BYTES = 1 << 23
# Excel's "Unicode text" and PowerShell write UTF-16. Any other text passes through as bytes.
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def encoding_of(path: Path) -> str | None:
    """The UTF-16 that a file's byte order mark declares, if any."""
    with path.open("rb") as file:
        return _UTF16.get(file.read(2))


def recoded(file: BinaryIO, encoding: str | None) -> BinaryIO:
    """A file that is in `encoding`, seen as UTF-8."""
    return cast(BinaryIO, codecs.EncodedFile(file, "utf-8", encoding, errors="replace")) if encoding else file


def blocks(path: Path, size: int = BLOCK_BYTES, skip: int = 0) -> Iterator[bytes]:
    """At least one block of about `size` bytes, from byte `skip` on. Each but the last ends with a line end."""
    with path.open("rb") as raw:
        file, rest, found = recoded(raw, encoding_of(path)), b"", False
        while piece := file.read(size):
            text, skip = rest + piece[skip:], max(skip - len(piece), 0)
            cut = text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
            if cut:
                found = True
                yield text[:cut]
            elif len(text) > BLOCK_BYTES:
                raise InputError(f"not a text cloud: a line is longer than {BLOCK_BYTES >> 20} MiB")
            rest = text[cut:]
        if rest or not found:
            yield rest
