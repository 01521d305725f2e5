"""Time both models beside Open3D's Taubin smoother, on the CPU: python benchmarks/throughput.py [CLOUD_FILE ...]"""

import sys
from pathlib import Path

import numpy as np
import torch
from clouds import noisy_torus
from timing import median_seconds

import scoredenoise

MODELS = "default", "fast"


def rates(count, functions, repeats):
    return {name: count / seconds for name, seconds in median_seconds(functions, repeats).items()}


def beside_taubin(label, points, repeats=5):
    import open3d

    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points.astype(float)))
    denoisers = {model: scoredenoise.Denoiser(model, "cpu") for model in MODELS}
    ours = {model: lambda denoiser=denoiser: denoiser(points) for model, denoiser in denoisers.items()}
    found = rates(len(points), {"Taubin": cloud.smooth_taubin} | ours, repeats)
    print(
        f"{label}: "
        + ", ".join(f"{name} {rate:,.0f}/s ({rate / found['Taubin']:.1f}x)" for name, rate in found.items())
    )


def thread_gain(points):
    threads = torch.get_num_threads()
    for model in MODELS:
        denoiser = scoredenoise.Denoiser(model, "cpu")

        def on(count, denoiser=denoiser):
            torch.set_num_threads(count)
            denoiser(points)

        found = rates(len(points), {"one": lambda: on(1), "all": lambda: on(threads)}, 5)
        print(f"{model}: {threads} threads are {found['all'] / found['one']:.2f} times as fast as one")


if __name__ == "__main__":
    for count in 1_000, 50_000, 1_000_000:
        beside_taubin(f"{count:,} points", noisy_torus(count), 0 if count > 1e5 else 5 if count > 1e4 else 51)
    thread_gain(noisy_torus(50_000))
    for name in sys.argv[1:]:
        points = scoredenoise.read(name).points
        beside_taubin(Path(name).name, points[np.isfinite(points).all(1)], 2)
