"""Drawing a noisy batch, and its loss. Every shape is fixed and nothing waits for the device."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ..devices import bfloat16_where_fast
from .conditioning import SIGMA_RANGE, Condition
from .rigs import BACKGROUND, THRESHOLD, VIEWS, cube_rig, fixed_rig
from .unet import DETAIL, UNet
from .views import Views, heights

LOG_SIGMA = (0.55, 1.55)
"""Mean and deviation. Eight maps are so redundant that a shape's layout is settled between sigma 30 and 3."""
CUBE_SHARE, GIVEN_SHARE, UNLABELLED_SHARE = 0.5, 0.92, 0.7
"""Of all shapes; of those on the cube; of those on the cube."""
ATTENTION_OFF = (0.06, 0.02)
"""How often the epipolar and the global attention are left out, so that what each adds can be measured."""
SURFACE_WEIGHT = 0.1


@dataclass(frozen=True)
class Examples:
    """Rendered shapes, on the device that trains."""

    maps: Tensor  # (N, 2, V, S, S) float16, from the fixed rig and from the cube
    distance: Tensor  # (N,) of the cube's first camera
    category: Tensor  # (N,)


class DiffusionLoss:
    """Each call is the loss of a new batch."""

    def __init__(self, network: UNet, examples: Examples, batch: int, generator: torch.Generator) -> None:
        self.network, self.examples, self.batch, self.generator = network, examples, batch, generator
        self.device = examples.maps.device
        self.rigs = Views.of([fixed_rig(), cube_rig()], self.device)
        self.first = torch.arange(VIEWS, device=self.device) == 0

    def __call__(self) -> Tensor:
        clean, noisy, sigma, condition = self.draw()
        with bfloat16_where_fast(self.device):
            estimate, surfaces = self.network(noisy, sigma, condition)
        # As for v-prediction, but bounded at low noise. A given view has no loss.
        weight = (1 + 1 / (sigma.square() + DETAIL**2)) * (sigma > 0)
        loss = (weight * (estimate - clean).square().mean((2, 3))).mean()
        return loss + SURFACE_WEIGHT * sum(surface_loss(surface, clean) for surface in surfaces) / max(1, len(surfaces))

    def draw(self) -> tuple[Tensor, Tensor, Tensor, Condition]:
        """Clean and noisy maps (B, V, S, S), the noise levels (B, V), and the condition."""
        index = torch.randint(len(self.examples.maps), (self.batch,), generator=self.generator, device=self.device)
        chance = self._uniform(4, self.batch)
        cube = chance[0] < CUBE_SHARE
        clean, views = self.examples.maps[index, cube.long()].float(), self.rigs.take(cube.long())
        free = cube[:, None] & self.first
        views = views._replace(distance=torch.where(free, self.examples.distance[index, None], views.distance))
        given = free & (chance[1, :, None] < GIVEN_SHARE)
        sigma = torch.where(given, 0, self._noise_levels()[:, None])
        noise = torch.randn(clean.shape, generator=self.generator, device=self.device)
        measured = self._measure(clean[:, :1], noise[:, :1])
        noisy = torch.where(given[..., None, None], measured, clean + sigma[..., None, None] * noise)
        unknown = len(self.network.config.categories)
        category = torch.where(cube & (chance[2] < UNLABELLED_SHARE), unknown, self.examples.category[index])
        attention = torch.stack([chance[3] >= share for share in ATTENTION_OFF], dim=1).float()
        return clean, noisy, sigma, Condition(views, category, attention)

    def _uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.generator, device=self.device)

    def _noise_levels(self) -> Tensor:
        """Log-normal, one from each of B strata."""
        quantile = (torch.arange(self.batch, device=self.device) + self._uniform(self.batch)) / self.batch
        normal = 2**0.5 * torch.erfinv((2 * quantile - 1).clamp(-0.9999, 0.9999))
        return (LOG_SIGMA[0] + LOG_SIGMA[1] * normal).exp().clamp(*SIGMA_RANGE)

    def _measure(self, maps: Tensor, noise: Tensor) -> Tensor:
        """Maps (B, 1, S, S) as a sensor gives them: half have noise, and half lose pixels, most of all at edges."""
        deviation, dropout = (2 * self._uniform(2, self.batch, 1, 1, 1) - 1).clamp_min(0).square()
        edge = F.max_pool2d(maps, 3, 1, 1) + F.max_pool2d(-maps, 3, 1, 1) > 0.2
        kept = (maps > THRESHOLD) & (self._uniform(*maps.shape) >= dropout * (0.1 + 0.3 * edge))
        return torch.where(kept, maps + 0.025 * deviation * noise, BACKGROUND)


def surface_loss(surface: Tensor, clean: Tensor) -> Tensor:
    """The error of an epipolar layer's `surface` (B, V, H, W, 2): each cell's foreground share and mean height."""
    factor, foreground = clean.shape[-1] // surface.shape[2], (clean > THRESHOLD).float()
    cover = F.avg_pool2d(foreground, factor)
    height = F.avg_pool2d(foreground * heights(clean), factor) / cover.clamp_min(1e-3)
    return ((surface[..., 0] - cover).square() + 4 * cover.sqrt() * (surface[..., 1] - height).square()).mean()
