"""What the page says."""

import base64
import json
import re

import laspy
import numpy as np
import pyproj
import pytest

from scoredenoise import Denoiser, denoise_file
from scoredenoise.evidence import CheckpointError, CheckpointErrors, ErrorFigures, Evidence, HeightChange, Offset
from scoredenoise.io import ReadOptions
from scoredenoise.report.rows import Fate

pytest.importorskip("plotly")


class Page:
    def __init__(self, path):
        self.text = path.read_text(encoding="utf-8").partition("<script>")[0]
        self.figures = dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", self.text))
        self.rows = [re.findall("<td>(.*?)</td>", row) for row in re.findall("<tr>(.*?)</tr>", self.text)]
        charts = re.findall('<script type="application/json">(.*?)</script>', self.text)
        self.charts = [json.loads(chart, object_hook=self._array) for chart in charts]

    def traces(self, **wanted):
        return [trace for chart in self.charts for trace in chart["data"] if wanted.items() <= trace.items()]

    @staticmethod
    def _array(item):
        return np.frombuffer(base64.b64decode(item["bdata"]), item["dtype"]) if "bdata" in item else item


def ground(count, noise=0.01):
    rng = np.random.default_rng(0)
    clean = np.column_stack([rng.uniform(0, 10, (count, 2)), np.ones(count)])
    return clean + rng.normal(0, noise, (count, 1)) * [0, 0, 1], clean


def test_the_figures_are_in_file_units(report, sphere):
    noisy, clean = sphere(3000, 0.01)
    shown = Page(report(1000 * noisy, 1000 * clean)).figures
    assert float(shown["Estimated noise before"]) == pytest.approx(10, rel=0.1)
    assert float(shown["Estimated noise after"]) < 0.5
    assert float(shown["Median move"]) == pytest.approx(15.4, rel=0.05)


@pytest.mark.parametrize(
    ("points", "charts"),
    [
        (np.empty((0, 3)), 0),
        (np.full((9, 3), np.nan), 0),
        (np.ones((500, 3)), 0),
        (np.arange(30.0).reshape(10, 3) ** 2, 4),
        (np.outer(np.arange(1, 400), [1, 0, 0]), 4),
        (np.outer(np.arange(1, 400), [0, 0, 1]), 4),
        (np.vstack([np.eye(3), [[1e9, 0, 0]]]), 4),
    ],
)
@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.filterwarnings("error")
def test_degenerate_clouds_get_a_page(report, points, charts, moved):
    page = Page(report(points, points + 0.01 * moved, sensor=np.zeros(3) if moved else None))
    assert len(page.charts) == charts + 2 * (moved and charts > 0)


@pytest.mark.parametrize("flattened", [False, True])
def test_a_flattened_forest_gets_a_warning_and_one_left_alone_is_shown(report, flattened):
    noisy, clean = ground(6000)
    trees = np.random.default_rng(1).uniform([0, 0, 2], [5, 10, 6], (6000, 3))
    layers = np.column_stack([trees[:, :2], np.floor(trees[:, 2]) + 0.5])
    fates = np.repeat([Fate.DENOISED, Fate.DENOISED if flattened else Fate.NO_SURFACE], 6000)
    page = Page(report(np.vstack([noisy, trees]), np.vstack([clean, layers if flattened else trees]), fates))
    assert ("Warning" in page.text) == flattened
    if flattened:
        assert 35 < int(page.figures["Flattened"][:-1]) < 55
    else:
        assert page.figures["Flattened"] == "0%" and "6,000 (50.0%) as not a surface" in page.text
        footprint, foliage = (trace["z"] for trace in page.charts[-1]["data"])
        assert np.isfinite(foliage).sum() / np.isfinite(footprint).sum() == pytest.approx(0.5, abs=0.07)
        assert page.traces(name="Left alone")[-1]["y"].min() >= 2


