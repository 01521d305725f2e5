"""A point cloud, with everything that its file says about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError

NORMALS = ("nx", "ny", "nz")
_NORMAL_SPELLINGS = (NORMALS, ("normal_x", "normal_y", "normal_z"))
FARTHEST = 1e20
"""The network squares distances in float32. Beyond this lie only the markers of missing data, such as -3.4e38."""
NO_DATA = (-9999, -32767, -32768, -99999)
"""The heights by which GIS programs mark a cell that has none."""


def has_position(points: Any) -> Any:
    """(N,) bool, for an (N, 3) float64 array or tensor: the rows that are finite and in range."""
    return _size(points) < FARTHEST


def is_point(points: Any) -> Any:
    """(N,) bool: the rows that have a position, and are not a miss: (0, 0, 0) or a no-data height."""
    size, heights = _size(points), points[:, 2]
    valid = (size > 0) & (size < FARTHEST)
    for marker in NO_DATA if (heights < max(NO_DATA) + 1).any() else ():
        valid &= abs(heights - marker) > 1e-6  # A LAS scale may round it.
    return valid


def _size(points: Any) -> Any:
    with np.errstate(over="ignore", invalid="ignore"):
        return abs(points[:, 0]) + abs(points[:, 1]) + abs(points[:, 2])


def bounds_of(points: np.ndarray) -> np.ndarray:
    """(2, 3) minimum and maximum of the rows that have a position; zeros if none has."""
    placed = has_position(points)
    points = points if placed.all() else points[placed]
    return np.array([(axis.min(), axis.max()) for axis in points.T]).T if len(points) else np.zeros((2, 3))


@dataclass(frozen=True)
class Crs:
    """What a coordinate reference system says about units."""

    name: str
    unit: str
    """The unit of x and y, such as "metre" or "US survey foot"."""
    geographic: bool = False
    """Whether x and y are angles."""
    z_factor: float = 1.0
    """Multiplying z by this gives it in the unit of x and y."""
    metres: float | None = None
    """The length of the unit of x and y in metres, or None if they are angles."""
    geocentric: bool = False
    """Whether the origin is the Earth's centre, so that z points at the pole and not up."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """What a format needs to write a file back as it was. Each format has its own subclass."""

    blanks_are_rows: ClassVar[bool] = True
    """False where a NaN row is only an empty cell of the sensor's grid."""
    las_meanings: ClassVar[bool] = False
    """Whether classes and returns mean what they do in LAS, even with no withheld flag to show it."""
    names: tuple[str, ...] = ()
    """The fields that the file holds."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the file was read."""
    extras: tuple[str, ...] = ()
    """Names of what the file holds besides the cloud's attributes, which no other format keeps."""
    single: bool = False
    """Whether float32 is as fine as the stored coordinates."""
    decimals: int | None = None
    """How many decimals the stored coordinates have, if they are decimal numbers."""
    indexed: bool = False
    """Whether something besides faces refers to the points by their number."""
    bare: bool = False
    """Whether it is a bare array, which does not say if its three axes are a grid or a batch of clouds."""


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points and their attributes. The methods return a new cloud and leave this one as it is."""

    points: np.ndarray
    """(N, 3) float64 in file units. An empty cell of a grid is NaN."""
    fields: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Every other column under its name in the file, each (N,) or (N, k) in its stored type."""
    grid: tuple[int, int] | None = None
    """(height, width) of an organised cloud, whose rows are in row-major order."""
    viewpoint: np.ndarray | None = None
    """The sensor's position if the file gives it: (3,), or (N, 3) for several scans."""
    faces: np.ndarray | None = None
    """(F, 3) int64 triangles, with polygons split into fans. A file written back keeps its polygons."""
    crs: Crs | None = None
    layout: Layout | None = field(default=None, repr=False)
    stored: np.ndarray | None = field(default=None, repr=False)
    """(N,) each row as `layout` knows it: its binary record, or its number among the lines of text."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", np.asarray(self.points, dtype=np.float64))
        object.__setattr__(self, "fields", {name: np.asarray(values) for name, values in self.fields.items()})
        if self.points.ndim != 2 or self.points.shape[1] != 3:
            raise InputError(f"a cloud's points have shape (N, 3), not {self.points.shape}")
        for name, values in self.fields.items():
            if values.ndim not in (1, 2) or len(values) != len(self):
                raise InputError(f"field {name!r} has shape {values.shape}, but there are {len(self)} points")
        if self.grid and self.grid[0] * self.grid[1] != len(self):
            raise InputError(f"a grid of {self.grid[0]} by {self.grid[1]} does not hold {len(self)} points")
        if self.stored is not None and len(self.stored) != len(self):
            raise InputError(f"the cloud had {len(self.stored)} rows and got {len(self)}; `without` removes rows")

    def __len__(self) -> int:
        return len(self.points)

    def find(self, *names: str) -> list[str] | None:
        """The cloud's own spellings of these field names, if it has them all: return_number may be ReturnNumber."""
        known = {name.lower(): name for name in reversed(list(self.fields))}
        found = [known.get(name) or known.get(name.replace("_", "")) for name in names]
        return cast(list[str], found) if all(found) else None

    @property
    def normal_names(self) -> list[str] | None:
        """The names of the three fields that hold normals."""
        return next(filter(None, (self.find(*names) for names in _NORMAL_SPELLINGS)), None)

    @property
    def normals(self) -> np.ndarray | None:
        """(N, 3) float64 stored normals."""
        names = self.normal_names
        return np.column_stack([self.fields[name] for name in names]).astype(np.float64) if names else None

    @property
    def classes(self) -> np.ndarray | None:
        """(N,) LAS classes. Points that have only returns are unclassified, as in a LAS file."""
        if names := self.find("classification"):
            values = self.fields[names[0]]
            return values if values.dtype.kind in "iuf" and values.ndim == 1 else None
        returns = self.layout and self.layout.las_meanings and self.find("return_number", "number_of_returns")
        return np.zeros(len(self), np.uint8) if returns else None

    @property
    def withheld(self) -> np.ndarray | None:
        """(N,) bool, the LAS flag of points that are not to be processed."""
        if names := self.find("withheld"):
            return self.fields[names[0]] == 1
        return np.zeros(len(self), bool) if self.layout and self.layout.las_meanings else None

    @property
    def is_splat(self) -> bool:
        """Whether the rows are the Gaussians of a 3D Gaussian splatting scene."""
        return self.find("opacity", "scale_0", "rot_0") is not None

    def check_projected(self) -> None:
        """Refuse angles: mixed with heights, they would give a wrong result that looks right."""
        if len(self) and (crs := self.crs) and crs.geographic:
            raise InputError(
                f"x and y are in degrees ({crs.name}) and z is not; project the cloud first, to UTM for example"
            )

    def check_removable(self) -> None:
        """Refuse to remove points that something refers to by their number."""
        if self.faces is not None or (self.layout and self.layout.indexed):
            raise InputError("points cannot be removed from a file with faces or edges; flag them (--outliers flag)")

    def with_points(self, points: ArrayLike) -> Cloud:
        """The same rows at other (N, 3) positions."""
        return replace(self, points=cast(np.ndarray, points))

    def with_fields(self, fields: Mapping[str, Any]) -> Cloud:
        """Add fields at the end, or replace those of the same name."""
        return replace(self, fields={**self.fields, **fields})

    def with_normals(self, normals: np.ndarray) -> Cloud:
        """Replace the stored normals with these (N, 3), or add them."""
        return self.with_fields(dict(zip(self.normal_names or NORMALS, normals.astype(np.float32).T, strict=True)))

    def with_outliers(self, mask: np.ndarray) -> Cloud:
        """Mark the rows of an (N,) bool mask by a 1 in the field "outlier"."""
        return self.with_fields({"outlier": mask.astype(np.uint8)})

    def without(self, mask: np.ndarray) -> Cloud:
        """Remove the rows of an (N,) bool mask. A grid keeps its shape, and the cells become NaN."""
        self.check_removable()
        if self.grid:
            return self.with_points(np.where(mask[:, None], np.nan, self.points))
        return self.rows(~mask)

    def rows(self, keep: np.ndarray) -> Cloud:
        """The rows of an (N,) bool mask, with no grid. Whatever refers to rows by their number is not renumbered."""
        several = self.viewpoint is not None and np.ndim(self.viewpoint) == 2
        return replace(
            self,
            points=self.points[keep],
            grid=None,
            fields={name: values[keep] for name, values in self.fields.items()},
            viewpoint=np.asarray(self.viewpoint)[keep] if several else self.viewpoint,
            stored=None if self.stored is None else self.stored[keep],
        )
