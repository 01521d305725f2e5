"""`scoredenoise evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from .measuring import check_plot, echo_table, json_option
from .options import overwrite_option, seed_option
from .progress import progress_bar
from .reading import read_options

if TYPE_CHECKING:
    from scoredenoise.io.options import ReadOptions

FOLDER_OPTIONS = ("points", "emd_points", "normalise")


@click.command()
@click.argument("results", nargs=-1, required=True, type=Path)
@click.argument("reference", type=Path)
@click.option("--mesh", type=Path, metavar="FILE", help="The mesh, when REFERENCE is its clean cloud.")
@click.option("--plot", type=Path, metavar="FILE", help="Draw each result coloured by error, as PNG, PDF or SVG.")
@click.option("--points", type=int, default=2048, help="Folders: points drawn from each shape.")
@click.option("--emd-points", type=int, default=512, help="Folders: how many of those EMD uses; 0 skips it.")
@click.option("--normalise/--no-normalise", default=True, help="Folders: fit each shape to the unit sphere.")
@seed_option
@json_option
@overwrite_option
@read_options
@click.pass_context
def evaluate(
    context: click.Context,
    results: tuple[Path, ...],
    reference: Path,
    mesh: Path | None,
    plot: Path | None,
    as_json: bool,
    overwrite: bool,
    reading: ReadOptions,
    **protocol: Any,
) -> None:
    """Score any tool's RESULTS against a clean cloud or a mesh.

    A clean cloud gives CD, and a mesh P2M and P2S. Two folders of shapes give COV, MMD and 1-NNA, under CD and EMD.
    """
    if any(path.is_dir() for path in (*results, reference)):
        if len(results) > 1 or mesh or plot:
            raise click.UsageError("folders are compared two at a time, without --mesh or --plot")
        _folders(results[0], reference, protocol, reading, as_json)
    elif any(context.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in FOLDER_OPTIONS):
        raise click.UsageError("--points, --emd-points and --normalise are for two folders; files are scored whole")
    else:
        check_plot(plot, overwrite)
        _files(results, reference, mesh, plot, reading, as_json)


def _files(
    paths: tuple[Path, ...], truth: Path, mesh: Path | None, plot: Path | None, reading: ReadOptions, as_json: bool
) -> None:
    from scoredenoise.atomic import together
    from scoredenoise.bench.evaluation import Reference, evaluate_file
    from scoredenoise.report.figures import draw_errors

    reference, found = Reference.read(truth, mesh, reading), {}
    with progress_bar() as progress:
        for done, path in enumerate(paths):
            progress("scoring", done, len(paths))
            found[str(path)] = evaluate_file(path, reference, reading)
    target = "the mesh" if reference.mesh else "the nearest clean point"
    if as_json:
        rows = [
            {"path": n, "points": len(e.points), "skipped": e.skipped, **e.scores, "rms": e.rms}
            for n, e in found.items()
        ]
        click.echo(json.dumps({"reference": str(truth), "results": rows}, indent=2))
    else:
        table = [["", "points", "skipped", *map(str.upper, found[str(paths[0])].scores), "RMS"]]
        for name, e in found.items():
            table.append(
                [name, f"{len(e.points):,}", f"{e.skipped:,}", *(f"{v:.3f}" for v in e.scores.values()), f"{e.rms:.4g}"]
            )
        echo_table(table)
        click.echo(f"scores are mean squares x 10^4, for a bounding radius of 1; RMS is to {target}, in file units")
    if plot:
        with together([plot], *paths, truth, mesh):
            draw_errors(plot, {name: (e.points, e.errors) for name, e in found.items()}, f"distance to {target}")


def _folders(samples: Path, references: Path, protocol: dict[str, Any], reading: ReadOptions, as_json: bool) -> None:
    from scoredenoise.bench.evaluation import SetProtocol, evaluate_folders

    with progress_bar() as progress:
        result = evaluate_folders(samples, references, SetProtocol(**protocol), reading, progress)
    if as_json:
        click.echo(json.dumps({**protocol, **asdict(result)}, indent=2))
        return
    sizes = {"cd": protocol["points"], "emd": min(protocol["points"], protocol["emd_points"])}
    click.echo(f"{result.samples} samples against {result.references} references; seed {protocol['seed']}")
    rows = [
        [m.upper(), str(sizes[m]), f"{s.cov:.1%}", f"{s.mmd:.4g}", f"{s.nna:.1%}"] for m, s in result.scores.items()
    ]
    echo_table([["", "points", "COV", "MMD", "1-NNA"], *rows])
    if result.samples != result.references:
        click.echo("the sets differ in size, so a perfect match has a 1-NNA above 50%")
