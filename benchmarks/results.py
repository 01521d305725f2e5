"""Regenerate docs/results.md: our accuracy beside the tuned peers and the published figures."""

import platform
import re
import textwrap
from functools import partial
from pathlib import Path

import click
import torch
from sections import SECTIONS, Study

from scoredenoise import ScoreDenoiseError
from scoredenoise.atomic import atomic_path
from scoredenoise.cli.options import device_option
from scoredenoise.cli.progress import progress_bar

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "results.md"
wrap = partial(textwrap.fill, width=120, break_long_words=False, break_on_hyphens=False)
HEAD = """# Results

`python benchmarks/results.py --data DIR` writes the denoiser's sections. Each model has one set of weights and default
options throughout, and lower is better. [The benchmark](benchmark.md) defines the noises, the data and the metrics CD,
P2S and P2M, which are multiplied by 10⁴. A spacing is the typical distance between neighbouring points.
"""


def _provenance(study: Study, section: str, hardware: str | None) -> str:
    device = next(iter(study.models.values())).device
    found = torch.cuda.get_device_name(device) if device.type == "cuda" else f"{platform.machine()} CPU"
    digests = ", ".join(f"{name} {model.engine.digest[:12]}" for name, model in study.models.items())
    weights = "" if section == "ablations" else f" SHA-256 of the weights: {digests}."
    return f"`--section {section}`, seed 0, on {hardware or found}.{weights}"


def _replace_section(path: Path, title: str, paragraphs: list[str]) -> None:
    """The page's other sections stay as they are."""
    old = path.read_text("utf-8") if path.exists() else ""
    bodies = dict(re.findall(r"^## (.+?)\n(.*?)(?=^## |\Z)", old, re.MULTILINE | re.DOTALL))
    bodies[title] = "\n\n".join(text if text[0] in "|-" else wrap(text) for text in paragraphs)
    order = dict.fromkeys([*(name for name, _ in SECTIONS.values()), *bodies])
    sections = [f"## {name}\n\n{bodies[name].strip()}\n" for name in order if name in bodies]
    with atomic_path(path) as scratch:
        scratch.write_text("\n".join([HEAD, *sections]), "utf-8")


@click.command(help=__doc__)
@click.option(
    "--data", type=Path, required=True, metavar="DIR", help="A folder that holds real/, scans/, punet/ and validation/."
)
@click.option("--runs", type=Path, default=ROOT / "runs" / "results", metavar="DIR", help="Where short trainings go.")
@click.option("--section", "sections", type=click.Choice(list(SECTIONS)), multiple=True, help="Redo only these.")
@click.option("--default", default="default", metavar="PATH", help="Weights to stand in for `default`.")
@click.option("--fast", default="fast", metavar="PATH", help="Weights to stand in for `fast`.")
@click.option("--shapes", type=click.IntRange(min=1), help="A trial on this many shapes; needs -o.")
@click.option("--hardware", help="How the page names this machine.")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Another page to write.")
@device_option
def main(
    data: Path,
    runs: Path,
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
        study = Study(data, runs, dict(sorted(weights.items())), device, shapes, progress)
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
