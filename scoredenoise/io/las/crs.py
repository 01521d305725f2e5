"""The units of a LAS file's coordinate reference system."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from ...cloud import Crs
from .envelope import Envelope

if TYPE_CHECKING:
    import pyproj

PROJECTION = b"LASF_Projection"
_WKT, _GEO_KEYS = (PROJECTION, 2112), (PROJECTION, 34735)
# GeoTIFF keys, and the model types that mean latitude and longitude, and axes through the Earth's centre.
_MODEL, _GEOGRAPHIC, _PROJECTED, _LINEAR_UNIT, _VERTICAL, _VERTICAL_UNIT = 1024, 2048, 3072, 3076, 4096, 4099
_ANGULAR_MODEL, _GEOCENTRIC_MODEL = 2, 3
_EPSG_CODES = range(1024, 32767)

Unit = tuple[str, float]
"""A name, and a length in metres."""


def read_crs(envelope: Envelope) -> Crs | None:
    """From the WKT if there is one, with the GeoTIFF keys for whatever that leaves out."""
    directories = [record.data[8:] for record in envelope.records if record.key == _GEO_KEYS]
    entries = [entry for data in directories for entry in np.frombuffer(data, "4<u2", len(data) // 8).tolist()]
    keys = {key: value for key, _, _, value in entries}
    texts = [record.data.rstrip(b"\0").decode(errors="replace") for record in envelope.records if record.key == _WKT]
    if not keys and not any(texts):
        return None
    # A projection of the user's own still names its geographic base, which is not the file's CRS.
    angular = keys.get(_MODEL, _ANGULAR_MODEL * (_GEOGRAPHIC in keys and _PROJECTED not in keys)) == _ANGULAR_MODEL
    written = _parse(texts[0]) if texts else None
    crs = written or _parse(keys.get(_GEOGRAPHIC if angular else _PROJECTED))
    plane = (not written and _unit(keys.get(_LINEAR_UNIT))) or _axis_unit(crs, vertical=False)
    height = (
        _axis_unit(crs, vertical=True)
        or _unit(keys.get(_VERTICAL_UNIT))
        or _axis_unit(_parse(keys.get(_VERTICAL)), vertical=True)
    )
    name = crs.name if crs else "user-defined"
    if crs.is_geographic if crs else angular:
        within_degrees = np.abs(envelope.fields()["max_min"][:2]).max() <= 400
        return Crs(name, "degree", geographic=True) if within_degrees else None
    if not plane:
        return None
    geocentric = crs.is_geocentric if crs else keys.get(_MODEL) == _GEOCENTRIC_MODEL
    return Crs(name, plane[0], z_factor=height[1] / plane[1] if height else 1.0, metres=plane[1], geocentric=geocentric)


def _parse(text_or_code: str | int | None) -> pyproj.CRS | None:
    import pyproj

    if isinstance(text_or_code, str) or text_or_code in _EPSG_CODES:
        with suppress(pyproj.exceptions.CRSError):
            return pyproj.CRS.from_wkt(text_or_code) if isinstance(text_or_code, str) else pyproj.CRS(text_or_code)
    return None


def _axis_unit(crs: pyproj.CRS | None, vertical: bool) -> Unit | None:
    axes = [axis for axis in (crs.axis_info if crs else []) if (axis.direction in ("up", "down")) == vertical]
    return (axes[0].unit_name, axes[0].unit_conversion_factor) if axes else None


def _unit(code: int | None) -> Unit | None:
    from pyproj.database import get_units_map

    units = get_units_map("EPSG", "linear").values() if code else ()
    return next(((unit.name, unit.conv_factor) for unit in units if unit.code == str(code)), None)
