"""The file format of every model and checkpoint: safetensors, with a kind, a version and a JSON config inside."""

import json
import os
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from .atomic import atomic_path
from .errors import InputError

VERSIONS = {"denoiser": 3}
"""The format of each kind of file, if not 1. Every earlier one is read too. A denoiser's later ones add its judges."""


def locate(name_or_path: str | os.PathLike[str]) -> Path:
    """The file of a shipped model's name, or the path itself."""
    folder = Path(str(files("scoredenoise.pretrained")))
    shipped = {path.stem: path for path in folder.glob("*.safetensors")}
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise InputError(f"{name_or_path}: neither a weights file nor a shipped model ({', '.join(sorted(shipped))})")
    return path


def save_weights(
    path: str | os.PathLike[str], kind: str, config: Mapping[str, Any], tensors: Mapping[str, Tensor]
) -> None:
    """Write `tensors`, in their own dtypes, atomically."""
    metadata = {"kind": kind, "format_version": str(VERSIONS.get(kind, 1)), "config": json.dumps(config)}
    with atomic_path(path) as scratch:
        scratch.write_bytes(save({name: t.detach().cpu().contiguous() for name, t in tensors.items()}, metadata))


def load_weights(name_or_path: str | os.PathLike[str], kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The config and CPU tensors of a file of this `kind`. Nothing in the file is run."""
    path = locate(name_or_path)
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("kind") != kind:
                raise InputError(f"{path}: holds {metadata.get('kind', 'unknown')} weights, not {kind} weights")
            if (version := metadata.get("format_version")) not in [str(n + 1) for n in range(VERSIONS.get(kind, 1))]:
                raise InputError(f"{path}: format version {version} needs a newer scoredenoise")
            return json.loads(metadata["config"]), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: not a scoredenoise weights file ({error})") from error
