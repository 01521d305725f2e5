"""What the user may ask of a run on files."""

import os
from dataclasses import dataclass, field

from ..denoiser import Controls
from ..io.options import ReadOptions

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Settings(Controls):
    """The controls, and what concerns only files."""

    overwrite: bool = False
    """Replace an output or a report that exists."""
    widen: bool = False
    """Store the coordinates more finely than the input does."""
    scratch: PathLike | None = None
    """The folder for a large file's tiles. By default, the output's."""
    reading: ReadOptions = field(default_factory=ReadOptions)
