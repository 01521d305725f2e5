"""Files larger than a tile: the same result, little left behind, and nothing lost to a kill."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import laspy
import numpy as np
import pytest

import scoredenoise
from scoredenoise import Cloud, Denoiser, denoise_file
from scoredenoise.errors import InputError


@pytest.fixture(scope="module")
def tiled():
    return Denoiser("fast", "cpu", tile_points=1500)


@pytest.fixture
def points(make):
    """A strip, in no order, with two strays."""
    strip = np.vstack([make.sheet(15, 0.3, seed) + np.array([15 * seed, 0, 0]) for seed in range(25)])
    return np.random.default_rng(0).permutation(np.vstack([strip, [50, 7, 60], [300, 7, -60]])) + 1000


def interrupt(path, denoiser, stage="Denoising", **settings):
    def progress(name, done, total):
        if name == stage and done > total / 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        denoise_file(path, denoiser=denoiser, progress=progress, **settings)


@pytest.mark.parametrize("formats", ["las las", "laz laz", "ply ply", "xyz xyz", "pcd pcd", "laz ply", "xyz laz"])
def test_a_streamed_file_gives_the_result_in_memory(fast, tiled, points, tmp_path, formats):
    source, target = formats.split()
    path = tmp_path / f"in.{source}"
    scoredenoise.write(path, Cloud(points, {"intensity": np.arange(len(points), dtype="u2")}))
    settings = {"outliers": "remove", "normals": True, "shift_field": True, "max_shift": 0.4, "strength": 0.9}
    whole = denoise_file(path, tmp_path / f"whole.{target}", denoiser=fast, **settings)
    parts = denoise_file(path, tmp_path / f"parts.{target}", denoiser=tiled, **settings)
    assert (parts.tiles, parts.outliers, parts.written) == (4, 2, len(points) - 2)
    assert parts.typical_move == pytest.approx(whole.typical_move, rel=0.01)
    expected, result = scoredenoise.read(whole.output), scoredenoise.read(parts.output)
    assert np.mean(np.linalg.norm(result.points - expected.points, axis=1) < 0.05) >= 0.999
    assert list(result.fields) == list(expected.fields)
    for name, values in result.fields.items():
        assert np.isclose(values, expected.fields[name], rtol=0, atol=0.05).mean() >= 0.999
    assert len(list(tmp_path.iterdir())) == 3


def test_rows_that_are_left_alone_keep_their_places(tiled, points, write_las):
    classes = np.where(np.arange(len(points)) < 2000, 5, 2)  # The whole first chunk is vegetation.
    path = write_las(points, classification=classes)
    before, after = laspy.read(path), laspy.read(denoise_file(path, denoiser=tiled).output)
    np.testing.assert_array_equal(after.points.array[:2000], before.points.array[:2000])
    np.testing.assert_allclose(after.xyz[2000:], tiled(before.xyz[2000:]), rtol=0, atol=0.00051)


@pytest.mark.parametrize(("stage", "resumed"), [("Denoising", 2), ("Writing", 4)])
def test_a_killed_run_resumes(tiled, points, write_las, tmp_path, stage, resumed):
    path = write_las(points, "survey.laz")
    output = tmp_path / "survey.denoised.laz"
    output.write_text("earlier")
    script = f"""
import os, sys, scoredenoise as s
def progress(stage, done, total):
    if stage == "{stage}" and done > total / 3:
        os._exit(9)  # As after a kill, nothing is cleaned up.
s.denoise_file(sys.argv[1], denoiser=s.Denoiser("fast", "cpu", tile_points=1500), overwrite=True, progress=progress)
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert output.read_text() == "earlier"
    assert denoise_file(path, denoiser=tiled, overwrite=True).resumed_tiles == resumed
    assert sorted(tmp_path.iterdir()) == [output, path]
    denoise_file(path, tmp_path / "fresh.laz", denoiser=tiled)
    assert output.read_bytes() == (tmp_path / "fresh.laz").read_bytes()


