import pytest
import torch
from scipy.spatial import KDTree

from scoredenoise.model.levels import even_levels
from scoredenoise.ops.neighbours import search

SHEET = torch.rand(39_200, 3, generator=torch.Generator().manual_seed(0)).double() * torch.tensor([1, 1, 0])


def kept(points, ids=None):
    """The rows of `points` on each of two levels."""
    ids = torch.arange(len(points)) if ids is None else ids
    first, second = even_levels(points, ids, search(points, points, 14), (7, 14), search)
    return sorted(first.tolist()), sorted(first[second].tolist())


@pytest.fixture(scope="module")
def sheet():
    return SHEET[KDTree(SHEET).indices]


@pytest.mark.parametrize("stride", [1, 64, 640])
def test_levels_keep_a_seventh_and_then_a_fourteenth_of_any_ids(sheet, stride):
    levels = kept(sheet, torch.arange(len(sheet)) * stride + 10**10)
    assert [len(level) for level in levels] == pytest.approx([5600, 400], rel=0.1)


def test_a_level_is_more_even_than_a_random_choice(sheet):
    few = sheet[kept(sheet)[1]]
    at_random = 0.5 / len(few) ** 0.5  # the mean distance to the nearest point of a Poisson process
    assert KDTree(few).query(few, 2)[0][:, 1].mean() > 1.4 * at_random


def test_ties_on_a_grid_do_not_depend_on_rounding():
    grid = torch.cartesian_prod(torch.arange(60.0), torch.arange(60.0), torch.zeros(1)).double()
    assert kept(grid * 0.001 + 5e5) == kept(grid) == kept((grid * 0.1).float().double())
