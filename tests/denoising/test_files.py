"""What a file says about its points decides how they may move."""

import json

import laspy
import numpy as np
import pyproj
import pytest
import torch
from PIL import Image

import scoredenoise
from scoredenoise import Cloud
from scoredenoise.errors import InputError

MAP = np.array([500000, 5400000, 100])


@pytest.fixture
def run(command):
    def summary(*arguments):
        result = command(*arguments, "--json", "--overwrite")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return summary


def moves(path, summary):
    return laspy.read(summary["output"]).xyz - laspy.read(path).xyz


@pytest.mark.parametrize(
    ("options", "moved"),
    [
        ([], [0, 1]),
        (["--classes", "5,14"], [2, 3]),
        (["--classes", "2", "--classes", "withheld"], [0, 5]),
        (["--classes", "all"], [0, 1, 2, 3, 4]),
    ],
)
def test_classes(run, write_las, make, options, moved):
    group = np.arange(3600) // 600
    path = write_las(make.sheet(60) + MAP, classification=np.array([2, 6, 5, 14, 7, 2])[group], withheld=group == 5)
    summary = run(path, *options)
    assert np.unique(group[moves(path, summary).any(axis=1)]).tolist() == moved
    assert summary["excluded"] == 600 * (6 - len(moved))


def test_outliers_become_noise_or_go(run, write_las, make):
    path = write_las(np.vstack([[25, 25, 90], make.sheet(noise=0.3)]) + MAP, classification=np.full(2501, 2))
    assert list(laspy.read(run(path, "--outliers", "flag")["output"]).classification) == [18] + [2] * 2500
    assert list(laspy.read(run(path, "--outliers", "remove")["output"]).gps_time) == list(range(1, 2501))


@pytest.mark.parametrize("cap", [0.004, 0.01, 0.017, 0.03])
def test_the_cap_holds_on_the_las_grid(run, write_las, make, cap):
    path = write_las(make.sheet() * 0.1 + MAP, scale=0.01)
    assert cap - 0.0101 < np.linalg.norm(moves(path, run(path, "--max-shift", cap)), axis=1).max() <= cap


def test_moves_that_are_rounded_away_are_counted(run, write_las, make):
    path = write_las(make.sheet(noise=0.2) * 0.03 + MAP, scale=0.01)
    summary = run(path)
    assert summary["rounded_away"] == (~moves(path, summary).any(axis=1)).sum() > 100
    assert any("--widen" in note for note in summary["notes"])
    assert laspy.read(summary["output"]).header.scales.tolist() == [0.01] * 3
    assert run(path, "--widen")["rounded_away"] < summary["rounded_away"] / 10


def test_degrees_are_refused(command, write_las, make, tmp_path):
    points = make.sheet() * (1e-5, 1e-5, 1) + (8.5, 47.4, 400)
    np.savetxt(tmp_path / "gps.xyz", points)
    assert "--not-degrees" in command(tmp_path / "gps.xyz").stderr
    assert not (tmp_path / "gps.denoised.xyz").exists()
    assert command(tmp_path / "gps.xyz", "--not-degrees").exit_code == 0
    path = write_las(points, scale=(1e-7, 1e-7, 0.001), crs="EPSG:4326")
    assert "project the cloud first" in command(path).stderr
    with pytest.raises(InputError, match="degrees"):
        scoredenoise.denoise(scoredenoise.read(path), "fast")


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy, Cloud])
def test_degrees_are_refused_in_memory_too(fast, make, kind):
    points = kind(make.sheet() * (1e-5, 1e-5, 1) + (8.5, 47.4, 400))
    for call in fast, fast.run, fast.score_field:
        with pytest.raises(InputError, match="look like degrees"):
            call(points)
        call(points, not_degrees=True)


def test_a_crs_in_degrees_can_be_overruled(fast, write_las, make):
    cloud = scoredenoise.read(write_las(make.sheet(), crs="EPSG:4326"))
    np.testing.assert_array_equal(fast(cloud, not_degrees=True).points, fast(cloud.points))


def test_a_stray_far_above_does_not_look_like_degrees(run, make, tmp_path):
    np.savetxt(tmp_path / "ball.xyz", np.vstack([make.sphere(noise=0.3)[0], [0, 0, 1000]]))
    assert run(tmp_path / "ball.xyz")["outliers"] == 1


