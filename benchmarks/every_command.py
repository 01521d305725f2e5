"""Time every command from a cold start, and every API call, on the CPU at several sizes.

python benchmarks/every_command.py                                  # a torus, at 1K, 50K and 1M points
python benchmarks/every_command.py --scan FILE --points 20000000    # a scan, cut down or repeated to that size
python benchmarks/every_command.py --fixed                          # the commands whose work has one size
"""

import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click
from timing import median_seconds, run_command

ANY, MILLION = float("inf"), 1_000_000
# Each row's arguments, and the most points at which it is timed.
COMMANDS = {
    "`denoise`": ("denoise cloud.ply --overwrite", ANY),
    "`denoise --model fast`": ("denoise cloud.ply --overwrite --model fast", ANY),
    "with `--normals --outliers remove`": (
        "denoise cloud.ply --overwrite --model fast --normals --outliers remove",
        MILLION,
    ),
    "with `--report`": ("denoise cloud.ply --overwrite --model fast --report page.html", MILLION),
    "`noise` on a cloud": ("noise cloud.ply --overwrite --level 0.1", ANY),
    "`evaluate` against a cloud": ("evaluate other.ply cloud.ply", ANY),
    "with `--plot`": ("evaluate other.ply cloud.ply --plot errors.png --overwrite", MILLION),
    "`train --data --steps 1`": (
        "train -o run --preset fast --data data --scenes 16 --steps 1 --patch-points 512",
        MILLION,
    ),
    "`view`, to its first frame": ("view cloud.ply", MILLION),
}
MESH_COMMANDS = {
    "`noise` on a mesh": ("noise meshes/torus.ply -o sample.ply --overwrite --points {}", MILLION),
    "`noise --noise lidar`": ("noise meshes/torus.ply -o sample.ply --overwrite --noise lidar --points {}", MILLION),
    "`evaluate` against a mesh": ("evaluate cloud.ply meshes/torus.ply", MILLION),
    "`bench --model fast`, one shape": ("bench --model fast --data meshes --level 0.3 --points {}", MILLION),
}
FIXED_COMMANDS = {
    "`--help`": "--help",
    "`generate`": "generate --category chair -o shapes",
    "`complete`": "complete chair.png --intrinsics {}",
    "`evaluate`, 10 shapes against 10": "evaluate set set",
    "`bench`": "bench",
    "`train-mvdd --preset tiny --steps 1`": "train-mvdd -o mvdd --preset tiny --steps 1 --shapes 64",
}


def prepare(scan, count):
    """Write the inputs into the current folder."""
    import numpy as np
    from clouds import noisy_torus, resized, torus_mesh

    import scoredenoise

    points = resized(scoredenoise.read(scan).points, count) if scan else noisy_torus(count)
    for folder in "data", "meshes":
        Path(folder).mkdir()
    scoredenoise.write("cloud.ply", points)
    scoredenoise.write("other.ply", points + np.random.default_rng(0).normal(0, 0.003, points.shape).astype("f4"))
    scoredenoise.write("meshes/torus.ply", torus_mesh())
    os.link("cloud.ply", "data/cloud.ply")


def prepare_fixed():
    """Write the inputs into the current folder, and return the depth image's intrinsics."""
    from clouds import chair_depth, noisy_torus
    from PIL import Image

    import scoredenoise

    Path("set").mkdir()
    for seed in range(10):
        scoredenoise.write(f"set/{seed}.ply", noisy_torus(4000, seed))
    depth, camera = chair_depth()
    Image.fromarray((1000 * depth).astype("u2")).save("chair.png")
    return f"{camera.fx},{camera.fy},{camera.cx},{camera.cy}"


def time_calls(count, meshed, only):
    """Seconds for each API call, in a process that has made it before."""
    import scoredenoise
    from scoredenoise import metrics
    from scoredenoise.bench.files import read_mesh

    default, fast = (scoredenoise.Denoiser(model, "cpu") for model in ("default", "fast"))
    mesh = read_mesh(Path("meshes/torus.ply"))
    calls = {
        "`denoise(points)`": (lambda p, f: scoredenoise.denoise(p, device="cpu"), MILLION),
        "`Denoiser()`, called": (lambda p, f: default(p), MILLION),
        '`Denoiser("fast")`, called': (lambda p, f: fast(p), ANY),
        "its `run(normals=True)`": (lambda p, f: fast.run(p, normals=True), MILLION),
        "its `score_field`, and a query a point": (lambda p, f: fast.score_field(p)(p), MILLION),
        "`denoise_file` with it": (lambda p, f: scoredenoise.denoise_file(f, denoiser=fast, overwrite=True), MILLION),
        "`read`": (lambda p, f: scoredenoise.read(f), ANY),
        "`write`": (lambda p, f: scoredenoise.write(Path(tempfile.mkdtemp(dir="."), "out.ply"), p), ANY),
        "`metrics.chamfer`": (lambda p, f: metrics.chamfer(p, p + 0.003), MILLION),
        "`metrics.p2m`": (lambda p, f: metrics.p2m(p, mesh), MILLION * meshed),
    }
    points, times = scoredenoise.read("cloud.ply").points.astype("f4"), {}
    scoredenoise.write("few.ply", points[:1000])
    for name, (call, most) in calls.items():
        if count <= most and only in name:
            call(points[:1000], "few.ply")
            times |= median_seconds({name: partial(call, points, "cloud.ply")}, 3 if count < MILLION else 0)
    return times


def apart(function, *args):
    """Call it in a new process: a command's peak memory would count what its parent holds."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def cell(arguments):
    run = run_command(*arguments.split(), until=b"Showing" if arguments.startswith("view") else None)
    return f"{run.seconds:.1f} s, {run.peak_gb:.1f} GB"


def measure(scan, count, only):
    """One column."""
    apart(prepare, scan, count)
    for name, (arguments, most) in (COMMANDS if scan else COMMANDS | MESH_COMMANDS).items():
        if count <= most and only in name and ("DISPLAY" in os.environ or "view" not in name):
            yield name, cell(arguments.format(count))
    for name, seconds in apart(time_calls, count, not scan, only).items():
        yield name, f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"


def measure_fixed(only):
    intrinsics = apart(prepare_fixed)
    return ((name, cell(text.format(intrinsics))) for name, text in FIXED_COMMANDS.items() if only in name)


@click.command(help=__doc__)
@click.option("--scan", type=click.Path(exists=True, resolve_path=True))
@click.option("--points", "counts", type=int, multiple=True, default=(1000, 50_000, MILLION))
@click.option("--fixed", is_flag=True)
@click.option("--only", default="", help="Only the rows whose names hold this.")
def main(scan, counts, fixed, only):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    rows, home = {}, Path.cwd()
    for count in ["Time"] if fixed else counts:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            for name, text in measure_fixed(only) if fixed else measure(scan, count, only):
                click.echo(f"{count}, {name}: {text}", err=True)
                rows.setdefault(name, []).append(text)
            os.chdir(home)
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
