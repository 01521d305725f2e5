"""The U-Net that all views share."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .blocks import Conv, Expand, GlobalBlock, ResidualBlock, fold, zeroed
from .conditioning import Condition, Embedding, RayEmbedding
from .config import Config
from .epipolar import EpipolarAttention
from .rigs import BACKGROUND, THRESHOLD, VIEWS
from .views import splat_first

MEAN, DEVIATION = -0.7, 0.6
"""Of a map's values, roughly."""
DETAIL = 0.2
"""Above this noise level the layers predict the clean maps, and below it the noise."""


class Stage(nn.Module):
    """One level of the encoder or the decoder: residual blocks, with epipolar attention if it is coarse enough."""

    def __init__(self, config: Config, level: int, decoding: bool) -> None:
        super().__init__()
        channels, count = config.channels[level], config.blocks[level][decoding]
        self.blocks = nn.ModuleList(ResidualBlock(channels, config.embedding, config.groups) for _ in range(count))
        attends = config.size // config.patch >> level <= config.epipolar_size
        self.attention = EpipolarAttention(channels, config) if attends else None
        self.attend_after = 0 if decoding else count - 1

    def forward(self, x: Tensor, z: Tensor, condition: Condition, surfaces: list[Tensor]) -> Tensor:
        for number, block in enumerate(self.blocks):
            x = block(x, z)
            if self.attention is not None and number == self.attend_after:
                x, surface = self.attention(x, condition.views, _gate(condition, 0))
                surfaces.append(surface)
        return x


class Middle(nn.Module):
    """The coarsest level."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        sizes = (config.middle_channels, config.embedding)
        self.rays = RayEmbedding(config.middle_channels) if config.global_attention else None
        self.blocks = nn.ModuleList(
            GlobalBlock(*sizes, config.head_channels) if self.rays else ResidualBlock(*sizes, config.groups)
            for _ in range(config.middle_blocks)
        )

    def forward(self, x: Tensor, z: Tensor, condition: Condition) -> Tensor:
        gate = []
        if self.rays:
            x, gate = x + self.rays(condition.views, x.shape[1]), [_gate(condition, 1)]
        for block in self.blocks:
            x = block(x, z, *gate)
        return x


class UNet(nn.Module):
    """Estimates clean maps from noisy ones."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, levels = config, range(len(config.channels))
        widths = [*config.channels, config.middle_channels]
        self.embedding = Embedding(config)
        self.stem, self.head = Conv(4 * config.patch**2, widths[0]), zeroed(Expand(widths[0], 1, config.patch))
        self.encoder = nn.ModuleList(Stage(config, level, decoding=False) for level in levels)
        self.down = nn.ModuleList(nn.Linear(4 * widths[level], widths[level + 1], False) for level in levels)
        self.middle = Middle(config)
        self.up = nn.ModuleList(Expand(widths[level + 1], widths[level], 2) for level in levels)
        self.decoder = nn.ModuleList(Stage(config, level, decoding=True) for level in levels)

    def forward(self, noisy: Tensor, sigma: Tensor, condition: Condition) -> tuple[Tensor, list[Tensor]]:
        """The estimate (B, V, S, S), and each epipolar layer's surface.

        `noisy` is the clean maps plus `sigma` (B, V) times unit noise. A first view whose sigma is 0 is given.
        """
        z, level = self.embedding(sigma, condition), sigma[..., None, None]
        x = self.stem(fold(_planes(noisy, level, condition).flatten(0, 1), self.config.patch))
        skips: list[Tensor] = []
        surfaces: list[Tensor] = []
        for stage, down in zip(self.encoder, self.down, strict=True):
            skips.append(stage(x, z, condition, surfaces))
            x = down(fold(skips[-1], 2))
        x = self.middle(x, z, condition)
        for stage, up in zip(self.decoder[::-1], self.up[::-1], strict=True):  # type: ignore[arg-type]
            x = stage(up(x, skips.pop()), z, condition, surfaces)
        output = self.head(x).view_as(noisy).float() / 4
        kept = DETAIL**2 / (DETAIL**2 + level.square())
        return MEAN + kept * (noisy - MEAN) + (1 - kept).sqrt() * output, surfaces

    def compile_blocks(self) -> None:
        """Fuse each block's kernels. Blocks of one size share their code, so this is far quicker than compiling all."""
        for module in self.modules():
            if isinstance(module, ResidualBlock | GlobalBlock | EpipolarAttention | Expand):
                module.compile(dynamic=False)


def _gate(condition: Condition, which: int) -> Tensor:
    return condition.attention[:, which, None].expand(-1, VIEWS).flatten()


def _planes(noisy: Tensor, level: Tensor, condition: Condition) -> Tensor:
    """The input (B, V, S, S, 4): the maps, a given view's points as each view sees them, their mask, and ones."""
    given = torch.where(level[:, :1] == 0, noisy[:, :1], BACKGROUND) if condition.hint is None else condition.hint
    hint = splat_first(given.expand_as(noisy), condition.views)
    scaled = (noisy - MEAN) * (DEVIATION**2 + level.square()).rsqrt()
    return F.pad(torch.stack([scaled, hint - BACKGROUND, (hint > THRESHOLD).float()], dim=-1), (0, 1), value=1.0)
