import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment

from scoredenoise.model.network import Round
from scoredenoise.ops.neighbours import search
from scoredenoise.ops.score import Field
from scoredenoise.training import objectives

UP = torch.tensor([0.0, 0, 1])


@pytest.fixture
def grid():
    points = torch.cartesian_prod(torch.arange(20.0), torch.arange(20.0), torch.zeros(1)).double()
    return objectives.Truth(points, UP.expand(400, 3), torch.ones(400), torch.ones(400))


def noise(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


def test_matching_is_close_to_the_best_assignment(grid):
    points = grid.points + 0.6 * noise(400, 3)
    best = grid.points[linear_sum_assignment(torch.cdist(points, grid.points).square())[1]]
    found = objectives.match(points, grid, objectives.Objective())
    miss = [
        (target - best).square().sum(1).mean() for target in (found.target, grid.points[found.nearest], grid.points)
    ]
    assert miss[0] < 0.4 * min(miss[1:]), "much closer than the nearest point or the true pairing"


def test_nothing_is_matched_to_a_stray(grid):
    real = torch.ones(400)
    real[210] = 0
    found = objectives.match(grid.points, grid._replace(real=real), objectives.Objective())
    assert 210 not in found.nearest
    assert (found.target - grid.points)[real > 0].norm(dim=1).max() < 0.01


def test_surface_error_is_height_then_distance_past_the_rim():
    offsets = torch.tensor([[0.0, 0, 1], [1.5, 0, 0], [4, 0, 2]])
    found = objectives.surface_error(offsets, UP.expand(3, 3), torch.full((3,), 2.0))
    np.testing.assert_allclose(found, [0.25, 0, 1 + 4 - objectives.DISK**2], atol=1e-6)


def round_with_score(points, gain):
    """Every anchor's local score is -gain * z at height z, as relu(z + 9) - relu(9)."""
    first, second, codes = torch.zeros(3, 2), torch.zeros(4, 2), torch.full((len(points), 2), 9.0)
    first[2, 0], second[2] = 1, torch.tensor([-gain, gain])
    codes[:, 0] += points[:, 2].float()
    ones = torch.ones(len(points))
    return Round(points, Field(points, codes, first, second), search(points, points, 14), ones, ones, codes)


@pytest.mark.parametrize(("gain", "expected"), [(1, 0), (0, 0.3**2 + objectives.JITTER**2)])
def test_covering_error_is_zero_for_the_true_score(grid, gain, expected):
    done = round_with_score(grid.points + 0.3 * noise(3, 400).T, gain)
    errors = objectives.covering_error(done, grid.points, grid.normals, grid.spacing, noise(400, 3))
    assert errors.mean() == pytest.approx(expected, rel=0.2, abs=1e-8)


def test_the_unsupervised_target_points_at_the_middle_of_a_noisy_sheet(grid):
    points = grid.points + noise(3, 400).T * UP
    errors = [
        objectives.unsupervised_error(round_with_score(points, gain), noise(400, 3), 1).mean()
        for gain in (-0.5, 0, 0.5)
    ]
    assert errors[0] > errors[1] > 2 * errors[2]
