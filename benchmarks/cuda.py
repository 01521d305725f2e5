"""Check all of the CUDA path against the CPU, and time it, in five minutes: python benchmarks/cuda.py [PART ...]

`--rehearse` needs no GPU: it runs every part at tiny sizes, with the plain torch code on the CPU in the card's place.
"""

import tempfile
import time
import traceback
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import torch
from clouds import chair_depth, noisy_torus, resized
from search import compare_searches
from timing import median_seconds

from scoredenoise import Denoiser, devices, mvdd
from scoredenoise.cameras import Pinhole
from scoredenoise.model.files import load_network
from scoredenoise.mvdd.rigs import fixed_rig
from scoredenoise.ops import backends
from scoredenoise.ops.neighbours import search, spatial_order
from scoredenoise.shapes.scanner import CAMPAIGNS
from scoredenoise.training.batches import Batches
from scoredenoise.training.corpus import Corpus, load_patches
from scoredenoise.training.denoiser import train
from scoredenoise.training.losses import supervised_loss
from scoredenoise.training.objectives import Objective
from scoredenoise.training.options import Training

MODELS = "default", "fast"
LAST_START = 270
"""Seconds after which no other part starts."""


class Trial:
    """The device under test, and what has failed on it."""

    def __init__(self, rehearsal, folder):
        self.rehearsal, self.folder, self.failures = rehearsal, folder, []
        self.device = devices.resolve_device("cpu" if rehearsal else "cuda")

    def size(self, full, tiny):
        return tiny if self.rehearsal else full

    def both(self, work):
        """`work(device)` on the CPU, and on the device."""
        with self.on_device():
            found = work(self.device)
        return work(torch.device("cpu")), found

    def on_device(self):
        return patch.object(backends, "on_numba", (lambda tensor: False) if self.rehearsal else backends.on_numba)

    def without_triton(self):
        return patch.dict(backends._TRITON_WORKS, {self.device.index: False})

    def check(self, label, passed):
        print(f"  {'ok' if passed else 'FAILED'}: {label}", flush=True)
        self.failures += [] if passed else [label]

    def agree(self, label, expected, found, spacing):
        """A few points may differ more, where rounding tips a choice of scale."""
        gaps = np.linalg.norm(np.reshape(found - expected, (-1, 3)), axis=1) / np.nanmedian(spacing)
        most, worst = np.quantile(gaps, 0.99), gaps.max()
        self.check(f"{label}: 99% within {most:.1e} spacings, all within {worst:.1e}", most < 0.01)

    def milliseconds(self, function, repeats=5):
        """A call that returns a NumPy array has waited for the device."""
        return 1000 * median_seconds({"": function}, self.size(repeats, 0))[""]


@cache
def scan(campaign, count):
    return resized(CAMPAIGNS[campaign](np.random.default_rng(0)).noisy, count)


