"""What `noise`, `evaluate` and `bench` share."""

from collections.abc import Sequence
from pathlib import Path

import click

# Spelled out, so that `--help` does not wait for NumPy.
NOISES = ("gaussian", "anisotropic", "unidirectional", "laplace", "uniform", "discrete", "lidar", "depth-camera")
LEVEL_HELP = "The noise's scale s, as a percentage of the bounding radius."

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


def check_plot(path: Path | None, overwrite: bool) -> None:
    if path is not None:
        from scoredenoise.outputs import check_outputs
        from scoredenoise.report.figures import check_figure

        check_figure(path)
        check_outputs([path], overwrite)


def echo_table(rows: Sequence[Sequence[str]]) -> None:
    """The first column to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        padded = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        click.echo("  ".join([name.ljust(widths[0]), *padded]).rstrip())
