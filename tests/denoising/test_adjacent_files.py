"""A folder of adjacent tiles is one survey."""

import gc
import json
import shutil
import tracemalloc
from types import SimpleNamespace

import laspy
import numpy as np
import pytest

import scoredenoise
from scoredenoise import Denoiser, denoise_file
from scoredenoise.model.engine import unmoved
from scoredenoise.pipeline import Failure, denoise_files, surveys

MAP = np.array([500000, 5400000, 100])


@pytest.fixture(scope="module")
def tiled():
    return Denoiser("fast", "cpu", tile_points=1500)


@pytest.fixture
def cut(make, write_las, tmp_path):
    """Writes a sheet as merged.las and as four tiles, each with its own offset, and returns the tiles' folder."""

    def write(buffer=0):
        points = (make.sheet(60, 0.3) + MAP).round(3)
        write_las(points, "merged.las")
        (tmp_path / "tiles").mkdir()
        for number, side in enumerate([(-1, -1), (-1, 1), (1, -1), (1, 1)]):
            rows = np.flatnonzero(((points[:, :2] - MAP[:2] - 30.5) * side > -buffer).all(axis=1))
            write_las(points[rows], f"tiles/{number}.laz", gps_time=rows)
        return tmp_path / "tiles"

    return write


def agreement(summaries, merged):
    """The share of the tiles' points that are within 5% of a spacing of the merged file's, by their GPS times."""
    expected, tiles = laspy.read(merged.output).xyz, [laspy.read(summary.output) for summary in summaries]
    misses = [np.linalg.norm(tile.xyz - expected[tile.gps_time.astype(int)], axis=1) for tile in tiles]
    return np.mean(np.concatenate(misses) < 0.05 * merged.spacing)


def run(folder, denoiser, output="out", **settings):
    return list(denoise_files([folder], folder.parent / output, denoiser=denoiser, **settings))


@pytest.mark.parametrize(("how", "buffer"), [("whole", 0), ("whole", 1), ("tiles", 0), ("parts", 1)])
def test_tiles_get_the_result_of_the_merged_file(fast, tiled, cut, tmp_path, monkeypatch, how, buffer):
    folder, merged = cut(buffer), denoise_file(tmp_path / "merged.las", denoiser=fast)
    if how == "parts":
        monkeypatch.setattr(surveys, "PART_POINTS", 1000)
    summaries = run(folder, fast if how == "whole" else tiled)
    assert [summary.together_with for summary in summaries] == [3] * 4
    assert agreement(summaries, merged) >= 0.999
    for summary in summaries:
        np.testing.assert_array_equal(laspy.read(summary.output).gps_time, laspy.read(summary.input).gps_time)
    assert len(list((tmp_path / "out").iterdir())) == 4


def test_apart_opens_the_seams(command, fast, cut, tmp_path):
    lines = command(cut(), "--apart", "--json").stdout.splitlines()
    summaries = [SimpleNamespace(**json.loads(line)) for line in lines]
    assert agreement(summaries, denoise_file(tmp_path / "merged.las", denoiser=fast)) < 0.999


def test_a_real_survey_has_no_seams(fast, shared, tmp_path):
    las = laspy.read(shared / "scans" / "ahn_2386_9702.laz")
    las.gps_time = np.arange(len(las))
    las.write(tmp_path / "merged.laz")
    (tmp_path / "tiles").mkdir()
    cells = (las.xyz[:, :2] - las.header.mins[:2]) // 17.4 @ (1, 3)
    for cell in np.unique(cells):
        las[cells == cell].write(tmp_path / "tiles" / f"{cell:.0f}.laz")
    assert agreement(run(tmp_path / "tiles", fast), denoise_file(tmp_path / "merged.laz", denoiser=fast)) >= 0.999


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a": 0, "b": 100, "c": 200}, ["abc"]),
        ({"a": 0, "b": 92, "c": 197}, ["abc"]),
        ({"a": 0, "b": 85, "c": 250}, ["a", "b", "c"]),
        ({"a": 0, "b": 0, "c": 100, "d": 100}, ["a", "b", "c", "d"]),
        ({"a": 0, "b": 0, "c": 100, "d": 200}, ["a", "b", "cd"]),
        ({"then/a": 0, "now/b": 0, "then/c": 100, "now/d": 100}, ["ac", "bd"]),
        ({"west/a": 0, "east/b": 100}, ["ab"]),
        ({"a": 0, "b": 100, "m": (0, 2, None)}, ["ab", "m"]),
        ({"a": (0, 1, "EPSG:32632"), "b": (100, 1, "EPSG:32633"), "c": 200}, ["a", "b", "c"]),
        ({"a": (0, 1, "EPSG:32632"), "b": (100, 1, "EPSG:32632")}, ["ab"]),
        ({"a": (0, 1, "+proj=tmerc +lon_0=9"), "b": (100, 1, "+proj=tmerc +lon_0=10")}, ["a", "b"]),
    ],
)
def test_which_files_are_one_survey(make, write_las, tmp_path, files, expected):
    paths = []
    for name, place in files.items():
        x, width, crs = place if isinstance(place, tuple) else (place, 1, None)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        paths.append(write_las(make.sheet(100) * (width, 1, 1) + (x, 0, 0) + MAP, f"{name}.las", crs=crs))
    assert ["".join(path.stem for path in part.files) for part in surveys.plan(paths, None, 200)] == expected


