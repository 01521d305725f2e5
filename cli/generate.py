"""`scoredenoise generate`."""

from pathlib import Path
from typing import Any

import click

from .progress import progress_bar
from .sampling import sampling_options


@click.command()
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), default="shapes", help="A folder.")
@click.option("--count", type=click.IntRange(min=1), default=1, help="How many shapes.")
@click.option("--category", help="A class of the model: chair, table or airplane.  [default: each in turn]")
@click.option("--denoise", is_flag=True, help="Pass each cloud through the denoiser.")
@sampling_options
def generate(output: Path, **options: Any) -> None:
    """Generate shapes, and write each as a PLY."""
    from scoredenoise.mvdd import generate_files

    with progress_bar() as progress:
        files = generate_files(output, progress=progress, **options)
    for written in files:
        click.echo(f"{written.path}: {written.count:,} {'vertices' if options['mesh'] else 'points'}")
