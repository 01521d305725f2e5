"""What the writers of text formats share."""

from typing import Generic

import numpy as np

from ..cloud import Cloud
from .attributes import COLOURS, Fields, full_colour, rescale_colour, select
from .base import L, Target, Writer
from .precision import Typed, for_text

_SINGLE_DECIMALS = 9


class LineWriter(Writer):
    """Writes the source's decimals and a few more, or every digit if it was not decimal."""

    def __init__(self, cloud: Cloud, target: Target) -> None:
        super().__init__()
        if target.widen or cloud.layout is None:
            self.precision = Typed()
        else:
            self.precision = for_text(cloud.points, _SINGLE_DECIMALS if cloud.layout.single else cloud.layout.decimals)


class LineRewriter(LineWriter, Generic[L]):
    """One that writes a file back in its own `layout`."""

    keeps_layout = True

    def __init__(self, cloud: Cloud, target: Target, layout: L) -> None:
        super().__init__(cloud, target)
        self.layout = layout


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