@pytest.mark.parametrize("change", ["nothing", "input", "model", "option", "tiles"])
def test_tiles_are_reused_only_for_the_same_job(tiled, points, write_las, tmp_path, change):
    path = write_las(points)
    interrupt(path, tiled, scratch=tmp_path / "scratch")
    if change == "input":  # Even with its size and its time as they were.
        points[0, 2] += 0.01
        shutil.copystat(path, changed := write_las(points, "changed.las"))
        changed.replace(path)
    denoiser = Denoiser("default" if change == "model" else "fast", "cpu", tile_points=1500 + (change == "tiles"))
    summary = denoise_file(path, denoiser=denoiser, scratch=tmp_path / "scratch", normals=change == "option")
    assert summary.resumed_tiles == (2 if change == "nothing" else 0)
    assert not list((tmp_path / "scratch").iterdir())


def test_a_full_disk_is_found_before_the_work(tiled, points, write_las, tmp_path, monkeypatch):
    path = write_las(points)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=300_000))
    with pytest.raises(InputError, match="GB free; --scratch"):
        denoise_file(path, denoiser=tiled, progress=lambda *_: pytest.fail("work began"))
    assert list(tmp_path.iterdir()) == [path]


def test_two_runs_do_not_share_a_scratch_folder(tiled, points, write_las):
    path = write_las(points)

    def second_run(*_):
        with pytest.raises(InputError, match="another run"):
            denoise_file(path, denoiser=tiled)

    assert denoise_file(path, denoiser=tiled, progress=second_run).written == len(points)


def test_an_input_that_changes_under_the_run_is_refused(tiled, points, write_las, tmp_path):
    path = write_las(points)

    def rewrite(stage, done, total):
        if stage == "Denoising":
            write_las(points[::-1])

    with pytest.raises(InputError, match="changed while"):
        denoise_file(path, denoiser=tiled, progress=rewrite)
    assert not (tmp_path / "survey.denoised.las").exists()


def damage(path, how):
    if how == "deleted":
        path.unlink()
    else:
        with path.open("rb+") as file:
            file.seek(0 if how == "zeroed" else 8)  # Past the first row's number.
            file.write(bytes(path.stat().st_size if how == "zeroed" else 8))


@pytest.mark.parametrize(
    ("how", "when"),
    [
        *((how, when) for how in ("deleted", "zeroed", "one value") for when in ("between runs", "Denoising")),
        ("deleted", "Writing"),
        ("zeroed", "Writing"),
    ],
)
def test_a_tile_whose_result_is_lost_is_done_again(tiled, points, write_las, tmp_path, how, when):
    path, damaged = write_las(points), []

    def spoil(stage, *_):
        if stage == when and not damaged:
            damaged.extend(tmp_path.glob(".scoredenoise-*/*/result-0"))
            for result in damaged:
                damage(result, how)

    if when == "between runs":
        interrupt(path, tiled)
        spoil(when)
    summary = denoise_file(path, denoiser=tiled, progress=spoil)
    assert (len(damaged), summary.resumed_tiles) == (1, when == "between runs")
    denoise_file(path, tmp_path / "fresh.las", denoiser=tiled)
    assert (tmp_path / "survey.denoised.las").read_bytes() == (tmp_path / "fresh.las").read_bytes()


def test_a_scratch_folder_that_is_emptied_stops_the_run(tiled, points, write_las, tmp_path):
    path = write_las(points)

    def empty(stage, *_):
        for file in tmp_path.glob(".scoredenoise-*/*/*") if stage == "Writing" else ():
            file.unlink()

    with pytest.raises(scoredenoise.ScoreDenoiseError, match="start it again"):
        denoise_file(path, denoiser=tiled, progress=empty)
    assert list(tmp_path.iterdir()) == [path]


def test_the_space_for_a_conversion_to_text_is_not_underrated(tiled, points, tmp_path, monkeypatch):
    path = scoredenoise.write(tmp_path / "a.ply", np.column_stack([points, points / 7])).path
    size = (tmp_path / denoise_file(path, tmp_path / "a.csv", denoiser=tiled, normals=True).output).stat().st_size
    needed = size + len(points) * (32 + 54)  # The output, and the tiles with their results.
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=needed - 1))
    with pytest.raises(InputError, match="GB free"):
        denoise_file(path, tmp_path / "b.csv", denoiser=tiled, normals=True)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1.3 * needed))
    denoise_file(path, tmp_path / "b.csv", denoiser=tiled, normals=True)
