"""What the user may ask of a run on files."""

import os
from dataclasses import dataclass, field
from functools import cached_property

from ..denoiser import Controls
from ..evidence import Checkpoints, read_checkpoints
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
    together: bool | None = None
    """Whether all inputs are one cloud, or each is alone. By default, LAS and LAZ files that abut are one."""
    checkpoints: PathLike | None = None
    """A file of surveyed points, against which heights are measured before and after."""
    reading: ReadOptions = field(default_factory=ReadOptions)

    @cached_property
    def surveyed(self) -> Checkpoints | None:
        """The checkpoints, read once for all files."""
        return None if self.checkpoints is None else read_checkpoints(self.checkpoints)
