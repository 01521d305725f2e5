import pytest
import torch
from scipy.spatial import KDTree

from scoredenoise.model.levels import even_levels
from scoredenoise.ops.neighbours import search

SHEET = torch.rand(39_200, 3, generator=torch.Generator().manual_seed(0)).double() * torch.tensor([1, 1, 0])


def kept(points):
    """The rows of `points` on each of two levels."""
    first, second = even_levels(points, search(points, points, 14), (7, 14), search)
    return sorted(first.tolist()), sorted(first[second].tolist())


@pytest.fixture(scope="module")
def sheet():
    return SHEET[KDTree(SHEET).indices]


def test_levels_keep_a_seventh_and_then_a_fourteenth(sheet):
    assert [len(level) for level in kept(sheet)] == pytest.approx([5600, 400], rel=0.1)


def test_far_points_do_not_change_the_choice(sheet):
    rows = (sheet[:, 0] < 0.7).nonzero()[:, 0]
    for whole, part in zip(kept(sheet), kept(sheet[rows]), strict=True):
        assert [row for row in whole if sheet[row, 0] < 0.5] == [
            row for row in rows[part].tolist() if sheet[row, 0] < 0.5
        ]


def test_a_level_is_more_even_than_a_random_choice(sheet):
    few = sheet[kept(sheet)[1]]
    at_random = 0.5 / len(few) ** 0.5  # the mean distance to the nearest point of a Poisson process
    assert KDTree(few).query(few, 2)[0][:, 1].mean() > 1.4 * at_random


def test_ties_on_a_grid_do_not_depend_on_rounding():
    grid = torch.cartesian_prod(torch.arange(60.0), torch.arange(60.0), torch.zeros(1)).double()
    grid[:, 2] = (SHEET[:3600, 0] * 4).round() / 4
    assert kept(grid * 0.001 + 5e5) == kept(grid) == kept((grid * 0.1).float().double())
