"""Draw a chair completed from a simulated frame: PYTHONPATH=benchmarks python docs/images/completion.py"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from rooms import CAMERA, room

from scoredenoise import mvdd
from scoredenoise.mvdd.plotting import draw_cloud
from scoredenoise.shapes.sampling import sample_surface

scene = room(1)
shape = mvdd.complete(scene.depth, CAMERA, mask=scene.mask)
truth = sample_surface(scene.chair, 6000, np.random.default_rng(0))[0]
truth = replace(shape, points=(truth - scene.pose[:3, 3]) @ scene.pose[:3, :3], observed=len(truth))

figure = Figure((12, 3.4), dpi=100, layout="constrained")
frame, *clouds = figure.subplots(1, 4, width_ratios=(4, 3, 3, 3))
frame.imshow(np.ma.masked_equal(scene.depth, 0), cmap="gray_r", vmin=0, vmax=6)
frame.contour(scene.mask, [0.5], colors="#4d99ff", linewidths=1.2)
frame.set_title("A depth frame and a mask")
frame.set_axis_off()
for axes, (title, cloud, azimuth) in zip(
    clouds,
    [("Measured and added", shape, 20), ("From the side", shape, 80), ("The true chair", truth, 80)],
    strict=True,
):
    draw_cloud(axes, cloud, azimuth)
    axes.set_title(title)
figure.savefig(Path(__file__).parent / "completion.jpg")
