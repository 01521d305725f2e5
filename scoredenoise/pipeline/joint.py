"""Several files denoised in the same tiles, and each written to its own output."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .. import io, report
from ..atomic import stamp, together
from ..denoiser import Denoiser
from ..denoiser.run import Job
from ..errors import InputError
from ..jit import working_seconds
from ..progress import Progress
from ..tiling import DiskStore
from .file_stream import FileStream, named
from .scratch import check_space, open_scratch
from .settings import Settings
from .summary import Summary
from .surveys import Part
from .tasks import Task

Outcome = tuple[Path, Summary | Exception]


@dataclass(frozen=True)
class _Waiting:
    """All that is kept of a file between reading and writing it."""

    task: Task
    rows: range
    """Its place among the tiler's."""
    bounds: np.ndarray | None
    stamps: list[tuple[int, int] | None]


class JointRun:
    """One file is open at a time. Those of the part that have no task, as their outputs exist, only lend points."""

    def __init__(
        self, part: Part, tasks: Mapping[Path, Task], denoiser: Denoiser, settings: Settings, progress: Progress
    ) -> None:
        self._part, self._tasks, self._denoiser, self._settings = part, tasks, denoiser, settings
        self._progress, self._started = progress, working_seconds()
        self._job: Job | None = None
        self._waiting: list[_Waiting] = []
        self._files = self._output_bytes = 0

    def outcomes(self, name: Path) -> Iterator[Outcome]:
        """What became of each task. The scratch folder goes by the output `name`, whichever files are left to do."""
        left = dict(self._tasks)
        try:
            if any(task.report for task in left.values()):
                report.require_plotting()
            with open_scratch(name, self._denoiser, self._settings) as store:
                for path, outcome in self._outcomes(store):
                    del left[path]
                    yield path, outcome
        except Exception as error:
            yield from ((path, error) for path in left)

    def _outcomes(self, store: DiskStore) -> Iterator[Outcome]:
        for path in (*self._part.files, *self._part.lenders):
            try:
                self._read(path, store)
            except Exception as error:  # Whatever one file does, the others still get their turn.
                if path in self._tasks:
                    yield path, error
                continue
            if self._job and self._files == 1:
                self._check_space(store, self._part.points * self._job.tiler.bytes_a_point)
        if not (job := self._job) or not self._waiting:
            return
        self._check_space(store, job.tiler.count * job.tiler.bytes_a_point)
        job.denoise(self._denoiser.runner, self._progress)
        rate = (working_seconds() - self._started) / max(sum(len(file.rows) for file in self._waiting), 1)
        for file in self._waiting:
            try:
                summary = self._write(file, job, rate * len(file.rows))
            except Exception as error:
                store.unfinished = True
                yield file.task.input, error
            else:
                yield file.task.input, summary

    def _read(self, path: Path, store: DiskStore) -> None:
        task = self._tasks.get(path) or Task(path, io.output_path(path))
        stamps, stream = _stamps(task), self._open(task)
        stream.store, stream.window = store, self._part.lenders.get(path)
        if not (self._job and self._files):
            self._job = Job(stream, self._settings, self._denoiser.tile_points, stream.lattice())
        size = stream.output_bytes() if path in self._tasks else 0
        rows = self._job.add(stream, lent=path not in self._tasks)
        self._files, self._output_bytes = self._files + 1, self._output_bytes + size
        if path in self._tasks:
            self._waiting.append(_Waiting(task, rows, stream.bounds, stamps))

    def _write(self, file: _Waiting, job: Job, seconds: float) -> Summary:
        task = file.task
        with together(task.targets, task.input):
            for path, before, now in zip([task.input, *task.targets], file.stamps, _stamps(task), strict=True):
                if now != before:
                    raise InputError(
                        f"{path}: {'changed' if before else 'appeared'} during the run; nothing was written"
                    )
            stream = self._open(task, file.bounds)
            summary, others = job.write(stream, file.rows.start), self._files - 1
            note = f"Denoised together with {others:,} other file{'s' * (others > 1)}; --apart takes each alone."
            notes = (*summary.notes, *[note] * bool(others))
            summary = replace(summary, together_with=others, seconds=summary.seconds + seconds, notes=notes)
            stream.write_report(summary)
        return summary

    def _open(self, task: Task, bounds: np.ndarray | None = None) -> FileStream:
        return FileStream(task, self._denoiser, self._settings, named(self._progress, task.input.name), bounds)

    def _check_space(self, store: DiskStore, scratch: int) -> None:
        check_space(next(iter(self._tasks.values())), self._output_bytes, store, scratch)


def _stamps(task: Task) -> list[tuple[int, int] | None]:
    return [stamp(path) for path in (task.input, *task.targets)]
