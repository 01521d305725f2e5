"""Precision and recall of stray detection, beside Open3D's statistical filter: python benchmarks/outliers.py

Strays are uniform in the shape's bounding box, enlarged by a fifth. One that falls within three noise deviations plus
one spacing of the surface cannot be told from a noisy point by any method, and is not counted either way.
"""

import itertools

import click
import numpy as np
import open3d as o3d
from scipy.spatial import KDTree
from tables import markdown

from scoredenoise import Denoiser
from scoredenoise.shapes.procedural import random_shape
from scoredenoise.shapes.sampling import sample_surface

POINTS = 20_000
NOISE = 0.4  # local spacings
OPEN3D_SETTINGS = list(itertools.product((5, 10, 20, 50), (0.1, 0.25, 0.5, 1.0, 2.0, 3.0)))
USUAL = (20, 2.0)


def make_cloud(mesh, share, contrast, rng):
    """Points whose density falls `contrast` times along the shape, which are strays, and which count."""
    dense, _ = sample_surface(mesh, 20 * POINTS, rng, "random")
    position = dense[:, np.ptp(dense, axis=0).argmax()]
    weights = float(contrast) ** (-(position - position.min()) / np.ptp(position))
    weights /= weights.sum()
    spacing = np.sqrt(mesh.area / (POINTS * weights * len(dense)))
    rows = rng.choice(len(dense), POINTS, replace=False, p=weights)
    surface = dense[rows] + rng.normal(0, NOISE, (POINTS, 3)) * spacing[rows, None]
    low, high, pad = dense.min(axis=0), dense.max(axis=0), np.ptp(dense, axis=0) / 10
    strays = rng.uniform(low - pad, high + pad, (round(share * POINTS), 3))
    distance, nearest = KDTree(dense).query(strays, eps=0.05)
    counted = np.concatenate([np.ones(POINTS, bool), distance > (3 * NOISE + 1) * spacing[nearest]])
    return np.vstack([surface, strays]), np.arange(len(counted)) >= POINTS, counted


def open3d_flags(points, neighbours, ratio):
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))
    flags = np.ones(len(points), bool)
    flags[cloud.remove_statistical_outlier(neighbours, ratio)[1]] = False
    return flags


def scores(clouds, detect, *settings):
    """Precision, recall and F1, over all the clouds' counted points."""
    flags = np.concatenate([detect(points, *settings)[counted] for points, _, counted in clouds])
    truth = np.concatenate([stray[counted] for _, stray, counted in clouds])
    hits = (flags & truth).sum()
    return hits / max(flags.sum(), 1), hits / truth.sum(), 2 * hits / (flags.sum() + truth.sum())


def table(denoisers, shapes=5, seed=0):
    """The header and the rows of precision / recall / F1."""
    rng = np.random.default_rng([seed, 0x57A7])
    meshes = [random_shape(rng) for _ in range(shapes)]
    cases = {
        (contrast, share): [make_cloud(mesh, share, contrast, rng) for mesh in meshes]
        for contrast in (1, 10, 100)
        for share in (0.01, 0.05, 0.1)
    }
    found = {
        name: [scores(clouds, lambda points, run: run(points).outliers, denoiser.run) for clouds in cases.values()]
        for name, denoiser in denoisers.items()
    }
    peer = {pair: [scores(clouds, open3d_flags, *pair) for clouds in cases.values()] for pair in OPEN3D_SETTINGS}
    best = max(peer, key=lambda pair: np.mean(peer[pair], axis=0)[2])
    found |= {f"Open3D {USUAL}": peer[USUAL], f"Open3D {best}, the best of {len(peer)}": peer[best]}
    labels = [[str(contrast), f"{share:.0%}"] for contrast, share in cases] + [["Mean", ""]]
    columns = [[*rows, np.mean(rows, axis=0)] for rows in found.values()]
    return ["Density contrast", "Strays", *found], [
        [*label, *(" / ".join(f"{value:.2f}" for value in cell) for cell in cells)]
        for label, *cells in zip(labels, *columns, strict=True)
    ]


@click.command(help=__doc__)
@click.option("--shapes", default=5)
@click.option("--seed", default=0)
def main(shapes, seed):
    print("Precision / recall / F1\n")
    print(markdown(*table({model: Denoiser(model) for model in ("default", "fast")}, shapes, seed)))


if __name__ == "__main__":
    main()
