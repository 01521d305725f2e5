"""Inputs that are not one plain cloud: batches, images, splats, and rows with no position."""

import json

import laspy
import numpy as np
import pytest
import torch
from PIL import Image

import scoredenoise
from scoredenoise import Cloud
from scoredenoise.cameras import Pinhole
from scoredenoise.denoiser.batches import is_batch
from scoredenoise.errors import InputError
from scoredenoise.model import engine

INTRINSICS = (80, 80, 32, 24)
FLOAT_MIN = float(np.finfo("f4").min)
WHOLE_OR_TILED = pytest.mark.parametrize("tiles", [[], ["--tile-points", 1000]], ids=["whole", "tiled"])


@pytest.fixture
def batch(make):
    return np.stack([make.sphere(400, seed=seed)[0] for seed in range(5)])


def assert_as_alone(found, expected, within=1e-5):
    """In one pass, the clouds are moved apart, which rounds their coordinates."""
    np.testing.assert_allclose(found, expected, rtol=0, atol=within)


@pytest.mark.parametrize("kind", [np.asarray, np.ndarray.tolist, torch.from_numpy])
def test_each_cloud_of_a_batch_is_denoised_alone(fast, batch, kind):
    assert_as_alone(fast(kind(batch)), [fast(cloud) for cloud in batch])


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_a_list_of_clouds_runs_in_one_pass(fast, make, monkeypatch, kind):
    clouds = [make.sphere(3000, seed=size)[0][:: 3000 // size] for size in (3000, 40, 700, 10, 200)]
    clouds = [kind(cloud.astype("f4")) for cloud in (*clouds, np.empty((0, 3)), make.sheet(30) / 50)]
    expected = [fast(cloud) if len(cloud) > 31 else cloud for cloud in clouds]
    passes, run = [], engine.denoise_points
    monkeypatch.setattr(engine, "denoise_points", lambda *args: passes.append(1) or run(*args))
    results = fast(clouds)
    assert len(passes) == 1 and type(results) is list
    for result, alone in zip(results, expected, strict=True):
        assert (type(result), result.dtype) == (type(alone), alone.dtype)
        assert_as_alone(result, alone, within=1e-3)


def test_a_list_takes_masks_and_loses_its_strays(fast, batch):
    clouds = [np.vstack([batch[0], [90, 0, 0]]), batch[1, :300]]
    masks = [cloud[:, 0] > -0.5 for cloud in clouds]
    results = fast(clouds, mask=masks, outliers="remove")
    assert results[0].max() < 2
    for result, cloud, mask in zip(results, clouds, masks, strict=True):
        assert_as_alone(result, fast(cloud, mask=mask, outliers="remove"))
    with pytest.raises(InputError, match="one dtype"):
        fast([batch[0], batch[1, :300].astype("f4")])


def test_clouds_of_very_unlike_sizes_keep_their_precision(fast, batch):
    small, large = fast([batch[0] * 1e-9, batch[1, :300] * 1e9], not_degrees=True)
    assert_as_alone(small * 1e9, fast(batch[0]))
    assert_as_alone(large * 1e-9, fast(batch[1, :300]))


@WHOLE_OR_TILED
def test_a_batch_in_a_file_or_a_cloud_is_a_batch_too(command, fast, batch, tmp_path, tiles):
    np.save(tmp_path / "a.npy", np.concatenate([batch, batch], axis=2))
    expected = [fast(cloud) for cloud in batch]
    assert "--no-batch" in command(tmp_path / "a.npy", *tiles).stdout
    assert_as_alone(np.load(tmp_path / "a.denoised.npy"), np.concatenate([expected, batch], axis=2))
    assert_as_alone(fast(scoredenoise.read(tmp_path / "a.npy")).points, np.concatenate(expected))
    command(tmp_path / "a.npy", "--no-batch", "--overwrite")
    np.testing.assert_array_equal(np.load(tmp_path / "a.denoised.npy")[..., :3], fast(batch, batch=False))


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_a_batch_may_be_padded(fast, batch, kind):
    batch[0], batch[1, 300:], batch[2, 10:] = np.nan, 0, 0
    result = fast(kind(batch))
    np.testing.assert_array_equal(result[[0, 2]], batch[[0, 2]])
    assert_as_alone(result[1, :300], fast(batch[1, :300]))


def test_a_batch_takes_masks_and_gives_figures(fast, batch):
    batch[3, 7] = 90
    mask = batch[..., 0] > -0.5
    result = fast.run(batch, mask=mask, outliers="remove", shift_field=True)
    assert_as_alone(result.points[1], fast(batch[1], mask=mask[1], shift_field=True))
    np.testing.assert_array_equal(np.isnan(result.points[..., 0]).ravel(), result.outliers)
    assert result.outliers[3 * 400 + 7]
    with pytest.raises(InputError, match="mask"):
        fast(batch, mask=mask.T)


def test_the_keyword_overrides_the_guess(fast, batch, make):
    frame = make.frame(4, 64)
    np.testing.assert_array_equal(fast(batch, batch=False).reshape(-1, 3), fast(batch.reshape(-1, 3)))
    assert_as_alone(fast(frame, batch=True), [fast(row) for row in frame])
    with pytest.raises(InputError, match=r"\(B, N, 3\)"):
        fast(batch[0], batch=True)


def test_grids_and_batches_are_told_apart(make, batch):
    holed = make.frame()
    holed[:30], holed[:, 20:] = np.nan, 0
    azimuth, elevation = np.meshgrid(np.linspace(0, 2 * np.pi, 900), np.radians(np.linspace(-25, -3, 16)))
    sweep = np.stack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)], -1) / -np.tan(elevation)[..., None]
    for grid in make.frame(noise=0.1), holed, sweep, sweep.swapaxes(0, 1), batch.reshape(-1, 1, 3):
        assert not is_batch(grid)
    for share in 0.8, 0.9, 0.95, 0.98:
        assert not is_batch(np.where(np.random.default_rng(0).random((48, 64, 1)) < share, np.nan, make.frame()))
    frames = np.stack([make.frame(seed=seed).reshape(-1, 3) for seed in range(20)])
    for clouds in batch[:2], batch[[0] * 8], batch + np.arange(5)[:, None, None] * 9, frames, frames[:2]:
        assert is_batch(clouds)


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_a_depth_array_is_not_taken_for_points(fast, make, kind):
    with pytest.raises(InputError, match=r"denoiser\.depth"):
        fast(kind(make.frame()[..., 2]))


