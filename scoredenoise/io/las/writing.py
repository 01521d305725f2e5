"""Writing LAS and LAZ."""

import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import laspy
import lazrs
import numpy as np

from ...cloud import NORMALS, Cloud, bounds_of, has_position
from ...errors import InputError
from ..arrays import unique_names
from ..attributes import (
    COLOURS,
    Fields,
    added_fields,
    flattened,
    full_colour,
    not_numeric,
    numeric,
    portable,
    rescale_colour,
    select,
)
from ..base import Target, Writer, reusable
from ..records import changed_fields, field_type, recast
from ..runs import RecordedCloud
from .envelope import Envelope, read_envelope
from .extra_bytes import Descriptor, describe, taken_names, with_descriptors
from .file import write_file
from .meanings import intensity, intensity_range, noise_classes
from .reading import AXES, COPC, LasLayout
from .runs import with_run
from .scaling import Scaling, fitted

_NORMALS = dict(zip(NORMALS, ("NormalX", "NormalY", "NormalZ"), strict=True))


def writer(cloud: Cloud, target: Target) -> Writer:
    if target.name.lower().endswith(".copc.laz"):
        raise InputError("the name promises COPC, whose index is not written; leave out '.copc' to write plain LAZ")
    layout = reusable(cloud, LasLayout)
    return LasRewriter(cloud, target, layout) if layout else LasConverter(cloud, target)


