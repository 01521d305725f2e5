"""`scoredenoise train`."""

from pathlib import Path
from typing import Any

import click

from scoredenoise.training.options import FINE_TUNE, FROM_SCRATCH, Training

from .options import POSITIVE, device_option, seed_option
from .progress import progress_bar

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.option(
    "-o", "--output", type=FOLDER, default="runs/denoiser", help="Folder for the weights, checkpoint and log."
)
@click.option("--preset", type=click.Choice(["default", "fast"]), default=Training.preset, help="The network to train.")
@click.option(
    "--steps",
    type=click.IntRange(min=1),
    help=f"Length of the run.  [default: {FROM_SCRATCH[0]}, or {FINE_TUNE[0]} with --init]",
)
@click.option("--minutes", type=POSITIVE, help="Length of the run in time.")
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Meshes, clean clouds, or pairs in clean/ and noisy/.  [default: procedural scenes]",
)
@click.option("--init", metavar="NAME_OR_PATH", help="Fine-tune this model.")
@click.option(
    "--judge",
    type=click.Choice(["new", "tune", "frames"]),
    help="With --init, keep its network, and train or fine-tune its judge, or train its judge of depth frames.",
)
@click.option("--last-round", is_flag=True, help="With --init, train only its last round: faster, and forgets less.")
@click.option("--unsupervised", is_flag=True, help="--data holds noisy clouds alone.")
@click.option(
    "--ablation", type=click.Choice(["ascent", "covering", "ensemble"]), help="Leave out a part of the method."
)
@click.option(
    "--scenes", type=click.IntRange(min=1), default=Training.scenes, help="Scenes to cut patches from, 3 to 5 each."
)
@click.option("--scans/--no-scans", default=True, help="Include simulated scans, which needs the scanner extra.")
@click.option(
    "--patch-points",
    type=click.IntRange(256, 65536),
    help=f"Points in a patch.  [default: {FROM_SCRATCH[1]}, or {FINE_TUNE[1]} with --init]",
)
@click.option("--batch", type=click.IntRange(1, 1024), default=Training.batch, help="Patches in a step.")
@click.option("--rate", type=POSITIVE, help="Learning rate.  [default: the preset's, or far less with --init]")
@click.option("--cache", type=FOLDER, help="Folder for the patches, which runs can share.  [default: in the output]")
@click.option("--compile", is_flag=True, help="Use torch.compile: faster steps on a GPU, after a slow start.")
@seed_option
@device_option
def train(output: Path, device: str | None, **options: Any) -> None:
    """Train a denoiser. After an interruption, the same command goes on from the last checkpoint."""
    from scoredenoise.training import denoiser

    with progress_bar() as progress:
        last = denoiser.train(output, Training(**options), device, progress)
    click.echo(
        f"{last['step']:,} steps in {last['seconds'] / 60:.1f} min, validation loss {last['validation_loss']:.3f}"
    )
    click.echo(f"Use it with --model {output / denoiser.WEIGHTS}")
