import json
import sys
from dataclasses import astuple
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from scoredenoise.bench.campaigns import calibration, run_campaign
from scoredenoise.bench.data import Cell, Dataset
from scoredenoise.bench.running import NOISY, run_cell
from scoredenoise.cli.bench import SCENES
from scoredenoise.cli.main import main
from scoredenoise.errors import InputError
from scoredenoise.shapes.scanner import CAMPAIGNS


def onto_sphere(points):
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def test_scores_of_a_sphere_are_analytic_and_free_of_units(sphere):
    cell = Cell("gaussian", 2, 3000)
    rows = run_cell(Dataset("", {"ball": sphere}), cell, {"oracle": onto_sphere}).rows
    assert rows[NOISY].mean["p2s"] == pytest.approx(4, rel=0.08)
    assert rows["oracle"].mean["p2s"] < 0.01
    assert rows["oracle"].mean["cd"] < rows[NOISY].mean["cd"]
    moved = Dataset("", {"ball": sphere.transformed(1024 * np.eye(3), [5e5, 5e6, 0])})
    assert run_cell(moved, cell, {}).rows[NOISY].mean == pytest.approx(rows[NOISY].mean, rel=0.05)


def test_a_case_depends_on_its_seed_alone(sphere, cube):
    cell = Cell("laplace", 1, 200)
    alone, among = Dataset("", {"cube": cube}), Dataset("", {"ball": sphere, "cube": cube})
    among.case("ball", cell, 0)
    assert np.array_equal(alone.case("cube", cell, 0).noisy, among.case("cube", Cell("laplace", 1.0, 200), 0).noisy)
    assert not np.allclose(alone.case("cube", cell, 0).noisy, alone.case("cube", cell, 1).noisy)


def test_a_method_that_writes_into_its_input_spoils_no_other(sphere):
    methods = {"vandal": lambda points: np.multiply(points, 2, out=points), "idle": lambda points: points}
    rows = run_cell(Dataset("", {"ball": sphere}), Cell("uniform", 1, 200), methods).rows
    assert rows["idle"].mean == rows[NOISY].mean


def test_the_punet_layout_gives_its_own_clouds(tmp_path, cube, save_off, rng):
    save_off(tmp_path / "meshes/test/box.v2.off", cube)
    folder = tmp_path / "pointclouds/test/100_poisson"
    folder.mkdir(parents=True)
    with pytest.raises(InputError, match="no clean cloud"):
        Dataset.load(tmp_path).clean("box.v2", 100, 0)
    np.savetxt(folder / "box.v2.xyz", stored := rng.random((100, 3)))
    dataset = Dataset.load(tmp_path)
    assert dataset.clean("box.v2", 100, 0) == pytest.approx(stored)
    assert [run_cell(dataset, Cell("gaussian", 1, n), {}).clouds for n in (100, 200)] == ["stored", "sampled"]


def test_tuned_baselines_smooth_more_for_more_noise(sphere, monkeypatch):
    pytest.importorskip("open3d")
    monkeypatch.setattr("scoredenoise.bench.baselines.PATCHES", 1)
    dataset = Dataset("", {"ball": sphere})
    light, heavy = (run_cell(dataset, Cell("gaussian", level, 1000), {}, baselines=True).rows for level in (0.1, 12))
    assert len(heavy) == 4
    for name in set(heavy) - {NOISY}:
        assert heavy[name].mean["p2s"] < heavy[NOISY].mean["p2s"] / 2
        assert heavy[name].mean["cd"] < heavy[NOISY].mean["cd"]
    assert heavy["Open3D MLS"].setting["neighbours"] > light["Open3D MLS"].setting["neighbours"]


@pytest.mark.parametrize(("level", "cd", "p2s"), [(1, 3.68, 0.97), (3, 13.34, 8.16)])
def test_punet_check_values(shared, level, cd, p2s):
    result = run_cell(Dataset.load(shared / "punet"), Cell("gaussian", level, 10_000), {}, metrics=["cd", "p2s"])
    assert result.rows[NOISY].mean == pytest.approx({"cd": cd, "p2s": p2s}, rel=0.015)


def test_a_true_deviation_covers_68_percent(rng):
    deviations = np.repeat([1.0, 2, 3, 4, 5], 20_000)
    assert calibration(np.abs(rng.normal(0, deviations)), deviations) == pytest.approx((0.683, 5), rel=0.02)


def test_doing_nothing_to_a_scene_scores_1():
    idle = SimpleNamespace(run=lambda points, **_: SimpleNamespace(points=points, uncertainty=np.ones(len(points))))
    assert astuple(run_campaign("town", {"idle": idle}, scans=1)["idle"])[:3] == pytest.approx((1, 1, 1))


def test_the_command_benches_a_scene():
    assert tuple(CAMPAIGNS) == SCENES
    output = CliRunner().invoke(main, ["bench", "--scene", "town", "--model", "fast", "--json"]).stdout
    harms = json.loads(output)["scenes"]["town"]["fast"]
    assert harms["surface"] < 1 and harms["worst_part"] < 1.15


OWN = """
import numpy as np
import torch

def idle(points):
    print("at work")
    return torch.from_numpy(points)

def doubled(points):
    points *= 2
    return points

def broken(points):
    return np.reshape(points, 7)

fewer, silent, lost, number = (lambda p: p[1:]), (lambda p: None), (lambda p: p * np.nan), 3
"""


@pytest.fixture
def own_bench(tmp_path, monkeypatch, sphere, save_off):
    """Runs `bench` in a folder that holds mine.py."""
    (tmp_path / "mine.py").write_text(OWN)
    save_off(tmp_path / "shapes" / "ball.off", sphere)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])

    def run(*names, where=("--data", "shapes", "--points", "300")):
        return CliRunner().invoke(
            main, ["bench", "--model", "fast", "--json", *where, *(f"--method={n}" for n in names)]
        )

    yield run
    sys.modules.pop("mine", None)


def test_own_functions_are_scored_beside_the_model(own_bench):
    result = own_bench("mine:doubled", "mine:idle")
    rows = json.loads(result.stdout)["cells"][0]["rows"]
    assert list(rows) == [NOISY, "fast model", "mine:doubled", "mine:idle"] and "at work" in result.stderr
    assert rows["mine:idle"]["mean"] == rows[NOISY]["mean"]
    assert rows["mine:doubled"]["mean"]["p2s"] == pytest.approx(1e4, rel=0.05)


def test_own_functions_are_scored_on_scenes(own_bench, monkeypatch):
    monkeypatch.setitem(run_campaign.__kwdefaults__, "scans", 1)
    rows = json.loads(own_bench("mine:doubled", "mine:idle", where=("--scene", "town")).stdout)["scenes"]["town"]
    assert rows["mine:idle"] == {"surface": 1, "hits": 1, "worst_part": 1, "covered": None, "contrast": None}
    assert rows["mine:doubled"]["hits"] > 10


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("mine", "module:function"),
        ("mine.py:idle", "module:function"),
        ("yours:idle", "No module named 'yours'"),
        ("mine:absent", "no attribute 'absent'"),
        ("mine:number", "not a function"),
        ("mine:broken", "ValueError at line 14 of mine: cannot reshape"),
        ("mine:fewer", "shape (299, 3)"),
        ("mine:silent", "returned NoneType"),
        ("mine:lost", "not finite"),
    ],
)
def test_a_bad_method_gives_one_line(own_bench, name, cause):
    result = own_bench(name)
    [line] = result.stderr.splitlines()
    assert result.exit_code == 1 and name in line and cause in line
