"""Options that several commands share."""

import click

POSITIVE = click.FloatRange(min=0, min_open=True)

model_option = click.option(
    "--model", default="default", metavar="NAME_OR_PATH", help="A shipped model (default, fast) or a weights file."
)
device_option = click.option("--device", help="A torch device, such as cpu or cuda:1.  [default: CUDA if present]")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace an output that exists.")
seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of the random numbers.")
