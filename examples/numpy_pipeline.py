"""Denoise a NumPy array, and measure the result against the true surface."""

import numpy as np

import scoredenoise

rng = np.random.default_rng(0)
directions = rng.normal(size=(10_000, 3))
sphere = directions / np.linalg.norm(directions, axis=1, keepdims=True)
intensity = rng.random(len(sphere))
noisy = np.column_stack([sphere + rng.normal(0, 0.02, sphere.shape), intensity])

denoised = scoredenoise.denoise(noisy)  # (N, 4): row i is still row i, and the intensity is untouched.

for name, points in [("before", noisy), ("after", denoised)]:
    print(f"{name}: {np.abs(np.linalg.norm(points[:, :3], axis=1) - 1).mean():.4f} from the sphere")
