"""What happened to a file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import io
from ..cloud import Cloud
from ..denoiser.limits import differ
from ..denoiser.moves import Moves, why_unmoved
from ..evidence import Evidence, wording
from ..spelling import length, share, symbol
from .record import about_earlier_runs
from .settings import Settings

BATCH = "The array is a batch, and each of its clouds was denoised by itself; --no-batch takes it for one grid."
_SAMPLE = 200_000
_OUTLIERS = {
    "keep": "left in place; --outliers flag or --outliers remove deals with them",
    "flag": "flagged",
    "remove": "removed",
}


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Lengths are in the file's units, and are None if no point was denoised."""

    input: str
    output: str
    report: str | None
    model: str
    device: str
    unit: str | None
    """The unit of x and y, if the file names one."""
    along: str
    points: int
    """Rows read."""
    written: int
    invalid: int
    """Rows that are NaN, out of range or (0, 0, 0), or have a no-data height."""
    excluded: int
    """Rows left alone for their class, their withheld flag, or being an early return of their pulse."""
    left_alone: int
    """Points that the model found to be on no surface, such as leaves."""
    outliers: int
    moved: int
    rounded_away: int
    """Moves too small for the output to store."""
    spacing: float | None
    """The median, as is `typical_move`."""
    typical_move: float | None
    largest_move: float | None
    tiles: int
    resumed_tiles: int
    seconds: float
    dropped: tuple[str, ...]
    """The fields that the output's format cannot hold."""
    notes: tuple[str, ...]
    together_with: int = 0
    """How many other files were in the same tiles, or lent margins."""
    earlier_runs: int = 0
    """How many records of earlier runs the input holds."""
    evidence: Evidence = field(default_factory=Evidence)

    def facts(self) -> dict[str, str]:
        """The main figures, labelled and formatted for people."""
        facts = {"Points": f"{self.points:,} read, {self.moved:,} moved, {self.written:,} written"}
        if self.spacing is not None:
            typical, largest = (length(move or 0, self.unit) for move in (self.typical_move, self.largest_move))
            direction = {"any": "", "normal": ", along normals", "ray": ", along rays"}[self.along]
            facts["Spacing"] = length(self.spacing, self.unit) + f" ({symbol(None)})" * (not self.unit)
            facts["Moves"] = f"typically {typical}, at most {largest}{direction}"
        tiles = f", in {self.tiles} tiles" if self.tiles > 1 else ""
        tiles += f", {self.resumed_tiles} of them from an earlier run" if self.resumed_tiles else ""
        facts["Time"] = f"{self.seconds:.1f} s with {self.model} on {self.device}{tiles}"
        return facts

    def text(self) -> str:
        """A few lines for a terminal."""
        *facts, time = self.facts().items()
        facts += [*wording.lines(self.evidence, self.unit), time, *([("Report", self.report)] if self.report else [])]
        lines = [f"{self.input} -> {self.output}", *(f"{name:8} {fact}" for name, fact in facts), *self.notes]
        return "\n  ".join(lines)


class Totals:
    """Adds up the chunks of a file in bounded memory. Medians are those of an even sample."""

    def __init__(self, count: int) -> None:
        self.counts, self.skipped, self.along = Counter[str](), True, "any"
        self._stride = max(1, count // _SAMPLE)
        self._samples: list[np.ndarray] = []
        self._largest = 0.0

    def add(self, moves: Moves) -> None:
        """Take in the next chunk."""
        chunk, estimate = moves.chunk, moves.estimate
        valid, moved = int(chunk.valid.sum()), differ(moves.after, chunk.before)
        self.counts.update(
            points=len(chunk.cloud),
            invalid=len(chunk.cloud) - valid,
            excluded=valid - len(chunk.rows),
            left_alone=int(estimate.left_alone.sum()),
            outliers=int(estimate.stray.sum()),
            moved=int(moved.sum()),
            rounded_away=moves.rounded_away(),
        )
        self.skipped, self.along = self.skipped and moves.skipped, str(moves.controls.along)
        self._largest = max(self._largest, float(moves.distances.max(initial=0)))
        rows = np.flatnonzero(~estimate.stray)[:: self._stride]
        self._samples.append(np.column_stack([estimate.spacing[rows], moves.distances[rows]]))

    def figures(self) -> dict[str, Any]:
        """The fields of the summary that come from the moves."""
        names, sample = ("spacing", "typical_move", "largest_move"), np.concatenate(self._samples)
        lengths = (
            [None] * 3 if self.skipped or not len(sample) else [*np.median(sample, axis=0).tolist(), self._largest]
        )
        return {"along": self.along, **self.counts, **dict(zip(names, lengths, strict=True))}


def notes(totals: Totals, first: Cloud, output: io.Output, written: io.Written, settings: Settings) -> Iterator[str]:
    """One sentence for each thing that applies."""
    counts = totals.counts
    if warning := why_unmoved(first, settings, totals.skipped):
        yield f"Warning: {warning}."
    yield from about_earlier_runs(first)
    if counts["invalid"]:
        yield f"Rows with no point (NaN, out of range, a no-data height or 0, 0, 0): {counts['invalid']:,}."
    if counts["excluded"]:
        which = "vegetation, wires, noise, early returns" if settings.classes is None else "other classes"
        yield f"Points left alone as {which} or withheld: {counts['excluded']:,}. --classes chooses them."
    if counts["left_alone"]:
        part = share(counts["left_alone"], counts["points"] - counts["invalid"])
        yield f"Points left alone as not a surface, such as foliage: {counts['left_alone']:,} ({part})."
    if counts["outliers"]:
        yield f"Stray points: {counts['outliers']:,}, {_OUTLIERS[settings.outliers]}."
    if counts["rounded_away"] > counts["moved"] / 1000:
        remedy = "--widen stores finer coordinates" if output.widens else "-o NAME.ply --widen stores finer coordinates"
        yield f"Moves rounded away by {output.precision}: {counts['rounded_away']:,}. {remedy}."
    yield from _about_normals(first, settings, totals.along)
    if written.dropped:
        yield f"Dropped, as {output.format.name} cannot hold them: {', '.join(written.dropped)}."
    for name in "shift", "uncertainty":
        if name in settings.added_fields and name in first.fields:
            yield f"The input's field '{name}' was replaced."
    yield from (f"{note[0].upper()}{note[1:].rstrip('.')}." for note in written.notes)


def _about_normals(first: Cloud, settings: Settings, along: str) -> Iterator[str]:
    if first.normal_names and not settings.normals:
        yield "The stored normals were kept, and describe the noisy surface; --normals recomputes them."
    guides = (first.normal_names, first.faces, first.viewpoint, settings.sensor)
    if settings.normals and all(guide is None for guide in guides):
        yield "The normals point up, as nothing says which side is outside; --sensor X Y Z turns them that way."
    if settings.sensor is not None and along != "ray" and not settings.normals:
        yield "--sensor had no effect; add --along ray or --normals."
