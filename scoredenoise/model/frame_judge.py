"""The judge of depth frames: a small U-Net that sets the weights of a few passes of smoothing.

It works on inverse depth, in which a plane is linear. A pass moves each pixel towards the middle of pairs of opposite
neighbours, so no plane moves, whatever the weights. Lengths are in pixel widths, so units and distance drop out.
"""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, pad

from ..ops.graph import gather
from ..ops.images import WAYS, Sides, by_pixel, cells_of, sides_of
from ..ops.rowwise import join, rowwise

PASSES = 1, 2, 4, 8
"""How many pixels away the neighbours of each pass are."""
LEVELS = 4
"""Each has half the side of the one before, and the first half the image's."""
COARSEST = 2**LEVELS
HEAVIEST = 0.2
"""The weight of a pair."""
WIDEST_BEND, HOLE = 60.0, 0.25
"""A pair has no weight if it bends by the first in pixel widths, or by the second share of the inverse depth."""
FINEST = 0.05
"""Bends under this many pixel widths are told to the network in proportion, and larger ones by their logarithm."""


@dataclass(frozen=True)
class FrameShape:
    width: int = 16
    """Channels at the first level."""

    def __post_init__(self) -> None:
        if self.width not in range(8, 129, 8):
            raise ValueError(f"not a valid judge of frames: {self}")


class FrameVerdict(NamedTuple):
    """(B, 1, H, W) each."""

    change: Tensor  # of the inverse depth
    uncertainty: Tensor  # in pixel widths
    stray: Tensor  # logit


class FrameJudge(nn.Module):
    def __init__(self, config: FrameShape) -> None:
        super().__init__()
        self.config = config
        widths = [config.width * min(level + 1, 3) for level in range(LEVELS)]
        cues, self.fine_width = len(WAYS) + 3, config.width // 2
        self.pool = nn.ModuleList(nn.Conv2d(*pair, 2, 2) for pair in zip([cues, *widths], widths, strict=False))
        self.embed = nn.ModuleList(nn.Conv2d(cues, width, 1) for width in widths)
        self.down, self.up = (nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for width in widths) for _ in "du")
        self.spread = nn.ModuleList(nn.Conv2d(*pair, 1) for pair in zip(widths[1:], widths, strict=False))
        self.settings = nn.Conv2d(widths[0], len(PASSES) * (len(WAYS) + 1) + 1, 1)
        self.context, self.own = (
            nn.Conv2d(widths[0], self.fine_width, 1),
            nn.Conv2d(cues, self.fine_width, 3, padding=1),
        )
        self.outputs = nn.Conv2d(self.fine_width, 2, 1)

    def forward(self, inverse: Tensor, pitch: Tensor) -> FrameVerdict:
        """(B, 1, H, W) inverse depths, which are 0 in holes, and the (B, 1, 1, 1) angle between two pixels."""
        height, width = inverse.shape[2:]
        # With a hole after each row and each image, a neighbour is a fixed number of places away in the flat array.
        inverse = pad(inverse, (0, COARSEST + -width % COARSEST, 0, COARSEST + -height % COARSEST))
        heard, cues = self._look(inverse, pitch)
        settings, cells = by_pixel(self.settings(heard)), cells_of(heard)
        *passes, size = settings.split(len(WAYS) + 1, 1)
        smooth = flat = inverse.flatten()
        pitches = pitch.expand_as(inverse).flatten()
        for step, own in zip(PASSES, passes, strict=True):
            smooth = _smoothed(smooth, sides_of(smooth.view_as(inverse), step), flat, pitches, own, cells)
        layer = (part.view(2, -1).expand(len(flat), -1, -1) for part in self.outputs.parameters())
        found = _verdict(smooth, flat, by_pixel(self.own(cues)), by_pixel(self.context(heard)), size, cells, *layer)
        return FrameVerdict(*(values.view_as(inverse)[..., :height, :width] for values in found))

    def _look(self, inverse: Tensor, pitch: Tensor) -> tuple[Tensor, Tensor]:
        """The features at half the size, and the cues of each pixel."""
        filled = inverse.sign()
        features = [_cues(inverse, filled, pitch)]
        for level in range(LEVELS):
            inverse, filled = avg_pool2d(inverse, 2), avg_pool2d(filled, 2)
            own = self.embed[level](_cues(inverse / (filled + 1e-9), filled, pitch))
            pooled = own.add_(self.pool[level](features[-1]))
            features.append(self.down[level](pooled.relu()).add_(pooled))
        heard = features.pop()
        for level in reversed(range(LEVELS)):
            if level < LEVELS - 1:
                heard = interpolate(self.spread[level](heard), scale_factor=2).add_(features.pop())
            heard = self.up[level](heard.relu()).add_(heard).relu_()
        return heard, features[0]


@rowwise
def _smoothed(own: Tensor, sides: Sides, inverse: Tensor, pitch: Tensor, settings: Tensor, cells: Tensor) -> Tensor:
    """One pass, with the `settings` of each pixel's cell."""
    settings, bends = gather(settings, cells), join([after + before - 2 * own for after, before in sides])
    slack = (settings[:, -1].sigmoid().square() * WIDEST_BEND + 1e-3).minimum(HOLE / pitch) * (inverse * pitch + 1e-12)
    trust = (1 - (bends * (1 / slack[:, None])).clamp(-1, 1).square()).square()
    return own + HEAVIEST * (bends * trust * (settings[:, :-1] - 1).sigmoid()).sum(1)


@rowwise
def _verdict(
    smooth: Tensor, inverse: Tensor, own: Tensor, context: Tensor, size: Tensor, cells: Tensor, *layer: Tensor
) -> FrameVerdict:
    weight, bias = layer
    gate, stray = (((own + gather(context, cells)).relu()[:, None] * weight).sum(2) + bias[..., 0]).unbind(1)
    uncertainty = (2 * gather(size, cells)[:, 0] - 1).clamp(-7, 5).exp()
    return FrameVerdict((smooth - inverse) * (gate + 3).sigmoid(), uncertainty, 2 * stray - 5)


def _cues(inverse: Tensor, filled: Tensor, pitch: Tensor) -> Tensor:
    cues = _pixel_cues(inverse.flatten(), sides_of(inverse, 1), filled.flatten(), pitch.expand_as(inverse).flatten())
    return cues.view(len(inverse), *inverse.shape[2:], -1).permute(0, 3, 1, 2)


@rowwise
def _pixel_cues(own: Tensor, sides: Sides, filled: Tensor, pitch: Tensor) -> Tensor:
    """The bends and two slopes of each pixel, which are zero where they meet a hole, and how much of it is filled."""
    bends = [(after + before - 2 * own) * (after.minimum(before) > 0) for after, before in sides]
    slopes = [(after - own) * (after > 0) for after, _ in sides[:2]]
    sizes = (join([*bends, *slopes]) * (1 / (own * pitch * FINEST))[:, None]).nan_to_num(0, 0, 0)
    logarithms = (sizes.abs() + 1).log() * (1 / 3)
    return join([logarithms.where(sizes > 0, -logarithms), filled])
