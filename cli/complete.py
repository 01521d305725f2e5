"""`scoredenoise complete`."""

from pathlib import Path
from typing import Any

import click

from .progress import progress_bar
from .sampling import sampling_options


@click.command()
@click.argument("depth", type=Path)
@click.option("-o", "--output", type=Path, metavar="FILE", help="Where to write.  [default: DEPTH.completed.ply]")
@click.option("--intrinsics", metavar="FX,FY,CX,CY|FILE", required=True, help="The camera, or a file with its matrix.")
@click.option("--depth-scale", type=float, default=1000.0, help="Stored steps in one unit of the output.")
@click.option("--category", help="The object's class: chair, table or airplane.  [default: left to the model]")
@sampling_options
def complete(depth: Path, output: Path | None, intrinsics: str, depth_scale: float, **options: Any) -> None:
    """Complete one object from its depth image.

    DEPTH is a 16-bit PNG that is 0 everywhere but on the object. The shipped model knows chairs, tables and airplanes.
    """
    from scoredenoise.io import ReadOptions
    from scoredenoise.mvdd import complete_file

    reading = ReadOptions(intrinsics=intrinsics, depth_scale=depth_scale)
    with progress_bar() as progress:
        written, shape = complete_file(depth, output, reading, progress=progress, **options)
    click.echo(f"{written.path}: {shape.observed:,} observed and {written.count - shape.observed:,} generated points")
    for note in [*written.notes, *(f"the format does not hold the field {name}" for name in written.dropped)]:
        click.echo(note)
