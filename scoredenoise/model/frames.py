"""A depth frame, denoised as an image: a small U-Net sets the weights of a few passes of smoothing.

It works on inverse depth, in which a plane is linear. A pass moves each pixel towards the middle of pairs of opposite
neighbours, so no plane moves, whatever the weights. Lengths are in pixel widths, so units and distance drop out.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, pad

from .findings import Findings

PASSES = 1, 2, 4, 8
"""How many pixels away the neighbours of each pass are."""
WAYS = (0, 1), (1, 0), (1, 1), (1, -1)
LEVELS = 4
"""Each has half the side of the one before, and the first half the image's."""
HEAVIEST = 0.2
"""The weight of a pair."""
WIDEST_BEND, HOLE = 60.0, 0.25
"""A pair has no weight if it bends by the first in pixel widths, or by the second share of the inverse depth."""
STEEPEST = 25.0
"""No surface that a camera sees has a larger slope."""
FINEST = 0.05
"""Bends under this many pixel widths are told to the network in proportion, and larger ones by their logarithm."""


@dataclass(frozen=True)
class FrameShape:
    width: int = 16
    """Channels at the first level."""

    def __post_init__(self) -> None:
        if self.width not in range(8, 129, 8):
            raise ValueError(f"not a valid judge of frames: {self}")


class Frame(NamedTuple):
    """The image of a pinhole camera that looks along z."""

    height: int
    width: int
    pitch: float  # the angle between two pixels
    sensor: tuple[float, ...]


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
        inverse = pad(inverse, (0, -width % 2**LEVELS, 0, -height % 2**LEVELS))
        settings, (gate, stray) = self._look(inverse, pitch)
        *passes, size = settings.split(len(WAYS) + 1, 1)
        smooth, unit = inverse, inverse * pitch + 1e-12
        for step, own in zip(PASSES, passes, strict=True):
            slack = (own[:, -1:].sigmoid().square() * WIDEST_BEND + 1e-3).minimum(HOLE / pitch)
            bends = _bends(smooth, step)
            trust = (1 - (bends / (_doubled(slack) * unit)).clamp(-1, 1).square()).square()
            smooth = smooth + (bends * trust * _doubled(HEAVIEST * (own[:, :-1] - 1).sigmoid())).sum(1, keepdim=True)
        found = (smooth - inverse) * (gate + 3).sigmoid(), _doubled((2 * size - 1).clamp(-7, 5).exp()), 2 * stray - 5
        return FrameVerdict(*(image[..., :height, :width] for image in found))

    def _look(self, inverse: Tensor, pitch: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        """The settings of the passes at half the size, and two figures of each pixel."""
        filled = (inverse > 0).float()
        cues = _cues(inverse, filled, pitch)
        features = [cues]
        for level in range(LEVELS):
            inverse, filled = avg_pool2d(inverse, 2), avg_pool2d(filled, 2)
            own = self.embed[level](_cues(inverse / (filled + 1e-9), filled, pitch))
            pooled = own.add_(self.pool[level](features[-1]))
            features.append(pooled + self.down[level](pooled.relu()))
        heard = features.pop()
        for level in reversed(range(LEVELS)):
            if level < LEVELS - 1:
                heard = features.pop() + _doubled(self.spread[level](heard.relu()))
            heard = heard + self.up[level](heard.relu())
        heard = heard.relu()
        fine = self.own(cues).add_(_doubled(self.context(heard))).relu_()
        return self.settings(heard).contiguous(), self.outputs(fine).contiguous().split(1, 1)


def denoise_frame(judge: FrameJudge, points: Tensor, pixels: Tensor, frame: Frame) -> Findings:
    """Denoise the (N, 3) float64 points of these (N,) pixels, which count along the rows."""
    sensor = points.new_tensor(frame.sensor)
    depths = points[:, 2] - sensor[2]
    inverses = (depths[0] / depths).float()
    image = inverses.new_zeros(frame.height * frame.width).index_copy_(0, pixels, inverses)
    image = image.view(1, 1, frame.height, frame.width)
    found = judge(image, image.new_full((1, 1, 1, 1), frame.pitch))
    smooth = image + found.change
    slopes = [(after - smooth).abs_().minimum((before - smooth).abs_()) for after, before in _sides(smooth, 1)[:2]]
    *slopes, change, uncertainty, logit = (each.flatten().index_select(0, pixels) for each in (*slopes, *found))
    stray, widths = logit > 0, depths.float().abs_() * frame.pitch
    shares = (-change / (inverses + change)).nan_to_num_(0, 0, 0).masked_fill_(stray, 0)
    slant = (torch.hypot(*slopes) / (inverses * frame.pitch)).nan_to_num_(0).clamp_max_(STEEPEST)
    spacing = widths * (1 + slant.square()).sqrt().sqrt()
    return Findings((points - sensor) * shares[:, None], spacing, widths * uncertainty, stray, torch.zeros_like(stray))


def _sides(image: Tensor, step: int) -> list[tuple[Tensor, Tensor]]:
    """Each pixel's two neighbours along each of the WAYS. Around the image is a hole."""
    padded, (height, width) = pad(image, [step] * 4), image.shape[2:]

    def shifted(down: int, right: int) -> Tensor:
        return padded.narrow(2, step * (1 + down), height).narrow(3, step * (1 + right), width)

    return [(shifted(down, right), shifted(-down, -right)) for down, right in WAYS]


def _bends(image: Tensor, step: int) -> Tensor:
    return torch.cat([after + before for after, before in _sides(image, step)], 1).sub_(image, alpha=2)


def _cues(inverse: Tensor, filled: Tensor, pitch: Tensor) -> Tensor:
    """The bends and two slopes of each pixel, which are zero where they meet a hole, and how much of it is filled."""
    known = inverse.where(filled > 0, torch.nan)
    sides = [tuple(side.where(side > 0, torch.nan) for side in pair) for pair in _sides(inverse, 1)]
    steps = [*(after + before - 2 * known for after, before in sides), *(after - known for after, _ in sides[:2])]
    sizes = (torch.cat(steps, 1) / (inverse * (pitch * FINEST))).nan_to_num_(0, 0, 0)
    cues = torch.cat([sizes.abs().log1p_().copysign_(sizes).mul_(1 / 3), filled], 1)
    return cues.contiguous(memory_format=torch.channels_last)


def _doubled(images: Tensor) -> Tensor:
    return interpolate(images, scale_factor=2)
