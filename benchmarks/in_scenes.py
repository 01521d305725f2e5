"""Completing chairs that a box partly hides, and meshing them: the figures in docs/results.md.

python benchmarks/in_scenes.py FOLDER [--count 50] [--seed 1]

FOLDER keeps the sampled maps, so a second run only scores. It needs Open3D.
"""

from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
from rooms import CAMERA, room
from scipy.spatial import KDTree
from tables import markdown

from scoredenoise import mvdd
from scoredenoise.cameras import to_world
from scoredenoise.metrics import chamfer
from scoredenoise.mvdd import completion
from scoredenoise.shapes.raycast import RayCaster
from scoredenoise.shapes.sampling import sample_surface

LEGS, NEAR, MARGIN, CELL = 0.3, 0.08, 0.02, 0.02
"""In metres: what is lower is a leg; a leg is found within; a point must be this far into empty space; `thinned`."""


def thinned(points):
    """One point in each cell, about a pixel of the maps wide, so that the dense measured part outvotes no other."""
    return points[np.unique(np.floor(points / CELL) @ [1, 1e4, 1e8], return_index=True)[1]]


def surface(mesh):
    return thinned(sample_surface(mesh, 100_000, np.random.default_rng(0), "random")[0])


def completed(path, model, depth, mask=None):
    """With no mask, a chair that the box cuts in two would be refused. It is completed anyway."""
    with patch.object(completion, "check_alone"):
        if not path.exists():
            np.save(path, mvdd.complete(depth, CAMERA, mask=mask, model=model).maps)
        return completion.Observation.of(depth, CAMERA, mask).completed(np.load(path), None)


def figures(scene, shape, truth):
    """CD x 1000, and the counts of: hidden points of legs, those found, added points, those in empty space."""
    points, legs = to_world(shape.points, scene.pose), truth[truth[:, 1] < LEGS]
    seen = to_world(legs, np.linalg.inv(scene.pose))
    legs = legs[CAMERA.look_up(RayCaster(scene.box).depth(CAMERA, scene.pose), seen) < seen[:, 2]]
    added = shape.points[shape.observed :]
    empty = (CAMERA.look_up(scene.exact, added) > added[:, 2] + MARGIN) | (points[shape.observed :, 1] < -MARGIN / 4)
    found = np.sum(KDTree(points).query(legs)[0] < NEAR)
    return 1e3 * chamfer(thinned(points), truth), len(legs), found, len(added), empty.sum()


def is_watertight(mesh):
    import open3d

    vectors = open3d.utility.Vector3dVector(mesh.vertices), open3d.utility.Vector3iVector(mesh.faces)
    return open3d.geometry.TriangleMesh(*vectors).is_watertight()


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.option("--count", default=50)
@click.option("--seed", type=click.IntRange(min=1), default=1)
@click.option("--sample-only", is_flag=True, help="Only fill the folder, as on a machine with a GPU and no Open3D.")
def main(folder, count, seed, sample_only):
    folder.mkdir(parents=True, exist_ok=True)
    model, results, meshes = mvdd.Model(), {"The masked image alone": [], "The scene and a mask": []}, []
    for index in range(count):
        scene = room(index, seed)
        alone = completed(folder / f"{seed}-{index}-alone.npy", model, scene.depth * scene.mask)
        shape = completed(folder / f"{seed}-{index}-scene.npy", model, scene.depth, scene.mask)
        if not sample_only:
            truth, mesh = surface(scene.chair), mvdd.to_mesh(shape)
            for rows, each in zip(results.values(), (alone, shape), strict=True):
                rows.append(figures(scene, each, truth))
            meshes.append([1e3 * chamfer(to_world(surface(mesh), scene.pose), truth), is_watertight(mesh)])
    if sample_only:
        return
    rows = []
    for name, values in results.items():
        (error, legs, found, added, empty), errors = np.mean(values, 0), np.array(values)[:, 0]
        spread = f"{error:.2f}", f"{np.median(errors):.2f}", f"{errors.max():.1f}"
        rows.append([name, *spread, f"{found / legs:.0%}", f"{empty / added:.2%}"])
    print(markdown(["From", "CD x 1000, m²", "Median", "Worst", "Hidden legs within 8 cm", "In empty space"], rows))
    ratios, (mean, closed) = np.array(meshes)[:, 0] / errors, np.mean(meshes, 0)
    print(
        f"\nMeshes: CD {mean:.2f}, {ratios.min():.2f} to {ratios.max():.2f} of their clouds'; {closed:.0%} watertight"
    )


if __name__ == "__main__":
    main()
