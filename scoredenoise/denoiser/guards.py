"""Refusing, before the work, clouds whose result would be wrong or could not be written."""

import numpy as np

from ..cloud import Cloud
from ..columns import on_host
from ..errors import InputError
from .controls import Controls
from .selection import Selection

_SAMPLE = 20_000


class Guards:
    """Checks at once what the first chunk says, and in `check` what only a sample of all `count` rows shows."""

    def __init__(self, first: Cloud, count: int, controls: Controls) -> None:
        if not controls.not_degrees:
            first.check_projected()
        if controls.outliers == "remove":
            first.check_removable()
        self._may_be_degrees = first.crs is None and not controls.not_degrees
        self._stride = max(1, count // _SAMPLE)
        self._samples = [np.empty((0, 3))]

    def add(self, chunk: Selection) -> None:
        """Take in the next chunk."""
        if self._may_be_degrees:
            self._samples.append(on_host(chunk.cloud.points[:: self._stride][chunk.valid[:: self._stride]]))

    def check(self) -> None:
        """Refuse what looks like longitude, latitude and height. Percentiles, so that stray points have no say."""
        sample = np.concatenate(self._samples)
        if not len(sample):
            return
        low, high = np.percentile(sample, [2, 98], axis=0, method="nearest")
        latitude, longitude = np.sort(np.maximum(-low, high)[:2])
        width, height = (high - low)[:2].max(), (high - low)[2]
        if latitude <= 90 and longitude <= 360 and 0 < 100 * width < height:
            raise InputError(
                f"x and y look like degrees: they span {width:.3g} and z spans {height:.3g}. Project the cloud first, "
                "or pass --not-degrees (not_degrees=True) if all three are lengths"
            )