def test_the_largest_moves_and_every_cut_are_on_the_map_and_no_tail_is_hidden(report):
    before, after = ground(8000)
    before[:, 2] += np.abs(before[:, 0] - 5)
    after[:, 2] += np.abs(after[:, 0] - 5)
    after[[7, 8]] = before[[7, 8]] + [[0, 0, 0.5], [0, 0, -0.9]]
    page = Page(report(before, after, unit="metre"))
    (marks,), (bars,) = page.traces(name="largest"), page.traces(type="bar")
    assert (marks["text"][-2:], marks["x"][-2:].tolist()) == (["2", "1"], before[[7, 8], 0].tolist())
    assert ["1", "0.9 m", *(f"{value:.2f}" for value in before[8])] in page.rows
    assert re.findall(r"<h3>(\w)\. (.*?), [\d.]+ m thick", page.text)[:2] == [
        ("A", "At the largest move"),
        ("B", "Across an edge"),
    ]
    a, b, _, d = (page.traces(name=letter)[0] for letter in "ABCD")
    assert a["x"].min() < before[8, 0] < a["x"].max() and a["y"] == pytest.approx(before[8, 1], abs=0.1)
    assert b["x"].min() < 5 < b["x"].max() and np.ptp(b["y"]) < 0.1 and np.ptp(d["x"]) > 9
    assert bars["y"].sum() == 8000 and bars["y"][-1] == 1 and bars["x"][-1] == pytest.approx(0.9, abs=0.01)
    colours = page.charts[1]["data"][1]
    assert colours["zmax"] < 0.1 and colours["colorbar"]["ticktext"][-1] == f"≥ {colours['zmax']:.3g}"


def test_the_evidence_is_tabled(report):
    points = tuple(CheckpointError(f"<i>{n}", 1, 2, 3, 0.01 * n, -0.001 * n) for n in range(20))
    evidence = Evidence(
        (HeightChange(2, 1200, 1100, -0.001, 0.02, -0.3, 0.25),),
        (Offset("strip", 54, 55, 100, 0.01, 0.062, 0.001, None, None),),
        CheckpointErrors(25, points, (), ErrorFigures(0.095, 0.111, 0.19), ErrorFigures(-0.0095, 0.0111, -0.019)),
    )
    page = Page(report(*ground(50), unit="foot", evidence=evidence))
    assert ["2", "1,200", "1,100", "-0.001 ft", "0.02 ft", "-0.3 ft", "+0.25 ft"] in page.rows
    assert ["strip 55 against 54", "+0.062 ft", "+0.001 ft", "–", "–", "100", "hidden by denoising"] in page.rows
    after = page.rows.index(["After", "-0.0095 ft", "0.0111 ft", "-0.019 ft"])
    assert page.rows[after + 2] == ["&lt;i&gt;19", "1", "2", "3", "+0.19 ft", "-0.019 ft"]
    assert "20 of 25" in page.text and page.text.count("&lt;i&gt;") == 20


@pytest.mark.parametrize("tile_points", [None, 2000])
def test_a_run_counts_the_whole_file_and_spells_its_figures_as_the_summary_does(tmp_path, tile_points):
    header = laspy.LasHeader(point_format=6)
    header.scales = [1e-6] * 3
    header.add_crs(pyproj.CRS(2992))
    before = laspy.LasData(header)
    before.xyz, before.classification = ground(4000, 0.0002)[0], np.tile([2, 1, 1, 6], 1000)
    before.write(tmp_path / "a.las")
    denoiser = Denoiser("fast", "cpu", tile_points=tile_points)
    summary = denoise_file(tmp_path / "a.las", denoiser=denoiser, classes=[2], report=tmp_path / "a.html")
    page, moves = Page(tmp_path / "a.html"), np.linalg.norm(laspy.read(summary.output).xyz - before.xyz, axis=1)
    assert moves.any() and page.figures["Points moved"] == f"{100 * np.count_nonzero(moves) / 4000:.1f}%"
    assert "3,000 (75.0%) for their class" in page.text
    median, largest = page.figures["Median move"], page.figures["Largest move"]
    assert page.figures["Moves"] == f"typically {median}, at most {largest}"
    assert float(largest.removesuffix(" ft")) == pytest.approx(moves.max(), rel=0.006)
    assert ["6", "1,000", "0", *["0 ft"] * 4] in page.rows


def test_a_depth_image_is_seen_from_its_camera_and_mapped_the_right_way_up(tmp_path):
    from PIL import Image

    floor = 1000 / (0.4 + np.arange(30)[:, None] / 50) + np.random.default_rng(0).normal(0, 5, (30, 40))
    Image.fromarray(floor.astype(np.uint16)).save(tmp_path / "a.png")
    reading = ReadOptions(intrinsics="37,37,19.5,14.5")
    denoise_file(tmp_path / "a.png", model="fast", device="cpu", reading=reading, report=tmp_path / "a.html")
    views, moves = (chart["layout"] for chart in Page(tmp_path / "a.html").charts[:2])
    eye, target, up = (np.array([*views["scene"]["camera"][name].values()]) for name in ("eye", "center", "up"))
    assert (target - eye) / np.linalg.norm(target - eye) == pytest.approx([0, 0, 1], abs=0.02)
    assert up.tolist() == [0, -1, 0] and moves["yaxis"]["autorange"] == "reversed"
