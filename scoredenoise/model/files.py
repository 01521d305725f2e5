"""Saving and loading a denoiser: a score network, and the judge that goes with it."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import InputError
from ..weights import load_weights, save_weights
from .config import Architecture
from .judge import Judge, JudgeShape
from .network import Network

KIND = "denoiser"
JUDGE = "judge"
"""The judge's key in the config, and the start of its tensors' names."""


def build_network(config: Architecture, seed: int = 0) -> Network:
    return _seeded(lambda: Network(config), seed)


def build_judge(config: JudgeShape, seed: int = 0) -> Judge:
    return _seeded(lambda: Judge(config), seed)


def save_network(path: str | os.PathLike[str], network: Network, judge: Judge | None = None) -> None:
    config, tensors = asdict(network.config), network.state_dict()
    if judge is not None:
        config[JUDGE], tensors = asdict(judge.config), tensors | judge.state_dict(prefix=f"{JUDGE}.")
    save_weights(path, KIND, config, {name: tensor.half() for name, tensor in tensors.items()})


def load_network(name_or_path: str | os.PathLike[str]) -> Network:
    config, tensors = load_weights(name_or_path, KIND)
    own = {name: tensor for name, tensor in tensors.items() if not name.startswith(f"{JUDGE}.")}
    return _filled(name_or_path, lambda: build_network(Architecture(**_without(config, JUDGE))), own)


def load_judge(name_or_path: str | os.PathLike[str]) -> Judge:
    """A file that has no judge gets that of `default`: it sees only a network's moves, so it suits any."""
    config, tensors = load_weights(name_or_path, KIND)
    if JUDGE not in config:
        return load_judge("default")
    own = {name.removeprefix(f"{JUDGE}."): tensor for name, tensor in tensors.items() if name.startswith(f"{JUDGE}.")}
    return _filled(name_or_path, lambda: build_judge(JudgeShape(**config[JUDGE])), own)


def _seeded[Part: nn.Module](build: Callable[[], Part], seed: int) -> Part:
    """A new module, made without touching torch's global random state."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build()


def _without(config: Mapping[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in dict(config).items() if name != key}


def _filled[Part: nn.Module](
    source: str | os.PathLike[str], build: Callable[[], Part], tensors: Mapping[str, Tensor]
) -> Part:
    try:
        part = build()
        part.load_state_dict(tensors)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{source}: the weights do not fit their config ({str(error).splitlines()[0]})") from error
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{source}: some weights are not finite")
    return part
