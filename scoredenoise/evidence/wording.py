"""The evidence in words, for a terminal."""

from collections.abc import Iterator

from ..spelling import length
from .checkpoints import CheckpointErrors
from .collector import Evidence
from .heights import HeightChange
from .offsets import Offset

_OFFSETS_SHOWN, _NAMES_SHOWN = 3, 10


def signed(value: float, unit: str | None) -> str:
    """A length whose sign matters."""
    return "+" * (value > 0) + length(value, unit)


def lines(evidence: Evidence, unit: str | None) -> Iterator[tuple[str, str]]:
    """Labels and figures. A label's later lines have none."""
    heights = [_height(change, unit) for change in evidence.heights if change.moved]
    still = [str(c.classification) for c in evidence.heights if not c.moved and c.classification is not None]
    heights += [f"unchanged in class {', '.join(still)}"] * bool(heights and still)
    offsets = [_offset(offset, unit) for offset in evidence.offsets[:_OFFSETS_SHOWN]]
    if (more := len(evidence.offsets) - _OFFSETS_SHOWN) > 0:
        offsets.append(f"and {more} smaller, which --json lists")
    checks = _checks(evidence.checkpoints, unit) if evidence.checkpoints else []
    for label, texts in ("Heights", heights), ("Offsets", offsets), ("Checks", checks):
        yield from ((label * (index == 0), text) for index, text in enumerate(texts))


def notes(evidence: Evidence, unit: str | None) -> Iterator[str]:
    """One sentence for each thing that the figures should not be left to say alone."""
    if hidden := next((offset for offset in evidence.offsets if offset.hidden), None):
        before, after = (length(value, unit) for value in hidden.largest)
        yield (
            f"Overlapping {hidden.kind}s that were {before} apart are now {after} apart. "
            "Denoising blends them and does not align them, so judge their alignment on the input."
        )
    if checks := evidence.checkpoints:
        if names := checks.unmeasured:
            more = f" and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)
            shown = ", ".join(f"'{name}'" for name in names[:_NAMES_SHOWN])
            yield f"Checkpoints over a gap or on a wall, so not measured: {shown}{more}."
        elif not checks.points:
            yield "No checkpoint lies on this cloud; they need its coordinate system, with x before y."


def _height(change: HeightChange, unit: str | None) -> str:
    name = "" if change.classification is None else f"class {change.classification}: "
    mean, lowest, highest = (signed(value, unit) for value in (change.mean, change.lowest, change.highest))
    return f"{name}mean {mean}, RMS {length(change.rms, unit)}, from {lowest} to {highest}"


def _offset(offset: Offset, unit: str | None) -> str:
    kinds = (
        ("in height", signed, offset.vertical_before, offset.vertical_after),
        ("sideways", length, offset.horizontal_before, offset.horizontal_after),
    )
    parts = [
        f"{spell(before, unit)} {way} before, {spell(after, unit)} after"
        for way, spell, before, after in kinds
        if before is not None and after is not None
    ]
    return f"{offset.kind} {offset.second} against {offset.first}: {'; '.join(parts)}"


def _checks(checks: CheckpointErrors, unit: str | None) -> list[str]:
    return [f"{len(checks.points):,} of {checks.given:,} checkpoints measured"] + [
        f"{when}: mean {signed(errors.mean, unit)}, RMS {length(errors.rms, unit)}, worst {signed(errors.worst, unit)}"
        for when, errors in (("before", checks.before), ("after", checks.after))
        if errors
    ]
