import numpy as np
import pytest
import torch

from scoredenoise.mvdd import samplers, schedule


def gaussian(x, sigma):
    """The exact denoiser of N(0.3, 0.2²)."""
    return 0.3 + (x - 0.3) * 0.04 / (0.04 + sigma**2)


def source(*shape):
    generator = torch.Generator().manual_seed(0)
    return lambda: torch.randn(shape, generator=generator)


def test_the_schedule_follows_equation_9():
    assert schedule.ALPHA_BAR[500] == pytest.approx(0.4938, abs=1e-4)
    assert schedule.BETA[-1] == 0.999
    assert schedule.SIGMA[20] == pytest.approx(0.042, abs=5e-4)
    assert np.all(np.diff(schedule.SIGMA) > 0)


def test_algorithm_1_draws_a_gaussian():
    x = samplers.ancestral(gaussian, source(10_000))
    assert (x.mean(), x.std()) == pytest.approx((0.3, 0.2), abs=0.006)


@pytest.mark.parametrize("churn", [0, 1])
def test_the_fast_sampler_draws_a_gaussian(churn):
    x = samplers.few_step(gaussian, source(20_000), 32, churn)
    assert (x.mean(), x.std()) == pytest.approx((0.3, 0.2), abs=0.008)


def test_the_fast_sampler_keeps_the_weights_of_two_modes():
    def two_points(x, sigma):
        return torch.tanh(x / sigma**2 + np.log(3) / 2)

    x = samplers.few_step(two_points, source(20_000), 32)
    assert (x.abs() - 1).abs().max() < 1e-3
    assert (x > 0).float().mean() == pytest.approx(0.75, abs=0.02)


def test_algorithm_2_draws_from_the_conditional():
    """Two views of deviation 0.25 and correlation 0.6: given 0.5, the other is N(0.3, 0.2²)."""
    covariance = 0.25**2 * torch.tensor([[1, 0.6], [0.6, 1]])

    def joint(x, sigma):
        return x @ torch.linalg.solve(covariance + sigma**2 * torch.eye(2), covariance)

    x = samplers.two_pass(joint, gaussian, torch.full((5000,), 0.5), source(5000, 2))
    assert (x[:, 0] == 0.5).all()
    assert x[:, 1].std() == pytest.approx(0.2, abs=0.008)
    assert x[:, 1].mean() == pytest.approx(0.3, abs=0.06)  # the first pass sees the given view only through noise
