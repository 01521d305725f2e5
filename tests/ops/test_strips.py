import pytest
import torch

from scoredenoise.ops import strips


@pytest.mark.parametrize("sums", [strips.strip_sums, strips.strip_sums_plain])
def test_a_line_is_found_in_its_own_direction(sums):
    places = torch.cartesian_prod(torch.arange(-5.5, 6), torch.arange(-5.5, 6))[:, None]
    on_line, ones = places[:, 0, 1] == 0.5, torch.ones(len(places), 1)
    found = sums(places, 3 * on_line[:, None].float(), (0 * ones).int(), ones, 1)[on_line]
    torch.testing.assert_close(found[:, strips.TURNS // 2], torch.tensor([36.0, 12]).expand(12, 2))
    torch.testing.assert_close(found[:, 0], torch.tensor([3.0, 12]).expand(12, 2))


def test_the_kernel_matches_its_definition():
    generator = torch.Generator().manual_seed(0)
    places, heights, weights = (torch.randn(200, 5, *more, generator=generator) for more in ([2], [], []))
    arguments = 5 * places, heights, torch.randint(9, (200, 5), generator=generator).int(), weights.abs(), 9
    torch.testing.assert_close(strips.strip_sums(*arguments), strips.strip_sums_plain(*arguments), atol=1e-3, rtol=1e-4)
