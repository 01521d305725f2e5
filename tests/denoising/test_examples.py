"""The scripts in examples/ run, and do what they say."""

import re
import runpy
import sys
from pathlib import Path

import laspy
import numpy as np
import pytest

import scoredenoise

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    def run(name):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(("name", "runs"), [("numpy_pipeline.py", 1), ("depth_stream.py", 3)])
def test_the_error_is_halved(example, name, runs):
    before, after = np.array(re.findall(r": ([\d.]+)", example(name)), float).reshape(runs, 2).T
    assert (after < before / 2).all()


def test_the_open3d_pipeline_ends_in_a_coloured_mesh(example):
    pytest.importorskip("open3d", exc_type=ImportError)
    example("open3d_mesh.py")
    mesh = scoredenoise.read("mesh.ply")
    assert len(mesh.faces) > 10_000
    assert mesh.fields["red"].std() > 10


def test_the_survey_keeps_its_hedge_and_its_cap(example):
    example("laz_survey.py")
    before, after = laspy.read("hillside.laz"), laspy.read("hillside.denoised.laz")
    moves = np.linalg.norm(after.xyz - before.xyz, axis=1)
    assert not moves[before.classification == 4].any()
    assert 0.03 < np.median(moves) < moves.max() <= 0.2


def test_the_sample_cloud_is_small_and_can_be_made_again(example):
    example("make_noisy.py")
    shipped, made = scoredenoise.read(EXAMPLES / "noisy.ply"), scoredenoise.read("noisy.ply")
    assert (len(made), list(made.fields)) == (len(shipped), list(shipped.fields))
    assert (EXAMPLES / "noisy.ply").stat().st_size < 500_000
