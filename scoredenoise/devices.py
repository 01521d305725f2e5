"""Choosing a torch device, and what suits it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from .errors import InputError
from .ops.backends import has_triton

CPU_TILE_POINTS, MOST_TILE_POINTS = 310_000, 8_000_000
TRITON_BYTES, PLAIN_BYTES = 5_500, 23_000
"""A card's memory for each point that `default` denoises, with Triton and without."""
HEADROOM = 2.25
"""A tile and its widest margin then take two thirds of the card."""


def resolve_device(device: str | torch.device | None) -> torch.device:
    """The device asked for, checked to work. By default CUDA, or else the CPU: with a warning if CUDA failed."""
    if device is None and not torch.cuda.is_available():
        return torch.device("cpu")
    name = "cuda" if device is None else device
    try:
        return torch.ones(1, device=name).add(1).device  # A card that this torch was not built for fails at a kernel.
    except (RuntimeError, AssertionError, ImportError) as error:
        fault = f"device '{name}' is not available ({str(error).strip().splitlines()[0][:120]})"
        if device is not None:
            raise InputError(f"{fault}; 'cpu' always is") from error
    warnings.warn(f"{fault}; running on the CPU", stacklevel=2)
    return torch.device("cpu")


def default_tile_points(device: torch.device) -> int:
    if device.type != "cuda":
        return CPU_TILE_POINTS
    needed = HEADROOM * (TRITON_BYTES if has_triton(device) else PLAIN_BYTES)
    return min(int(torch.cuda.get_device_properties(device).total_memory / needed), MOST_TILE_POINTS)


@contextmanager
def without_autocast() -> Iterator[None]:
    """Keep a caller's `torch.autocast` out of a block or a function: the kernels take float32 alone."""
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        yield


def bfloat16_where_fast(device: torch.device) -> torch.autocast:
    """Autocast on the cards that have bfloat16, from Ampere on. A T4 or an RTX 20 would only emulate it."""
    fast = device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.autocast("cuda", torch.bfloat16, enabled=fast, cache_enabled=False)
