"""`scoredenoise noise`."""

from pathlib import Path
from typing import Any

import click

from .measuring import LEVEL_HELP, NOISES
from .options import overwrite_option, seed_option
from .reading import read_options


@click.command()
@click.argument("source", type=Path)
@click.option(
    "-o", "--output", type=Path, metavar="FILE", help="Where to write.  [default: SOURCE.noisy.EXT; PLY for a mesh]"
)
@click.option("--noise", type=click.Choice(NOISES), default="gaussian", help="A noise or, for a mesh, a sensor.")
@click.option("--level", type=float, default=2.0, help=LEVEL_HELP)
@click.option("--points", type=int, help="How many points to sample from a mesh.  [default: 10000]")
@click.option(
    "--clean", "clean_output", type=Path, metavar="FILE", help="Also write a mesh's points without their noise."
)
@seed_option
@overwrite_option
@read_options
def noise(source: Path, output: Path | None, **options: Any) -> None:
    """Add noise to a cloud, or to points sampled from a mesh."""
    from scoredenoise.bench.noising import noise_file

    result = noise_file(source, output, **options)
    click.echo(f"{result.path}: {result.points:,} points, {options['noise']} noise, seed {options['seed']}")
    click.echo(f"s = {options['level']:g}% = {result.scale:.4g}, and an RMS move of {result.rms:.4g}, in file units")
    for note in result.notes:
        click.echo(note)
