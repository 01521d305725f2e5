"""`scoredenoise denoise`: names, overwriting, many inputs and summaries."""

import json
import os
import shutil

import numpy as np
import pytest

import scoredenoise


@pytest.fixture
def cloud(tmp_path, make):
    path = tmp_path / "扫描 1.XYZ"
    np.savetxt(path, np.vstack([make.sheet(30), [15, 15, 200], [0, 0, 0]]), fmt="%.6f")
    return path


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def refused(result, cause):
    return result.exit_code != 0 and cause in result.stderr and result.stderr.count("\n") == 1


def test_the_output_goes_beside_the_input_with_a_summary(command, cloud, fast):
    result = command(cloud)
    assert result.exit_code == 0, result.output
    np.testing.assert_allclose(np.loadtxt(cloud.with_name("扫描 1.denoised.XYZ")), fast(np.loadtxt(cloud)), atol=1e-6)
    for words in ("902 read", "Spacing", "at most", "Stray points: 1,", "--outliers"):
        assert words in result.stdout


def test_json_reports_what_happened(command, cloud):
    summary = json.loads(command(cloud, "--json", "--outliers", "remove").stdout)
    before, after = np.loadtxt(cloud), np.loadtxt(summary["output"])
    moves = np.linalg.norm(after[:900] - before[:900], axis=1)
    assert [summary[key] for key in ("points", "written", "invalid", "outliers", "moved")] == [902, 901, 1, 1, 900]
    assert (summary["typical_move"], summary["largest_move"]) == pytest.approx((np.median(moves), moves.max()))


def test_nothing_is_overwritten_unasked(command, cloud):
    original, other, link = cloud.read_bytes(), cloud.with_name("other.xyz"), cloud.with_name("link.xyz")
    other.write_text("precious")
    os.link(cloud, link)
    assert refused(command(cloud, "-o", other), "exists; --overwrite")
    assert refused(command(cloud, "-o", link), "is the input; --overwrite")
    assert refused(command(cloud, "--report", other), "is a point cloud")
    assert refused(command("--overwrite", "--report", other, cloud), "is a point cloud")
    page = other.replace(cloud.with_name("page.html"))
    assert refused(command(cloud, "--report", page), "exists; --overwrite")
    page.replace(other)
    assert refused(command(cloud, "--report", cloud, "--overwrite"), "name of its own")
    assert (cloud.read_bytes(), other.read_text(), len(names(cloud.parent))) == (original, "precious", 3)
    assert command(cloud, "-o", cloud, "--overwrite").exit_code == 0
    assert np.loadtxt(cloud)[:900, 2].std() < 0.3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "nowhere/a.ply"], "does not exist"),
        (["-o", "a.docx"], ".docx"),
        (["--model", "best"], "best"),
        (["--device", "cuda:99"], "cuda:99"),
        (["--strength", "2"], "--strength"),
        (["--along", "ray"], "--sensor"),
        (["--classes", "2"], "no classification"),
        (["--classes", "ground"], "'ground'"),
        (["--tile-points", "5"], "at least"),
    ],
)
def test_a_bad_option_is_one_line_and_writes_nothing(command, cloud, monkeypatch, options, cause):
    monkeypatch.chdir(cloud.parent)
    assert refused(command(cloud, *options), cause)
    assert names(cloud.parent) == [cloud.name]


def test_a_bad_file_does_not_stop_the_rest(command, cloud, tmp_path):
    (tmp_path / "broken.ply").write_text("ply\n")
    (tmp_path / "notes.md").write_text("not a cloud")
    shutil.copy(cloud, tmp_path / "old.denoised.xyz")
    shutil.copy(cloud, tmp_path / "a.xyz")
    result = command(tmp_path, tmp_path / "missing.las", cloud, "-o", tmp_path / "out", "--json")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == 1
    assert ["error" in line for line in lines] == [False, True, False, True]
    assert "broken.ply" in result.stderr
    assert names(tmp_path / "out") == ["a.denoised.xyz", "扫描 1.denoised.XYZ"]


def test_one_files_output_never_replaces_anothers(command, cloud, tmp_path):
    (tmp_path / "b").mkdir()
    twin = shutil.copy(cloud, tmp_path / "b")
    assert refused(command(cloud, twin, "-o", tmp_path / "out", "--overwrite"), "is taken by")
    second = shutil.copy(cloud, cloud.with_name("扫描 1.denoised.XYZ"))
    assert refused(command(cloud, second, "--overwrite"), "is taken by")
    assert second.read_bytes() == cloud.read_bytes()
    assert "names a file" in command(cloud, twin, "-o", tmp_path / "all.ply").stderr


def test_a_folder_without_clouds_is_an_error(command, tmp_path):
    assert refused(command(tmp_path), "no point cloud files")


def test_a_few_points_are_copied_with_a_warning(command, tmp_path):
    (tmp_path / "few.xyz").write_text("1 2 3\n4 5 6.5\n")
    assert "Warning: fewer than" in command(tmp_path / "few.xyz").stdout
    assert (tmp_path / "few.denoised.xyz").read_text() == "1 2 3\n4 5 6.5\n"


def test_the_report_is_written(cloud, fast, tmp_path):
    pytest.importorskip("plotly")
    summary = scoredenoise.denoise_file(cloud, denoiser=fast, report=tmp_path / "page.html")
    assert summary.facts()["Points"] in (tmp_path / "page.html").read_text(encoding="utf-8")
