"""(B, C, H, W) images as tables with one row a pixel, which `rowwise` functions take."""

import torch
from torch import Tensor
from torch.nn.functional import pad

type Sides = tuple[tuple[Tensor, Tensor], ...]
WAYS = (0, 1), (1, 0), (1, 1), (1, -1)
"""Down and right."""


def sides_of(images: Tensor, step: int) -> Sides:
    """Each pixel's two neighbours along each of the WAYS, flat. A row's end meets the next row's start."""
    width, count = images.shape[3], images.numel()
    padded, first = pad(images.flatten(), [step * (width + 1)] * 2), step * (width + 1)
    offsets = (step * (down * width + right) for down, right in WAYS)
    return tuple(
        (padded.narrow(0, first + offset, count), padded.narrow(0, first - offset, count)) for offset in offsets
    )


def by_pixel(images: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1).flatten(0, 2)


def cells_of(halves: Tensor) -> Tensor:
    """For each pixel of the whole images, the one that covers it in these images of half the size."""
    rows, width = 2 * len(halves) * halves.shape[2], halves.shape[3]
    down, right = (torch.arange(count, device=halves.device) // 2 for count in (rows, 2 * width))
    return (down[:, None] * width + right).flatten()