def test_a_depth_array_gets_what_its_png_does(fast, make, tmp_path):
    image = (make.frame()[..., 2] * 1000).round().astype("u2")
    image[:3], image[9, 9] = 0, 65535
    Image.fromarray(image).save(tmp_path / "a.png")
    reading = scoredenoise.io.ReadOptions(intrinsics="80,80,32,24", depth_scale=1)
    expected = np.asarray(
        Image.open(scoredenoise.denoise_file(tmp_path / "a.png", denoiser=fast, reading=reading).output)
    )
    np.testing.assert_array_equal(fast.depth(image, INTRINSICS), expected, strict=True)
    np.testing.assert_array_equal(fast.depth(image, Pinhole(64, 48, *INTRINSICS)), expected)
    assert np.abs(fast.depth(image, INTRINSICS, max_shift=3.5) - image.astype(int)).max() == 3


@pytest.mark.parametrize("dtype", ["u2", "i4", "f4", torch.int16, torch.bfloat16, torch.float64], ids=str)
def test_a_depth_image_keeps_its_type_and_holes_and_loses_flying_pixels(fast, make, dtype):
    depth = make.frame()[..., 2] * 1000
    depth[0], depth[20, 30] = 0, 600
    image = depth.astype(dtype) if isinstance(dtype, str) else torch.tensor(depth).to(dtype)
    kept, cleared = fast.depth(image, INTRINSICS), fast.depth(image, INTRINSICS, outliers="remove")
    assert (type(kept), kept.dtype, kept.shape) == (type(image), image.dtype, image.shape)
    assert (kept != image).any() and not kept[0].any() and not cleared[0].any()
    assert kept[20, 30] == 600
    assert np.isnan(float(cleared[20, 30])) if "f" in str(dtype) else cleared[20, 30] == 0


