"""What the user should know about a run, beyond its figures."""

from collections.abc import Iterator

from .. import io
from ..cloud import Cloud
from ..denoiser.core import TOO_FEW
from .settings import Settings
from .summary import Tally

_OUTLIERS = {
    "keep": "left in place; --outliers flag or --outliers remove deals with them",
    "flag": "flagged",
    "remove": "removed",
}


def notes(tally: Tally, first: Cloud, output: io.Output, written: io.Written, settings: Settings) -> Iterator[str]:
    """One sentence for each thing that applies. `settings` are resolved."""
    counts = tally.counts
    if tally.skipped:
        yield f"Warning: {TOO_FEW}."
    if counts["invalid"]:
        yield f"Rows with no point (NaN, infinite or 0, 0, 0): {counts['invalid']:,}."
    if counts["excluded"]:
        which = "vegetation, wires, noise or withheld" if settings.classes is None else "other classes or withheld"
        yield f"Points left alone as {which}: {counts['excluded']:,}. --classes chooses them."
    if counts["outliers"]:
        yield f"Stray points: {counts['outliers']:,}, {_OUTLIERS[settings.outliers]}."
    if counts["rounded_away"] > counts["moved"] / 1000:
        remedy = "--widen stores finer coordinates" if output.widens else "-o NAME.ply --widen stores finer coordinates"
        yield f"Moves rounded away by {output.precision}: {counts['rounded_away']:,}. {remedy}."
    yield from _about_normals(first, settings)
    if written.dropped:
        yield f"Dropped, as {output.format.name} cannot hold them: {', '.join(written.dropped)}."
    if settings.shift_field and "shift" in first.fields:
        yield "The input's field 'shift' was replaced."
    yield from (f"{note[0].upper()}{note[1:].rstrip('.')}." for note in written.notes)


def _about_normals(first: Cloud, settings: Settings) -> Iterator[str]:
    if first.normal_names and not settings.normals:
        yield "The stored normals were kept, and describe the noisy surface; --normals recomputes them."
    guides = (first.normal_names, first.faces, first.viewpoint, settings.sensor)
    if settings.normals and all(guide is None for guide in guides):
        yield "The normals point up, as nothing says which side is outside; --sensor X Y Z turns them that way."
    if settings.sensor is not None and settings.along != "ray" and not settings.normals:
        yield "--sensor had no effect; add --along ray or --normals."
