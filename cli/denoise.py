"""`scoredenoise denoise`."""

import json
import logging
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from .options import device_option, model_option, overwrite_option
from .progress import progress_bar
from .reading import read_options

if TYPE_CHECKING:
    from scoredenoise.pipeline import Failure, Summary

COMPILING = "Compiling for this machine. That takes some seconds, and is kept for later runs."


def _split_classes(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[int | str] | None:
    names = " ".join(values).replace(",", " ").lower().split()
    return [int(name) if name.isdecimal() else name for name in names] if values else None


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    help="The output, whose extension sets its format; a folder for several inputs.  [default: NAME.denoised.EXT]",
)
@overwrite_option
@model_option
@device_option
@click.option("--strength", type=click.FloatRange(0, 1), help="The share of each move.  [default: 1; splats, 0]")
@click.option("--max-shift", type=click.FloatRange(min=0), help="No point moves further than this, in file units.")
@click.option("--accuracy", type=float, metavar="SIGMA", help="The sensor's standard deviation, in file units.")
@click.option(
    "--along",
    type=click.Choice(["any", "normal", "ray"]),
    help="The direction of moves.  [default: normal for a mesh, ray for a sensor's grid, else any]",
)
@click.option("--sensor", type=float, nargs=3, metavar="X Y Z", help="The sensor's position, for rays and normals.")
@click.option(
    "--classes",
    multiple=True,
    callback=_split_classes,
    metavar="LIST",
    help="LAS classes to denoise, such as 2,6 or all or all,withheld.  [default: all but vegetation, wires and noise]",
)
@click.option(
    "--outliers",
    type=click.Choice(["keep", "flag", "remove"]),
    default="keep",
    help="What happens to stray points. A flag is a noise class in LAS, and the field 'outlier' elsewhere.",
)
@click.option("--normals", is_flag=True, help="Write the normals of the denoised surface.")
@click.option("--shift-field", is_flag=True, help="Write the length of each move, as the field 'shift'.")
@click.option("--uncertainty", is_flag=True, help="Write each point's expected error, as the field 'uncertainty'.")
@click.option("--widen", is_flag=True, help="Store coordinates more finely, so that small moves are not rounded away.")
@click.option("--not-degrees", is_flag=True, help="Take x and y as lengths although they seem to be degrees.")
@click.option(
    "--batch/--no-batch",
    default=None,
    help="Take a .npy of three axes for several clouds, or for one grid.  [default: by its data]",
)
@click.option(
    "--together/--apart",
    default=None,
    help="Denoise all inputs as one cloud, or each alone.  [default: LAS and LAZ tiles that abut are one]",
)
@click.option("--report", metavar="PATH", help="Write an HTML page of before and after; a folder for several inputs.")
@click.option("--checkpoints", metavar="FILE", help="Measure heights against these surveyed points, before and after.")
@click.option("--json", "as_json", is_flag=True, help="Print each file's summary as one line of JSON.")
@read_options
@click.option("--tile-points", type=int, help="Points in a tile.  [default: 310000; on CUDA, by the card's memory]")
@click.option("--scratch", metavar="FOLDER", help="Where a large file's tiles go.  [default: beside the output]")
@click.option("--scheduler", metavar="ADDRESS", help="Denoise on the workers of this Dask scheduler.")
@click.option("--search", type=click.Choice(["builtin", "torch-cluster"]), default="builtin", help="Neighbour search.")
def denoise(
    inputs: tuple[str, ...],
    model: str,
    device: str | None,
    tile_points: int | None,
    scheduler: str | None,
    search: str,
    as_json: bool,
    **settings: Any,
) -> None:
    """Denoise point cloud files, or folders of them.

    Only x, y and z change. A large file is denoised in tiles, and the same command resumes it after a kill.
    """
    from scoredenoise.denoiser import Denoiser
    from scoredenoise.jit import on_compiling
    from scoredenoise.pipeline import Failure, denoise_files
    from scoredenoise.tiling import connect

    logging.getLogger("distributed.client").disabled = True  # It logs a traceback beside each error that it raises.
    failed = False
    with connect(scheduler) as client:
        denoiser = Denoiser(model, device, tile_points=tile_points, client=client, search=search)
        with progress_bar() as progress, on_compiling(lambda: click.echo(COMPILING, err=True)):
            for result in denoise_files(inputs, denoiser=denoiser, progress=progress, **settings):
                _print(result, as_json)
                failed |= isinstance(result, Failure)
    if failed:
        raise click.exceptions.Exit(1)


def _print(result: Summary | Failure, as_json: bool) -> None:
    from tqdm import tqdm

    from scoredenoise.pipeline import Failure

    with tqdm.external_write_mode():
        if isinstance(result, Failure):
            click.echo(f"Error: {result.error}", err=True)
        if as_json:
            click.echo(json.dumps(asdict(result)))
        elif not isinstance(result, Failure):
            click.echo(result.text())
