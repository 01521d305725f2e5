"""Training the judge of depth frames, from simulation alone."""

from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, interpolate

from ..atomic import atomic_path
from ..errors import InputError
from ..model.files import build_frame_judge, load_frame_judge, load_judge, load_network, save_network
from ..model.frame_judge import FrameJudge, FrameShape
from ..progress import Progress
from ..shapes.draws import Rng, chance
from ..shapes.scanner.crops import crops, with_cables
from ..shapes.scanner.measuring import DOUBTFUL, LEAF, STRAY
from .corpus import make_files
from .judge_losses import LEAST_NOISE, tempered
from .loop import Schedule, fit
from .options import Training

FORMAT_VERSION = 1
STEPS, RATE = 10_000, 0.006
CROPS, MOST_SCENES, HELD_OUT = 20, 5000, 4
"""Crops of each scene; and how many scenes there are, and are kept for validation, at most."""
WEIGHTS = {"surface": 1.0, "stray": 12.0, "uncertainty": 0.03}
CABLED = 0.3
ALONG_THE_RAY = 0.25
"""The weight of the error along the ray, beside the error across the surface."""


def train_frames(output: Path, options: Training, device: torch.device, progress: Progress) -> dict[str, float]:
    """Write `options.init` with a judge of frames, starting from its own if it has one. Returns the last log row."""
    assert options.init is not None
    if options.scenes > MOST_SCENES:
        raise InputError(f"a judge of frames learns from at most {MOST_SCENES:,} scenes: lower --scenes")
    network, judge = load_network(options.init), load_judge(options.init)
    student = (load_frame_judge(options.init) or build_frame_judge(FrameShape(), options.seed)).to(device)
    folder = (options.cache or output.parent / "patches") / f"crops-{FORMAT_VERSION}-{options.seed}"
    paths = [folder / f"{number:06}.npy" for number in range(max(options.scenes, 2))]
    make_files(partial(_make, options.seed), paths, "making frames", progress)
    held_out, generator = min(HELD_OUT, len(paths) // 2), torch.Generator(device).manual_seed(options.seed)

    def loss() -> Tensor:
        rng = np.random.default_rng(int(torch.randint(1 << 62, (), generator=generator, device=device)))
        drawn = rng.integers([held_out, 0], [len(paths), CROPS], (options.batch, 2))
        batch = np.stack([np.load(paths[scene], mmap_mode="r")[crop] for scene, crop in drawn])
        return frame_losses(student, batch, rng, device)["loss"]

    @torch.no_grad()
    def validate() -> dict[str, float]:
        batch = np.concatenate([np.load(path) for path in paths[:held_out]])
        terms = frame_losses(student, batch, np.random.default_rng(0), device)
        return {"validation_loss": terms.pop("loss").item()} | {name: term.item() for name, term in terms.items()}

    steps = options.steps or (0 if options.minutes else STEPS)
    return fit(
        student,
        loss,
        output.parent,
        Schedule(steps, options.minutes, options.rate or RATE),
        generator=generator,
        export=lambda: save_network(output, network, judge, student),
        validate=validate,
        progress=progress,
        recipe={"judge of frames": student.config.width, "corpus": folder.name},
        replay=False,
    )


def frame_losses(judge: FrameJudge, batch: np.ndarray, rng: Rng, device: torch.device) -> dict[str, Tensor]:
    """The terms of `WEIGHTS`, and their sum "loss". Errors count as a share of the noise around them."""
    turns, mirror = rng.integers(4), rng.choice([-1, 1])
    batch = np.stack([with_cables(crop, rng) if chance(rng, CABLED) else crop for crop in batch])
    depth, error, facing, kind = (
        torch.tensor(np.rot90(batch[name], turns, (1, 2))[:, None, ::mirror].astype("f4"), device=device)
        for name in ("depth", "error", "facing", "kind")
    )
    pitch, seen = torch.tensor(batch["pitch"].copy(), device=device)[:, None, None, None], depth > 0
    inverse, real = seen / depth.clamp_min(1e-9), (seen & (kind >= LEAF)).float()
    found = judge(inverse, pitch)
    left = (error - found.change / (inverse + found.change + ~seen) / pitch).square() * real
    weights = ALONG_THE_RAY + (1 - ALONG_THE_RAY) * facing.square()
    before = error.square() * weights * real
    near = interpolate(avg_pool2d(before, 16) / (avg_pool2d(real, 16) + 1e-6), scale_factor=16, mode="bilinear")
    noise = (near + _mean(before, real)) / 2 + LEAST_NOISE**2
    surface = (_mean(tempered(left * weights / noise), real) + 0.002).sqrt()
    surprise = (left.detach() * facing.square() + 1e-4 * noise) / found.uncertainty.square()
    stray = binary_cross_entropy_with_logits(found.stray, (kind == STRAY).float(), reduction="none")
    terms = {
        "surface": (surface.clamp_max(1) + surface.clamp_min(1).log()).mean(),
        "stray": _mean(stray * (1 + (kind == STRAY)), seen & (kind != DOUBTFUL)).mean(),
        "uncertainty": _mean(found.uncertainty.log() + 10 * (surprise / 20).log1p(), real).mean(),
    }
    return terms | {"loss": torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum()}


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    """Of each image."""
    return (values * weights).sum((2, 3), keepdim=True) / weights.sum((2, 3), keepdim=True).clamp_min(1)


def _make(seed: int, path: Path) -> None:
    made = np.stack(list(islice(crops(np.random.default_rng([seed, int(path.stem)])), CROPS)))
    with atomic_path(path) as scratch:
        np.save(scratch, made)
