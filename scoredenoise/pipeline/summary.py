"""What happened to a file."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ..denoiser.outcome import Outcome
from ..denoiser.steering import differ

_SAMPLE = 200_000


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
    """Rows that are NaN, infinite or (0, 0, 0)."""
    excluded: int
    """Rows left alone for their class or their withheld flag."""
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

    def facts(self) -> dict[str, str]:
        """The main figures, labelled and formatted for people."""
        facts = {"Points": f"{self.points:,} read, {self.moved:,} moved, {self.written:,} written"}
        if self.spacing is not None:
            unit = self.unit or "file units"
            direction = {"any": "", "normal": ", along normals", "ray": ", along rays"}[self.along]
            facts["Spacing"] = f"{self.spacing:.3g} ({unit})"
            facts["Moves"] = f"typically {self.typical_move:.3g}, at most {self.largest_move:.3g}{direction}"
        tiles = f", in {self.tiles} tiles" if self.tiles > 1 else ""
        tiles += f", {self.resumed_tiles} of them from an earlier run" if self.resumed_tiles else ""
        facts["Time"] = f"{self.seconds:.1f} s with {self.model} on {self.device}{tiles}"
        return facts

    def text(self) -> str:
        """A few lines for a terminal."""
        facts = self.facts() | ({"Report": self.report} if self.report else {})
        lines = [f"{self.input} -> {self.output}", *(f"{name:8} {fact}" for name, fact in facts.items()), *self.notes]
        return "\n  ".join(lines)


class Tally:
    """Adds up the chunks of a file in bounded memory. Medians are those of an even sample."""

    def __init__(self, count: int) -> None:
        names = ("points", "invalid", "excluded", "outliers", "moved", "rounded_away")
        self.counts = Counter(dict.fromkeys(names, 0))
        self.skipped = True
        self._stride = max(1, count // _SAMPLE)
        self._samples: list[np.ndarray] = []
        self._largest = 0.0

    def add(self, outcome: Outcome) -> None:
        """Take in the next chunk."""
        scene, estimate = outcome.scene, outcome.estimate
        valid, moved = int(scene.valid.sum()), differ(outcome.after, scene.before)
        self.counts.update(
            points=len(scene.points),
            invalid=len(scene.points) - valid,
            excluded=valid - len(scene.rows),
            outliers=int(estimate.stray.sum()),
            moved=int(moved.sum()),
            rounded_away=outcome.rounded_away(),
        )
        self.skipped &= outcome.skipped
        self._largest = max(self._largest, float(outcome.distances.max(initial=0)))
        rows = np.flatnonzero(~estimate.stray)[:: self._stride]
        self._samples.append(np.column_stack([estimate.spacing[rows], outcome.distances[rows]]))

    def lengths(self) -> dict[str, float | None]:
        """The summary's three lengths."""
        names, sample = ("spacing", "typical_move", "largest_move"), np.concatenate(self._samples)
        if self.skipped or not len(sample):
            return dict.fromkeys(names)
        return dict(zip(names, [*np.median(sample, axis=0).tolist(), self._largest], strict=True))
