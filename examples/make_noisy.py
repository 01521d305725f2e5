"""Make noisy.ply, the sample cloud: one of the package's procedural shapes, coloured by position."""

import numpy as np

import scoredenoise
from scoredenoise.shapes.procedural import random_shape
from scoredenoise.shapes.sampling import sample_surface

rng = np.random.default_rng(4)
clean, _ = sample_surface(random_shape(rng, "beast"), 18_000, rng)
colours = (40 + 200 * (clean - clean.min(axis=0)) / np.ptp(clean, axis=0)).astype(np.uint8)
noisy = clean + rng.normal(0, 0.015, clean.shape)
fields = dict(zip(("red", "green", "blue"), colours.T, strict=True))
scoredenoise.write("noisy.ply", scoredenoise.Cloud(noisy, fields))
