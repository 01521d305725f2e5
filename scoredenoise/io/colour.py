"""Colour as a byte a channel, which is all that most formats hold and most viewers show."""

import numpy as np

from .attributes import COLOURS, Fields, full_colour, rescale_colour, select
from .base import Writer
from .records import holds


class EightBitColour:
    """Turns each chunk's colours into bytes. Many LAS files hold 8-bit values in 16 bits, so the values decide."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self.full = writer, 1
        self.originals: bool | None = None

    def channels(self, fields: Fields) -> list[np.ndarray]:
        """Red, green and blue as uint8, or nothing."""
        colours = select(fields, COLOURS)
        if not colours:
            return []
        self.full = max(self.full, full_colour(colours))
        if self.full != 255:
            kept = "; original_red, original_green and original_blue hold them as they were" * bool(self.originals)
            self.writer.note(f"colours were rounded to 8 bits{kept}")
        return [rescale_colour(values, self.full, np.uint8) for values in colours.values()]

    def among(self, fields: Fields, whole: bool) -> Fields:
        """All fields with the colour as bytes, and also as it was unless bytes are sure to hold it."""
        colours = select(fields, COLOURS)
        if self.originals is None:
            self.originals = not all(
                holds(values, np.dtype(np.uint8)) and (whole or values.dtype != np.uint16)
                for values in colours.values()
            )
        originals = {f"original_{name}": values for name, values in colours.items() if self.originals}
        return fields | dict(zip(colours, self.channels(fields), strict=True)) | originals
