"""Saving and loading a denoiser: a score network, the judge that goes with it, and perhaps a judge of depth frames."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import InputError
from ..weights import load_weights, save_weights
from .config import Architecture
from .frame_judge import FrameJudge, FrameShape
from .judge import Judge, JudgeShape
from .network import Network

KIND = "denoiser"
JUDGE, FRAMES = "judge", "frames"
"""Each judge's key in the config, and the start of its tensors' names."""


def build_network(config: Architecture, seed: int = 0) -> Network:
    return _seeded(lambda: Network(config), seed)


def build_judge(config: JudgeShape, seed: int = 0) -> Judge:
    return _seeded(lambda: Judge(config), seed)


def build_frame_judge(config: FrameShape, seed: int = 0) -> FrameJudge:
    return _seeded(lambda: FrameJudge(config), seed)


def save_network(
    path: str | os.PathLike[str], network: Network, judge: Judge | None = None, frames: FrameJudge | None = None
) -> None:
    config, tensors = asdict(network.config), network.state_dict()
    for key, part in (JUDGE, judge), (FRAMES, frames):
        if part is not None:
            config[key], tensors = asdict(part.config), tensors | part.state_dict(prefix=f"{key}.")
    save_weights(path, KIND, config, {name: tensor.half() for name, tensor in tensors.items()})


def load_network(name_or_path: str | os.PathLike[str]) -> Network:
    config, tensors = load_weights(name_or_path, KIND)
    own = {name: tensor for name, tensor in tensors.items() if name.partition(".")[0] not in (JUDGE, FRAMES)}
    return _filled(name_or_path, lambda: build_network(Architecture(**_without(config, JUDGE, FRAMES))), own)


def load_judge(name_or_path: str | os.PathLike[str]) -> Judge:
    """A file that has no judge gets that of `default`: it sees only a network's moves, so it suits any."""
    return _load_part(name_or_path, JUDGE, lambda config: build_judge(JudgeShape(**config))) or load_judge("default")


def load_frame_judge(name_or_path: str | os.PathLike[str]) -> FrameJudge | None:
    return _load_part(name_or_path, FRAMES, lambda config: build_frame_judge(FrameShape(**config)))


def _load_part[Part: nn.Module](source: str | os.PathLike[str], key: str, build: Callable[[Any], Part]) -> Part | None:
    config, tensors = load_weights(source, KIND)
    own = {name.removeprefix(f"{key}."): tensor for name, tensor in tensors.items() if name.startswith(f"{key}.")}
    return _filled(source, lambda: build(config[key]), own) if key in config else None


def _seeded[Part: nn.Module](build: Callable[[], Part], seed: int) -> Part:
    """A new module, made without touching torch's global random state."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build()


def _without(config: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {name: value for name, value in dict(config).items() if name not in keys}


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
