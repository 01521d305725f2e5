"""The columns of a scan: what E57 calls them, and the types that it has."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from ...cloud import NORMALS
from ..arrays import unique_names
from ..attributes import COLOURS, Fields, flattened, numeric
from ..base import Writer

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
STATES = {CARTESIAN: "cartesianInvalidState", SPHERICAL: "sphericalInvalidState"}
GEOMETRY = (*CARTESIAN, *SPHERICAL, *STATES.values())
OURS = "scoredenoise"
"""The prefix of fields that the standard has no name for."""
NAMESPACES = {
    "": "http://www.astm.org/COMMIT/E57/2010-e57-v1.0",
    "nor": "http://www.libe57.org/E57_NOR_surface_normals.txt",
    OURS: "urn:scoredenoise:e57:fields:1",
}

_ALIKE = ("intensity", "rowIndex", "columnIndex", "returnIndex", "returnCount", "timeStamp")
_FLAGS = ("isIntensityInvalid", "isColorInvalid", "isTimeStampInvalid")
_FIELDS = {name: name for name in (*_ALIKE, *_FLAGS)}
_FIELDS |= dict(zip(("colorRed", "colorGreen", "colorBlue"), COLOURS, strict=True))
_FIELDS |= dict(zip(("nor:normalX", "nor:normalY", "nor:normalZ"), NORMALS, strict=True))
_COLUMNS = {field.lower(): column for column, field in _FIELDS.items()}


def field_names(columns: Iterable[str]) -> dict[str, str]:
    """The cloud's field for each column that is not geometry."""
    others = [column for column in columns if column not in GEOMETRY]
    fields = [_FIELDS.get(column, column.removeprefix(f"{OURS}:")) for column in others]
    return dict(zip(others, unique_names(fields), strict=True))


def column_names(fields: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A column for each field: the standard's, or else one of ours whose name XML allows."""
    columns = list(taken)
    start = len(columns)
    for field in fields:
        column = _COLUMNS.get(field.lower())
        word = re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_.-]", "_", field)
        columns.append(column if column and column not in columns else f"{OURS}:{word}")
    return unique_names(columns)[start:]


def storable(fields: Mapping[str, np.ndarray], writer: Writer) -> Fields:
    """The fields of numbers, each (N,) and in a type that E57 has."""
    columns = flattened(numeric(dict(fields)))
    for name, values in columns.items():
        if values.dtype.name == "uint64":
            writer.note_rounding(name, values)
            columns[name] = values.astype(np.float64)
    return columns
