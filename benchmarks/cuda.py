"""Check CUDA against the CPU, and time it through the API: python benchmarks/cuda.py"""

import numpy as np
import torch
from clouds import depth_frame, noisy_torus
from search import compare_searches
from timing import median_seconds

from scoredenoise import Denoiser


def milliseconds(function, *args, repeats=9, **options):
    """A call that returns a NumPy array has waited for the device."""
    return 1000 * median_seconds({"": lambda: function(*args, **options)}, repeats)[""]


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


if __name__ == "__main__":
    if not torch.cuda.is_available():
        raise SystemExit("this benchmark needs a CUDA device")
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    for model in "default", "fast":
        check(model)
        time_model(model)
    compare_searches("cuda")
