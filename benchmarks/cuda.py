"""Check CUDA against the CPU, and time it through the API: python benchmarks/cuda.py"""

import time
from importlib.util import find_spec

import numpy as np
import torch
from clouds import depth_frame, noisy_torus

from scoredenoise import Denoiser
from scoredenoise.ops.neighbours import SEARCHES, spatial_order


def milliseconds(function, *args, repeats=9, **options):
    """The median, after one call that compiles."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        function(*args, **options)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * np.median(times[1:])


def check(model):
    points = noisy_torus(50_000)
    cpu, denoiser = Denoiser(model, "cpu").run(points), Denoiser(model, "cuda")
    gaps = np.linalg.norm(denoiser(points) - cpu.points, axis=1) / cpu.spacing
    repeatable = np.array_equal(denoiser(points), denoiser(points))
    print(f"{model}: 99.9% within {np.quantile(gaps, 0.999):.1e} spacings of the CPU's; repeatable: {repeatable}")
    if np.quantile(gaps, 0.999) > 0.01 or not repeatable:
        raise SystemExit("CUDA gives another result")


def time_model(model):
    denoiser = Denoiser(model, "cuda")
    for count in 1_000, 50_000, 1_000_000, 5_000_000:
        torch.cuda.reset_peak_memory_stats()
        taken = milliseconds(denoiser, noisy_torus(count), repeats=1 if count > 1e6 else 5)
        memory = torch.cuda.max_memory_allocated() / 1e9
        print(f"{model}, {count:,} points: {taken:.1f} ms, {count / taken / 1000:.2f}M points/s, {memory:.2f} GB")
    frame = depth_frame()
    along_rays = milliseconds(denoiser, frame, sensor=(0, 0, 0))
    print(f"{model}, 640 x 480: {milliseconds(denoiser, frame):.1f} ms, or {along_rays:.1f} ms along rays")


def time_search():
    rng = np.random.default_rng(0)
    for name in ["builtin"] + ["torch-cluster"] * (find_spec("torch_cluster") is not None):
        for count in 100_000, 1_000_000:
            uneven = rng.normal(size=(count, 3)) * 10 ** rng.uniform(-3, 3, (count, 1))
            for kind, cloud in ("surface", noisy_torus(count)), ("uneven", uneven):
                points = torch.from_numpy(cloud).cuda().double()
                ordered = points[spatial_order(points)]
                sorting, search = (
                    milliseconds(spatial_order, points),
                    milliseconds(SEARCHES[name], ordered, ordered, 20),
                )
                print(
                    f"{name} search, 20 of {count:,} {kind} points: {search:.1f} ms after {sorting:.1f} ms of sorting"
                )


if __name__ == "__main__":
    if not torch.cuda.is_available():
        raise SystemExit("this benchmark needs a CUDA device")
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    for model in "default", "fast":
        check(model)
        time_model(model)
    time_search()
