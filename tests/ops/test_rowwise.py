"""Fused functions against the same functions in torch."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from scoredenoise import Denoiser
from scoredenoise.ops import rowwise as fusing
from scoredenoise.ops.rowwise import LEAST_ROWS, join, rowwise


@rowwise
def everything(points, rows, weights, flags):
    offsets = (points[rows] - points[:, None]).float()
    second = points[rows[:, :1][rows[:, 1]]][:, 0]
    shares = (weights * 9).softmax(1)
    figures = [(offsets * shares[..., None]).sum(1), (weights + 1e-3).log().mean(1), (1 - weights).rsqrt(), flags]
    figures += [(9 * weights).round().abs().clamp(2, 7), weights.lerp(-weights, shares).sigmoid(), rows[:, 0].eq(3)]
    return join(figures), (second, (weights > 0.9).any(1) & ~flags, rows[:, ::2])


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.integers(LEAST_ROWS, 5000), st.integers(0, 3))
def test_any_count_of_rows_and_any_stride_gives_what_torch_does(seed, count, first):
    random = torch.Generator().manual_seed(seed)
    points = torch.rand(count, 3, generator=random, dtype=torch.float64) + 5e5
    rows = torch.randint(count, (count, 9), generator=random, dtype=torch.int32)[:, first : first + 5]
    weights, flags = torch.rand(5, count, generator=random).T, torch.rand(count, generator=random) > 0.5
    inputs = points, rows, weights, flags
    torch.testing.assert_close(everything(*inputs), everything.__wrapped__(*inputs), rtol=2e-6, atol=2e-6)


def test_logarithms_and_powers_are_as_exact_as_float32():
    both, values = rowwise(lambda a, b: (a.log(), b.exp())), torch.linspace(-85, 85, 100_001)
    logs, powers = both(values.exp(), values)
    torch.testing.assert_close(logs.double(), values.exp().double().log(), rtol=3e-7, atol=1e-7)
    torch.testing.assert_close(powers.double(), values.double().exp(), rtol=3e-7, atol=0)


def test_what_is_not_finite_is_handled_as_in_torch():
    function = rowwise(lambda a: (a.nan_to_num(1, 2, 3), a.clamp(0, 1), a.sigmoid(), a > 0))
    values = torch.tensor([torch.nan, torch.inf, -torch.inf, 1e30, -1e30, 0.5]).repeat(LEAST_ROWS)
    torch.testing.assert_close(function(values), function.__wrapped__(values), equal_nan=True)


def test_gradients_flow():
    values = torch.ones(LEAST_ROWS, requires_grad=True)
    assert torch.autograd.grad(rowwise(lambda a: a * 3)(values).sum(), values)[0].eq(3).all()


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a, rows: a.cumsum(0), AttributeError),
        (lambda a, rows: a if a > 0 else -a, TypeError),
        (lambda a, rows: (a + 1)[rows], TypeError),
        (lambda a, rows: a + rows, ValueError),
    ],
)
def test_what_would_be_fused_wrongly_is_refused(function, error):
    with pytest.raises(error):
        rowwise(function)(torch.ones(LEAST_ROWS), torch.zeros(2 * LEAST_ROWS, dtype=torch.int32))


@pytest.mark.parametrize("controls", [{}, {"sensor": (9, 9, 90), "along": "ray", "accuracy": 0.3}])
def test_the_model_gives_the_same_without_fusing(monkeypatch, controls):
    rng = np.random.default_rng(0)
    places = rng.uniform(0, 50, (3000, 2))
    points = np.column_stack([places, rng.normal(np.abs(places[:, 0] - 25), 0.3)])
    fused = Denoiser("fast", "cpu").run(points, **controls)
    monkeypatch.setattr(fusing, "LEAST_ROWS", len(points) + 1)
    plain = Denoiser("fast", "cpu").run(points, **controls)
    assert fused.shifts.std() > 0.1 and not np.array_equal(fused.shifts, plain.shifts)
    np.testing.assert_allclose(fused.shifts, plain.shifts, atol=1e-3)
    np.testing.assert_allclose(fused.uncertainty, plain.uncertainty, rtol=1e-3)
