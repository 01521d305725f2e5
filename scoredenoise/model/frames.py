"""Denoising the points of a depth frame as an image."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..ops.images import Sides, sides_of
from ..ops.rowwise import join, rowwise
from .findings import Findings
from .frame_judge import FrameJudge, FrameVerdict

SUSPECT, COMPANY, NEAR = -1.5, 3, 3.0
"""A stray has a logit over the first, and fewer neighbours than the second within the third in pixel widths."""
STEEPEST = 25.0
"""No surface that a camera sees has a larger slope."""


class DepthFrame(NamedTuple):
    """The image of a pinhole camera that looks along z."""

    height: int
    width: int
    pitch: float  # the angle between two pixels
    sensor: tuple[float, ...]


def denoise_frame(judge: FrameJudge, points: Tensor, pixels: Tensor, frame: DepthFrame) -> Findings:
    """Denoise the (N, 3) float64 points of these (N,) pixels, which count along the rows."""
    sensor = points.new_tensor(frame.sensor)
    depths = points[:, 2] - sensor[2]
    image = depths.new_zeros(frame.height * frame.width, dtype=torch.float32)
    image = image.index_copy_(0, pixels, (depths[0] / depths).float()).view(1, 1, frame.height, frame.width)
    found = judge(image, image.new_full((1, 1, 1, 1), frame.pitch))
    smooth = pad(image + found.change, (0, 1))
    camera = points.new_tensor([*frame.sensor, frame.pitch]).expand(len(points), 4)
    places = pixels + pixels // frame.width
    found = FrameVerdict(*(pad(values, (0, 1)).flatten() for values in found))
    return _findings(points, camera, places, found, smooth.flatten(), sides_of(smooth, 1))


@rowwise
def _findings(
    points: Tensor, camera: Tensor, places: Tensor, found: FrameVerdict, smooth: Tensor, sides: Sides
) -> Findings:
    rays, pitch, own = points - camera[:, :3], camera[:, 3].float(), smooth[places]
    gaps = join([(side[places] - own).abs() for pair in sides for side in pair])
    stray = (found.stray[places] > SUSPECT) & ((gaps < NEAR * (own * pitch)[:, None]).float().sum(1) < COMPANY)
    across, down = gaps[:, 0].minimum(gaps[:, 1]), gaps[:, 2].minimum(gaps[:, 3])
    slope = ((across.square() + down.square()) / (own * pitch).square()).nan_to_num(0, 0, 0).clamp_max(STEEPEST**2)
    shares, width = (-found.change[places] / own).nan_to_num(0, 0, 0) * ~stray, rays[:, 2].float().abs() * pitch
    spacing = width * (1 + slope).sqrt().sqrt()
    return Findings(rays * shares[:, None], spacing, width * found.uncertainty[places], stray, stray & ~stray)
