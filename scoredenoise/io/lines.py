"""What the writers of text formats share."""

from ..cloud import Cloud, Layout
from .base import Target, Writer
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


class LineRewriter[L: Layout](LineWriter):
    """One that writes a file back in its own `layout`."""

    keeps_layout = True

    def __init__(self, cloud: Cloud, target: Target, layout: L) -> None:
        super().__init__(cloud, target)
        self.layout = layout
