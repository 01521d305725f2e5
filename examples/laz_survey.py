"""Denoise the ground and buildings of a LAZ survey of any size: python laz_survey.py [SURVEY]."""

import sys

import laspy
import numpy as np

import scoredenoise


def make_survey(path):
    """A hillside in map coordinates, with 8 cm of noise and a hedge."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 40, (2, 20_000))
    hedge = np.abs(x - 20) < 1
    survey = laspy.create(point_format=6)
    survey.header.scales, survey.header.offsets = [0.001] * 3, [500_000, 5_400_000, 0]
    survey.x, survey.y = x + 500_000, y + 5_400_000
    survey.z = 100 + 2 * np.sin(y / 8) + rng.normal(0, 0.08, len(x)) + hedge * rng.uniform(0, 2, len(x))
    survey.classification = np.where(hedge, 4, 2)
    survey.write(path)
    return path


path = sys.argv[1] if len(sys.argv) > 1 else make_survey("hillside.laz")
summary = scoredenoise.denoise_file(path, classes=[2, 6], max_shift=0.2, outliers="flag")
print(summary.text())
