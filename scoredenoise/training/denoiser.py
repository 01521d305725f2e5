"""Training a denoiser, from options to a weights file."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from ..devices import resolve_device
from ..errors import InputError, MissingExtraError
from ..extras import require
from ..model.files import build_network, load_judge, load_network, save_network
from ..model.network import Network
from ..progress import Progress, silent
from ..weights import locate
from .batches import Batch, Batches
from .corpus import Corpus, load_patches
from .folders import list_examples
from .frames import train_frames
from .judge import train_judge
from .loop import Schedule, fit
from .losses import supervised_loss, unsupervised_loss
from .options import FINE_TUNE, FROM_SCRATCH, Training
from .presets import PRESETS, ablate

WEIGHTS = "model.safetensors"
HELD_OUT = 32
"""Patches kept for validation, at most."""


def train(folder: Path, options: Training, device: str | None = None, progress: Progress = silent) -> dict[str, float]:
    """Train into `folder`, or go on from its checkpoint. Returns the last row of the log."""
    where, recipe = resolve_device(device), PRESETS[options.preset]
    if options.scans and (options.data is None or (options.unsupervised and options.init is not None)):
        _require_scanner()
    if options.judge:
        _check_for_judge(options)
        return (train_frames if options.judge == "frames" else train_judge)(folder / WEIGHTS, options, where, progress)
    if options.unsupervised and options.data is None:
        raise InputError("unsupervised training learns from your noisy clouds: name their folder with --data")
    if options.last_round and options.init is None:
        raise InputError("--last-round keeps the other rounds of a trained model: name one with --init")
    steps, size = FROM_SCRATCH if options.init is None else FINE_TUNE
    steps, size = options.steps or (0 if options.minutes else steps), options.patch_points or size
    start = None if options.init is None else load_network(options.init)
    if start is not None:
        recipe = replace(recipe, architecture=start.config, rate=recipe.rate / (100 if options.unsupervised else 20))
    if options.ablation:
        recipe = ablate(recipe, options.ablation)
    # Averaging noisy neighbours would undo what a trained model knows, so a fine-tune learns from its results instead.
    teacher = locate(options.init) if options.unsupervised and options.init is not None else None
    # On its own results, a model's early rounds unlearn how to tell thin walls from heavy noise.
    partly = options.last_round or teacher is not None
    frozen = len(recipe.architecture.depths) - 1 if partly else 0
    schedule = Schedule(steps, options.minutes, options.rate or recipe.rate, weight_decay=0 if partly else 0.02)
    network = build_network(recipe.architecture, options.seed).to(where)
    judge = load_judge(options.init or "default")
    if start is not None:
        network.load_state_dict(start.state_dict())

    examples = () if options.data is None else tuple(list_examples(options.data))
    scenes = max(options.scenes, 2 * len(examples))
    corpus = Corpus(scenes, size, options.seed, options.scans, examples, options.unsupervised, teacher)
    patches = load_patches(corpus, options.cache or folder / "patches", where, progress)
    held_out, depth = min(HELD_OUT, len(patches) // 8), max(recipe.architecture.depths)
    training, validation = (Batches(part, options.batch, depth) for part in (patches[held_out:], patches[:held_out]))

    loss: Callable[[Network, Batch], Tensor] = partial(
        supervised_loss, patches=options.batch, objective=recipe.objective, frozen=frozen
    )
    if options.unsupervised and teacher is None:
        loss = partial(unsupervised_loss, patches=options.batch)
    fast_loss = torch.compile(loss, dynamic=False) if options.compile else loss
    generator = torch.Generator(where).manual_seed(options.seed)
    return fit(
        network,
        lambda: fast_loss(network, training.draw(generator)),
        folder,
        schedule,
        generator=generator,
        export=lambda: save_network(folder / WEIGHTS, network, judge),
        validate=lambda: _validate(partial(loss, network), validation),
        progress=progress,
        recipe={
            # Training does not use the thinning.
            "architecture": {name: size for name, size in asdict(recipe.architecture).items() if name != "thinning"},
            "objective": asdict(recipe.objective),
            "corpus": corpus.name,
            "set of clouds": teacher and replace(corpus, teacher=None).name,
            "choice of rounds": frozen,
        },
        unchecked=["corpus"] if teacher else [],  # It changes with the teacher, which a new release may have updated.
    )


def _check_for_judge(options: Training) -> None:
    if options.init is None:
        raise InputError("a judge is trained for a trained network: name one with --init")
    if options.data or options.unsupervised or options.last_round or options.ablation or not options.scans:
        raise InputError(
            "a judge learns from simulated scans: leave out --no-scans and the options of a network's data"
        )


def _require_scanner() -> None:
    try:
        require("embreex", "scanner")
    except MissingExtraError as error:
        raise MissingExtraError(f"to train without simulated scans, pass --no-scans; otherwise {error}") from error


@torch.no_grad()
def _validate(loss: Callable[[Batch], Tensor], batches: Batches) -> dict[str, float]:
    """The loss on held-out patches, with the same noise each time."""
    generator = torch.Generator(batches.patches.device).manual_seed(0)
    losses = [loss(batches.draw(generator)) for _ in range(-(-2 * HELD_OUT // batches.count))]
    return {"validation_loss": torch.stack(losses).mean().item()}