def frame(width):
    """A wavy wall behind a box, with holes, and its camera."""
    camera, rng = Pinhole.from_fov(width, width * 3 // 4, 60), np.random.default_rng(0)
    down, right = np.indices((camera.height, width)) / width
    box = np.maximum(abs(right - 0.5), abs(down - 0.4)) < 0.15
    depth = 2 + 0.2 * np.sin(10 * right) * np.cos(8 * down) - 0.6 * box
    return (rng.normal(depth, 3 / width) * (rng.random(depth.shape) > 0.02)).astype(np.float32), camera


def kernels(trial):
    if not trial.rehearsal:
        trial.check("Triton runs", backends.has_triton(trial.device))
    rng, count = np.random.default_rng(0), trial.size(100_001, 301)
    points = torch.from_numpy(rng.normal(size=(count, 3)) * 10 ** rng.uniform(-3, 3, (count, 1)))
    points = points[spatial_order(points)]
    for k in 1, 6, 16, 20:
        cpu, found = (search(cloud, cloud[::3], k).distance.cpu() for cloud in (points, points.to(trial.device)))
        trial.check(f"{k} neighbours, over six decades of scale", torch.allclose(found, cpu, rtol=1e-4, atol=0))


def scans(trial):
    for campaign in trial.size(("rings", "profiles", "tripod", "merged"), ("profiles",)):
        for model in MODELS:
            _compare(trial, f"{model}, {campaign}", model, scan(campaign, trial.size(50_000, 1000)))


def _compare(trial, label, model, points, tile_points=None):
    def run(device):
        return Denoiser(model, device, tile_points=tile_points).run(points, normals=True, not_degrees=True)

    cpu, found = trial.both(run)
    trial.agree(label, cpu.shifts, found.shifts, cpu.spacing)
    alike = (cpu.outliers == found.outliers) & (cpu.left_alone == found.left_alone)
    alike &= np.isclose(cpu.uncertainty, found.uncertainty, rtol=0.05, atol=0, equal_nan=True)
    alike &= (abs((cpu.normals * found.normals).sum(1)) > 0.99) | ~cpu.normals.any(1)
    trial.check(f"{label}: {alike.mean():.2%} have the same flags, uncertainty and normal", alike.mean() > 0.98)
    with trial.on_device():
        trial.check(f"{label}: the same bits again", np.array_equal(run(trial.device).points, found.points))


def inputs(trial):
    cloud = noisy_torus(trial.size(30_000, 1500))
    odd = np.concatenate([cloud, cloud[:50], [[1e3, 0, 0]]]) + 5e5
    _compare(trial, "map coordinates, copies and a stray, in tiles", "fast", odd, len(odd) * 2 // 3)
    depth, camera = frame(trial.size(640, 48))
    for model in MODELS:
        depths = trial.both(lambda device, model=model: Denoiser(model, device).depth(depth, camera))
        points = (np.nan_to_num(camera.back_project(image)) for image in depths)
        trial.agree(f"{model}, a depth frame", *points, 2 / camera.fx)

    denoiser, cpu = Denoiser("fast", trial.device), Denoiser("fast", "cpu").run(cloud)
    fields = trial.both(lambda device: Denoiser("fast", device).score_field(cloud)(cloud[::3]))
    trial.agree("the score field", *fields, cpu.spacing)
    batch = np.stack([noisy_torus(len(cloud), seed) for seed in range(3)])
    with trial.on_device():
        found = denoiser(tensor := torch.from_numpy(batch).to(trial.device))
        trial.check("a tensor stays on its device", found.device == tensor.device)
        trial.agree("a batch", cpu.points, found[0].cpu().numpy(), cpu.spacing)
        for dtype in torch.float16, torch.bfloat16:
            with torch.autocast(trial.device.type, dtype):
                trial.check(f"autocast to {dtype} changes nothing", torch.equal(denoiser(tensor), found))
        with trial.without_triton():
            trial.agree("without Triton", cpu.points, denoiser(cloud), cpu.spacing)


def speed(trial):
    depth, camera = frame(trial.size(640, 48))
    for model in MODELS:
        denoiser = Denoiser(model, trial.device)
        for count in trial.size((1_000, 50_000, 1_000_000, 5_000_000), (1_000,)):
            for kind, points in ("a street scan", scan("profiles", count)), ("a torus", noisy_torus(count)):
                taken = trial.milliseconds(partial(denoiser, points, not_degrees=True), 1 if count > 1e6 else 3)
                print(f"  {model}, {count:,} points of {kind}: {taken:.1f} ms, {count / taken / 1000:.2f}M points/s")
        taken = trial.milliseconds(partial(denoiser.depth, depth, camera), 9)
        print(f"  {model}, a depth frame of {camera.width} x {camera.height}: {taken:.1f} ms")
    batch = np.stack([noisy_torus(trial.size(2048, 200), seed) for seed in range(trial.size(32, 2))])
    print(f"  fast, a batch of {batch.shape}: {trial.milliseconds(partial(denoiser, batch), 3):.1f} ms")


def memory(trial):
    if trial.rehearsal:
        print("  only a card has these counters")
        return
    denoiser, points = Denoiser("default", trial.device), noisy_torus(200_000)
    with trial.without_triton():
        _check_bytes(trial, "without Triton", partial(denoiser, points), len(points), devices.PLAIN_BYTES)
    peak = _check_bytes(trial, "with Triton", partial(denoiser, points), len(points), devices.TRITON_BYTES)
    whole = denoiser.run(points)
    with _memory_cap(trial.device, 0.8 * peak):
        pieces = denoiser.run(points)
    gap = np.median(np.linalg.norm(pieces.shifts - whole.shifts, axis=1) / whole.spacing)
    trial.check(f"out of memory, a tile is split: half of the points are within {gap:.1e} spacings", gap < 0.2)


def _check_bytes(trial, label, work, count, allowed):
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    work()
    peak = torch.cuda.max_memory_allocated() - before
    trial.check(f"{label}: {peak / count:,.0f} bytes a point; tiles allow {allowed:,}", peak / count < 1.1 * allowed)
    return peak


@contextmanager
def _memory_cap(device, spare):
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(device).total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + spare) / total, device)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, device)


