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
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("name", "runs"), [("numpy_pipeline.py", 1), ("depth_stream.py", 3), ("torch_dataloader.py", 2)]
)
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


def test_the_pdal_pipeline_keeps_vegetation_fields_and_the_crs(example, make, write_las):
    pytest.importorskip("pdal")
    classes = np.array([2, 2, 2, 5, 7])[np.arange(2500) % 5]
    path = write_las(make.sheet() / 5 + [500_000, 5_400_000, 100], crs="EPSG:32632", classification=classes)
    example("pdal_pipeline.py", path)
    before, after = laspy.read(path)[classes != 7], laspy.read("pdal.denoised.laz")
    assert after.header.parse_crs().to_epsg() == 32632 and (after.gps_time == before.gps_time).all()
    ground = after.classification == 2
    np.testing.assert_allclose(after.xyz[~ground], before.xyz[~ground], rtol=0, atol=1e-3)
    assert after.xyz[ground, 2].std() < 0.6 * before.xyz[ground, 2].std()


def test_the_bag_keeps_its_other_bytes_and_messages(example, make):
    rosbag2, typesys = pytest.importorskip("rosbags.rosbag2"), pytest.importorskip("rosbags.typesys")
    store = typesys.get_typestore(typesys.Stores.LATEST)
    store.register(typesys.get_types_from_msg("int32 count", "acme/msg/Beat"))
    kinds = store.types
    header = kinds["std_msgs/msg/Header"](kinds["builtin_interfaces/msg/Time"](1, 2), "camera")
    offsets = {"x": 0, "y": 4, "z": 8, "intensity": 16}
    fields = [kinds["sensor_msgs/msg/PointField"](name, offset, 7, 1) for name, offset in offsets.items()]
    table = np.concatenate([make.frame(), np.random.default_rng(0).random((48, 64, 5))], axis=2, dtype="<f4")
    cloud, data = kinds["sensor_msgs/msg/PointCloud2"], table.view(np.uint8).ravel()
    messages = [cloud(header, h, w, fields, False, 32, 32 * w, data, True) for h, w in [(48, 64), (1, 48 * 64)]]
    messages += [cloud(header, 1, 0, fields, False, 32, 0, data[:0], True), kinds["acme/msg/Beat"](7)]
    with rosbag2.Writer("in", version=9) as writer:
        for time, message in enumerate(messages):
            connection = writer.add_connection(f"/topic{time}", message.__msgtype__, typestore=store)
            writer.write(connection, time, store.serialize_cdr(message, message.__msgtype__))
    with pytest.warns(UserWarning, match="fewer than"):  # For the empty cloud.
        example("ros2_bag.py", "in", "out")
    with rosbag2.Reader("out") as reader:
        *clouds, empty, beat = (store.deserialize_cdr(raw, c.msgtype) for c, _, raw in reader.messages())
    assert (len(clouds), empty.width, beat.count) == (2, 0, 7)
    for message in clouds:
        result = message.data.view("<f4").reshape(table.shape)
        np.testing.assert_array_equal(result[..., 3:], table[..., 3:])
        before, after = ((points[..., 2] - points[..., 0] / 2).std() for points in (table, result))
        assert after < before / 2
