"""The shape generator's figures in docs/results.md.

python benchmarks/mvdd.py sample maps.npz   # 794 shapes, so best on a GPU
python benchmarks/mvdd.py score maps.npz
python benchmarks/mvdd.py sheet docs/images/mvdd-samples.jpg
python benchmarks/mvdd.py speed
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace

import click
import numpy as np
import torch
from scipy.ndimage import distance_transform_edt

from scoredenoise.cameras import Pinhole, to_world
from scoredenoise.metrics import chamfer, compare_sets, distance_matrix
from scoredenoise.mvdd.completion import Observation
from scoredenoise.mvdd.fusion import confirmations
from scoredenoise.mvdd.generation import generate
from scoredenoise.mvdd.model import Model, Sampling
from scoredenoise.mvdd.plotting import plot_sheet
from scoredenoise.mvdd.rendering import random_viewpoint, render
from scoredenoise.mvdd.rigs import BACKGROUND, THRESHOLD, VIEWS, fixed_rig
from scoredenoise.mvdd.shape import to_points
from scoredenoise.mvdd.sources import Families, shape_rng
from scoredenoise.mvdd.views import Views
from scoredenoise.shapes.families import FAMILIES, random_member
from scoredenoise.shapes.raycast import RayCaster
from scoredenoise.shapes.sampling import sample_surface

TRAINING_SEED, TRAINING_SHAPES = 0, 24_000
COUNTS = {"chair": 300, "table": 100, "airplane": 100}
COMPLETIONS, ABLATED, EMD_SHAPES = 50, 48, 100
ABLATIONS = {
    "no attention": {"fusion": False, "epipolar_attention": False, "global_attention": False},
    "global attention": {"fusion": False, "epipolar_attention": False},
    "global and epipolar attention": {"fusion": False},
}
GRID, SHORTLIST = 20, 24


def held_out(family, index, seed):
    """A mesh, and its generator. No training shape has a seed above 0."""
    rng = np.random.default_rng([seed, list(FAMILIES).index(family), index])
    return random_member(family, rng), rng


def photograph(family, index, seed):
    """A held-out mesh, the pose of a 320 x 320 camera, and what that sees."""
    mesh, rng = held_out(family, index, seed)
    pose = random_viewpoint(rng)
    camera = Pinhole.from_fov(320, 320, 2 * np.degrees(np.arctan(1.25 / np.sqrt(np.sum(pose[:3, 3] ** 2) - 1))))
    return mesh, pose, Observation.of(RayCaster(mesh).depth(camera, pose), camera)


def draw(model, rigs, category, seed, sampling, given=None):
    """Maps (N, V, S, S), with a flat background so that they compress."""
    seeds, size = [(seed, index) for index in range(len(rigs))], 100 if model.device.type == "cuda" else 1
    parts = [slice(start, start + size) for start in range(0, len(rigs), size)]
    firsts = [None if given is None else given[part] for part in parts]
    batches = zip(parts, firsts, strict=True)
    maps = np.concatenate([model.sample(rigs[p], [category] * len(rigs[p]), seeds[p], sampling, f) for p, f in batches])
    return np.where(maps > THRESHOLD, maps, BACKGROUND).astype(np.float16)


def cloud(maps, count=2048):
    return np.random.default_rng(0).permutation(to_points(maps, fixed_rig()))[:count]


def rendered(mesh, size):
    return render(RayCaster(mesh), fixed_rig(), size)


def thinned(points):
    """One point in each cell of 0.02 radii, so that a dense part does not outvote the rest."""
    return points[np.unique(np.floor(points / 0.02) @ [1, 1e3, 1e6], return_index=True)[1]]


def histogram(points):
    return np.histogramdd(points.clip(-1, 1), GRID, [(-1, 1)] * 3)[0].astype(np.float32).ravel() / len(points)


def squared_field(counts):
    return distance_transform_edt(counts.reshape([GRID] * 3) == 0).astype(np.float32).ravel() ** 2


class TrainingSet:
    """The training shapes of one family. A search shortlists by CD on a coarse grid, then measures exactly."""

    def __init__(self, family):
        source = Families()
        indices = [i for i in range(TRAINING_SHAPES) if source.categories[source.category(i)] == family]
        self.meshes = [source.mesh(i, shape_rng(TRAINING_SEED, i)) for i in indices]
        self.counts = np.stack([histogram(surface(mesh, 4096)) for mesh in self.meshes])
        self.fields = np.stack([squared_field(counts) for counts in self.counts])

    def shortlist(self, points, whole):
        counts = histogram(points)
        scores = self.fields @ counts + self.counts @ squared_field(counts) * (1 if whole else 0.05)
        return [self.meshes[i] for i in np.argsort(scores)[:SHORTLIST]]

    def distance(self, points, size):
        """CD to the nearest training shape, as the fixed rig sees it."""
        return distance_matrix([points], [cloud(rendered(m, size)) for m in self.shortlist(points, True)]).min()

    def retrieve(self, seen, pose):
        """The shape that looks most like the photograph from the same pose."""
        camera = Pinhole.from_fov(80, 80, 2 * np.degrees(np.arctan(seen.camera.width / 2 / seen.camera.fx)))
        target = thinned(to_world(seen.points, pose))

        def difference(mesh):
            depth = RayCaster(mesh).depth(camera, pose)
            hit = np.isfinite(depth)
            return chamfer(to_world(camera.rays()[hit] * depth[hit, None], pose), target)

        return min(self.shortlist(target, False), key=difference)


def surface(mesh, count=20_000):
    return sample_surface(mesh, count, np.random.default_rng(0), "random")[0]


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def set_row(name, samples, references, metric="cd"):
    scores = compare_sets(samples, references, metric)
    row(name, len(samples), f"{scores.nna:.1%}", f"{scores.cov:.1%}", f"{1e3 * scores.mmd:.2f}")


def score_generation(maps, seed):
    row("Set", "Shapes", "1-NNA", "COV", "MMD x 1000")
    for family in FAMILIES:
        count, size = len(maps[family]), maps[family].shape[-1]
        samples = [cloud(each) for each in maps[family]]
        real = [cloud(rendered(held_out(family, i, seed)[0], size)) for i in range(2 * count)]
        set_row(f"{family}, generated", samples, real[:count])
        set_row(f"{family}, other held-out shapes", real[count:], real[:count])
        if family == "chair":
            few = [[points[:512] for points in clouds[:EMD_SHAPES]] for clouds in (samples, real)]
            set_row("chair, generated, EMD on 512 points", *few, "emd")


def score_novelty(maps, seed):
    training, size = TrainingSet("chair"), maps["chair"].shape[-1]
    sets = {
        "generated": maps["chair"][:100],
        "held out": [rendered(held_out("chair", i, seed)[0], size) for i in range(100)],
    }
    row("CD x 1000 to the nearest training chair", "Least", "Median", "Mean")
    for name, shapes in sets.items():
        distances = 1e3 * np.array([training.distance(cloud(each), size) for each in shapes])
        row(name, *(f"{statistic(distances):.2f}" for statistic in (np.min, np.median, np.mean)))


def score_completion(maps, seed):
    row("CD x 1000", "Single view", "Completed", "Retrieved", "True maps", "Ratio of means", "Shapes halved")
    for family in FAMILIES:
        training, errors = TrainingSet(family), []
        for index, sampled in enumerate(maps[f"completed {family}"]):
            mesh, pose, seen = photograph(family, index, seed + 1)
            true = render(RayCaster(mesh), seen.placement.rig, sampled.shape[-1], pose @ seen.placement.matrix)
            single, ours, best = (
                to_world(points, pose)
                for points in (seen.points, seen.completed(sampled, None).points, seen.completed(true, None).points)
            )
            retrieved = np.concatenate([single, surface(training.retrieve(seen, pose))])
            truth = thinned(surface(mesh))
            errors.append([1e3 * chamfer(thinned(points), truth) for points in (single, ours, retrieved, best)])
        means, halved = np.mean(errors, axis=0), np.mean([ours < single / 2 for single, ours, *_ in errors])
        row(family, *(f"{mean:.2f}" for mean in means), f"{means[1] / means[0]:.2f}", f"{halved:.0%}")


def agreement(maps):
    """The shares of points that another view confirms and that one sees through, and the median gap where confirmed."""
    maps = torch.tensor(maps[None], dtype=torch.float32)
    confirms, seen = confirmations(maps, Views.of([fixed_rig()], maps.device))
    foreground, others = (maps > THRESHOLD).flatten(2), ~torch.eye(VIEWS, dtype=torch.bool)[..., None]
    through = (others & (~seen.found | (seen.smooth & (seen.gap > 0.06)))).any(1)
    shares = [float(flags[foreground].float().mean()) for flags in (confirms.any(1), through)]
    return [*shares, float(seen.gap[confirms & seen.smooth].abs().median())]


def score_agreement(maps, seed):
    real = [rendered(held_out("chair", i, seed)[0], maps["chair"].shape[-1]) for i in range(ABLATED)]
    sets = {name: maps[name] for name in ABLATIONS} | {"and fusion": maps["chair"][:ABLATED], "rendered chairs": real}
    row("Chairs", "Confirmed", "Seen through", "Gap x 1000")
    for name, shapes in sets.items():
        confirmed, through, gap = np.mean([agreement(each) for each in shapes], axis=0)
        row(name, f"{confirmed:.1%}", f"{through:.1%}", f"{1e3 * gap:.1f}")


SCORES = {
    "generation": score_generation,
    "novelty": score_novelty,
    "completion": score_completion,
    "agreement": score_agreement,
}


@click.group(help=__doc__)
def main():
    pass


@main.command()
@click.argument("path")
@click.option("--model", "weights", default="mvdd")
@click.option("--seed", type=click.IntRange(min=1), default=1)
def sample(path, weights, seed):
    """Sample every map that the scores need."""
    model, sampling, rig, maps = Model(weights), Sampling(), fixed_rig(), {}
    for family, count in COUNTS.items():
        maps[family] = draw(model, [rig] * count, family, seed, sampling)
        seen = [photograph(family, index, seed + 1)[2] for index in range(COMPLETIONS)]
        given = np.stack([each.first_view(model.size) for each in seen])
        maps[f"completed {family}"] = draw(model, [each.placement.rig for each in seen], None, seed, sampling, given)
    for name, switches in ABLATIONS.items():
        maps[name] = draw(model, [rig] * ABLATED, "chair", seed, replace(sampling, **switches))
    np.savez_compressed(path, seed=seed, **maps)


@main.command()
@click.argument("path")
@click.option("--only", type=click.Choice(list(SCORES)), multiple=True)
def score(path, only):
    """Print the tables."""
    maps = dict(np.load(path))
    for name in only or SCORES:
        SCORES[name](maps, int(maps["seed"]))
        print()


@main.command()
@click.argument("path")
def sheet(path):
    """Draw the first 16 shapes of the default seed."""
    plot_sheet(generate(16), path)


@main.command()
def speed():
    """Time the command for one shape on the CPU, from start to exit."""
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            command = [sys.executable, "-m", "scoredenoise", "generate", "--device", "cpu", "-o", folder]
            subprocess.run(command, check=True, capture_output=True)
            print(f"{time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
