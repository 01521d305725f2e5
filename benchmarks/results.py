"""Regenerate docs/results.md: our accuracy beside the published figures."""

import platform
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import click
import numpy as np
import torch
from scipy.spatial import KDTree

from scoredenoise import Denoiser, ScoreDenoiseError
from scoredenoise.atomic import atomic_path
from scoredenoise.bench.data import Cell, Dataset
from scoredenoise.bench.running import NOISY, CellResult, run_cell
from scoredenoise.cli.options import device_option
from scoredenoise.cli.progress import progress_bar
from scoredenoise.progress import Progress
from scoredenoise.shapes.sampling import sample_surface
from scoredenoise.shapes.scanner import SENSORS

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "results.md"
COUNTS = (10_000, 50_000)
GRID = list(product(COUNTS, (1, 2, 3)))
COLUMNS = [f"{count // 1000}K {level}%" for count, level in GRID]
SENSOR_GRID = [(10_000, 1), (10_000, 2)]
EDGE_DEGREES = 40

GAUSSIAN = {
    "Score-based denoising (Luo and Hu, 2021)": "2.521 3.686 4.708 0.716 1.288 1.928",
    "P2P-Bridge (2024) †": "2.28 3.20 3.99 0.59 0.90 1.56",
    "StraightPCF (2024) †": "1.87 2.64 3.29 - - -",
    "Best published, any method †": "1.829 2.441 3.077 0.466 0.603 1.258",
}
SUPPLEMENT = {
    "anisotropic": "2.470 3.605 4.776 0.669 1.317 2.085",
    "unidirectional": "1.442 2.412 3.237 0.446 0.763 1.486",
    "laplace": "2.915 4.216 6.332 0.816 1.658 2.728",
    "uniform": "1.205 2.467 3.079 0.485 0.656 0.903",
    "discrete": "1.177 2.177 2.607 0.404 0.488 0.681",
}
HEAD = """# Results

`python benchmarks/results.py --data DIR` writes this page. [The benchmark](benchmark.md) defines the noises, the
metrics and the data. Errors are multiplied by 10⁴, and lower is better. Each model has one set of weights and default
options for all cells, and is given the noisy points alone. [Training](training.md) lists the noises that it has seen.
"""


@dataclass
class Study:
    """The data and the models, each loaded when first needed."""

    data: Path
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
        _table(["CD", *COLUMNS], ours("cd") + [[name, *row.split()] for name, row in GAUSSIAN.items()]),
        "† Taken from project pages and summaries, not from the papers' own tables. The best figures are held by\n"
        "DSNet, PD-LTS, PD-Refiner, PD-Refiner, DSNet and SIMPC, in that order.",
        _table(["P2M", *COLUMNS], ours("p2m")),
        _table(["P2S", *COLUMNS], ours("p2s")),
    ]


def other(study: Study) -> list[str]:
    rows, wins, name = [], 0, "`default`"
    for noise, published in SUPPLEMENT.items():
        options = {"metrics": ["cd"], "noisy": False, "progress": study.progress}
        cells = [Cell(noise, level, count) for count, level in GRID]
        results = [run_cell(study.punet, cell, {name: study.models[name]}, **options) for cell in cells]
        ours = _means(results, name, "cd")
        wins += sum(float(a) < float(b) for a, b in zip(ours, published.split(), strict=True))
        rows += [[f"{noise}, {name}", *ours], [f"{noise}, published", *published.split()]]
    return [
        f"On the {len(study.punet.meshes)} shapes of the PU-Net test set. The published figure is the lowest of "
        "the five methods in Tables 1 to 5\nof Luo and Hu's supplement, whose own model trained on Gaussian "
        f"noise alone. {name} is lower in {wins} of {len(SUPPLEMENT) * len(GRID)} cells.",
        _table(["CD", *COLUMNS], rows),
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
        _table(["P2S", *header], [[name, *_means(results, name, "p2s")] for name in names]),
        _table(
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
        f"How far noise-free samples of the {len(study.validation.meshes)} validation meshes move: RMS, as a share "
        "of a spacing, sqrt(area / points).\nA point is at an edge if one of its 6 nearest has a normal over "
        f"{EDGE_DEGREES}° from its own.",
        _table(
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


SECTIONS: dict[str, tuple[str, Callable[[Study], list[str]]]] = {
    "gaussian": ("Gaussian noise", gaussian),
    "other": ("Other noises", other),
    "sensors": ("Sensors", sensors),
    "clean": ("Clean clouds", clean),
}


def _means(results: list[CellResult], name: str, metric: str) -> list[str]:
    return [f"{result.rows[name].mean[metric]:.3f}" for result in results]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _provenance(study: Study, section: str, hardware: str | None) -> str:
    device = next(iter(study.models.values())).device
    found = torch.cuda.get_device_name(device) if device.type == "cuda" else f"{platform.machine()} CPU"
    digests = ", ".join(f"{name} {model.engine.digest[:12]}" for name, model in study.models.items())
    return f"`--section {section}`, seed 0, on {hardware or found}. SHA-256 of the weights: {digests}."


def _replace_section(path: Path, title: str, paragraphs: list[str]) -> None:
    """The page's other sections stay as they are."""
    old = path.read_text("utf-8") if path.exists() else ""
    bodies = dict(re.findall(r"^## (.+?)\n(.*?)(?=^## |\Z)", old, re.MULTILINE | re.DOTALL))
    bodies[title] = "\n\n".join(paragraphs)
    sections = [f"## {name}\n\n{bodies[name].strip()}\n" for name, _ in SECTIONS.values() if name in bodies]
    with atomic_path(path) as scratch:
        scratch.write_text("\n".join([HEAD, *sections]), "utf-8")


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True, metavar="DIR", help="A folder that holds punet/ and validation/.")
@click.option("--section", "sections", type=click.Choice(list(SECTIONS)), multiple=True, help="Redo only these.")
@click.option("--default", default="default", metavar="PATH", help="Weights to stand in for `default`.")
@click.option("--fast", default="fast", metavar="PATH", help="Weights to stand in for `fast`.")
@click.option("--shapes", type=click.IntRange(min=1), help="A trial on this many shapes; needs -o.")
@click.option("--hardware", help="How the page names this machine.")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Another page to write.")
@device_option
def main(
    data: Path,
    sections: tuple[str, ...],
    shapes: int | None,
    hardware: str | None,
    output: Path | None,
    device: str | None,
    **weights: str,
) -> None:
    if shapes and not output:
        raise click.UsageError("a trial on a few shapes is not comparable with the published figures: give it -o")
    with progress_bar() as progress:
        study = Study(data, dict(sorted(weights.items())), device, shapes, progress)
        for section in sections or SECTIONS:
            title, measure = SECTIONS[section]
            try:
                paragraphs = [*measure(study), _provenance(study, section, hardware)]
            except ScoreDenoiseError as error:
                raise click.ClickException(str(error)) from error
            _replace_section(output or PAGE, title, paragraphs)
            click.echo("\n\n".join([title, *paragraphs, ""]))


if __name__ == "__main__":
    main()
