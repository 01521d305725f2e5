"""Accuracy, caps, uncertainty, returns and classes, whatever the quality of the weights."""

import json

import laspy
import numpy as np
import pytest

import scoredenoise
from scoredenoise import Cloud, Denoiser, denoise_file
from scoredenoise.errors import InputError
from scoredenoise.model.engine import unmoved

MAP = np.array([500000, 5400000, 100])


@pytest.fixture
def lifting():
    """A tiling denoiser whose model lifts each point by 3, is unsure by its x, and leaves alone those with y < 10.5."""

    def run(given, options):
        alone = given.points[:, 1] < 10.5
        return unmoved(given, options)._replace(
            points=given.points + np.outer(~alone, (0, 0, 3)),
            spacing=np.ones(len(alone), "f4"),
            uncertainty=given.points[:, 0].astype("f4"),
            left_alone=alone,
        )

    denoiser = Denoiser("fast", "cpu", tile_points=1000)
    denoiser.engine.run = run
    return denoiser


def largest_move(path, summary):
    return np.linalg.norm(laspy.read(summary.output).xyz - laspy.read(path).xyz, axis=1).max()


@pytest.mark.parametrize(("controls", "cap"), [({}, 0.4), ({"max_shift": 9}, 0.4), ({"max_shift": 0.3}, 0.3)])
def test_no_move_is_over_four_times_the_accuracy(lifting, fast, make, controls, cap):
    points = make.sheet()
    assert 0.999 * cap < np.abs(lifting(points, accuracy=0.1, **controls) - points).max() <= cap
    assert np.linalg.norm(fast(points, accuracy=0.1, **controls) - points, axis=1).max() <= cap


@pytest.mark.parametrize("accuracy", [0, -1, np.nan, np.inf])
def test_a_bad_accuracy_is_refused(command, fast, make, write_las, accuracy):
    with pytest.raises(InputError, match="accuracy"):
        fast(make.sheet(10), accuracy=accuracy)
    assert "accuracy" in command(write_las(make.sheet(10)), f"--accuracy={accuracy}").stderr


@pytest.mark.parametrize(
    ("crs", "controls", "largest"),
    [
        ("EPSG:26910", {}, 0.5),
        ("EPSG:2992", {}, 0.5 / 0.3048),
        ("EPSG:26910+6360", {}, 0.5 / 0.3048),  # Only the heights are in feet.
        ("EPSG:26910", {"max_shift": 2}, 2),
        ("EPSG:26910", {"max_shift": np.inf}, 3),
        ("EPSG:26910", {"accuracy": 0.25}, 1),
        (None, {}, 3),
    ],
)
def test_a_declared_unit_caps_moves_at_half_a_metre(lifting, make, write_las, crs, controls, largest):
    path = write_las(make.sheet() + MAP, crs=crs)
    assert largest - 0.04 < largest_move(path, denoise_file(path, denoiser=lifting, **controls)) <= largest + 1e-9


def test_uncertainty_follows_its_row_through_tiles_and_counts_what_is_held_back(lifting, make, tmp_path):
    points = np.random.default_rng(0).permutation(make.sheet())
    points[5] = np.nan
    expected = np.hypot(points[:, 0], np.where(points[:, 1] < 10.5, 0, 1.5))
    result = lifting.run(points, uncertainty=True, strength=0.5)
    path = scoredenoise.write(tmp_path / "a.ply", points).path
    summary = denoise_file(path, denoiser=lifting, uncertainty=True, strength=0.5)
    assert summary.tiles > 1
    for found in result.uncertainty, result.points[:, 3], scoredenoise.read(summary.output).fields["uncertainty"]:
        np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_the_command_writes_the_models_uncertainty(command, fast, make, write_las):
    path = write_las(make.sheet() + MAP, scale=1e-6, classification=np.where(np.arange(2500) < 100, 5, 2))
    found = laspy.read(json.loads(command(path, "--uncertainty", "--json").stdout)["output"]).uncertainty
    np.testing.assert_allclose(found, fast.run(scoredenoise.read(path)).uncertainty, rtol=1e-4)
    assert np.isnan(found[:100]).all() and (found[100:] > 0).all()


def test_points_on_no_surface_are_counted(lifting, make, write_las):
    summary = denoise_file(write_las(make.sheet()), denoiser=lifting)
    assert (summary.left_alone, summary.moved, lifting.run(make.sheet()).left_alone.sum()) == (500, 2000, 500)
    assert "not a surface, such as foliage: 500 (20.0%)" in summary.text()


@pytest.mark.parametrize(("classes", "still"), [(None, [0]), (["all"], []), ([1, 2], [])])
def test_unclassified_early_returns_are_left_alone(lifting, make, write_las, classes, still):
    kind = np.arange(2500) % 4
    label, number, count = np.array([(1, 1, 2), (1, 2, 2), (2, 1, 2), (1, 0, 0)])[kind].T
    path = write_las(make.sheet() + MAP, classification=label, return_number=number, number_of_returns=count)
    summary = denoise_file(path, denoiser=lifting, classes=classes)
    np.testing.assert_array_equal(laspy.read(summary.output).z == laspy.read(path).z, np.isin(kind, still))
    assert summary.excluded == 625 * len(still)


def test_classes_do_not_pull_on_each_other(fast, make):
    points = np.vstack([make.sheet(30), make.sheet(30, seed=1) + np.array([0, 0, 0.5])])
    classes = np.repeat(np.array([2, 6], "u1"), 900)
    order = np.random.default_rng(0).permutation(1800)
    points, classes = points[order], classes[order]
    result = fast(Cloud(points, {"classification": classes})).points
    for number in 2, 6:
        np.testing.assert_array_equal(result[classes == number], fast(points[classes == number]))


@pytest.mark.parametrize(("crs", "upright"), [(None, False), ("EPSG:32632", True), ("EPSG:4978", False)])
def test_only_a_map_projection_says_that_z_is_up(fast, make, write_las, monkeypatch, crs, upright):
    told, run = [], fast.engine.run
    monkeypatch.setattr(fast.engine, "run", lambda given, options: told.append(options.upright) or run(given, options))
    fast(scoredenoise.read(write_las(make.sheet(10) + 4e6, crs=crs)))
    assert told == [upright]
