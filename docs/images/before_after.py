"""Draw the README's picture from simulated scans: python docs/images/before_after.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import scoredenoise
from scoredenoise.shapes.scanner import CAMPAIGNS

# Each scene's seed, its title, and the half-thickness of its slice as a share of the width.
SCENES = {
    "merged": (2, "Merged depth frames", 0.01),
    "relief": (2, "A wall with conduits, depth stretched", 0.02),
    "forest": (1, "Airborne lidar: the trees stay", 0.025),
}
figure = Figure((12, 4.6), dpi=110, layout="constrained")
for axes, (scene, (seed, title, thickness)) in zip(figure.subplots(2, 3).T, SCENES.items(), strict=True):
    noisy = CAMPAIGNS[scene](np.random.default_rng([7, seed])).noisy
    middle = np.median(noisy, axis=0)
    frame = np.linalg.svd(noisy - middle, full_matrices=False)[2][[1, 0, 2]] if scene == "merged" else np.eye(3)
    frame = frame[[0, 2, 1]] if scene == "relief" else frame
    low, high = np.percentile((noisy - middle) @ frame[1], [2, 98])
    cut = np.abs((noisy - middle) @ frame[0]) < thickness * (high - low)
    for axis, points, colour, label in zip(
        axes, (noisy, scoredenoise.denoise(noisy)), ("#b4452f", "#1f5f8b"), (title, "Denoised"), strict=True
    ):
        axis.scatter(*(frame[1:] @ (points[cut] - middle).T), 2.5, colour, lw=0)
        axis.set_title(label)
        axis.axis("off")
    axes[1].sharex(axes[0])
    axes[1].sharey(axes[0])
figure.savefig(Path(__file__).parent / "before_after.png")