@pytest.mark.parametrize("suffix", ["las", "ply"])
def test_the_same_ground_is_mixed_only_on_request(fast, make, tmp_path, suffix):
    (folder := tmp_path / "dates").mkdir()
    for date in 0, 1:
        scoredenoise.write(folder / f"{date}.{suffix}", make.sheet(30, 0.2, date) + np.array([0, 0, 0.2 * date]))
    dates = [scoredenoise.read(path).points for path in sorted(folder.iterdir())]
    for together, expected in (None, np.vstack([fast(date) for date in dates])), (True, fast(np.vstack(dates))):
        summaries = run(folder, fast, str(together), together=together)
        found = np.vstack([scoredenoise.read(summary.output).points for summary in summaries])
        assert np.mean(np.linalg.norm(found - expected, axis=1) < 0.01) >= 0.999
        assert ("covers the same ground" in summaries[0].text()) == (suffix == "las" and not together)


def test_files_in_other_systems_are_not_mixed_even_on_request(fast, make, write_las, tmp_path):
    paths = [write_las(make.sheet(10) + MAP, f"{zone}.las", crs=f"EPSG:326{zone}") for zone in (32, 33)]
    failure, summary = denoise_files(paths, denoiser=fast, together=True)
    assert "its CRS is not" in failure.error and summary.input == str(paths[0])


@pytest.mark.parametrize(("stage", "left"), [("Denoising", 4), ("written", 3)])
def test_an_interrupted_survey_resumes(tiled, cut, tmp_path, stage, left):
    folder = cut()

    def progress(name, done, total):
        if name == stage and done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        results = denoise_files([folder], tmp_path / "out", denoiser=tiled, progress=progress)
        next(results)
        results.close()
        raise KeyboardInterrupt
    summaries = [result for result in run(folder, tiled) if not isinstance(result, Failure)]
    assert len(summaries) == left and summaries[0].resumed_tiles >= 2
    run(folder, tiled, "fresh")
    outputs = [{path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("out", "fresh")]
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("number", [0, 2])
def test_a_file_that_fails_while_it_is_read_is_left_out(fast, cut, tmp_path, number):
    folder, small = cut(), Denoiser("fast", "cpu", tile_points=1000)
    las = laspy.read(folder / f"{number}.laz")
    las[np.arange(len(las)).repeat(3)].write(folder / f"{number}.laz")

    def spoil(stage, done, total):
        if stage == f"Reading {number}.laz" and done > 1000:
            (folder / f"{number}.laz").unlink()

    failure, *summaries = run(folder, small, progress=spoil)
    assert f"{number}.laz: changed while" in failure.error
    for found, expected in zip(summaries, run(folder, small, "without"), strict=True):
        np.testing.assert_array_equal(laspy.read(found.output).xyz, laspy.read(expected.output).xyz)


@pytest.mark.parametrize("victim", ["out/1.denoised.laz", "tiles/1.laz"])
def test_a_file_that_changes_during_the_run_stops_only_its_own_output(fast, tiled, cut, tmp_path, victim):
    def intrude(stage, *_):
        if stage == "Denoising":
            (tmp_path / victim).write_text("precious")

    results = run(cut(), tiled, progress=intrude)
    assert "during the run" in results.pop(1).error and (tmp_path / victim).read_text() == "precious"
    assert agreement(results, denoise_file(tmp_path / "merged.las", denoiser=fast)) >= 0.999


def test_a_full_disk_is_found_before_the_work(tiled, cut, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=200_000))
    results = run(cut(), tiled, progress=lambda *_: pytest.fail("work began"))
    assert ["GB free" in result.error for result in results] == [True] * 4
    assert not list((tmp_path / "out").iterdir())


def test_memory_does_not_grow_with_the_number_of_files(make, write_las, tmp_path):
    denoiser, peaks = Denoiser("fast", "cpu", tile_points=10_000), []
    denoiser.engine.run, denoiser.runner.reach = unmoved, 10
    for count in 4, 8, 32:
        (folder := tmp_path / str(count)).mkdir()
        for n in range(count):
            write_las(make.sheet(100) + MAP + (100 * n, 0, 0), f"{count}/{n}.las")
        gc.collect()
        tracemalloc.start()
        assert {summary.together_with for summary in denoise_files([folder], denoiser=denoiser)} == {count - 1}
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 24 * 10_000 * 4  # The new files' coordinates alone are six times this.


def test_each_tile_gets_its_own_report(fast, cut, tmp_path):
    pytest.importorskip("plotly")
    pytest.importorskip("matplotlib")
    paths = sorted(cut().iterdir())[:2]
    for path, summary in zip(paths, denoise_files(paths, denoiser=fast, report=tmp_path / "pages"), strict=True):
        page = (tmp_path / "pages" / f"{path.stem}.denoised.laz.html").read_text(encoding="utf-8")
        assert summary.facts()["Points"] in page and "together with 1 other file;" in page
