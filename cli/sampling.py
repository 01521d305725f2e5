"""The options that `generate` and `complete` share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from .options import device_option, overwrite_option, seed_option


def sampling_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options to a command, which gets a loaded `model` and a `sampling` in place of four of them."""

    @seed_option
    @click.option("--mesh", is_flag=True, help="Write a closed mesh in place of the cloud.")
    @click.option("--plot", is_flag=True, help="Also draw the depth maps and the cloud, as a PNG beside it.")
    @click.option(
        "--sampler", type=click.Choice(["fast", "ancestral"]), default="fast", help="ancestral: the paper's 1000 steps."
    )
    @click.option("--steps", type=int, help="Steps of the fast sampler.  [default: 32]")
    @click.option("--model", default="mvdd", metavar="NAME_OR_PATH", help="The shipped model, or a weights file.")
    @device_option
    @overwrite_option
    @wraps(command)
    def with_sampling(*args: Any, model: str, device: str | None, sampler: str, steps: int | None, **rest: Any) -> None:
        if steps is not None and sampler != "fast":
            raise click.UsageError("--steps is for the fast sampler; ancestral always takes 1000")
        from scoredenoise.mvdd import Model, Sampling

        sampling = Sampling(sampler) if steps is None else Sampling(sampler, steps)
        command(*args, model=Model(model, device), sampling=sampling, **rest)

    return with_sampling
