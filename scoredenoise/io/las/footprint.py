"""Where a LAS or LAZ file lies, by its header alone."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .crs import PROJECTION, read_crs
from .envelope import read_envelope


@dataclass(frozen=True, eq=False)
class Footprint:
    count: int
    box: np.ndarray
    """(2, 2) minimum and maximum of x and y."""
    crs: Hashable
    """Equal for files in one coordinate system, and for all that name none."""

    @property
    def spacing(self) -> float:
        """As if the points filled the box evenly, or its length if it is narrow."""
        sides = self.box[1] - self.box[0]
        return float(max(np.sqrt(sides.prod() / self.count), sides.max() / self.count))


def read_footprint(path: Path) -> Footprint | None:
    """None for a file that has no points or no sound bounds, or that cannot be read: reading it will say why."""
    try:
        with path.open("rb") as file:
            envelope = read_envelope(file)
        crs = read_crs(envelope)
    except Exception:
        return None
    box = envelope.fields()["max_min"][:2, ::-1].T.copy()
    if not (envelope.count and box.any() and (np.abs(box) < 1e20).all() and (box[0] <= box[1]).all()):
        return None
    named = crs and not re.search(r"(?i)user.defined|unknown|unnamed|^$", crs.name)
    records = sorted(record.data.rstrip(b"\0") for record in envelope.records if record.key[0] == PROJECTION)
    return Footprint(envelope.count, box, crs if named else tuple(filter(any, records)))
