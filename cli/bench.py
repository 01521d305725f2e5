"""`scoredenoise bench`."""

import json
import os
import sys
from dataclasses import asdict, astuple
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from .measuring import LEVEL_HELP, NOISES, check_plot, echo_table, json_option
from .options import device_option, model_option, overwrite_option, seed_option
from .progress import progress_bar

if TYPE_CHECKING:
    from scoredenoise import Denoiser
    from scoredenoise.bench.running import CellResult, Method

# Spelled out, so that `--help` does not wait for NumPy.
SCENES = (
    "forest",
    "town",
    "rings",
    "profiles",
    "relief",
    "mobile",
    "tripod",
    "beams",
    "repeated",
    "merged",
    "frame",
    "steps",
    "object",
    "fine",
)


@click.command()
@click.option(
    "--noise", "noises", type=click.Choice(NOISES), multiple=True, default=["gaussian"], help="A noise or a sensor."
)
@click.option("--level", "levels", type=float, multiple=True, default=[2.0], help=LEVEL_HELP)
@click.option("--points", "counts", type=int, multiple=True, default=[10_000], help="Points on each shape.")
@click.option(
    "--data", type=Path, metavar="DIR", help="The PU-Net layout, or a folder of meshes.  [default: built-in shapes]"
)
@click.option(
    "--scene",
    "scenes",
    type=click.Choice([*SCENES, "all"]),
    multiple=True,
    help="Simulated field scans, in place of shapes.",
)
@click.option(
    "--baselines", is_flag=True, help="Add Open3D's MLS, Taubin and bilateral smoothers, tuned for each cell."
)
@click.option(
    "--method", "names", metavar="MODULE:FUNCTION", multiple=True, help="Add your own function of (N, 3) points."
)
@click.option("--plot", type=Path, metavar="FILE", help="Draw the grid, as PNG, PDF or SVG.")
@model_option
@device_option
@seed_option
@json_option
@overwrite_option
def bench(
    noises: tuple[str, ...],
    levels: tuple[float, ...],
    counts: tuple[int, ...],
    data: Path | None,
    scenes: tuple[str, ...],
    baselines: bool,
    names: tuple[str, ...],
    plot: Path | None,
    model: str,
    device: str | None,
    seed: int,
    as_json: bool,
    overwrite: bool,
) -> None:
    """Measure a model's accuracy and speed on shapes with known noise.

    Repeat --noise, --level and --points to make a grid.
    """
    from scoredenoise import Denoiser
    from scoredenoise.bench.data import Cell, Dataset
    from scoredenoise.bench.own import OwnMethod
    from scoredenoise.bench.running import check_extras, run_cell
    from scoredenoise.report.figures import draw_grid

    if names:
        sys.path.insert(0, os.getcwd())  # As `python -m` does.
    own: dict[str, Method] = {name: OwnMethod(name) for name in names}
    if scenes:
        source = click.get_current_context().get_parameter_source
        if any(source(name) is not ParameterSource.DEFAULT for name in ("noises", "levels", "counts", "data", "plot")):
            raise click.UsageError("a scene brings its own points and noise: leave out the options of the shapes")
        _bench_scenes(SCENES if "all" in scenes else scenes, Denoiser(model, device), own, seed, baselines, as_json)
        return
    cells = list(dict.fromkeys(Cell(noise, level, count) for noise, count, level in product(noises, counts, levels)))
    check_plot(plot, overwrite)
    check_extras(cells, baselines)
    dataset, denoiser = Dataset.load(data), Denoiser(model, device)
    digest, results = denoiser.engine.digest, []
    if not as_json:
        click.echo(f"data: {dataset.name}, {len(dataset.meshes)} shapes; seed {seed}")
        click.echo(f"weights: {model} (sha256 {digest[:12]}) on {denoiser.device}")
        click.echo("errors are mean squares x 10^4, for a bounding radius of 1")
    methods: dict[str, Method] = {denoiser.engine.path.name.removesuffix(".safetensors") + " model": denoiser, **own}
    for cell in cells:
        with progress_bar() as progress:
            results.append(run_cell(dataset, cell, methods, seed=seed, baselines=baselines, progress=progress))
        if not as_json:
            _echo_cell(results[-1])
    if as_json:
        run = {"data": dataset.name, "seed": seed, "model": model, "sha256": digest, "device": str(denoiser.device)}
        click.echo(json.dumps({**run, "cells": [asdict(result) for result in results]}, indent=2))
    if plot:
        draw_grid(plot, results)


def _bench_scenes(
    scenes: tuple[str, ...], denoiser: Denoiser, own: dict[str, Method], seed: int, baselines: bool, as_json: bool
) -> None:
    from scoredenoise.bench.campaigns import run_campaign

    with progress_bar() as progress:
        run_one = partial(run_campaign, methods=own, seed=seed, baselines=baselines, progress=progress)
        results = {scene: run_one(scene, {denoiser.model: denoiser}) for scene in scenes}
    if as_json:
        run = {"seed": seed, "model": denoiser.model, "sha256": denoiser.engine.digest, "device": str(denoiser.device)}
        click.echo(json.dumps({**run, "scenes": results}, indent=2, default=asdict))
        return
    click.echo("RMS errors after, as a share of those before; then how well the uncertainty tells them")
    table = [["", "surface", "hits", "worst part", "covered", "contrast"]]
    for scene, rows in results.items():
        for name, harms in rows.items():
            table.append([f"{scene}: {name}", *("" if value is None else f"{value:.2f}" for value in astuple(harms))])
    echo_table(table)


def _echo_cell(result: CellResult) -> None:
    cell, rows = result.cell, result.rows
    deviation = f"deviation {result.deviation:.3g}% {'along the ray' if cell.scanned else 'on each axis moved'}"
    click.echo(f"\n{cell.noise}, s = {cell.level:g}% ({deviation}), {cell.points:,} {result.clouds} points")
    table = [["", *(metric.upper() for metric in rows["noisy"].mean), "points/s"]]
    for name, row in rows.items():
        speed = f"{row.points_per_second:,.0f}" if row.points_per_second else ""
        table.append([name, *(f"{value:.3f}" for value in row.mean.values()), speed])
    echo_table(table)
    for name, row in rows.items():
        if row.setting:
            click.echo(f"{name}: {', '.join(f'{key}={value}' for key, value in row.setting.items())}")
