"""The entry points: one file, or many."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..atomic import real
from ..denoiser import Denoiser
from ..errors import InputError, ScoreDenoiseError
from ..progress import Progress, silent
from .file_stream import run_task
from .settings import PathLike, Settings
from .summary import Summary
from .tasks import Task, expand


@dataclass(frozen=True)
class Failure:
    """A file that was not denoised."""

    input: str
    error: str
    """One line with the path and the cause."""


def denoise_file(
    path: PathLike,
    output: PathLike | None = None,
    *,
    model: PathLike | None = None,
    device: Any = None,
    denoiser: Denoiser | None = None,
    report: PathLike | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Summary:
    """Denoise a file of any size, by default into NAME.denoised.EXT. `settings` are the fields of `Settings`."""
    options, denoiser = Settings(**settings), _chosen(denoiser, model, device)
    return run_task(Task.of(Path(path), output, report), denoiser, options, progress)


def denoise_files(
    inputs: Iterable[PathLike],
    output: PathLike | None = None,
    *,
    model: PathLike | None = None,
    device: Any = None,
    denoiser: Denoiser | None = None,
    report: PathLike | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Iterator[Summary | Failure]:
    """Denoise files and folders, and yield what became of each file. For many, `output` and `report` are folders."""
    given = [Path(path) for path in inputs]
    several = len(given) > 1 or any(path.is_dir() for path in given)
    options, denoiser = Settings(**settings), _chosen(denoiser, model, device)
    _ = options.surveyed  # A bad file of checkpoints is one error, and not one for each input.
    paths = expand(given, options)
    owners = {real(path): path for path in paths}
    for path in paths:
        try:
            if path.is_dir():
                raise InputError("holds no point cloud files")
            task = Task.of(path, output, report, several)
            for target in task.targets:
                if (owner := owners.setdefault(real(target), path)) != path:
                    raise InputError(f"{target} is taken by {owner}; give this file a run and an output of its own")
            yield run_task(task, denoiser, options, _named(progress, path) if several else progress)
        except Exception as error:  # Whatever one file does, the others still get their turn.
            yield Failure(str(path), _describe(error, path))


def _chosen(denoiser: Denoiser | None, model: PathLike | None, device: Any) -> Denoiser:
    if denoiser and (model, device) != (None, None):
        raise InputError("a denoiser has its own model and device; pass either it or those")
    return denoiser or Denoiser(model or "default", device)


def _named(progress: Progress, path: Path) -> Progress:
    return lambda stage, done, total: progress(f"{stage} {path.name}", done, total)


def _describe(error: Exception, path: Path) -> str:
    cause = " ".join(str(error).splitlines())
    if not isinstance(error, ScoreDenoiseError | OSError):
        cause = f"{type(error).__name__}: {cause}"
    return cause if str(path) in cause else f"{path}: {cause}"
