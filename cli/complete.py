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
@click.option("--mask", type=Path, metavar="PNG", help="An image that is black but for the object.")
@click.option("--pick", type=(int, int), metavar="U V", help="Instead, the column and row of one pixel of the object.")
@click.option("--category", help="The object's class: chair, table or airplane.  [default: left to the model]")
@sampling_options
def complete(depth: Path, output: Path | None, intrinsics: str, depth_scale: float, **options: Any) -> None:
    """Complete one object in a depth image.

    DEPTH is a 16-bit PNG. Without --mask or --pick, it is 0 everywhere but on the object. The shipped model knows
    chairs, tables and airplanes.
    """
    from scoredenoise.io import ReadOptions
    from scoredenoise.mvdd import complete_file

    reading = ReadOptions(intrinsics=intrinsics, depth_scale=depth_scale)
    with progress_bar() as progress:
        written, shape = complete_file(depth, output, reading, progress=progress, **options)
    points = f"{shape.observed:,} observed and {len(shape.points) - shape.observed:,} generated points"
    click.echo(f"{written.path}: " + f"a mesh of {written.count:,} vertices, from " * options["mesh"] + points)
    for note in [*written.notes, *(f"the format does not hold the field {name}" for name in written.dropped)]:
        click.echo(note)