@pytest.mark.parametrize(
    ("shape", "intrinsics", "controls", "cause"),
    [
        ((48, 64, 3), INTRINSICS, {}, r"\(H, W\)"),
        ((48, 64), (80, 80), {}, "fx, fy"),
        ((48, 64), Pinhole(640, 480, 500, 500, 32, 24), {}, "64 by 48"),
        ((48, 64), INTRINSICS, {"normals": True}, "new fields"),
        ((48, 64), INTRINSICS, {"along": "any"}, "own rays"),
    ],
)
def test_bad_depth_requests_are_refused(fast, shape, intrinsics, controls, cause):
    with pytest.raises(InputError, match=cause):
        fast.depth(np.ones(shape), intrinsics, **controls)


def test_splats_move_only_if_asked(command, fast, make, tmp_path):
    points = np.vstack([make.sheet(30), [15, 15, 200]])
    splats = Cloud(points, dict.fromkeys(("f_dc_0", "opacity", "scale_0", "rot_0"), np.ones(901, "f4")))
    scoredenoise.write(tmp_path / "a.ply", splats)
    assert "--strength 1" in command(tmp_path / "a.ply", "--outliers", "flag").stdout
    result = scoredenoise.read(tmp_path / "a.denoised.ply")
    np.testing.assert_array_equal(result.points, points)
    assert result.fields["outlier"][-1]
    with pytest.warns(UserWarning, match="splats"):
        np.testing.assert_array_equal(fast(splats).points, points)
    np.testing.assert_array_equal(fast(splats, strength=1).points, fast(points))


def terrain(make, marker):
    """A sheet in map coordinates, whose last 1,100 rows have no height."""
    points = make.sheet(60, noise=0.2).round(3) + np.array([500000, 5400000, 100])
    points[2500:, 2] = marker
    return points


@pytest.mark.parametrize("marker", [-9999, -32768, FLOAT_MIN, 1e20])
def test_no_data_heights_stay_and_are_counted(command, fast, make, tmp_path, marker):
    points = terrain(make, marker)
    np.savetxt(tmp_path / "a.xyz", points)
    summary = json.loads(command(tmp_path / "a.xyz", "--json").stdout)
    assert summary["invalid"] == 1100
    for result in np.loadtxt(summary["output"]), fast(points), fast(torch.from_numpy(points)):
        np.testing.assert_array_equal(result[2500:], points[2500:])
        np.testing.assert_allclose(result[:2500], fast(points[:2500]), rtol=0, atol=1e-5)


@pytest.mark.filterwarnings("ignore:fewer than")
@pytest.mark.parametrize("scale", [1e-30, 1e10, 1e18, 1e19, 1e21, 1e37, 1e300])
@pytest.mark.parametrize("controls", [{}, {"along": "normal", "normals": True, "shift_field": True}])
def test_finite_in_is_finite_out(fast, make, scale, controls):
    points = make.sphere(500)[0] * scale
    result = fast(points, **controls)
    assert np.isfinite(result).all()
    assert (result[:, :3] == points).all() == (not 1e-20 < scale < 1e21)


@WHOLE_OR_TILED
@pytest.mark.parametrize("outliers", ["keep", "remove"])
@pytest.mark.parametrize("kind", ["floaters.ply", "float_min.xyz"])
def test_far_rows_do_not_cost_a_las_file_its_precision(command, make, tmp_path, kind, outliers, tiles):
    if kind == "floaters.ply":
        far = np.random.default_rng(0).normal(size=(20, 3)) * np.logspace(2, 8.7, 20)[:, None]
        points = np.vstack([far, make.sheet() / 50])
    else:
        points = terrain(make, FLOAT_MIN)[::-1]  # The whole first chunk has no height.
    path = scoredenoise.write(tmp_path / kind, points).path
    result = command(path, "-o", tmp_path / "a.las", "--outliers", outliers, "--max-shift", 0.002, "--json", *tiles)
    assert result.exit_code == 0, result.output
    summary, stored = json.loads(result.stdout), laspy.read(tmp_path / "a.las").xyz
    assert np.linalg.norm(stored[-2500:] - points[-2500:], axis=1).max() <= 0.002
    assert 2500 <= summary["written"] == len(stored) < len(points)
    left_out = len(points) - len(stored) - summary["outliers"] * (outliers == "remove")
    assert not left_out or any(note.startswith(f"{left_out:,} rows") for note in summary["notes"])
