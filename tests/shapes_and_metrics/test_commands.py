"""`noise`, `evaluate` and `bench`, as a user runs them."""

import json
from pathlib import Path

import laspy
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from scoredenoise import Cloud, write
from scoredenoise.bench.data import NOISES
from scoredenoise.cli import measuring
from scoredenoise.cli.main import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, save_off, cube, rng):
    monkeypatch.chdir(tmp_path)
    save_off(Path("meshes/cube.off"), cube)
    np.savetxt("cloud.xyz", rng.random((300, 3)), "%.6f")


def run(line):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_choices_are_the_library_s():
    assert measuring.NOISES == NOISES


def test_noise_keeps_columns_and_missing_rows(rng):
    rows = np.column_stack([rng.random((2000, 3)) + 100, np.arange(2000)])
    rows[:2, :3], rows[2, :3] = 0, np.nan
    np.savetxt("scan.xyz", rows, "%.6f %.6f %.6f %d")
    run("noise scan.xyz --noise unidirectional --level 5")
    moves = np.loadtxt("scan.noisy.xyz") - np.loadtxt("scan.xyz")
    assert not moves[:2].any() and not moves[3:, 1:].any() and np.isnan(moves[2, 0])
    assert moves[3:, 0].std() == pytest.approx(0.05 * np.linalg.norm(rows[3:, :3] - 100.5, axis=1).max(), rel=0.05)


def test_noise_reports_the_moves_that_the_file_can_hold(rng):
    survey = laspy.create(point_format=0)
    survey.xyz, survey.intensity = rng.random((200, 3)) + 1, np.arange(200)
    survey.write("coarse.las")
    assert "RMS move of 0," in run("noise coarse.las --level 0.01")
    assert np.array_equal(laspy.read("coarse.noisy.las").intensity, np.arange(200))


def test_noise_then_evaluate_equals_bench():
    run("noise meshes/cube.off --noise laplace --points 3000 --seed 3 -o noisy.npy --clean clean.npy")
    found = json.loads(run("evaluate noisy.npy clean.npy clean.npy --mesh meshes/cube.off --json"))["results"]
    report = json.loads(run("bench --data meshes --noise laplace --points 3000 --seed 3 --model fast --json"))
    before, after = (row["mean"] for row in report["cells"][0]["rows"].values())
    assert {metric: found[0][metric] for metric in ("cd", "p2m", "p2s")} == pytest.approx(before)
    assert (found[1]["cd"], found[1]["p2s"]) == pytest.approx((0, 0))
    assert after["p2s"] < before["p2s"] / 2
    assert (report["seed"], len(report["sha256"])) == (3, 64)


def test_evaluate_against_a_mesh_or_a_cloud():
    np.savetxt("out.xyz", [[0, 0, 1.3], [0, -1.3, 0.5], [np.nan] * 3])
    (found,) = json.loads(run("evaluate out.xyz meshes/cube.off --json"))["results"]
    assert (found["p2s"], found["rms"], found["skipped"]) == pytest.approx((0.09 / 3 * 1e4, 0.3, 1))
    assert "cd" not in found
    assert run("evaluate out.xyz cloud.xyz").split()[:4] == ["points", "skipped", "CD", "RMS"]


def test_evaluate_two_folders(rng):
    for name, scale in ("made", 1), ("real", 10):
        Path(name).mkdir()
        for i in range(3):
            np.save(f"{name}/{i}.npy", np.random.default_rng(i).random((64, 3)) * [1, 1, 2 * i] * scale)
    scores = json.loads(run("evaluate made real --points 64 --json"))["scores"]
    for metric in "cd", "emd":
        assert scores[metric] == pytest.approx({"cov": 1, "mmd": 0, "nna": 0}, abs=1e-9)
    assert "EMD" not in (text := run("evaluate made real --points 64 --emd-points 0 --no-normalise"))
    assert "33.3%" in text


def test_plots_are_drawn():
    pytest.importorskip("matplotlib")
    pytest.importorskip("embreex")
    Path("cloud.xyz").rename("$\\a$.xyz")  # not to be read as a formula
    run("evaluate $\\a$.xyz meshes/cube.off --plot errors.png")
    text = run("bench --data meshes --noise uniform --noise lidar --level 1 --level 2 --points 500 --plot grid.png")
    assert text.count("points/s") == 4 and "uniform, s = 2% (deviation 0.894%" in text
    for name in "errors.png", "grid.png":
        assert np.ptp(np.asarray(Image.open(name).convert("RGB")), axis=2).max() > 100  # it has colour


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("noise cloud.xyz -o cloud.xyz", "--overwrite"),
        ("noise cloud.xyz --noise lidar", "needs a mesh"),
        ("noise cloud.xyz --points 500", "needs a mesh"),
        ("noise cloud.xyz --level nan", "level"),
        ("noise cloud.xyz -o nowhere/a.xyz", "folder"),
        ("noise meshes/cube.off -o a.ply --clean a.ply", "two outputs"),
        ("noise meshes/cube.off -o a.ply --clean a.docx", "a.docx"),
        ("noise missing.ply", "missing.ply"),
        ("evaluate cloud.xyz meshes", "not a folder"),
        ("evaluate cloud.xyz cloud.xyz --mesh cloud.xyz", "faces"),
        ("evaluate cloud.xyz cloud.xyz --points 5", "two folders"),
        ("evaluate . meshes", "lower --points"),
        ("bench --level -1", "level"),
        ("bench --points 10000000000", "points"),
        ("bench --data .", "no meshes"),
        ("bench --data missing", "not a folder"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(line, cause):
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code != 0
    assert cause in result.stderr and len(result.stderr.strip().splitlines()) == 1
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


@pytest.mark.parametrize(
    "line", ["metres.npy millimetres.npy", "millimetres.npy metres.npy", "millimetres.npy ball.ply"]
)
def test_evaluate_refuses_metres_against_millimetres_but_not_a_part(rng, line):
    ball = rng.normal(size=(200_000, 3))
    ball /= np.linalg.norm(ball, axis=1, keepdims=True)
    np.save("metres.npy", ball)
    np.save("millimetres.npy", ball * 1000)
    np.save("part.npy", ball[ball[:, 2] > 0.999].repeat(10, axis=0))
    write("ball.ply", Cloud(ball, faces=np.arange(3000).reshape(-1, 3)))
    result = CliRunner().invoke(main, ["evaluate", *line.split()])
    assert result.exit_code == 1 and "same unit" in result.stderr
    run("evaluate part.npy metres.npy")
