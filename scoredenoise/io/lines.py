"""What the converters to text formats share."""

import numpy as np

from ..cloud import Cloud
from .attributes import COLOURS, Fields, full_colour, rescale_colour, select
from .base import Target, Writer
from .precision import Precision, Typed, for_text

_SINGLE_DECIMALS = 9


def text_precision(cloud: Cloud, target: Target) -> Precision:
    """The source's decimals and a few more, or every digit if it was not decimal."""
    layout = cloud.layout
    if target.widen or layout is None:
        return Typed()
    return for_text(cloud.points, _SINGLE_DECIMALS if layout.single else layout.decimals)


class EightBitColour:
    """Colour for a format that holds a byte a channel."""

    def __init__(self, writer: Writer, fields: Fields) -> None:
        self.writer, self.full = writer, 255
        if colours := select(fields, COLOURS):
            self.full = full_colour(colours)

    def channels(self, fields: Fields) -> list[np.ndarray]:
        """Red, green and blue as uint8, or nothing."""
        colours = select(fields, COLOURS)
        if colours and (self.full != 255 or full_colour(colours) > 255):
            self.writer.note("colours were rounded to 8 bits")
        return [rescale_colour(values, self.full, np.uint8) for values in colours.values()]
