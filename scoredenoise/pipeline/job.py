"""One file, from start to finish: read, denoise, read again and write. A small file is one chunk and one tile."""

import shutil
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from .. import io, report
from ..atomic import atomic_path
from ..cloud import Cloud
from ..denoiser import Denoiser
from ..denoiser.clouds import CloudInput, check_projected
from ..denoiser.directions import needs_normals, resolve
from ..denoiser.outcome import Outcome
from ..errors import InputError
from ..progress import Progress
from ..tiling import DiskStore, MemoryStore, Tiler
from . import workspace
from .chunks import Chunks
from .notes import notes
from .settings import Settings
from .summary import Summary, Tally
from .survey import Survey
from .tasks import Task


def run_job(task: Task, denoiser: Denoiser, settings: Settings, progress: Progress) -> Summary:
    """Denoise one file. Whatever can be refused is refused before the work."""
    started = time.perf_counter()
    task.check(settings.overwrite)
    if task.report:
        report.require_plotting()
    chunks = Chunks(task.input, settings.reading, denoiser.tile_points, progress)
    settings = _resolved(settings, chunks.first, io.prepare(task.output, chunks.first, widen=settings.widen))
    large = chunks.count > denoiser.tile_points
    with workspace.open_workspace(task, settings) if large else nullcontext() as store:
        job = _Job(task, denoiser, settings, chunks, store)
        output = job.read()
        job.tiler.run(denoiser.runner, progress)
        summary = job.summarise(output, job.write(output), started)
    if task.report and job.sampler:
        facts = summary.facts()
        report.write_report(
            task.report, job.sampler, title=task.input.name, unit=summary.unit, facts=facts, notes=summary.notes
        )
    return summary


def _resolved(settings: Settings, first: Cloud, output: io.Output) -> Settings:
    if not settings.not_degrees:
        check_projected(first)
    if settings.outliers == "remove" and first.faces is None:
        first.without(np.zeros(len(first), bool))  # Refuses now a file whose edges or lines would lose their ends.
    if output.rays_only:
        if settings.along not in (None, "ray") or settings.sensor is not None:
            raise InputError("a depth image holds only moves along its own rays; write a cloud, as with -o NAME.ply")
        settings = replace(settings, along="ray")
    return resolve(settings, CloudInput(first, settings).scene)


class _Job:
    """The state that the two passes share. With no store, everything stays in memory."""

    def __init__(
        self, task: Task, denoiser: Denoiser, settings: Settings, chunks: Chunks, store: DiskStore | None
    ) -> None:
        self.task, self.denoiser, self.settings, self.chunks, self.store = task, denoiser, settings, chunks, store
        self.tiler = Tiler(store or MemoryStore(), denoiser.tile_points, needs_normals(settings))
        self.tally = Tally(chunks.count)
        self.sampler = report.Sampler() if task.report else None
        # A kill leaves the partial output of a large file in the scratch folder, which the next run sweeps.
        self.staged = store.folder / f"to-{task.output.name}" if store else task.output

    def read(self) -> io.Output:
        """The first pass: hand the points to the tiler, and prepare the output."""
        task, settings, first, count = self.task, self.settings, self.chunks.first, self.chunks.count
        if self.store:
            size = workspace.output_bytes(task, first, count, settings)
            workspace.check_space(self.store, task, count * self.tiler.bytes_a_point, size)
        survey = Survey(count)
        for chunk in self.chunks.read("Reading"):
            scene = CloudInput(chunk, settings).scene
            survey.add(scene)
            self.tiler.add(scene.isotropic(scene.before))
        if first.crs is None and not settings.not_degrees:
            survey.check_not_degrees()
        if self.store:
            self.store.claim(workspace.fingerprint(task, survey.hash.hexdigest(), self.denoiser, settings))
        bounds = survey.bounds if len(first) < count else None
        return io.prepare(self.staged, first, bounds=bounds, widen=settings.widen)

    def write(self, output: io.Output) -> io.Written:
        """The second pass: put the estimates into the rows."""
        written = output.write(self._denoised(output))
        if self.store:
            with atomic_path(self.task.output) as scratch:
                shutil.move(self.staged, scratch)
        return written

    def _denoised(self, output: io.Output) -> Iterator[Cloud]:
        for chunk in self.chunks.read("Writing"):
            wrapped = CloudInput(chunk, self.settings, output.round, output.flag)
            scene = wrapped.scene
            outcome = Outcome(scene, self.tiler.take(len(scene.rows)), self.settings)
            self.tally.add(outcome)
            if self.sampler:
                self.sampler.add(scene.isotropic(scene.before), scene.isotropic(outcome.after))
            yield wrapped.output(outcome)

    def summarise(self, output: io.Output, written: io.Written, started: float) -> Summary:
        """What happened."""
        first = self.chunks.first
        figures: dict[str, Any] = {**self.tally.counts, **self.tally.lengths()}
        return Summary(
            input=str(self.task.input),
            output=str(self.task.output),
            report=str(self.task.report) if self.task.report else None,
            model=self.denoiser.model,
            device=self.denoiser.runner.place,
            unit=first.crs.unit if first.crs else None,
            along=str(self.settings.along),
            written=written.count,
            tiles=self.tiler.tiles,
            resumed_tiles=self.tiler.resumed,
            seconds=time.perf_counter() - started,
            dropped=written.dropped,
            notes=tuple(notes(self.tally, first, output, written, self.settings)),
            **figures,
        )
