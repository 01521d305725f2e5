"""Draw the README's picture from the sample cloud: python docs/images/before_after.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import scoredenoise
from scoredenoise.cameras import look_at, to_camera

HERE = Path(__file__).parent
cloud = scoredenoise.read(HERE.parents[1] / "examples" / "noisy.ply")
colours = np.column_stack([cloud.fields[name] for name in ("red", "green", "blue")]) / 255
pose = look_at((1.2, -3, 0.8), (0, 0, 0), (0, 0, 1))
figure = Figure((12, 3.3), dpi=110, layout="constrained")
axes = figure.subplots(1, 4, width_ratios=(3, 3, 1.4, 1.4))
for index, (title, points) in enumerate([("Before", cloud.points), ("After", scoredenoise.denoise(cloud.points))]):
    x, y, depth = to_camera(points, pose).T
    cut = np.abs(points[:, 0] - np.quantile(cloud.points[:, 0], 0.3)) < 0.02
    order = np.argsort(-depth)
    axes[index].scatter(x[order], -y[order], 2.5, colours[order], lw=0)
    axes[index + 2].scatter(*points[cut, 1:].T, 5, colours[cut], lw=0)
    axes[index].set_title(title)
    axes[index + 2].set_title(f"{title}, a slice")
for axis in axes:
    axis.set_aspect("equal", "datalim")
    axis.axis("off")
figure.savefig(HERE / "before_after.png")
