"""Generating shapes."""

from collections.abc import Callable, Iterator
from itertools import count as counter

from ..errors import InputError
from ..progress import Progress, silent
from .model import Model, Sampling
from .rigs import fixed_rig
from .shape import Shape, to_points

GPU_PIXELS = 32 * 64**2
"""Pixels of one view in a batch on a GPU. On a CPU, one shape at a time stays in the cache and is quickest."""
MAX_COUNT = 100_000
"""Shapes in one call, whose names are all checked before the work."""


def generate(
    count: int = 1,
    category: str | None = None,
    *,
    seed: int = 0,
    model: Model | None = None,
    sampling: Sampling | None = None,
    progress: Progress = silent,
) -> list[Shape]:
    """New shapes of `category`, or of each class in turn: y up, facing +z, centred, with a bounding radius near 1."""
    model = model or Model()
    return list(stream(model, categories_of(model, count, category), seed, sampling or Sampling(), progress))


def categories_of(model: Model, count: int, category: str | None) -> list[str]:
    """The class of each shape."""
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"the count of shapes must be at least 1 and at most {MAX_COUNT:,} a seed, not {count:,}")
    if not model.categories:
        raise InputError("this model has no categories to generate")
    model.label(category)
    return [category or model.categories[index % len(model.categories)] for index in range(count)]


def stream(model: Model, categories: list[str], seed: int, sampling: Sampling, progress: Progress) -> Iterator[Shape]:
    """One shape a category, as each is done. A shape depends on the seed, its index and its category."""
    rig, batch = fixed_rig(), max(1, GPU_PIXELS // model.size**2) if model.device.type == "cuda" else 1
    starts = range(0, len(categories), batch)
    tick = ticker(progress, "generating", len(starts) * sampling.passes(completing=False))
    for start in starts:
        names = categories[start : start + batch]
        seeds = [(seed, start + offset) for offset in range(len(names))]
        for maps, name in zip(model.sample([rig] * len(names), names, seeds, sampling, tick=tick), names, strict=True):
            yield Shape(to_points(maps, rig), maps, rig, name)


def ticker(progress: Progress, stage: str, total: int) -> Callable[[], None]:
    done = counter(1)
    return lambda: progress(stage, next(done), total)
