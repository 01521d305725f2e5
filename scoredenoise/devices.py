"""Choosing a torch device."""

import torch

from .errors import InputError


def resolve_device(device: str | torch.device | None) -> torch.device:
    """The device asked for, checked to exist; by default CUDA when there is one, else the CPU."""
    if device is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:120]
        raise InputError(f"device '{device}' is not available ({cause}); 'cpu' always is") from error
