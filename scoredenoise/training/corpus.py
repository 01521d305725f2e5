"""The patches that a run trains on: made once by a pool of processes, and kept in shards."""

import hashlib
import multiprocessing
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..atomic import atomic_path
from ..errors import InputError
from ..model.engine import Engine
from ..progress import Progress, silent
from .folders import Example, SceneReader, taught
from .patches import COLUMNS, cut_patches
from .scenes import random_scene

FORMAT_VERSION = 1
SHARD = 16
MAX_POINTS = 1_000_000_000


@dataclass(frozen=True)
class Corpus:
    """Which patches to make. Scene n depends only on the seed and n, so a larger corpus extends a smaller one."""

    scenes: int
    patch_points: int
    seed: int = 0
    scans: bool = True
    examples: tuple[Example, ...] = ()
    """A user's files, taken in turn; without any, the scenes are procedural."""
    unsupervised: bool = False
    teacher: Path | None = None
    """A model whose results stand in for the clean points of unsupervised examples.

    Every other scene is then procedural, because on its own results alone a model drifts towards smoothing.
    """

    @property
    def name(self) -> str:
        """Changes with anything that changes the patches, but not with their number."""
        paths = [path for example in self.examples for path in example if path]
        weights = self.teacher and hashlib.sha256(self.teacher.read_bytes()).hexdigest()
        files = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
        facts = FORMAT_VERSION, self.patch_points, self.seed, self.scans, self.unsupervised, files, weights
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


def load_patches(corpus: Corpus, cache: Path, device: torch.device, progress: Progress = silent) -> torch.Tensor:
    """All (patches, patch_points, COLUMNS), after making the shards that `cache` lacks."""
    if 5 * corpus.scenes * corpus.patch_points > MAX_POINTS:
        raise InputError(f"a corpus holds at most {MAX_POINTS:,} points: lower --scenes")
    folder = cache / corpus.name
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{index:06}.npy" for index in range(-(-corpus.scenes // SHARD))]
    _make_shards(corpus, [path for path in paths if not path.exists()], progress)
    sizes = [len(np.load(path, mmap_mode="r")) for path in paths]
    patches = torch.empty(sum(sizes), corpus.patch_points, COLUMNS, device=device)
    for part, path in zip(patches.split(sizes), paths, strict=True):
        part.copy_(torch.from_numpy(np.load(path)))
    return patches


def make_files(make: Callable[[Path], None], paths: list[Path], stage: str, progress: Progress) -> None:
    """Make those of the files, all in one folder, that do not exist, with one process a core."""
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    paths = [path for path in paths if not path.exists()]
    for done, _ in enumerate(_results(make, paths), 1):
        progress(stage, done, len(paths))


def _results(work: Callable[[Any], Any], tasks: Sequence[Any]) -> Iterator[Any]:
    """Of each task in turn, with one process a core."""
    yield from map(work, tasks[:1])  # compiles the kernels once, for all the workers
    with worker_pool(min(torch.get_num_threads(), len(tasks) // 4)) as spread:
        yield from spread(work, tasks[1:])


@contextmanager
def worker_pool(workers: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` over that many processes of one thread each, or the plain one."""
    if workers < 2:
        yield map
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), torch.set_num_threads, (1,)) as pool:
        yield pool.map


def _make_shards(corpus: Corpus, paths: list[Path], progress: Progress) -> None:
    """Scenes are made example by example, so that no process reads a file twice, and saved in their own order."""
    numbers, made = defaultdict(list), defaultdict[int, dict[int, np.ndarray]](dict)
    for number in (int(path.stem) * SHARD + offset for path in paths for offset in range(SHARD)):
        turn, replay = divmod(number, 2 if corpus.teacher else 1)
        examples = (corpus.examples[turn % len(corpus.examples)],) if corpus.examples and not replay else ()
        numbers[examples].append(number)
    tasks = [
        (replace(corpus, examples=examples), own[first : first + SHARD])
        for examples, own in numbers.items()
        for first in range(0, len(own), SHARD)
    ]
    places = {int(path.stem): path for path in paths}
    try:
        for done, scenes in enumerate(_results(_patches_of, tasks), 1):
            for number, patches in scenes.items():
                made[shard := number // SHARD][number] = patches
                if len(made[shard]) == SHARD:
                    with atomic_path(places[shard]) as scratch:
                        np.save(scratch, np.concatenate([part for _, part in sorted(made.pop(shard).items())]))
            progress("making patches", done, len(tasks))
    finally:
        _reader.cache_clear()


_reader = lru_cache(1)(SceneReader)


def _patches_of(task: tuple[Corpus, list[int]]) -> dict[int, np.ndarray]:
    """Of the scenes with these numbers, from a corpus of one example or of none."""
    corpus, numbers = task
    patches, size = {}, corpus.patch_points
    teacher = Engine(corpus.teacher, "cpu") if corpus.teacher else None
    for number in numbers:
        rng = np.random.default_rng([corpus.seed, number])
        if corpus.examples:
            scene = _reader(corpus.examples[0], corpus.unsupervised).scene(size, rng)
            scene = taught(scene, teacher, rng) if teacher else scene
        else:
            scene = random_scene(size, rng, corpus.scans)
        patches[number] = cut_patches(scene, size, rng)
    return patches
