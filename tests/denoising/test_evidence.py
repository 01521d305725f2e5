"""The evidence about a run, against known offsets and independent readers."""

import json
import shutil

import laspy
import numpy as np
import pytest
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial.transform import Rotation

import scoredenoise
from scoredenoise import Cloud, Denoiser, denoise_file
from scoredenoise.errors import InputError
from scoredenoise.evidence import Checkpoints, Collector, read_checkpoints
from scoredenoise.evidence.offsets import measure_offsets
from scoredenoise.evidence.overlaps import BlockSample

MAP = np.array([500000, 5400000, 100])


def collected(points, after=None, checkpoints=None, **fields):
    """The evidence of a cloud that comes in three chunks."""
    after = points if after is None else after
    collector = Collector(checkpoints and Checkpoints(tuple(checkpoints), np.array(list(checkpoints.values()), float)))
    for rows in np.array_split(np.arange(len(points)), 3):
        chunk = Cloud(points[rows], {name: values[rows] for name, values in fields.items()})
        collector.add(chunk, after[rows], np.ones(len(rows), bool), np.zeros(len(rows), bool))
    return collector.evidence()


@pytest.mark.parametrize(("crs", "z_factor"), [(None, 1), ("EPSG:26910+6360", 1200 / 3937)])
def test_heights_are_those_of_the_written_file(make, write_las, crs, z_factor):
    classes = np.repeat([2, 6, 5], [1000, 1000, 500])
    path = write_las(make.sheet(noise=0.2) + MAP, crs=crs, classification=classes)
    summary = denoise_file(path, denoiser=Denoiser("fast", "cpu", tile_points=1500))
    rises = (np.array(laspy.read(summary.output).z) - np.array(laspy.read(path).z)) * z_factor
    assert [change.classification for change in summary.evidence.heights] == [2, 5, 6]
    for change in summary.evidence.heights:
        own = rises[classes == change.classification]
        expected = len(own), own.mean(), np.sqrt(np.mean(own**2)), own.min(), own.max()
        assert (change.points, change.mean, change.rms, change.lowest, change.highest) == pytest.approx(expected)
    assert "class 2: mean" in summary.text() and "unchanged in class 5" in summary.text()


@pytest.mark.parametrize(("noise", "step"), [(0.1, 0.05), (0.3, -0.4), (1, 1), (0.1, 9)])
def test_a_known_step_between_strips_is_found(make, noise, step):
    strips = [make.sheet(100, noise, seed) + np.array([40 * seed, 0, step * (seed == 1)]) for seed in (0, 1, 5)]
    points = np.vstack(strips)
    [offset] = collected(points + MAP, points * (1, 1, 0) + MAP, point_source_id=np.repeat([7, 9, 3], 10000)).offsets
    assert (offset.kind, offset.first, offset.second, offset.horizontal_before) == ("strip", 7, 9, None)
    assert (offset.vertical_before, offset.vertical_after) == pytest.approx((step, 0), abs=0.1 * abs(step))
    assert offset.hidden


def test_noise_alone_is_not_called_a_hidden_offset(make):
    points = np.vstack([make.sheet(60, 0.3, seed) for seed in range(4)])
    offsets = collected(points, points * (1, 1, 0), point_source_id=np.arange(4).repeat(3600)).offsets
    assert len(offsets) == 6 and not any(offset.hidden for offset in offsets)


def test_a_shift_between_stations_is_found_on_walls(make):
    rooms = [np.vstack([np.roll(make.sheet(50, 0.1, 3 * s + k), k, axis=1) for k in range(3)]) for s in (0, 1)]
    points = np.vstack([rooms[0], rooms[1] + (0.3, -0.4, 0.2)])
    [offset] = collected(points, scan=np.arange(2).repeat(7500)).offsets
    assert (offset.vertical_before, offset.horizontal_before) == pytest.approx((0.2, 0.5), abs=0.02)
    assert offset.kind == "station" and not offset.hidden


def test_a_bounded_sample_keeps_the_overlap_of_strips_that_come_one_after_the_other(make):
    sample, turn = BlockSample(8000), Rotation.from_euler("xy", (50, 20), degrees=True)
    for strip in 0, 1:
        points = turn.apply(make.sheet(300, 0.1, strip) + np.array([0, 0, 6.4e6 + 0.2 * strip]))
        for part in np.array_split(points, 9):
            sample.add(np.hstack([part, part]), np.full(len(part), strip))
    assert len(sample.overlapping()[0]) <= 8000
    [offset] = measure_offsets(sample, "strip", upright=False)
    assert offset.vertical_before == pytest.approx(0.2, abs=0.02)


def test_the_strips_of_a_real_survey(fast, shared, tmp_path):
    summary = denoise_file(shared / "scans" / "sample_nc.las", tmp_path / "a.las", denoiser=fast)
    steps = {(offset.first, offset.second): offset.vertical_before for offset in summary.evidence.offsets}
    assert (steps[54, 56], steps[56, 58]) == pytest.approx((-0.033, 0.062), abs=0.005)
    assert "strip 58 against 56: +0.06" in summary.text()


