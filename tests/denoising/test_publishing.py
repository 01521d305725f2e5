"""An input's outputs appear together, checked, and destroy nothing; or they do not appear."""

import errno
import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import scoredenoise
from scoredenoise import Denoiser, ScoreDenoiseError, denoise_file
from scoredenoise.atomic import atomic_path, together
from scoredenoise.bench.noising import noise_file
from scoredenoise.cli.main import main
from scoredenoise.errors import InputError

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")


@pytest.fixture
def path(tmp_path, make):
    return scoredenoise.write(tmp_path / "a.ply", make.sheet(30)).path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def meddling(change):
    """A denoiser that passes each tile's estimate through `change`."""
    denoiser = Denoiser("fast", "cpu")
    run = denoiser.engine.run
    denoiser.engine.run = lambda *arguments: change(found := run(*arguments)) or found
    return denoiser


def test_the_input_stays_if_there_is_no_room_for_the_report(fast, path, tmp_path, monkeypatch):
    pytest.importorskip("plotly")

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(tmp_path)
    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(OSError, match="No space"):
        denoise_file(path, path, denoiser=fast, overwrite=True, report=tmp_path / "a.html")
    assert contents(tmp_path) == before


def test_a_rename_that_fails_undoes_the_others(tmp_path, monkeypatch):
    targets, replace = [tmp_path / name for name in ("locked", "old", "new")], Path.replace
    targets[1].write_text("old")

    def refusing(source, target):
        if target.name == "locked":
            raise PermissionError("open in another program")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)
    with pytest.raises(PermissionError), together(targets):
        for target in targets:
            with atomic_path(target) as draft:
                draft.write_text("new")
    assert contents(tmp_path) == {"old": b"old"}


@pytest.mark.parametrize(("name", "cause"), [("b.ply", "appeared"), ("a.ply", "changed")])
def test_what_is_saved_at_the_output_during_the_run_stays(path, tmp_path, name, cause):
    def save(_):
        (tmp_path / name).write_text("precious")

    with pytest.raises(InputError, match=f"{cause} during the run"):
        denoise_file(path, tmp_path / name, denoiser=meddling(save), overwrite=name == path.name)
    assert contents(tmp_path) == {"a.ply": path.read_bytes(), name: b"precious"}


@posix
@pytest.mark.parametrize(("mode", "expected"), [(0o600, 0o600), (0o640, 0o640), (0o444, 0o644), (0o777, 0o644)])
def test_outputs_are_as_private_as_their_input(fast, path, tmp_path, mode, expected):
    pytest.importorskip("plotly")
    path.chmod(mode)
    umask = os.umask(0o022)
    try:
        summary = denoise_file(path, denoiser=fast, report=tmp_path / "a.html")
    finally:
        os.umask(umask)
    assert [stat.S_IMODE(os.stat(made).st_mode) for made in (summary.output, summary.report)] == [expected] * 2


@posix
@pytest.mark.parametrize("line", ["noise a.ply -o made.ply", "evaluate b.ply a.ply --plot made.png"])
def test_other_commands_keep_an_input_private_too(path, make, tmp_path, monkeypatch, line):
    if "--plot" in line:
        pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    scoredenoise.write("b.ply", make.sheet(30, seed=1))
    path.chmod(0o600)
    assert CliRunner().invoke(main, line.split()).exit_code == 0
    assert stat.S_IMODE(os.stat(line.split()[-1]).st_mode) == 0o600


def test_the_next_run_clears_what_a_kill_left(fast, path, tmp_path):
    script = """
import os, sys
from scoredenoise.atomic import atomic_path
with atomic_path(sys.argv[1]) as draft:
    draft.write_text("half")
    os._exit(9)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "b.ply"])
    assert list(tmp_path.glob(".partial-*"))
    denoise_file(path, tmp_path / "b.ply", denoiser=fast)
    assert sorted(contents(tmp_path)) == ["a.ply", "b.ply"]


def test_a_live_draft_is_not_cleared(tmp_path):
    with atomic_path(tmp_path / "a") as outer:
        outer.write_text("outer")
        with atomic_path(tmp_path / "a") as inner:
            inner.write_text("inner")
    assert contents(tmp_path) == {"a": b"outer"}


@posix
def test_a_loop_of_links_fails_alone(command, path, tmp_path):
    (loop := tmp_path / "loop.ply").symlink_to("loop.ply")
    result = command(loop, path)
    assert (result.exit_code, result.stderr) == (1, f"Error: {loop}: no such file\n")
    assert (tmp_path / "a.denoised.ply").exists()
    assert command(tmp_path, "--overwrite").exit_code == 0
    assert command(path, "-o", loop).stderr.endswith("is a loop of links\n")


def test_a_file_takes_a_model_or_a_denoiser(fast, path):
    assert denoise_file(path, model="fast", device="cpu").model == "fast"
    with pytest.raises(InputError, match="either"):
        denoise_file(path, model="fast", denoiser=fast)


def test_a_result_that_is_not_finite_never_appears(path, make, tmp_path):
    broken = meddling(lambda found: found._replace(points=found.points * np.nan))
    with pytest.raises(ScoreDenoiseError, match="not finite"):
        denoise_file(path, denoiser=broken)
    with pytest.raises(ScoreDenoiseError, match="not finite"):
        broken(make.sheet())
    with pytest.raises(InputError, match="too large"):
        meddling(lambda found: found._replace(points=found.points * 1e6))(make.sheet().astype("f2"))
    assert list(contents(tmp_path)) == ["a.ply"]


@pytest.mark.parametrize(("scale", "cap", "cause"), [(1e-4, None, "their spacing"), (1, 1e-4, "largest shift")])
def test_an_output_too_coarse_for_the_points_never_appears(fast, make, tmp_path, scale, cap, cause):
    sites = np.vstack([make.sheet(30) * scale + origin for origin in (-90_000, 90_000)])
    path = scoredenoise.write(tmp_path / "map.ply", sites).path
    with pytest.raises(InputError, match=cause):
        denoise_file(path, tmp_path / "map.bin", denoiser=fast, max_shift=cap)
    assert list(contents(tmp_path)) == ["map.ply"]


def test_a_noisy_cloud_never_appears_without_its_clean_one(make, tmp_path):
    mesh = scoredenoise.write(tmp_path / "a.off", scoredenoise.Cloud(make.sheet(5), faces=make.grid_faces(5))).path
    before = contents(tmp_path)
    with pytest.raises(InputError, match="only read"):
        noise_file(mesh, points=300, clean_output=tmp_path / "clean.ptx")
    assert contents(tmp_path) == before
