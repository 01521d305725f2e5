"""What an output says about the run that made it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import __version__
from ..cloud import Cloud
from ..denoiser import Controls, Denoiser
from ..io.runs import earlier_runs
from .settings import Settings

_FORMAT = 1
_SHIPPED = ("default", "fast")


def run_record(denoiser: Denoiser, settings: Settings) -> dict[str, Any]:
    """No paths and no time, so that it can go to a client, and the same run always gives the same bytes."""
    return {
        "format": _FORMAT,
        "version": __version__,
        "model": denoiser.model if denoiser.model in _SHIPPED else "custom",
        "weights_sha256": denoiser.engine.digest,
        "options": {
            name: _plain(getattr(settings, name)) for name in (*Controls.__dataclass_fields__, "widen", "together")
        },
    }


def about_earlier_runs(first: Cloud) -> Iterator[str]:
    """A warning, if the input has such a record."""
    if runs := earlier_runs(first):
        texts = (str(runs[-1].get(key, "?"))[:40] for key in ("version", "model"))
        version, model = ("".join(filter(str.isprintable, text)) for text in texts)
        times = f" {len(runs)} times, last" if len(runs) > 1 else ","
        yield (
            f"Warning: the input was already denoised{times} by scoredenoise {version} with model {model}. "
            "Moves and offsets are measured from that result, and not from the original."
        )


def _plain(value: Any) -> Any:
    """As strict JSON holds it, which has no infinity."""
    if isinstance(value, tuple):
        return list(map(_plain, value))
    value = value.item() if isinstance(value, np.generic) else value
    return "inf" if value == math.inf else value
