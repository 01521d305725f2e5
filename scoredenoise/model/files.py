"""Saving and loading a denoising network."""

import os
from dataclasses import asdict

import torch

from ..errors import InputError
from ..weights import load_weights, save_weights
from .config import Architecture
from .network import Network

KIND = "denoiser"


def build_network(config: Architecture, seed: int = 0) -> Network:
    """A new network, made without touching torch's global random state."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return Network(config)


def save_network(path: str | os.PathLike[str], network: Network) -> None:
    save_weights(path, KIND, asdict(network.config), {name: t.half() for name, t in network.state_dict().items()})


def load_network(name_or_path: str | os.PathLike[str]) -> Network:
    config, tensors = load_weights(name_or_path, KIND)
    try:
        network = build_network(Architecture(**config))
        network.load_state_dict(tensors)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{name_or_path}: the weights do not fit their config ({str(error).splitlines()[0]})"
        ) from error
    if not all(t.isfinite().all() for t in tensors.values()):
        raise InputError(f"{name_or_path}: some weights are not finite")
    return network