class LasWriter(Writer):
    """Stores standard dimensions and extra bytes. The subclasses say which field is which."""

    precision: Scaling
    envelope: Envelope
    point_format: laspy.PointFormat

    def __init__(self, target: Target) -> None:
        super().__init__()
        self.descriptors: list[Descriptor] = []
        self.far = self.stored = 0
        """Rows that were outside the range of the scale, and rows that were inside it."""
        self.compress = target.format.name == "LAZ"

    def split(self, cloud: Cloud) -> tuple[Fields, Fields]:
        """The fields to set in the point format, and those to add to it."""
        raise NotImplementedError

    def flag(self, cloud: Cloud, mask: np.ndarray) -> Cloud:
        classes = np.zeros(len(cloud), np.uint8) if cloud.classes is None else cloud.classes.copy()
        classes[mask] = noise_classes(cloud.points, mask, self.point_format.id)
        return cloud.with_fields({(cloud.find("classification") or ["classification"])[0]: classes})

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        self.dropped += not_numeric(first.fields)
        added, known = self._extra(self.split(first)[1]), self.point_format.dtype()
        entries = [(name, known[name]) for name in known.names]
        dtype = np.dtype(entries + [field_type(name, values) for name, values in added.items()])
        envelope = with_descriptors(self.envelope, self.descriptors + describe(added)) if added else self.envelope
        envelope = with_run(envelope, first.run) if isinstance(first, RecordedCloud) else envelope
        chunks = (self._records(cloud, dtype) for cloud in clouds)
        try:
            write_file(path, envelope, self.precision, dtype.itemsize, self.compress, chunks)
        except lazrs.LazrsError as error:
            raise InputError(f"the compressed points could not be written; is the disk full? ({error})") from error
        if self.far > self.stored:
            raise InputError(f"{self.far:,} rows are too far from the others for {self.precision.name}; write .ply")
        if missing := self.skipped - self.far:
            self.note(f"{missing:,} rows without a position were left out, as LAS has no way to mark them")
        if self.far:
            self.note(f"{self.far:,} rows were left out, as they lie too far from the others for {self.precision.name}")

    def _extra(self, fields: Fields) -> Fields:
        """The fields under names of at most 32 bytes that the point format does not use, in any case."""
        fields, taken = flattened(numeric(fields)), taken_names(self.point_format)
        lower = {name.lower() for name in taken}
        names = [_NORMALS.get(name, name).replace("\0", "") or "unnamed" for name in fields]
        names = [f"original_{name}" if name.lower() in lower else name for name in names]
        short = [name.encode()[:32].decode(errors="ignore") for name in names]
        short = [name[:7] if short.count(name) > 1 else name for name in short]
        return dict(zip(unique_names(taken + short)[len(taken) :], fields.values(), strict=True))

    def _records(self, cloud: Cloud, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        placed = has_position(cloud.points)
        kept = self.precision.holds(cloud.points) if self.precision.omits else placed
        self.far, self.stored = self.far + int((placed & ~kept).sum()), self.stored + int(kept.sum())
        if not kept.all():
            self.skipped += int((~kept).sum())
            cloud = cloud.rows(kept)
        records = recast(np.asarray(cloud.stored), dtype) if self.keeps_layout else np.zeros(len(cloud), dtype)
        standard, added = self.split(cloud)
        dimensions = laspy.ScaleAwarePointRecord(records, self.point_format, np.ones(3), np.zeros(3))
        for name, values in standard.items():
            if not np.array_equal(dimensions[name], values, equal_nan=values.dtype.kind == "f"):
                _set(dimensions, name, values)
        for name, values in self._extra(added).items():
            records[name] = values
        return records, cloud.points


class LasRewriter(LasWriter):
    """The file as it was, compressed or not, with the cloud's values and any new fields as extra bytes."""

    keeps_layout = True

    def __init__(self, cloud: Cloud, target: Target, layout: LasLayout) -> None:
        super().__init__(target)
        self.layout, self.point_format, stored = layout, layout.point_format, layout.scaling
        self.descriptors = layout.descriptors
        wider = stored.widened(bounds_of(cloud.points) if target.bounds is None else target.bounds)
        self.precision = wider if target.widen else replace(stored, widens=bool((wider.scales != stored.scales).any()))
        vlrs, evlrs = (
            tuple(record for record in records if record.key[0] not in COPC)
            for records in (layout.envelope.vlrs, layout.envelope.evlrs)
        )
        self.envelope = replace(layout.envelope, vlrs=vlrs, evlrs=evlrs)
        if vlrs != layout.envelope.vlrs:
            self.note(f"the input is COPC, whose index no longer fits moved points; this is plain {target.format.name}")
        if layout.waveforms:
            self.note(f"the waveforms are in {layout.waveforms}; the output needs a copy beside it, under its own name")

    def split(self, cloud: Cloud) -> tuple[Fields, Fields]:
        return changed_fields(cloud, self.layout.names), added_fields(cloud)


class LasConverter(LasWriter):
    """A new LAS 1.4 file. A field goes into the dimension of its name if it fits there, else into extra bytes."""

    def __init__(self, cloud: Cloud, target: Target) -> None:
        super().__init__(target)
        self.whole = target.bounds is None
        points = cloud.points if target.sample is None else target.sample
        stored = cloud.layout.decimals if cloud.layout else None
        self.precision = fitted(points, target.bounds, stored, target.widen or cloud.layout is None)
        self.note(f"coordinates are stored with {self.precision.name}")
        colours = select(portable(cloud), COLOURS)
        self.full = full_colour(colours) if colours else None
        if not self.whole and any(values.dtype == np.uint16 for values in colours.values()):
            self.full = 65535  # A dark first chunk says nothing about the others.
        header = laspy.LasHeader(version="1.4", point_format=7 if colours else 6)
        header.generating_software, header.global_encoding.wkt = "scoredenoise", True
        header.write_to(buffer := io.BytesIO())
        self.envelope, self.point_format = read_envelope(buffer), header.point_format
        self.standard: dict[str, str] | None = None
        self.intensities = {name: intensity_range(values) for name, values in _intensities(portable(cloud)).items()}

    def split(self, cloud: Cloud) -> tuple[Fields, Fields]:
        fields = numeric(portable(cloud))
        if self.full:
            fields |= {name: rescale_colour(fields[name], self.full, np.uint16) for name in COLOURS}
        if self.standard is None:
            self.standard = {
                name.lower(): name for name, values in reversed(fields.items()) if self._fits(name, values)
            }
        standard = dict.fromkeys(("return_number", "number_of_returns"), np.ones(len(cloud), np.uint8))
        for name, usual in self.intensities.items() if "intensity" not in self.standard else ():
            standard["intensity"] = intensity(cloud, fields[name], usual)
        for scans in select(fields, ["scan"]).values():  # Source 0 stands for no source.
            standard["point_source_id"] = np.nan_to_num(scans + 1.0).clip(0, 65535).astype(np.uint16)
        return standard | {dimension: fields.pop(name) for dimension, name in self.standard.items()}, fields

    def _fits(self, name: str, values: np.ndarray) -> bool:
        if name.lower() not in set(self.point_format.dimension_names) - set(AXES) or values.ndim > 1:
            return False
        dimension = self.point_format.dimension_by_name(name.lower())
        by_type = values.dtype == np.uint8 or (dimension.dtype and np.can_cast(values.dtype, dimension.dtype))
        return bool(self.whole or by_type or name.lower() == "classification") and _in_range(values, dimension)


def _intensities(fields: Fields) -> Fields:
    """The one field of intensities, if there is one. CloudCompare puts a prefix on its name."""
    return select(fields, ["intensity"]) or select(fields, ["scalar_intensity"])


def _in_range(values: np.ndarray, dimension: laspy.DimensionInfo) -> bool:
    if dimension.kind == laspy.DimensionKind.FloatingPoint or dimension.is_scaled:
        return True
    return bool(((values >= dimension.min) & (values <= dimension.max) & (values == np.floor(values))).all())


def _set(dimensions: laspy.ScaleAwarePointRecord, name: str, values: np.ndarray) -> None:
    dimension = dimensions.point_format.dimension_by_name(name)
    try:
        if not _in_range(values, dimension):
            raise OverflowError(f"it holds whole numbers from {dimension.min} to {dimension.max}")
        dimensions[name] = values.astype(np.uint8) if dimension.kind == laspy.DimensionKind.BitField else values
    except OverflowError as error:
        raise InputError(f"the values of {name!r} do not fit that LAS dimension: {error}") from None
