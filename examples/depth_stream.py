"""Denoise a stream of depth frames, with the model loaded once."""

import numpy as np

from scoredenoise import Denoiser
from scoredenoise.cameras import Pinhole

camera = Pinhole.from_fov(width=160, height=120, degrees=60)


def frames():
    """Stands in for a camera that nears a slanted wall. Yields measured and true depths, with 0 for no return."""
    rng = np.random.default_rng(0)
    for distance in (2.0, 1.8, 1.6):
        true = distance / (1 - 0.4 * camera.rays()[..., 0])
        yield np.where(rng.random(true.shape) < 0.02, 0, true + rng.normal(0, 0.003 * true**2)), true


denoiser = Denoiser("fast")
for depth, true in frames():
    denoised = denoiser.depth(depth, camera)
    before, after = (1000 * np.abs(image - true)[depth > 0].mean() for image in (depth, denoised))
    print(f"before: {before:.1f} mm, after: {after:.1f} mm")
