"""One file as a stream: read twice, in chunks if it is large, and written once."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from .. import io, report
from ..atomic import stamp, together
from ..cloud import Cloud, bounds_of, has_position
from ..denoiser import Controls, Denoiser
from ..denoiser.batches import BatchTiler
from ..denoiser.limits import Rounding
from ..denoiser.moves import Moves
from ..denoiser.run import Stream, denoise_stream
from ..denoiser.selection import Selection
from ..errors import InputError
from ..evidence import Collector, wording
from ..io.runs import earlier_runs, recorded
from ..progress import Progress
from ..tiling import DiskStore, MemoryStore, Tiler
from .record import run_record
from .scratch import check_space, open_scratch
from .settings import Settings
from .summary import BATCH, Summary, Totals, notes
from .tasks import Task

_MAX_ROWS = 400_000
_SAMPLE = 20_000


def run_task(
    task: Task, denoiser: Denoiser, settings: Settings, progress: Progress, remarks: Iterable[str] = ()
) -> Summary:
    """Denoise one file, and add `remarks` to its notes. Whatever can be refused is refused before the work."""
    task.check(settings)
    if task.report:
        report.require_plotting()
    with ExitStack() as cleanup, together(task.targets, task.input):
        stream = FileStream(task, denoiser, settings, progress)
        if stream.count > denoiser.tile_points:
            stream.store = cleanup.enter_context(open_scratch(task.output, denoiser, settings, task.input))
        summary = denoise_stream(stream, settings, denoiser.runner, denoiser.tile_points, progress)
        summary = replace(summary, notes=(*summary.notes, *remarks))
        stream.write_report(summary)
    return summary


def named(progress: Progress, name: str) -> Progress:
    """The same, with a file's name after each stage's."""
    return lambda stage, done, total: progress(f"{stage} {name}", done, total)


class FileStream(Stream[Summary]):
    """A file that fits a tile is one chunk, and is read only once. So is a mesh, whose faces tie all rows together."""

    window: np.ndarray | None = None
    """A (2, 2) box in x and y. If there is one, `read` gives only the rows in it, and nothing can be written."""

    def __init__(
        self, task: Task, denoiser: Denoiser, settings: Settings, progress: Progress, bounds: np.ndarray | None = None
    ) -> None:
        """`bounds` are those of an earlier stream of the same file, for one that is only written."""
        self._task, self._denoiser, self._settings, self._progress = task, denoiser, settings, progress
        self._started, self._source = time.perf_counter(), io.open_source(task.input, settings.reading)
        self._stamp, self._rows = stamp(task.input), min(denoiser.tile_points, _MAX_ROWS)
        self.count = self._source.count
        large = self.count > denoiser.tile_points
        self.first = next(self._source.chunks(self._rows)) if large else self._source.read()
        if self.first.faces is not None and len(self.first) < self.count:
            self.first = self._source.read()
        if settings.surveyed and self.first.crs and self.first.crs.geocentric:
            raise InputError("checkpoints measure heights, and z is not up in a geocentric CRS; project the cloud")
        self.bounds = bounds
        """(2, 3), once all of several chunks have been seen."""
        self._output = io.prepare(task.output, self.first, bounds, settings.widen)
        self.rays_only, self.store = self._output.rays_only, MemoryStore()
        self.sampler = report.Sampler() if task.report else None
        self._corners: list[np.ndarray] = []
        self._samples: list[np.ndarray] = []

    def read(self, stage: str) -> Iterator[Cloud]:
        for chunk in [self.first] if len(self.first) == self.count else self._chunks(stage):
            if self.window is not None:
                plan = chunk.points[:, :2]
                chunk = chunk.rows(((plan >= self.window[0]) & (plan <= self.window[1])).all(axis=1))
            yield chunk

    def _chunks(self, stage: str) -> Iterator[Cloud]:
        done = 0
        self._check_unchanged()
        for chunk in self._source.chunks(self._rows):
            if self.bounds is None:
                self._corners += [bounds_of(chunk.points)] if has_position(chunk.points).any() else []
                self._samples.append(chunk.points[:: self.count // _SAMPLE + 1].copy())
            yield chunk
            done += len(chunk)
            self._progress(stage, done, self.count)
            self._check_unchanged()

    def lattice(self) -> Rounding:
        """What gives other files' copies of this one's points the same coordinates to the last bit."""
        scaling = getattr(self.first.layout, "scaling", None)

        return scaling.snap if scaling else np.asarray

    def output_bytes(self) -> int:
        """A generous size for the output."""
        return self._output.estimate_bytes(self.first, self.count, self._settings.added_fields)

    def reserve(self, bytes_a_point: int) -> None:
        if isinstance(self.store, DiskStore):
            check_space(self._task, self.output_bytes(), self.store, self.count * bytes_a_point)

    def prepare(self) -> None:
        if self._samples:
            corners, sample = np.concatenate(self._corners or [np.zeros((1, 3))]), np.concatenate(self._samples)
            self.bounds = np.array([corners.min(axis=0), corners.max(axis=0)])
            self._output = io.prepare(self._task.output, self.first, self.bounds, self._settings.widen, sample)

    def round(self, points: np.ndarray) -> np.ndarray:
        return self._output.round(points)

    def write(self, moves: Iterator[Moves], tiler: Tiler) -> Summary:
        task, totals, collector = self._task, Totals(self.count), Collector(self._settings.surveyed)
        record = run_record(self._denoiser, self._settings)
        written = self._output.write(recorded(self._counted(chunk, totals, collector), record) for chunk in moves)
        evidence = collector.evidence()
        unit = self.first.crs.unit if self.first.crs else "metre" if self._source.format.name == "E57" else None
        return Summary(
            input=str(task.input),
            output=str(task.output),
            report=str(task.report) if task.report else None,
            model=self._denoiser.model,
            device=self._denoiser.runner.place,
            unit=unit,
            written=written.count,
            tiles=tiler.tiles,
            resumed_tiles=tiler.resumed,
            seconds=time.perf_counter() - self._started,
            dropped=written.dropped,
            notes=(
                *[BATCH] * isinstance(tiler, BatchTiler),
                *notes(totals, self.first, self._output, written, self._settings),
                *wording.notes(evidence, unit),
            ),
            earlier_runs=len(earlier_runs(self.first)),
            evidence=evidence,
            **totals.figures(),
        )

    def write_report(self, summary: Summary) -> None:
        """Write the page, if one was asked for."""
        task = self._task
        if task.report and self.sampler:
            said = summary.unit, summary.facts(), summary.notes, summary.typical_move, summary.evidence
            report.write_report(task.report, self.sampler, task.input.name, *said)

    def _counted(self, moves: Moves, totals: Totals, collector: Collector) -> Cloud:
        totals.add(moves)
        cloud, surface = moves.chunk.cloud, np.zeros(len(moves.chunk.cloud), bool)
        # What counts as a surface does not depend on the classes that were chosen to move.
        surface[(moves.chunk if self._settings.classes is None else Selection(cloud, Controls())).rows] = True
        discarded = moves.outliers() & (self._settings.outliers != "keep")
        collector.add(cloud, moves.chunk.spread(moves.after, cloud.points), surface, discarded)
        if self.sampler:
            self.sampler.add_moves(moves)
        return moves.cloud(self._output.flag)

    def _check_unchanged(self) -> None:
        if stamp(self._task.input) != self._stamp:
            raise InputError(f"{self._task.input}: changed while it was being denoised")
