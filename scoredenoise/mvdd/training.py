"""Training a model: render the shapes, then run the shared loop."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from ..devices import resolve_device, without_autocast
from ..errors import InputError
from ..progress import Progress, silent
from ..training.loop import Schedule, fit
from .config import Config, preset_named
from .dataset import record_type, rendered
from .objective import DiffusionLoss, Examples
from .sources import Families, Folder, Source
from .storage import save_network
from .unet import UNet

WEIGHTS = "mvdd.safetensors"
HELD_OUT = 0.02
"""The share of rendered shapes, at the end, that only validation sees."""


@dataclass(frozen=True)
class Run:
    """What to train, and for how long: until `steps` or `minutes`, counted over every resumption."""

    steps: int | None = None
    minutes: float | None = None
    preset: str = "default"
    meshes: str | os.PathLike[str] | None = None
    """A folder with one subfolder a class; by default, the procedural families."""
    shapes: int | None = None
    """How many to render."""
    batch: int | None = None
    rate: float | None = None
    seed: int = 0
    workers: int = 1
    """Processes that render. More than one needs the caller's script to guard its `__main__`."""
    compile: bool = False


@without_autocast()
def train(
    folder: str | os.PathLike[str], run: Run, device: str | torch.device | None = None, progress: Progress = silent
) -> dict[str, float]:
    """Train into `folder`, or resume the run in it, and write `mvdd.safetensors` there. Returns the last log row."""
    folder, device, preset = Path(folder), resolve_device(device), preset_named(run.preset)
    schedule = Schedule(run.steps, run.minutes, rate=run.rate or preset.rate, weight_decay=0.02, ema=preset.ema)
    source: Source = Families() if run.meshes is None else Folder.scan(Path(run.meshes))
    config, count = replace(preset.config, categories=source.categories), run.shapes or source.default_count
    _check_count(count, config.size, device)
    recipe = {"preset": asdict(config), "meshes": source.identity, "shapes": count, "seed": run.seed}
    folder.mkdir(parents=True, exist_ok=True)
    records = rendered(_cache(folder, recipe), source, count, config.size, run.seed, run.workers, progress)
    split, batch = count - max(1, round(HELD_OUT * count)), run.batch or preset.batch
    network, generator = new_network(config, run.seed).to(device), torch.Generator(device).manual_seed(run.seed)
    if run.compile:
        network.compile_blocks()
    held_out = DiffusionLoss(network, load_examples(records[split:], device), batch, torch.Generator(device))
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        return fit(
            network,
            DiffusionLoss(network, load_examples(records[:split], device), batch, generator),
            folder,
            schedule,
            generator=generator,
            export=lambda: save_network(network, folder / WEIGHTS),
            validate=lambda: {"validation": _validate(held_out)},
            progress=progress,
            recipe=recipe,
        )


def new_network(config: Config, seed: int) -> UNet:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return UNet(config)


def load_examples(records: np.ndarray, device: torch.device) -> Examples:
    """On the CPU the maps stay in their file. A GPU gets them a block at a time, so that the host holds no copy."""
    maps = stored = torch.from_numpy(records["maps"])
    if device.type != "cpu":
        maps = torch.empty(stored.shape, dtype=stored.dtype, device=device)
        for block, source in zip(maps.split(256), stored.split(256), strict=True):
            block.copy_(source)
    distance, category = (torch.from_numpy(records[name].copy()).to(device) for name in ("distance", "category"))
    return Examples(maps, distance, category.long())


def _check_count(count: int, size: int, device: torch.device) -> None:
    if count < 2:
        raise InputError("training needs at least 2 shapes")
    if device.type == "cuda":
        most = torch.cuda.get_device_properties(device).total_memory // 2 // record_type(size).itemsize
        if count > most:
            raise InputError(f"{count} shapes exceed half of the GPU's memory: give --shapes {most} or fewer")


def _cache(folder: Path, recipe: dict) -> Path:
    """The file of this recipe's maps. Another recipe's run is refused before anything is rendered."""
    path = folder / f"maps-{hashlib.sha256(json.dumps(recipe).encode()).hexdigest()[:12]}.npy"
    if any(other != path for other in folder.glob("maps-*.npy")):
        raise InputError(f"{folder} holds a run with other meshes, shapes, preset or seed: train into a new folder")
    return path


@torch.no_grad()
def _validate(objective: DiffusionLoss) -> float:
    """The loss of the same few batches each time."""
    objective.generator.manual_seed(0)
    with torch.compiler.set_stance("force_eager"):  # or every block would be compiled again, without gradients
        return float(torch.stack([objective() for _ in range(4)]).mean())
