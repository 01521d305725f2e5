"""Training the judge of a trained network, from simulation alone."""

import hashlib
from collections import Counter
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from ..atomic import atomic_path
from ..errors import InputError
from ..model.files import build_judge, load_frame_judge, load_judge, load_network, save_network
from ..model.judge import Judge, JudgeShape
from ..model.network import Network
from ..progress import Progress
from ..shapes.draws import Rng
from ..weights import locate
from .corpus import make_files, worker_pool
from .judge_losses import WEIGHTS, lesson_losses
from .lessons import FORMAT_VERSION, make_lesson
from .loop import Schedule, fit
from .options import Training

STEPS, RATE = 8000, 0.004
LONGEST = 4.0
URGENT, FIRST_URGENCY, MOST_URGENCY = {"parts": 14, "loose": 2, "sampled": 1, "stray": 10}, 2.5, 10
"""Harm is rare, so a lesson is drawn the more often, the higher these terms of its loss were."""
MOST_LESSONS = 100_000
HELD_OUT = 16
"""Lessons kept for validation, at most."""


def train_judge(output: Path, options: Training, device: torch.device, progress: Progress) -> dict[str, float]:
    """Write the network of `options.init`, with its new judge, to `output`. Returns the last row of the log."""
    assert options.init is not None
    if options.scenes > MOST_LESSONS:
        raise InputError(f"a judge learns from at most {MOST_LESSONS:,} lessons: lower --scenes")
    network, fresh = load_network(options.init), options.judge == "new"
    judge = (build_judge(JudgeShape(), options.seed) if fresh else load_judge(options.init)).to(device)
    frames = load_frame_judge(options.init)
    folder = (options.cache or output.parent / "patches") / f"lessons-{_name(network, options.seed)}"
    paths = [folder / f"{number:06}.npy" for number in range(max(options.scenes, 2))]
    make_files(partial(_make, locate(options.init), options.seed), paths, "making lessons", progress)
    held_out = min(HELD_OUT, len(paths) // 8 + 1)
    generator = torch.Generator(device).manual_seed(options.seed)

    # A buffer beside the judge, so that checkpoints keep it.
    student, urgency = nn.ModuleDict({"judge": judge}), torch.full((MOST_LESSONS,), FIRST_URGENCY)
    student.register_buffer("urgency", urgency)
    steps = options.steps or (0 if options.minutes else STEPS)
    with worker_pool(min(torch.get_num_threads(), options.batch) if device.type == "cpu" else 1) as spread:

        def loss() -> Tensor:
            """A stand-in that has the lessons' mean loss as its value, and the mean of their gradients as its own."""
            rng = np.random.default_rng(int(torch.randint(1 << 62, (), generator=generator, device=device)))
            odds = urgency[held_out : len(paths)].double().numpy()
            drawn = held_out + rng.choice(len(odds), options.batch, p=odds / odds.sum())
            weights = parameters_to_vector(judge.parameters())
            learn = partial(_gradient, judge.config, device, weights.numpy(force=True))
            results = spread(learn, [paths[number] for number in drawn], rng.spawn(len(drawn)))
            values, urgencies, gradients = zip(*results, strict=True)
            urgency[drawn] = (urgency[drawn] + 2 * torch.tensor(urgencies)) / 3
            return (weights - weights.detach()) @ weights.new_tensor(np.mean(gradients, 0)) + np.mean(values)

        return fit(
            student,
            loss,
            output.parent,
            Schedule(steps, options.minutes, options.rate or RATE, weight_decay=0.03),
            generator=generator,
            export=lambda: save_network(output, network, judge, frames),
            validate=lambda: _validate(judge, paths[:held_out], device),
            progress=progress,
            recipe={"judge": judge.config.width, "corpus": folder.name},
            replay=False,
        )


@cache
def _spare_judge(config: JudgeShape, device: torch.device) -> Judge:
    return build_judge(config).to(device)


def _gradient(
    config: JudgeShape, device: torch.device, weights: np.ndarray, path: Path, rng: Rng
) -> tuple[float, float, np.ndarray]:
    """One lesson's loss and urgency, and its gradient cut to LONGEST, so that no lesson drowns the others."""
    judge = _spare_judge(config, device)
    vector_to_parameters(torch.tensor(weights, device=device), judge.parameters())
    terms = lesson_losses(judge, np.load(path), rng, device)
    loss, urgency = _total(terms), 1 + sum(weight * terms[name].nan_to_num().item() for name, weight in URGENT.items())
    gradient = parameters_to_vector(torch.autograd.grad(loss, list(judge.parameters()), materialize_grads=True))
    return (
        loss.item(),
        min(urgency, MOST_URGENCY),
        (gradient / gradient.norm().clamp_min(LONGEST)).nan_to_num(0, 0, 0).numpy(force=True),
    )


def _total(terms: dict[str, Tensor]) -> Tensor:
    return torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum()


@torch.no_grad()
def _validate(judge: Judge, paths: list[Path], device: torch.device) -> dict[str, float]:
    rng, means = np.random.default_rng(0), Counter[str]()
    for path in paths:
        terms = lesson_losses(judge, np.load(path), rng, device)
        terms["validation_loss"] = _total(terms)
        means.update({name: term.item() / len(paths) for name, term in terms.items()})
    return dict(means)


def _name(network: Network, seed: int) -> str:
    """Changes with anything that changes the lessons, but not with their number or with the judge."""
    digest = hashlib.sha256(repr((FORMAT_VERSION, seed, network.config)).encode())
    for tensor in network.state_dict().values():
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()[:12]


def _make(model: Path, seed: int, path: Path) -> None:
    lesson = make_lesson(load_network(model), np.random.default_rng([seed, int(path.stem)]))
    with atomic_path(path) as scratch:
        np.save(scratch, lesson)
