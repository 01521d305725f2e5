"""The `scoredenoise` command."""

import atexit
import gc
import os
import warnings
from importlib import import_module
from typing import Any

import click

from scoredenoise import ScoreDenoiseError, __version__

COMMANDS = ["denoise", "view", "noise", "evaluate", "bench", "train", "generate", "complete", "train-mvdd"]


class Commands(click.Group):
    """Loads each command from its own file, and turns errors into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        return getattr(import_module(f".{name}", __package__), name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from error
        except (ScoreDenoiseError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Remove noise from 3D point clouds, and generate or complete shapes."""
    # Collecting torch's million objects while it loads, and again at exit, is a fifth of a small job's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    # Threads that spin while they wait gain nothing here, and are far slower beside any other busy program.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
