"""One file as a stream: read twice, in chunks if it is large, and written once."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from .. import io, report
from ..atomic import stamp, together
from ..cloud import Cloud, bounds_of, has_position
from ..denoiser import Controls, Denoiser
from ..denoiser.batches import BatchTiler
from ..denoiser.moves import Moves
from ..denoiser.run import Stream, denoise_stream
from ..denoiser.selection import Selection
from ..errors import InputError
from ..evidence import Collector, wording
from ..io.runs import earlier_runs, recorded
from ..progress import Progress
from ..tiling import MemoryStore, Tiler
from .record import run_record
from .scratch import check_space, open_scratch
from .settings import Settings
from .summary import BATCH, Summary, Totals, notes
from .tasks import Task

_MAX_ROWS = 400_000
_SAMPLE = 20_000


def run_task(task: Task, denoiser: Denoiser, settings: Settings, progress: Progress) -> Summary:
    """Denoise one file. Whatever can be refused is refused before the work."""
    task.check(settings)
    if task.report:
        report.require_plotting()
    with ExitStack() as cleanup, together(task.targets, task.input):
        stream = FileStream(task, denoiser, settings, progress, cleanup)
        summary = denoise_stream(stream, settings, denoiser.runner, denoiser.tile_points, progress)
        if task.report and stream.sampler:
            said = summary.unit, summary.facts(), summary.notes, summary.typical_move, summary.evidence
            report.write_report(task.report, stream.sampler, task.input.name, *said)
    return summary


class FileStream(Stream[Summary]):
    """A file that fits a tile is one chunk, and is read only once. So is a mesh, whose faces tie all rows together."""

    def __init__(
        self, task: Task, denoiser: Denoiser, settings: Settings, progress: Progress, cleanup: ExitStack
    ) -> None:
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
        self._output = io.prepare(task.output, self.first, widen=settings.widen)
        self.rays_only = self._output.rays_only
        self._scratch = cleanup.enter_context(open_scratch(task, denoiser, settings)) if large else None
        self.store = self._scratch or MemoryStore()
        self.sampler = report.Sampler() if task.report else None
        self._corners: list[np.ndarray] = []
        self._samples: list[np.ndarray] = []

    def read(self, stage: str) -> Iterator[Cloud]:
        if len(self.first) == self.count:
            yield self.first
            return
        done, measuring = 0, not self._samples
        self._check_unchanged()
        for chunk in self._source.chunks(self._rows):
            if measuring:
                self._corners += [bounds_of(chunk.points)] if has_position(chunk.points).any() else []
                self._samples.append(chunk.points[:: self.count // _SAMPLE + 1].copy())
            yield chunk
            done += len(chunk)
            self._progress(stage, done, self.count)
            self._check_unchanged()

    def reserve(self, bytes_a_point: int) -> None:
        if self._scratch:
            size = self._output.estimate_bytes(self.first, self.count, self._settings.added_fields)
            check_space(self._task, size, self._scratch, self.count * bytes_a_point)

    def prepare(self) -> None:
        if self._samples:
            corners, sample = np.concatenate(self._corners or [np.zeros((1, 3))]), np.concatenate(self._samples)
            bounds = np.array([corners.min(axis=0), corners.max(axis=0)])
            self._output = io.prepare(self._task.output, self.first, bounds, self._settings.widen, sample)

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
