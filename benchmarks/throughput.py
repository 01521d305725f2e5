"""Time both models beside the classical filters, on the CPU: python benchmarks/throughput.py DIR

DIR holds real/ and scans/. It needs Open3D and opencv-python-headless.
"""

import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import open3d
import torch
from clouds import noisy_torus
from real_scans import frame_points
from scipy.spatial import KDTree
from tables import markdown
from timing import median_seconds

import scoredenoise
from scoredenoise.cloud import is_point

MODELS = {f"`{name}`": scoredenoise.Denoiser(name, "cpu") for name in ("default", "fast")}
NEIGHBOURS, WIDTH = 30, 17


def real_clouds(data):
    frame = frame_points(np.load(data / "real" / "kinect-a.npz"))
    yield "A Kinect frame, as a list", frame[frame[..., 2] > 0]
    yield "30 merged frames", np.load(data / "real" / "merged-30-frames.npz")["points"].astype(float)
    files = {"A Velodyne sweep": "kitti_000000.bin", "A street": "RueMadame_28.xyz", "Airborne": "autzen_trim.laz"}
    for name, file in files.items():
        points = scoredenoise.read(data / "scans" / file).points
        yield name, points[is_point(points)]


def beside_mls(points):
    """The seconds of Open3D's two MLS filters, and then of the models."""
    radius = 1.5 * np.median(KDTree(points).query(points[::50], NEIGHBOURS)[0][:, -1])
    legacy = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    calls = {
        "tensor": partial(open3d.t.geometry.PointCloud(points).smooth_mls, radius, NEIGHBOURS),
        "legacy": partial(legacy.smooth_mls, open3d.geometry.KDTreeSearchParamHybrid(radius, NEIGHBOURS)),
    } | {name: partial(denoiser, points) for name, denoiser in MODELS.items()}
    return np.array([*median_seconds(calls, 1 if len(points) > 1e6 else 3 if len(points) > 1e4 else 51).values()])


def clouds(data):
    def row(name, count, rates):
        return [name, count, f"{rates[0]:.0f}", *(f"{rate:.0f} ({rates[0] / rate:.2f})" for rate in rates[1:])]

    def timed(named):
        return [(name, f"{len(points):,}", len(points) / beside_mls(points) / 1000) for name, points in named]

    real = timed(real_clouds(data))
    mean = "Geometric mean", "", np.exp(np.log([rates for *_, rates in real]).mean(0))
    tori = timed(("A noisy torus", noisy_torus(count).astype(float)) for count in (1000, 50_000, 2_000_000))
    return markdown(["Cloud", "Points", "MLS", "Legacy MLS", *MODELS], [row(*each) for each in (*real, mean, *tori)])


def frame(data):
    case = np.load(data / "real" / "kinect-a.npz")
    depth, intrinsics = case["depth"], case["intrinsics"]
    inverse = np.where(depth > 0, 1000 / np.maximum(depth, 1), 0).astype("f4")
    calls = {"Bilateral": partial(cv2.bilateralFilter, inverse, WIDTH, 0.012, 4)}
    times = median_seconds(calls | {name: partial(d.depth, depth, intrinsics) for name, d in MODELS.items()}, 5)
    cells = [f"{1000 * seconds:.0f} ({seconds / times['Bilateral']:.0f})" for seconds in times.values()]
    return markdown(["Milliseconds", *times], [["A Kinect frame", *cells]])


def ratios():
    whole, batch, threads = (
        noisy_torus(65_536),
        np.stack([noisy_torus(1024, n) for n in range(64)]),
        torch.get_num_threads(),
    )

    def on(count, denoiser, points):
        torch.set_num_threads(count)
        denoiser(points)

    rows = []
    for name, denoiser in MODELS.items():
        calls = {"batch": (threads, batch), "one": (1, whole), "all": (threads, whole)}
        times = median_seconds({k: partial(on, count, denoiser, points) for k, (count, points) in calls.items()}, 5)
        rows.append([name, *(f"{times[kind] / times['all']:.2f}" for kind in ("batch", "one"))])
    return markdown(["Time, over that of 65,536 points", "64 clouds of 1,024", "On one thread"], rows)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for table in partial(clouds, folder), partial(frame, folder), ratios:
        print(table(), end="\n\n", flush=True)
