"""What a reader may need to be told."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..cameras import Pinhole


@dataclass(frozen=True)
class ReadOptions:
    """Each option settles one thing that some files leave open. A format ignores the options of other formats."""

    columns: str | None = None
    """Text: where x, y and z are, as three header names or numbers from 1, such as "2,3,4"."""
    delimiter: str | None = None
    """Text: "space", "tab", "comma", "semicolon" or "pipe"."""
    decimal: str | None = None
    """Text: the decimal mark, "point" or "comma"."""
    bin_columns: int | None = None
    """`.bin`: how many float32 make a point."""
    intrinsics: str | os.PathLike[str] | Pinhole | None = None
    """Depth PNG: "fx,fy,cx,cy", a file with the camera matrix, or a camera."""
    depth_scale: float = 1000.0
    """Depth PNG: stored steps in one unit of the cloud."""
