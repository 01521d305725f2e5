"""The evidence of a run, as tables: changes of height, offsets between strips, and errors at checkpoints."""

from collections.abc import Iterator, Sequence

from ..evidence import CheckpointErrors, Evidence, HeightChange, Offset
from ..evidence.wording import signed
from ..spelling import length
from .markup import element, table

_OPEN_ROWS = 12
"""A longer table shows this many rows, and folds the others away."""


def evidence_tables(evidence: Evidence, unit: str | None) -> Iterator[str]:
    """The parts that have something to say."""
    if evidence.heights:
        yield from _heights(evidence.heights, unit)
    if evidence.offsets:
        yield from _offsets(evidence.offsets, unit)
    if evidence.checkpoints:
        yield from _checkpoints(evidence.checkpoints, unit)


def _heights(changes: Sequence[HeightChange], unit: str | None) -> Iterator[str]:
    yield element("h2", "Change in z") + element("p", "After less before, over all points, moved or not.")
    rows = [
        [
            "all" if change.classification is None else change.classification,
            f"{change.points:,}",
            f"{change.moved:,}",
            signed(change.mean, unit),
            length(change.rms, unit),
            signed(change.lowest, unit),
            signed(change.highest, unit),
        ]
        for change in changes
    ]
    yield table(["Class", "Points", "Moved", "Mean", "RMS", "Lowest", "Highest"], rows)


def _offsets(offsets: Sequence[Offset], unit: str | None) -> Iterator[str]:
    yield element("h2", "Offsets where scans overlap")
    yield element(
        "p",
        "On flat patches that both saw, the largest first. Denoising blends the two and does not align them, "
        "so it is the offset before that tells how well they fit.",
    )
    rows = [
        [
            f"{offset.kind} {offset.second} against {offset.first}",
            *("–" if gap is None else signed(gap, unit) for gap in (offset.vertical_before, offset.vertical_after)),
            *("–" if gap is None else length(gap, unit) for gap in (offset.horizontal_before, offset.horizontal_after)),
            f"{offset.patches:,}",
            "hidden by denoising" * bool(offset.hidden),
        ]
        for offset in offsets
    ]
    yield _folded(["", "In height, before", "after", "Sideways, before", "after", "Patches", ""], rows)


def _checkpoints(checks: CheckpointErrors, unit: str | None) -> Iterator[str]:
    yield element("h2", "Checkpoints")
    measured = f"{len(checks.points):,} of {checks.given:,} were measured."
    yield element("p", f"{measured} An error is the cloud's height less the checkpoint's.")
    if checks.before and checks.after:
        totals = [
            [when, signed(errors.mean, unit), length(errors.rms, unit), signed(errors.worst, unit)]
            for when, errors in (("Before", checks.before), ("After", checks.after))
        ]
        yield table(["", "Mean", "RMS", "Worst"], totals)
        rows = [
            [point.name, *(f"{value:.12g}" for value in (point.x, point.y, point.z))]
            + [signed(error, unit) for error in (point.before, point.after)]
            for point in sorted(checks.points, key=lambda point: -abs(point.after))
        ]
        yield _folded(["Worst first", "x", "y", "z", "Before", "After"], rows)


def _folded(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    rest = rows[_OPEN_ROWS:]
    more = f"<details><summary>{len(rest):,} more</summary>{table(header, rest)}</details>" if rest else ""
    return table(header, rows[:_OPEN_ROWS]) + more
