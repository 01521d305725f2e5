"""What the user may ask of a run. The API and the command line share these."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..cloud import NORMALS
from ..errors import InputError


@dataclass(frozen=True, kw_only=True)
class Controls:
    """The defaults give the model's own result, with nothing added or removed."""

    strength: float | None = None
    """The share of each move to make, from 0 to 1. By default 1, but 0 for Gaussian splats."""
    max_shift: float | None = None
    """No point moves further, in the input's units, even after rounding to the output's precision."""
    accuracy: float | None = None
    """The sensor's standard deviation, in the input's units. It sets the scale, and caps moves at four times itself."""
    along: Literal["any", "normal", "ray"] | None = None
    """The direction of moves. By default: normal with faces, ray for a grid that fits its sensor, else any."""
    sensor: Sequence[float] | None = None
    """The sensor's position, for rays and for orienting normals. By default, the file's viewpoint."""
    classes: Collection[int | str] | None = None
    """The LAS classes to denoise: numbers, "all", and "withheld" to include points with that flag."""
    outliers: Literal["keep", "flag", "remove"] = "keep"
    """What happens to stray points. They never move."""
    normals: bool = False
    """Add the unit normals of the denoised surface, or replace the stored ones."""
    shift_field: bool = False
    """Add the length of each point's move."""
    uncertainty: bool = False
    """Add each point's expected RMS distance from the true surface."""
    not_degrees: bool = False
    """Take x and y as lengths, although they look like degrees or the CRS says that they are."""
    batch: bool | None = None
    """Whether an array of three axes is (B, N, 3) clouds or one (H, W, 3) grid. By default its data say."""

    @property
    def added_fields(self) -> list[str]:
        """The names of the fields that the run adds."""
        asked = {"shift": self.shift_field, "uncertainty": self.uncertainty, "outlier": self.outliers == "flag"}
        return [*NORMALS * self.normals, *(name for name, added in asked.items() if added)]

    def __post_init__(self) -> None:
        if self.strength is not None and not 0 <= self.strength <= 1:
            raise InputError(f"strength is from 0 to 1, not {self.strength}")
        if self.max_shift is not None and not 0 <= self.max_shift <= math.inf:
            raise InputError(f"the largest shift is 0 or more, not {self.max_shift}")
        if self.accuracy is not None and not 0 < self.accuracy < math.inf:
            raise InputError(f"the accuracy is a standard deviation above 0, not {self.accuracy}")
        if self.along not in (None, "any", "normal", "ray"):
            raise InputError(f"along is 'any', 'normal' or 'ray', not {self.along!r}")
        if self.outliers not in ("keep", "flag", "remove"):
            raise InputError(f"outliers is 'keep', 'flag' or 'remove', not {self.outliers!r}")
        if self.sensor is not None:
            if np.shape(self.sensor) != (3,) or not all(map(math.isfinite, self.sensor)):
                raise InputError(f"the sensor's position is three finite numbers, not {self.sensor}")
            object.__setattr__(self, "sensor", tuple(map(float, self.sensor)))
        if self.classes is not None:
            if unknown := [name for name in self.classes if name not in (*range(256), "all", "withheld")]:
                raise InputError(f"a class is a number from 0 to 255, 'all' or 'withheld', not {unknown[0]!r}")
            object.__setattr__(self, "classes", tuple(self.classes))
