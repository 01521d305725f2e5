"""`scoredenoise view`"""

from typing import TYPE_CHECKING

import click

from .reading import read_options

if TYPE_CHECKING:
    from scoredenoise.io import ReadOptions


@click.command()
@click.argument("first")
@click.argument("second", required=False)
@read_options
def view(first: str, second: str | None, reading: ReadOptions) -> None:
    """Show a cloud in Open3D's viewer. With two, the space bar flips between them."""
    from scoredenoise.io import read
    from scoredenoise.report.viewer import require_display, show

    require_display()
    clouds = {click.format_filename(path): read(path, reading) for path in (first, second) if path}
    show(clouds, lambda name: click.echo(f"Showing {name}", err=True))
