"""The sections of docs/results.md that are about shapes. Each measures, and returns its paragraphs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import field_sections
import numpy as np
import trained
from published import GAUSSIAN, SUPPLEMENT, TABLE_6, TABLE_7
from scipy.spatial import KDTree
from tables import markdown

from scoredenoise import Denoiser
from scoredenoise.bench.data import Cell, Dataset
from scoredenoise.bench.running import NOISY, CellResult, run_cell
from scoredenoise.progress import Progress
from scoredenoise.shapes.sampling import sample_surface
from scoredenoise.shapes.scanner import SENSORS

COUNTS = (10_000, 50_000)
GRID = list(product(COUNTS, (1, 2, 3)))
COLUMNS = [f"{count // 1000}K {level}%" for count, level in GRID]
SENSOR_GRID = [(10_000, 1), (10_000, 2)]
DENSITIES = 10_000, 50_000, 200_000, 500_000, 2_000_000
EDGE_DEGREES = 40
VOLUMES = {
    "cube": lambda rng: rng.random((20_000, 3)),
    "Gaussian puff": lambda rng: rng.normal(size=(20_000, 3)),
    "clumps": lambda rng: rng.normal(rng.choice(rng.random((100, 3)), 20_000), 0.03),
    "layer, 7 points thick": lambda rng: rng.random((20_000, 3)) * (1, 1, (7**3 / 20_000) ** 0.5),
    "layer, 10 thick": lambda rng: rng.random((20_000, 3)) * (1, 1, (10**3 / 20_000) ** 0.5),
}


@dataclass
class Study:
    """The data and the models, each loaded when first needed."""

    data: Path
    runs: Path
    weights: dict[str, str]
    device: str | None
    shapes: int | None
    progress: Progress

    @cached_property
    def models(self) -> dict[str, Denoiser]:
        return {f"`{name}`": Denoiser(source, self.device) for name, source in self.weights.items()}

    @cached_property
    def punet(self) -> Dataset:
        return self._load("punet")

    @cached_property
    def validation(self) -> Dataset:
        return self._load("validation")

    def _load(self, name: str) -> Dataset:
        dataset = Dataset.load(self.data / name)
        dataset.meshes = dict(list(dataset.meshes.items())[: self.shapes])
        return dataset


def gaussian(study: Study) -> list[str]:
    cells = [Cell("gaussian", level, count) for count, level in GRID]
    results = [run_cell(study.punet, cell, study.models, progress=study.progress) for cell in cells]

    def ours(metric: str) -> list[list[str]]:
        return [[name, *_means(results, name, metric)] for name in (NOISY, *study.models)]

    return [
        f"On the {len(study.punet.meshes)} shapes of the PU-Net test set.",
        markdown(["CD", *COLUMNS], ours("cd") + [[name, *row.split()] for name, row in GAUSSIAN.items()]),
        "† Taken from project pages and summaries, not from the papers' own tables. The best figures are held by "
        "DSNet, PD-LTS, PD-Refiner, PD-Refiner, DSNet and SIMPC, in that order.",
        markdown(["P2M", *COLUMNS], ours("p2m")),
        markdown(["P2S", *COLUMNS], ours("p2s")),
    ]


def other(study: Study) -> list[str]:
    rows, wins, name = [], 0, "`default`"
    for noise, published in SUPPLEMENT.items():
        [[_, *ours]] = _cd_rows(study, study.punet, {name: study.models[name]}, noise)
        wins += sum(float(a) < float(b) for a, b in zip(ours, published.split(), strict=True))
        rows += [[f"{noise}, {name}", *ours], [f"{noise}, published", *published.split()]]
    return [
        f"On the {len(study.punet.meshes)} shapes of the PU-Net test set. The published figure is the lowest of the "
        "five methods in Tables 1 to 5 of Luo and Hu's supplement, whose own model trained on Gaussian noise alone. "
        f"{name} is lower in {wins} of {len(SUPPLEMENT) * len(GRID)} cells.",
        markdown(["CD", *COLUMNS], rows),
    ]


def sensors(study: Study) -> list[str]:
    cells = [Cell(sensor, level, count) for sensor, (count, level) in product(SENSORS, SENSOR_GRID)]
    options = {"metrics": ["p2s", "mse"], "baselines": True, "progress": study.progress}
    results = [run_cell(study.validation, cell, study.models, **options) for cell in cells]
    header = [f"{cell.noise} {cell.points // 1000}K {cell.level}%" for cell in cells]

    def share(name: str, metric: str) -> list[str]:
        return [f"{np.sqrt(r.rows[name].mean[metric] / r.rows[NOISY].mean[metric]):.2f}" for r in results]

    names = list(results[0].rows)
    targets = {"p2s": "to the surface", "mse": "to the true hit"}
    return [
        f"Simulated scans of the {len(study.validation.meshes)} validation meshes, from the points alone. Each Open3D "
        "smoother is tuned for its cell.",
        markdown(["P2S", *header], [[name, *_means(results, name, "p2s")] for name in names]),
        markdown(
            ["RMS error, as a share of the input's", *header],
            [
                [f"{name}, {target}", *share(name, metric)]
                for name in study.models
                for metric, target in targets.items()
            ],
        ),
    ]


def clean(study: Study) -> list[str]:
    samplers = list(product(("poisson", "random"), COUNTS))
    squares: dict[str, list[float]] = {}
    for done, (method, count) in enumerate(samplers):
        study.progress("clean samples", done, len(samplers))
        for row, values in _squared_moves(study, method, count).items():
            squares.setdefault(row, []).append(np.concatenate(values).mean())
    return [
        f"How far noise-free samples of the {len(study.validation.meshes)} validation meshes move: RMS, as a share of "
        "a spacing, sqrt(area / points). A point is at an edge if one of its 6 nearest has a normal over "
        f"{EDGE_DEGREES}° from its own.",
        markdown(
            ["Move", *(f"{method} {count // 1000}K" for method, count in samplers)],
            [[row, *(f"{np.sqrt(value):.1%}" for value in values)] for row, values in squares.items()],
        ),
    ]


def _squared_moves(study: Study, method: str, count: int) -> dict[str, list[np.ndarray]]:
    rng, squares = np.random.default_rng(0), {}
    for mesh in study.validation.meshes.values():
        points, normals = sample_surface(mesh, count, rng, method)
        cosines = np.einsum("ni,nki->nk", normals, normals[KDTree(points).query(points, 7)[1]])
        edge = cosines.min(axis=1) < np.cos(np.radians(EDGE_DEGREES))
        for name, model in study.models.items():
            moves = np.square(model(points) - points).sum(axis=1) * count / mesh.area
            squares.setdefault(f"{name}, all points", []).append(moves)
            squares.setdefault(f"{name}, at edges", []).append(moves[edge])
    return squares


def volumes(study: Study) -> list[str]:
    clouds = {name: make(np.random.default_rng(0)) for name, make in VOLUMES.items()}
    rows = [
        [name, *(f"{_thickness(model(points)) / _thickness(points):.0%}" for points in clouds.values())]
        for name, model in study.models.items()
    ]
    return [
        "Random points that fill a volume should stay. Thickness is the mean, over each point's 24 nearest, of their "
        "least deviation over their greatest: a sheet has none.",
        markdown(["Thickness kept", *clouds], rows),
    ]


def _thickness(points: np.ndarray) -> float:
    near = points[KDTree(points).query(points, 24)[1]]
    deviations = np.linalg.svd(near - near.mean(1, keepdims=True), compute_uv=False)
    return (deviations[:, 2] / deviations[:, 0]).mean()


def density(study: Study) -> list[str]:
    data = Dataset.load()
    options = {"metrics": ["p2s"], "noisy": False, "progress": study.progress}
    results = [run_cell(data, Cell("gaussian", 2, count), study.models, **options) for count in DENSITIES]
    return [
        "The built-in shapes with 2% of Gaussian noise, which is about 10 spacings in the last column.",
        markdown(
            ["P2S", *(f"{count:,}" for count in DENSITIES)],
            [[name, *_means(results, name, "p2s")] for name in study.models],
        ),
    ]


def unsupervised(study: Study) -> list[str]:
    start = study.models["`default`"]
    scratch = _cd_rows(study, study.punet, {"From scratch": trained.unsupervised(study)})
    tuned = _cd_rows(study, study.validation, {"`default`": start, "Fine-tuned": trained.fine_tuned(study, start)})
    return [
        f"`train --unsupervised` on {trained.NOISY_CLOUDS} procedural clouds with 0.5% to 3% of Gaussian noise. From "
        f"scratch, the `fast` network takes {trained.UNSUPERVISED.steps:,} steps. The fine-tune is of `default`.",
        markdown(["CD on PU-Net", *COLUMNS], [*scratch, ["The supplement's Table 7", *TABLE_7.split()]]),
        markdown(["CD on the validation meshes", *COLUMNS], tuned),
    ]


def ablations(study: Study) -> list[str]:
    names = {part: f"No {part}" if part else "The whole method" for part in TABLE_6}
    runs = {name: trained.ablated(study, part) for part, name in names.items()}
    ours = _cd_rows(study, study.punet, {f"{name}, {steps:,} steps": run for name, (run, steps) in runs.items()})
    theirs = [[f"{name}, in the supplement's Table 6", *TABLE_6[part].split()] for part, name in names.items()]
    return [
        f"Each of our rows is the `fast` network after {trained.ABLATED.minutes} minutes of [`train "
        "--ablation`](training.md#ablations), from one seed.",
        markdown(["CD on PU-Net", *COLUMNS], ours + theirs),
    ]


def _cd_rows(study: Study, data: Dataset, models: dict[str, Denoiser], noise: str = "gaussian") -> list[list[str]]:
    options = {"metrics": ["cd"], "noisy": False, "progress": study.progress}
    results = [run_cell(data, Cell(noise, level, count), models, **options) for count, level in GRID]
    return [[name, *_means(results, name, "cd")] for name in models]


SECTIONS: dict[str, tuple[str, Callable[[Study], list[str]]]] = {
    "real": ("Real scans", field_sections.real),
    "scenes": ("Simulated field scans", field_sections.scenes),
    "gaussian": ("Gaussian noise", gaussian),
    "other": ("Other noises", other),
    "sensors": ("Sensors", sensors),
    "clean": ("Clean clouds", clean),
    "volumes": ("Foliage and volumes", volumes),
    "density": ("More points", density),
    "strays": ("Strays", field_sections.strays),
    "seams": ("Seams", field_sections.seams),
    "unsupervised": ("Without clean data", unsupervised),
    "ablations": ("Ablations", ablations),
}


def _means(results: list[CellResult], name: str, metric: str) -> list[str]:
    return [f"{result.rows[name].mean[metric]:.3f}" for result in results]