def test_heights_in_feet_give_the_result_in_metres(run, write_las, make):
    points, feet = make.sheet() + MAP, np.array([1, 1, 3937 / 1200])
    metric = write_las(points, "metric.las", scale=1e-6, crs="EPSG:26910")
    mixed = write_las(points * feet, "mixed.las", scale=1e-6, crs="EPSG:26910+6360")
    apart = np.linalg.norm(moves(mixed, run(mixed)) / feet - moves(metric, run(metric)), axis=1)
    assert np.quantile(apart, 0.99) < 0.01


def test_a_mesh_moves_along_its_normals_and_keeps_its_points(command, run, make, tmp_path):
    points, faces = make.sheet(30, noise=0.3), make.grid_faces(30)
    scoredenoise.write(tmp_path / "mesh.ply", Cloud(points, faces=faces))
    result = scoredenoise.read(run(tmp_path / "mesh.ply")["output"])
    np.testing.assert_array_equal(result.faces, faces)
    sliding, _, rising = np.abs(result.points - points).mean(axis=0)
    assert sliding < 0.1 * rising
    assert "faces" in command(tmp_path / "mesh.ply", "--outliers", "remove", "--overwrite").stderr


@pytest.mark.parametrize(("viewpoint", "along"), [((4, 5, 6), "ray"), ((0, 0, 0), "any")])
def test_an_organised_cloud_moves_along_the_rays_that_fit_it(run, make, tmp_path, viewpoint, along):
    sensor, frame = np.array([4, 5, 6]), make.frame().reshape(-1, 3)
    frame[100:140] = np.nan
    scoredenoise.write(tmp_path / "a.pcd", Cloud(frame + sensor, grid=(48, 64), viewpoint=np.array(viewpoint)))
    summary = run(tmp_path / "a.pcd")
    off_ray = np.nanmax(np.abs(np.cross(scoredenoise.read(summary["output"]).points - sensor, frame)))
    assert (summary["along"], off_ray < 1e-5) == (along, along == "ray")


def test_a_depth_image_comes_back_as_one(command, run, make, tmp_path):
    noisy, clean = (make.frame(noise=noise)[..., 2] * 1000 for noise in (0.01, 0))
    noisy[:5] = 0
    Image.fromarray(noisy.round().astype("u2")).save(tmp_path / "depth.png")
    arguments = tmp_path / "depth.png", "--intrinsics", "80,80,32,24"
    summary = run(*arguments)
    result = np.asarray(Image.open(summary["output"]))
    assert summary["moved"] == (result != noisy.round()).sum()
    assert not result[:5].any()
    assert (result - clean)[5:].std() < 0.5 * (noisy - clean)[5:].std()
    capped = np.asarray(Image.open(run(*arguments, "--max-shift", 0.0035)["output"]))
    assert np.abs(capped - noisy.round()).max() == 3
    assert "own rays" in command(*arguments, "--along", "any", "--overwrite").stderr


def test_stored_normals_are_kept_unless_asked(run, make, tmp_path):
    plyfile = pytest.importorskip("plyfile")
    points = make.sheet()
    scoredenoise.write(tmp_path / "a.ply", Cloud(points).with_normals(np.tile([0.6, 0, -0.8], (2500, 1))))
    summary = run(tmp_path / "a.ply")
    assert (plyfile.PlyData.read(summary["output"], mmap=False)["vertex"]["nx"] == np.float32(0.6)).all()
    assert any("--normals" in note for note in summary["notes"])
    rows = plyfile.PlyData.read(run(tmp_path / "a.ply", "--normals", "--shift-field")["output"])["vertex"]
    assert np.median(rows["nz"]) < -0.98
    lengths = np.linalg.norm(np.column_stack([rows[axis] for axis in "xyz"]) - points, axis=1)
    np.testing.assert_allclose(rows["shift"], lengths, atol=1e-5)


def test_a_conversion_names_what_it_drops(command, write_las, make, tmp_path):
    assert "gps_time" in command(write_las(make.sheet() + MAP), "-o", tmp_path / "a.off").stdout


def test_an_empty_survey_is_copied_with_a_warning(command, tmp_path):
    las = laspy.create(point_format=6)
    las.header.add_crs(pyproj.CRS("EPSG:4326"))
    las.write(tmp_path / "empty.las")
    assert "Warning: fewer than" in command(tmp_path / "empty.las").stdout
    assert laspy.read(tmp_path / "empty.denoised.las").header.point_count == 0
