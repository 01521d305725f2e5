"""What goes into the API comes back as the same kind of thing."""

import numpy as np
import pytest
import torch

import scoredenoise
from scoredenoise.errors import InputError
from scoredenoise.model.engine import Engine


def test_the_function_is_the_class_and_repeats_exactly(fast, make):
    noisy, _ = make.sphere()
    np.testing.assert_array_equal(scoredenoise.denoise(noisy, "fast", "cpu", strength=0.5), fast(noisy, strength=0.5))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4", "i2", "u4", "i8"])
def test_floats_keep_their_dtype_and_integers_become_float64(fast, make, dtype):
    points = ((make.sphere()[0] + 2) * 200).astype(dtype)
    points.flags.writeable = False
    result = fast(points)
    assert result.dtype == (dtype if "f" in dtype else "f8")
    np.testing.assert_array_equal(result, fast(points.astype(float)).astype(result.dtype))


@pytest.mark.parametrize("view", [np.asfortranarray, np.ndarray.tolist, lambda p: p[::-1].copy()[::-1], np.copy])
def test_layout_in_memory_does_not_matter_and_the_input_is_kept(fast, make, view):
    noisy, _ = make.sphere()
    given = view(noisy)
    np.testing.assert_array_equal(fast(given), fast(noisy))
    np.testing.assert_array_equal(given, noisy)


def test_other_columns_are_untouched(fast, make):
    noisy = make.sphere()[0].astype("f4")
    noisy[5] = np.nan
    table = np.column_stack([noisy, np.arange(len(noisy) * 2, dtype="f4").reshape(-1, 2)])
    np.testing.assert_array_equal(fast(table), np.column_stack([fast(noisy), table[:, 3:]]), strict=True)


def test_a_grid_keeps_its_shape(fast, make):
    frame = make.frame()
    frame[10:20, 5] = np.nan
    np.testing.assert_array_equal(fast(frame), fast(frame.reshape(-1, 3)).reshape(frame.shape), strict=True)


def test_masked_entries_are_not_taken_for_points(fast, make):
    noisy, _ = make.sphere()
    masked = np.ma.array(noisy, mask=np.arange(noisy.size).reshape(-1, 3) < 30)
    np.testing.assert_array_equal(fast(masked)[10:], fast(noisy[10:]))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int32])
def test_tensors_keep_their_dtype_and_device(fast, make, dtype, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    points = torch.tensor(make.sphere()[0] * 200, device=device).to(dtype).requires_grad_(dtype.is_floating_point)
    original = points.detach().clone()
    result = fast(points)
    expected = torch.from_numpy(fast(original.double().cpu().numpy()))
    torch.testing.assert_close(result, expected.to(device, dtype if dtype.is_floating_point else torch.float64))
    assert torch.equal(points, original)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("layout", ["grid", "columns"])
def test_a_tensor_stays_on_its_device_and_gets_what_an_array_does(make, monkeypatch, device, layout):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    frame, denoiser = make.frame().astype("f4"), scoredenoise.Denoiser("fast", device)
    frame[0, :4] = [[np.nan, 1, 1], [0, 0, 0], [1, -np.inf, 1], [3e38, 3e38, 3e38]]
    frame[9, 9] = frame[20, 20]
    given = frame.swapaxes(0, 1) if layout == "grid" else frame.reshape(-1, 3)[:, [0, 1, 2, 0]]
    expected = denoiser(given)
    monkeypatch.delattr(Engine, "_to_numpy")  # needed unless the points reach the model as a tensor
    result = denoiser(torch.from_numpy(given).to(device))
    assert result.device.type == device
    np.testing.assert_array_equal(result.cpu().numpy(), expected, strict=True)


def test_a_tensor_with_too_few_points_warns(fast):
    points = torch.arange(30.0).view(10, 3)
    with pytest.warns(UserWarning, match="fewer than"):
        assert torch.equal(fast(points), points)


@pytest.mark.parametrize("shape", [(100, 2), (3, 500), (300,), (3, 40, 40), (2, 5, 5, 3)])
def test_a_wrong_shape_is_named_beside_the_right_ones(fast, shape):
    with pytest.raises(InputError) as caught:
        fast(np.ones(shape))
    assert str(shape) in str(caught.value)
    assert "(N, 3), (N, 3 + k) or (H, W, 3)" in str(caught.value)


@pytest.mark.parametrize("junk", ["cloud.ply", None, [[1, 2, 3], [1, 2]], np.ones((50, 3), complex)])
def test_what_is_not_numbers_is_refused(fast, junk):
    with pytest.raises(InputError, match="numbers"):
        fast(junk)


def test_a_missing_device_is_a_clear_error():
    with pytest.raises(InputError, match="cuda:99"):
        scoredenoise.Denoiser("fast", "cuda:99")


def test_the_score_points_at_the_surface(shipped, make):
    score = shipped.score_field(make.sheet(noise=0.3) * 10)
    positions = np.random.default_rng(0).uniform((100, 100, 3), (400, 400, 6), (2, 100, 3)) * [
        [[1, 1, 1]],
        [[1, 1, -1]],
    ]
    vectors = score(positions)
    assert np.mean(vectors[..., 2] * positions[..., 2] < 0) > 0.95
    assert np.abs(positions + vectors)[..., 2].mean() < 0.6 * np.abs(positions[..., 2]).mean()
    torch.testing.assert_close(score(torch.tensor(positions)), torch.tensor(vectors))
    with pytest.raises(InputError, match="shape"):
        score(np.ones((5, 2)))
