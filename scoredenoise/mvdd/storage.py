"""Saving and loading a network."""

import os
from dataclasses import asdict
from typing import Any

import torch

from ..errors import InputError
from ..weights import load_weights, save_weights
from .config import Config
from .unet import UNet

KIND = "mvdd"


def save_network(network: UNet, path: str | os.PathLike[str]) -> None:
    """In float16, with its config."""
    save_weights(path, KIND, asdict(network.config), {name: t.half() for name, t in network.state_dict().items()})


def load_network(name_or_path: str | os.PathLike[str], device: torch.device) -> UNet:
    """In float32, ready to sample."""
    config, tensors = load_weights(name_or_path, KIND)
    try:
        with torch.device("meta"):  # allocates nothing, and draws no random numbers
            network = UNet(Config(**{name: _frozen(value) for name, value in dict(config).items()}))
        network.load_state_dict({name: t.float() for name, t in tensors.items()}, assign=True)
    except (TypeError, ValueError, RuntimeError, IndexError) as error:
        raise InputError(f"{name_or_path}: the weights do not fit the config that is stored with them") from error
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{name_or_path}: some weights are not finite")
    return network.to(device).requires_grad_(False)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
