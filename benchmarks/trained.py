"""The short training runs that the results compare. Each is kept in `runs`, and resumes or is reused."""

from dataclasses import replace

import numpy as np

from scoredenoise import Denoiser
from scoredenoise.atomic import atomic_path
from scoredenoise.shapes.procedural import random_shape
from scoredenoise.shapes.sampling import sample_surface
from scoredenoise.training.denoiser import WEIGHTS, train
from scoredenoise.training.options import Training

ABLATED = Training("fast", minutes=6, scenes=256)
UNSUPERVISED = Training("fast", steps=4000, unsupervised=True, scenes=192)
FINE_TUNE = Training(unsupervised=True, scenes=192)
NOISY_CLOUDS = 96


def ablated(study, part):
    """The model without this part of the method, or whole if that is None, and the steps that it had time for."""
    return _trained(study, f"without-{part}" if part else "whole", replace(ABLATED, ablation=part))


def unsupervised(study):
    return _trained(study, "unsupervised", replace(UNSUPERVISED, data=_noisy_clouds(study.runs)))[0]


def fine_tuned(study, start):
    options = replace(FINE_TUNE, init=start.engine.path, data=_noisy_clouds(study.runs))
    return _trained(study, f"tuned-{start.engine.digest[:12]}", options)[0]


def _trained(study, name, options):
    last = train(study.runs / name, replace(options, cache=study.runs / "patches"), study.device, study.progress)
    return Denoiser(study.runs / name / WEIGHTS, study.device), last["step"]


def _noisy_clouds(runs):
    """A folder of procedural clouds of 10K and 50K points, with 0.5% to 3% of Gaussian noise."""
    folder = runs / "noisy"
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(NOISY_CLOUDS):
        if not (path := folder / f"{number}.npy").exists():
            rng = np.random.default_rng([77, number])
            clean = sample_surface(random_shape(rng), 50_000 if number % 2 else 10_000, rng)[0]
            with atomic_path(path) as scratch:
                np.save(scratch, rng.normal(clean, rng.uniform(0.005, 0.03)).astype(np.float32))
    return folder
