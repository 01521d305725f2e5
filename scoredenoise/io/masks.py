"""Images that mark some of a frame's pixels."""

import os

import numpy as np
from PIL import Image

from ..errors import InputError

LEAST_REGION = 0.002
"""A value that this share of the pixels have is a region of its own, and no part of a soft edge."""


def read_mask(path: str | os.PathLike[str]) -> np.ndarray:
    """(H, W) whether each pixel of a PNG is neither black nor transparent. A soft edge is cut at its middle."""
    try:
        with Image.open(path, formats=["PNG"]) as image:
            if image.mode in ("I", "I;16"):
                values = np.asarray(image)
            else:
                *colours, alpha = np.asarray(image.convert("RGBA")).transpose(2, 0, 1)
                # What is painted on a clear layer is the mask, in any colour.
                values = (alpha if alpha.min() < alpha.max() else np.max(colours, axis=0)).astype(int)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as a PNG mask: {error}") from error
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) == 1 and not levels[0]:
        raise InputError(f"{path}: the mask marks no pixel")
    if np.sum(counts[levels > 0] > LEAST_REGION * values.size) > 1:
        raise InputError(f"{path}: the mask has regions of several values; mark the one object, and leave the rest 0")
    return values > levels[-1] / 2
