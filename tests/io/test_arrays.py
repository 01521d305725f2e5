"""`.npy`, `.bin` and depth images."""

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from scoredenoise import io
from scoredenoise.errors import InputError

CAMERA = "50,40,4,3"


@pytest.mark.parametrize("shape", [(7, 3), (7, 5), (4, 6, 3), (0, 3)])
@pytest.mark.parametrize("dtype", ["f2", ">f4", "f8", "i2"])
@pytest.mark.parametrize("order", "CF")
def test_npy_keeps_shape_type_order_and_columns(tmp_path, nudge, shape, dtype, order):
    array = np.arange(np.prod(shape)).reshape(shape).astype(dtype, order=order)
    np.save(tmp_path / "a.npy", array)
    new = np.load(nudge(tmp_path / "a.npy", 2)[0])
    array[..., :3] += 2
    np.testing.assert_array_equal(new, array, strict=True)
    assert np.isfortran(new) == np.isfortran(array)


def test_npy_records_are_kept(tmp_path, nudge):
    array = np.array(
        [("a", 1, 2, 3, 9), ("bc", 4, 5, 6, 8)], [("tag", "U2"), *((axis, "f4") for axis in "xyz"), ("t", "u8")]
    )
    np.save(tmp_path / "a.npy", array)
    assert np.load(nudge(tmp_path / "a.npy", 1)[0]).tolist() == [("a", 2, 3, 4, 9), ("bc", 5, 6, 7, 8)]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}], object), "pickled"),
        (np.zeros((9, 2)), r"shape \(9, 2\), and a cloud has \(N, 3\)"),
        (np.zeros((3, 500)), r"shape \(3, 500\)"),
        (np.zeros((6, 500)), "transpose it"),
        (np.zeros((20, 3, 500)), "transpose it"),
        (np.zeros((9, 3), complex), "complex"),
    ],
)
def test_npy_that_is_no_cloud_is_refused(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=cause):
        io.read(tmp_path / "a.npy")


def sweep(columns):
    """1,200 points of a spinning LiDAR, a number that every width divides."""
    rng, angle = np.random.default_rng(0), np.linspace(0, 6.28, 1200)
    reach = rng.uniform(3, 40, 1200)
    values = [reach * np.cos(angle), reach * np.sin(angle), rng.normal(-1.5, 0.3, 1200), rng.random(1200)]
    return np.column_stack([*values, np.arange(1200) % 32, np.zeros(1200)])[:, :columns].astype("<f4")


@pytest.mark.parametrize(("name", "columns"), [("a.bin", 4), ("a.pcd.bin", 5)])
def test_bin_keeps_its_other_columns(made, nudge, name, columns):
    output, _ = nudge(made(name, sweep(columns).tobytes()), 0.5)
    assert output.name == name.replace("a.", "a.denoised.")
    assert output.read_bytes() == (sweep(columns) + np.float32([0.5, 0.5, 0.5, 0, 0][:columns])).tobytes()


@pytest.mark.parametrize(("name", "columns"), [("a.bin", 3), ("a.bin", 5), ("a.bin", 6), ("a.pcd.bin", 4)])
def test_bin_of_another_width_than_its_name_says_is_not_guessed(made, name, columns):
    path = made(name, sweep(columns).tobytes())
    with pytest.raises(InputError, match=f"--bin-columns {columns}"):
        io.read(path)
    np.testing.assert_array_equal(io.read(path, bin_columns=columns).points, sweep(3))


@pytest.mark.parametrize("content", [np.random.default_rng(0).random(400).tobytes(), b"1.0 2.0 3.0 4.0\n" * 9])
def test_bin_that_is_not_float32_is_refused(made, content):
    with pytest.raises(InputError, match="not float32"):
        io.read(made("a.bin", content))


@pytest.fixture
def depth(tmp_path):
    pixels = np.arange(1000, 1048, dtype=np.uint16).reshape(6, 8)
    pixels[0, :2] = 0, 65535
    (texts := PngImagePlugin.PngInfo()).add_text("Camera", "left")
    Image.fromarray(pixels).save(tmp_path / "d.png", pnginfo=texts)
    return tmp_path / "d.png", pixels


def test_depth_is_back_projected_and_written_back_along_rays(tmp_path, depth):
    path, pixels = depth
    cloud = io.read(path, intrinsics=CAMERA)
    np.testing.assert_allclose(cloud.points[8 * 5 + 7], np.array([3 / 50, 2 / 40, 1]) * 1.047)
    assert np.isnan(cloud.points[:2]).all() and cloud.grid == (6, 8)
    moved = cloud.with_points(cloud.points * (1 + 0.0032 / cloud.points[:, 2:])).without(np.arange(48) == 2)
    output = io.prepare(tmp_path / "e.png", cloud)
    with Image.open(output.write([moved]).path) as image:
        assert np.asarray(image).ravel().tolist() == [0, 65535, 0, *(pixels.ravel()[3:] + 3)]
        assert image.info["Camera"] == "left"
    np.testing.assert_allclose(io.read(output.path, intrinsics=CAMERA).points, output.round(moved.points), rtol=1e-14)


def test_depth_converts_to_its_returns_or_to_a_grid(tmp_path, depth):
    cloud = io.read(depth[0], intrinsics=CAMERA, depth_scale=5000)
    assert len(io.read(io.write(tmp_path / "a.ply", cloud).path)) == 46
    assert io.read(io.write(tmp_path / "a.pcd", cloud).path).grid == (6, 8)
    assert np.load(io.write(tmp_path / "a.npy", cloud).path)[5, 7, 2] == np.float32(1047 / 5000)


@pytest.mark.parametrize(
    "text",
    ["50 0 4\n0 40 3\n0 0 1\n", "50 0 4 0\n0 40 3 0\n0 0 1 0\n0 0 0 1", '{"intrinsic_matrix": [50,0,0,0,40,0,4,3,1]}'],
)
def test_intrinsics_come_from_a_file(made, depth, text):
    expected = io.read(depth[0], intrinsics=CAMERA).points
    np.testing.assert_array_equal(io.read(depth[0], intrinsics=made("k.txt", text)).points, expected)


@pytest.mark.parametrize(
    ("intrinsics", "cause"), [(None, "--intrinsics"), ("k.txt", "neither"), ("585,585,320,240", "8 by 6")]
)
def test_depth_without_its_camera_is_refused(depth, intrinsics, cause):
    with pytest.raises(InputError, match=cause):
        io.read(depth[0], intrinsics=intrinsics)


def test_a_photograph_is_not_depth(tmp_path):
    Image.new("RGB", (8, 6)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="16 bits"):
        io.read(tmp_path / "a.png", intrinsics=CAMERA)


def test_open3d_intrinsics_for_another_image_size_are_refused(made, depth):
    text = '{"height": %d, "intrinsic_matrix": [50,0,0,0,40,0,4,3,1], "width": %d}'
    assert io.read(depth[0], intrinsics=made("k.json", text % (6, 8))).grid == (6, 8)
    with pytest.raises(InputError, match="are for 9 by 7 pixels, not 8 by 6"):
        io.read(depth[0], intrinsics=made("k.json", text % (7, 9)))
