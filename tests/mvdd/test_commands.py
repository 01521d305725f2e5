import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from plyfile import PlyData

from scoredenoise import mvdd
from scoredenoise.cli.main import main
from scoredenoise.mvdd import samplers


@pytest.fixture
def run(random_weights, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, [*line.split(), "--model", str(random_weights), "--steps", "4"])


@pytest.fixture
def image(photo, tmp_path):
    _, depth, camera, _ = photo
    pixels = np.round(1000 * depth).astype(np.uint16)
    Image.fromarray(pixels).save(tmp_path / "depth.png")
    np.savetxt(tmp_path / "K.txt", camera.matrix)
    return pixels


def points_of(path):
    vertex = PlyData.read(path)["vertex"]
    return np.column_stack([vertex[axis] for axis in "xyz"])


def test_generate_writes_one_ply_a_shape_that_depends_on_the_seed_alone(run, tmp_path):
    assert run("generate --count 3 -o a/b").exit_code == 0
    assert sorted(path.name for path in tmp_path.glob("a/b/*")) == [
        "chair-0-000.ply",
        "chair-0-002.ply",
        "table-0-001.ply",
    ]
    run("generate -o c")
    run("generate -o c --seed 1")
    first = points_of("a/b/chair-0-000.ply")
    assert len(first) and np.array_equal(first, points_of("c/chair-0-000.ply"))
    assert not any(np.array_equal(first, points_of(other)) for other in ("c/chair-1-000.ply", "a/b/chair-0-002.ply"))


def test_generate_replaces_nothing_unless_told(run, tmp_path):
    (tmp_path / "table-0-001.ply").write_text("mine")
    result = run("generate --count 2 --category table -o .")
    assert result.exit_code == 1 and "--overwrite" in result.output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert run("generate --count 2 --category table -o . --overwrite").exit_code == 0
    assert len(points_of("table-0-001.ply"))


def test_complete_keeps_the_observed_points(run, image, photo):
    result = run("complete depth.png --intrinsics K.txt")
    assert result.exit_code == 0, result.output
    observed = PlyData.read("depth.completed.ply")["vertex"]["observed"] == 1
    assert np.array_equal(points_of("depth.completed.ply")[observed], photo[2].back_project(image / 1000)[image > 0])
    assert not observed.all()


def test_plots(run, image):
    pytest.importorskip("matplotlib")
    run("generate --plot")
    run("complete depth.png --intrinsics K.txt -o shape.ply --plot")
    for path in ("shapes/chair-0-000.png", "shape.ply.png"):
        assert np.asarray(Image.open(path)).std() > 10


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("generate --category sofa", "choose from chair, table"),
        ("generate --count 2000000000", "at most 100,000"),
        ("generate --sampler ancestral", "--steps is for the fast sampler"),
        ("complete depth.png", "--intrinsics"),
        ("complete depth.png --intrinsics K.txt -o depth.png", "exists"),
        ("complete depth.png --intrinsics K.txt -o depth.png --overwrite", "write .ply"),
        ("complete depth.png --intrinsics K.txt -o shape.doc", "unknown extension"),
        ("complete depth.png --intrinsics K.txt --category sofa", "choose from chair, table"),
        ("complete K.txt --intrinsics K.txt", "16-bit depth PNG"),
    ],
)
def test_bad_requests_name_their_cause_and_write_nothing(run, image, tmp_path, line, cause):
    result = run(line)
    assert result.exit_code != 0 and cause in result.output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["K.txt", "depth.png"]


def test_the_papers_samplers_run_the_network(random_weights, photo, monkeypatch):
    monkeypatch.setattr(samplers, "STEPS", 5)
    options = {"model": mvdd.Model(random_weights, "cpu"), "sampling": mvdd.Sampling("ancestral")}
    passes = []
    (new,) = mvdd.generate(**options, progress=lambda stage, *_: passes.append(stage))
    whole = mvdd.complete(photo[1], photo[2], **options, progress=lambda stage, *_: passes.append(stage))
    assert passes == ["generating"] * 5 + ["completing"] * 10
    assert np.isfinite([new.maps, whole.maps]).all()


def test_denoising_never_imports_this_package():
    code = "import sys, scoredenoise.pipeline, scoredenoise.cli.denoise; sys.exit('scoredenoise.mvdd' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