def test_checkpoints_are_read_from_a_triangulation(command, make, write_las, tmp_path):
    path = write_las(make.sheet(noise=0.2) + MAP, classification=np.full(2500, 2))
    surveyed = np.column_stack([np.random.default_rng(0).uniform(5, 45, (20, 2)), np.full(20, -0.1)]) + MAP
    rows = "".join(f"P{n},{x},{y},{z}\n" for n, (x, y, z) in enumerate([*surveyed, MAP + 900]))
    (tmp_path / "control.csv").write_text("Point,Easting,Northing,Elevation\n" + rows)
    result = json.loads(command(tmp_path, "--checkpoints", tmp_path / "control.csv", "--json").stdout)
    checks = result["evidence"]["checkpoints"]
    assert (checks["given"], [point["name"] for point in checks["points"]]) == (21, [f"P{n}" for n in range(20)])
    for when, file in ("before", path), ("after", result["output"]):
        points = laspy.read(file).xyz - MAP
        errors = LinearNDInterpolator(points[:, :2], points[:, 2])((surveyed - MAP)[:, :2]) + 0.1
        np.testing.assert_allclose([point[when] for point in checks["points"]], errors, atol=1e-6)
        expected = {"mean": errors.mean(), "rms": np.sqrt(np.mean(errors**2)), "worst": max(errors, key=abs)}
        assert checks[when] == pytest.approx(expected, abs=1e-6)


def test_a_checkpoint_is_measured_on_its_own_surface(make):
    floor = make.sheet(40, 0)
    wall = make.sheet(40, 0.02)[:, [2, 0, 1]] + (60, 0, 0)
    shrubs = floor[floor[:, 0] < 10] + (0.3, 0.3, 0.5)
    points = np.vstack([floor, make.sheet(40, 0, 1) + np.array([0, 0, 30]), shrubs, wall])
    classes = np.repeat([2, 1, 1, 6], [1600, 1600, len(shrubs), 1600])
    surveyed = {"floor": (20, 20, 0.1), "ceiling": (20, 20, 30.2), "shrub": (5, 20, 0.4), "datum": (20, 20, -45)}
    surveyed |= {"wall": (60, 20, 20), "gap": (46, 20, 0), "outside": (500, 0, 0)}
    checks = collected(points, checkpoints=surveyed, classification=classes).checkpoints
    errors = {point.name: point.before for point in checks.points}
    assert errors == pytest.approx({"floor": -0.1, "ceiling": -0.2, "shrub": -0.4, "datum": 45})
    assert checks.unmeasured == ("wall", "gap")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("10.5 20.5 3.5\n11.5 21.5 4.5\n", ("1", "2")),
        ("A,10.5,20.5,3.5\nB,11.5,21.5,4.5\n", ("A", "B")),
        ("101,10.5,20.5,3.5,nail\n102,11.5,21.5,4.5,nail\n", ("101", "102")),
        ("7 10.5 20.5 3.5\n8 11.5 21.5 4.5\n9 1.2 2.1 3.3\n12 5.1 6.2 7.3\n", ("7", "8", "9", "12")),
        ("\ufeffid;N;E;H\r\nA;20,5;10,5;3,5\r\nB;21,5;11,5;4,5\r\n", ("A", "B")),
    ],
)
def test_the_usual_files_of_checkpoints_are_read(tmp_path, text, names):
    (tmp_path / "a.csv").write_bytes(text.encode())
    found = read_checkpoints(tmp_path / "a.csv")
    assert (found.names, found.points[:2].tolist()) == (names, [[10.5, 20.5, 3.5], [11.5, 21.5, 4.5]])


@pytest.mark.parametrize("text", ["", "x,y,z\n1,2,nan\n", "a,b,c,d\n1,2,3,4\n", "1.5 2.5 3.5\n" * 10_001], ids=len)
def test_bad_checkpoints_are_refused_before_the_work(command, make, write_las, tmp_path, text):
    path = write_las(make.sheet(10))
    (tmp_path / "a.csv").write_text(text)
    result = command(path, "--checkpoints", tmp_path / "a.csv")
    assert result.exit_code == 1 and "a.csv" in result.stderr and "--columns" not in result.stderr
    assert len(list(tmp_path.iterdir())) == 2


def test_an_output_never_replaces_the_checkpoints(fast, make, write_las, tmp_path):
    (control := tmp_path / "a.csv").write_text("1.5,2.5,3.5\n")
    with pytest.raises(InputError, match="holds the checkpoints"):
        denoise_file(write_las(make.sheet(10)), control, denoiser=fast, checkpoints=control, overwrite=True)


@pytest.mark.parametrize(("source", "target"), [("las", "laz"), ("ply", "las")])
def test_an_output_records_its_run_without_paths(fast, make, tmp_path, source, target):
    path = scoredenoise.write(tmp_path / f"client.{source}", make.sheet(20)).path
    (control := tmp_path / "client.csv").write_text("5.5,5.5,0\n")
    own = Denoiser(shutil.copy(fast.engine.path, tmp_path / "client.safetensors"), "cpu")
    settings = {"max_shift": np.inf, "strength": np.float32(0.5), "checkpoints": control, "scratch": tmp_path}
    first = denoise_file(path, tmp_path / f"a.{target}", denoiser=own, **settings)
    second = denoise_file(first.output, denoiser=fast)
    records = [vlr.record_data for vlr in laspy.read(second.output).vlrs if vlr.user_id == "scoredenoise"]
    assert not any(word in b"".join(records) for word in (b"client", b"/", b"\\", b"Infinity"))
    one, two = map(json.loads, records)
    assert (one["version"], one["model"], two["model"]) == (scoredenoise.__version__, "custom", "fast")
    assert (one["options"]["strength"], one["options"]["max_shift"]) == (0.5, "inf")
    assert (first.earlier_runs, second.earlier_runs) == (0, 1)
    assert "already denoised" in second.text() and "already denoised" not in first.text()


def test_a_damaged_record_still_says_that_the_file_was_denoised(fast, make, write_las):
    las = laspy.read(path := write_las(make.sheet(10)))
    las.vlrs.append(laspy.VLR("scoredenoise", 1, record_data=b"\xff["))
    las.write(path)
    assert "already denoised, by scoredenoise ?" in denoise_file(path, denoiser=fast).text()
