"""`scoredenoise train-mvdd`."""

import os
from pathlib import Path
from typing import Any

import click

from .options import POSITIVE, device_option, seed_option
from .progress import progress_bar


@click.command("train-mvdd")
@click.option(
    "-o", "--output", type=click.Path(file_okay=False, path_type=Path), required=True, help="The run's folder."
)
@click.option(
    "--meshes", type=click.Path(), help="A folder with one subfolder a class.  [default: procedural families]"
)
@click.option("--preset", default="default", help="default (64 x 64 maps), tiny (32 x 32) or paper (128 x 128).")
@click.option("--steps", type=click.IntRange(min=1), help="Stop after this many steps.")
@click.option("--minutes", type=POSITIVE, help="Stop after this much training.")
@click.option("--shapes", type=click.IntRange(min=2), help="How many to render.  [default: 8000, or to suit --meshes]")
@click.option("--batch", type=click.IntRange(min=1), help="Shapes a step.  [default: the preset's]")
@click.option("--rate", type=POSITIVE, help="The learning rate.  [default: the preset's]")
@click.option("--workers", type=click.IntRange(min=1), help="Processes that render.  [default: one a core, up to 16]")
@click.option("--compile", is_flag=True, help="Compile the blocks, which takes a minute and speeds up a GPU.")
@seed_option
@device_option
def train_mvdd(output: Path, device: str | None, workers: int | None, **options: Any) -> None:
    """Train a model for generate and complete. The same command resumes a run that was stopped."""
    from scoredenoise.mvdd.training import WEIGHTS, Run, train

    with progress_bar() as progress:
        row = train(output, Run(workers=workers or min(16, os.cpu_count() or 1), **options), device, progress)
    click.echo(f"{output / WEIGHTS}: {row['step']} steps, validation loss {row['validation']:.4f}")
