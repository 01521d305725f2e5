"""The entry points: one file, or many."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..atomic import real
from ..denoiser import Denoiser
from ..errors import InputError, ScoreDenoiseError
from ..progress import Progress, silent
from .file_stream import named, run_task
from .joint import JointRun, Outcome
from .settings import PathLike, Settings
from .summary import Summary
from .surveys import Part, plan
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
    """Denoise files and folders, and yield what became of each file. For many, `output` and `report` are folders.

    The tiles of a survey are denoised as one cloud, and come one after another.
    """
    given = [Path(path) for path in inputs]
    several = len(given) > 1 or any(path.is_dir() for path in given)
    options, denoiser = Settings(**settings), _chosen(denoiser, model, device)
    _ = options.surveyed  # A bad file of checkpoints is one error, and not one for each input.
    paths = expand(given, options)
    owners = {real(path): path for path in paths}

    def task_of(path: Path) -> Task:
        if path.is_dir():
            raise InputError("holds no point cloud files")
        task = Task.of(path, output, report, several)
        for target in task.targets:
            if (owner := owners.setdefault(real(target), path)) != path:
                raise InputError(f"{target} is taken by {owner}; give this file a run and an output of its own")
        return task

    for part in plan(paths, options.together, denoiser.runner.reach):
        if len(part.files) > 1 or part.lenders:
            outcomes = _jointly(part, task_of, denoiser, options, progress)
        else:
            outcomes = _alone(
                part, task_of, denoiser, options, named(progress, part.files[0].name) if several else progress
            )
        for path, outcome in outcomes:
            yield Failure(str(path), _describe(outcome, path)) if isinstance(outcome, Exception) else outcome


def _alone(
    part: Part, task_of: Callable[[Path], Task], denoiser: Denoiser, settings: Settings, progress: Progress
) -> Iterator[Outcome]:
    [path], rival = part.files, part.rival
    remarks = [f"Denoised alone, as {rival.name} covers the same ground; --together mixes them."] if rival else []
    try:
        yield path, run_task(task_of(path), denoiser, settings, progress, remarks)
    except Exception as error:  # Whatever one file does, the others still get their turn.
        yield path, error


def _jointly(
    part: Part, task_of: Callable[[Path], Task], denoiser: Denoiser, settings: Settings, progress: Progress
) -> Iterator[Outcome]:
    tasks, name = {}, None
    for path in part.files:
        try:
            task = task_of(path)
            name = name or task.output
            task.check(settings)
            tasks[path] = task
        except Exception as error:
            yield path, error
    if tasks and name:
        yield from JointRun(part, tasks, denoiser, settings, progress).outcomes(name)


def _chosen(denoiser: Denoiser | None, model: PathLike | None, device: Any) -> Denoiser:
    if denoiser and (model, device) != (None, None):
        raise InputError("a denoiser has its own model and device; pass either it or those")
    return denoiser or Denoiser(model or "default", device)


def _describe(error: Exception, path: Path) -> str:
    cause = " ".join(str(error).splitlines())
    if not isinstance(error, ScoreDenoiseError | OSError):
        cause = f"{type(error).__name__}: {cause}"
    return cause if str(path) in cause else f"{path}: {cause}"
