import pytest
import torch

from scoredenoise.ops import strips
from scoredenoise.ops.structures import Charts


@pytest.mark.parametrize("best", [strips.best_strips, strips.best_strips_plain])
def test_a_line_is_found_in_its_own_direction(best):
    points = torch.cartesian_prod(torch.arange(-5.5, 6), torch.arange(-5.5, 6), torch.zeros(1)).double()
    on_line, ones = points[:, 1] == 0.5, torch.ones(len(points), 1)
    charts = Charts(torch.zeros(1, 3).double(), torch.eye(3)[None], (0 * ones).int(), ones)
    mean, strength = best(points, on_line[:, None] * torch.tensor([0, 0, 3.0]), 2 * ones[:, 0], charts)[on_line].T[:2]
    torch.testing.assert_close(mean, torch.full([12], 3.0), atol=0.01, rtol=0)
    torch.testing.assert_close(strength, torch.full([12], 3 * 12**0.5 / 2), atol=0.02, rtol=0)


def test_the_kernel_matches_its_definition():
    generator = torch.Generator().manual_seed(0)
    shapes = (900, 3), (900, 3), (900,), (90, 3), (90, 3, 3), (900, 5)
    points, moves, noise, centres, axes, weights = (torch.randn(shape, generator=generator) for shape in shapes)
    charts = Charts(centres.double(), axes, torch.randint(90, (900, 5), generator=generator).int(), weights.abs())
    arguments = 2 * points.double(), moves, 1 + noise.abs(), charts
    found, expected = strips.best_strips(*arguments), strips.best_strips_plain(*arguments)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)