def training(trial):
    size, cache = trial.size(1024, 256), trial.folder / "patches"
    patches = load_patches(Corpus(16, size, scans=False), cache, torch.device("cpu"))
    batch = Batches(patches, 2, 2).draw(torch.Generator().manual_seed(0))

    def gradient(device):
        network = load_network("fast").to(device)
        loss = supervised_loss(network, _moved(batch, device), patches=2, objective=Objective(), frozen=0)
        parts = torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
        return torch.cat([part.flatten() for part in parts]).cpu()

    cpu, found = trial.both(gradient)
    error = float((found - cpu).norm() / cpu.norm())
    trial.check(f"the gradient is within {error:.1e} of the CPU's", error < 0.02)

    options = Training(trial.size("default", "fast"), trial.size(300, 150), scenes=16, scans=False, patch_points=size)
    options = replace(options, cache=cache, batch=trial.size(4, 2))
    with trial.on_device():
        with trial.without_triton():
            first = _timed(trial, "without Triton", partial(train, options=replace(options, steps=1)))
        last = _timed(trial, "from a graph", partial(train, options=options))
        losses = first["validation_loss"], last["validation_loss"]
        trial.check("training takes the loss from {:.2f} to {:.2f}".format(*losses), losses[1] < losses[0])
        judge = Training(steps=trial.size(4, 1), init="fast", judge="tune", scenes=2, batch=1, cache=cache)
        _timed(trial, "the judge", partial(train, options=judge))


def _moved(value, device):
    if torch.is_tensor(value):
        return value.to(device)
    return getattr(value, "_make", list)(_moved(part, device) for part in value)


def _timed(trial, label, run):
    """A run that diverges raises."""
    row = run(trial.folder / label, device=str(trial.device))
    print(f"  {label}: {1000 * row['seconds'] / row['step']:.1f} ms a step", flush=True)
    return row


def diffusion(trial):
    models = {device: mvdd.Model(device=device) for device in (torch.device("cpu"), trial.device)}
    model, sampling = models[trial.device], mvdd.Sampling(steps=trial.size(32, 4))

    def maps(device):
        generator = torch.Generator().manual_seed(0)  # A card's own generator draws other numbers.

        def noise():
            return torch.randn(1, 8, model.size, model.size, generator=generator).to(device)

        with patch.object(models[device], "_noise", lambda seeds: noise):
            return models[device].sample([fixed_rig()], ["chair"], [(0,)], mvdd.Sampling(steps=4))

    cpu, found = trial.both(maps)
    error = abs(found - cpu).mean() / abs(cpu - np.median(cpu)).mean()
    trial.check(f"a shape's maps are within {error:.1e} of the CPU's, against their contrast", error < 0.08)
    for count in trial.size((1, 32), (1,)):
        taken = trial.milliseconds(partial(mvdd.generate, count, model=model, sampling=sampling), 1)
        print(f"  generating {count}: {taken / count:.0f} ms a shape")
    shape = mvdd.complete(*chair_depth(), model=model, sampling=sampling)
    added = len(shape.points) - shape.observed
    trial.check(f"completion adds {added:,} points", added > 500 and np.isfinite(shape.points).all())
    run = mvdd.Run(trial.size(40, 2), preset=trial.size("default", "tiny"), shapes=trial.size(8, 2))
    _timed(trial, "MVDD training", partial(mvdd.train, run=run))


def searches(trial):
    compare_searches(trial.device, trial.size((100_000, 1_000_000), (1_000,)))


PARTS = {part.__name__: part for part in (kernels, scans, inputs, speed, training, diffusion, memory, searches)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--rehearse", is_flag=True, help="Tiny sizes on the CPU. Its times mean nothing.")
def main(parts, rehearse):
    if not (rehearse or torch.cuda.is_available()):
        raise click.ClickException("this needs a CUDA device, or --rehearse")
    if rehearse:  # On several threads, the CPU scatters its sums in no fixed order, as a card does not.
        torch.set_num_threads(1)
    print("A rehearsal on the CPU" if rehearse else torch.cuda.get_device_name(), "with torch", torch.__version__)
    with tempfile.TemporaryDirectory() as folder:
        trial, started = Trial(rehearse, Path(folder)), time.perf_counter()
        for name in parts or PARTS:
            print(f"{name}, from {(seconds := time.perf_counter() - started):.0f} s", flush=True)
            if seconds > LAST_START and not rehearse:
                trial.check(f"no time was left for {name}: run it by name", False)
                continue
            try:
                PARTS[name](trial)
            except Exception as error:  # Time on a card is scarce, so the other parts still run.
                traceback.print_exc()
                trial.check(f"{name}: {error!r}"[:200], False)
    print(f"Done in {time.perf_counter() - started:.0f} s")
    if trial.failures:
        raise click.ClickException("\n  ".join(["these failed:", *trial.failures]))


if __name__ == "__main__":
    main()
