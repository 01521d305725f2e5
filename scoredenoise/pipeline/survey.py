"""What the first pass over a file learns about the whole of it."""

import hashlib

import numpy as np

from ..denoiser.scene import Scene
from ..errors import InputError

_SAMPLE = 20_000


class Survey:
    """The bounds of a file, a sample of its points, and a hash of those that are denoised."""

    def __init__(self, count: int) -> None:
        self.bounds = np.array([[np.inf] * 3, [-np.inf] * 3])
        self.hash = hashlib.sha256()
        self._stride = max(1, count // _SAMPLE)
        self._samples: list[np.ndarray] = []

    def add(self, scene: Scene) -> None:
        """Take in the next chunk."""
        for axis, values in enumerate(scene.points.T):
            finite = values[np.isfinite(values)]
            self.bounds[:, axis] = finite.min(initial=self.bounds[0, axis]), finite.max(initial=self.bounds[1, axis])
        self._samples.append(scene.points[:: self._stride][scene.valid[:: self._stride]])
        self.hash.update(scene.before.data)

    def check_not_degrees(self) -> None:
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
                "or pass --not-degrees if all three are lengths"
            )
