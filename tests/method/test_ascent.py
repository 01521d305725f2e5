import torch

from scoredenoise.ascent import ascend


def test_each_step_on_a_sphere_closes_its_share_of_the_gap():
    start = torch.randn(100, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    directions = torch.nn.functional.normalize(start)
    end = ascend(lambda x: torch.nn.functional.normalize(x) - x, start, steps=3, size=0.8, decay=0.5)
    torch.testing.assert_close(end, directions + (start - directions) * 0.2 * 0.6 * 0.8)


def test_ascent_finds_the_modes_of_a_mixture():
    def score(x):
        return torch.tanh(x * 25) - x  # of Gaussians at -1 and 1 with deviation 0.2, times their variance

    end = ascend(score, torch.tensor([-3.0, -0.1, 0.3, 2.0]), steps=30, size=0.5, decay=0.95)
    torch.testing.assert_close(end, torch.tensor([-1.0, -1, 1, 1]), atol=1e-3, rtol=0)
