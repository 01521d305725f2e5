"""Time and peak memory of the command on generated LAZ surveys of some millions of points, cold start included."""

import json
import tempfile
from pathlib import Path

import click
import laspy
import numpy as np
from timing import run_command

DENSITY = 16  # points a square metre
STRIP = 200  # metres
NOISE = 0.06
ORIGIN = np.array([500_000, 5_400_000, 0])


def height(x, y):
    """Rolling ground with a gabled house on every 50 m plot, and where the houses are."""
    house = (x % 50 < 18) & (y % 50 < 12)
    return 100 + 8 * np.sin(x / 90) * np.cos(y / 70) + house * (9 - 0.6 * np.abs(y % 50 - 6)), house


def write_survey(path, count):
    """A square airborne survey, in the order of its flight strips, with one stray in 10,000 points."""
    rng, side = np.random.default_rng(0), (count / DENSITY) ** 0.5
    strips = max(1, round(side / STRIP))
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales, header.offsets = [0.001] * 3, ORIGIN
    with laspy.open(path, "w", header=header) as writer:
        for start in range(0, count, 200_000):
            rows = np.arange(start, min(start + 200_000, count))
            strip, flown = np.divmod(rows / count * strips, 1)
            across = rows / (side / strips * DENSITY**0.5) % 1
            x, y = np.array([flown * side, (strip + across) * side / strips]) + rng.normal(0, 0.05, (2, len(rows)))
            z, house = height(x, y)
            z += rng.normal(0, NOISE, len(z)) + (rng.random(len(z)) < 1e-4) * rng.uniform(5, 50, len(z))
            points = laspy.ScaleAwarePointRecord.zeros(len(rows), header=header)
            points.x, points.y, points.z = x + ORIGIN[0], y + ORIGIN[1], z
            points.gps_time, points.intensity = rows * 1e-6, rng.integers(0, 4096, len(rows))
            points.classification = np.where(house, 6, 2)
            writer.write_points(points)


def compare(source, result):
    """The median height errors before and after, once it is certain that nothing but x, y and z changed."""
    errors = []
    with laspy.open(source) as a, laspy.open(result) as b:
        for chunks in zip(a.chunk_iterator(200_000), b.chunk_iterator(200_000), strict=True):
            others = [name for name in chunks[0].array.dtype.names if name not in "XYZ"]
            assert all(np.array_equal(chunks[0].array[name], chunks[1].array[name]) for name in others)
            samples = (np.column_stack([chunk.x, chunk.y, chunk.z])[::100] - ORIGIN for chunk in chunks)
            errors.append([np.abs(z - height(x, y)[0]) for x, y, z in map(np.transpose, samples)])
    return np.median(np.concatenate(errors, axis=1), axis=1)


@click.command(help=__doc__)
@click.argument("millions", nargs=-1, type=float, required=True)
@click.option("--model", default="fast")
@click.option("--cap-gb", type=float, help="Limit the command's address space.")
@click.option("--folder", type=click.Path(exists=True), help="Where the files go. It should be on a disk.")
def main(millions, model, cap_gb, folder):
    print("| Points | Tiles | Wall s | CPU s | Wall µs a point | CPU µs a point | Peak GB | Median error, mm |")
    print("|---" * 8 + "|")
    for count in (int(value * 1e6) for value in millions):
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            path = Path(scratch, "survey.laz")
            write_survey(path, count)
            output, wall, cpu, peak = run_command("denoise", path, "--model", model, "--json", cap_gb=cap_gb)
            summary = json.loads(output)
            before, after = compare(path, summary["output"]) * 1000
        print(
            f"| {count:,} | {summary['tiles']} | {wall:.0f} | {cpu:.0f} | {wall / count * 1e6:.2f} "
            f"| {cpu / count * 1e6:.2f} | {peak:.2f} | {before:.0f} to {after:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
