"""The last look at a result. An error here stops the output from appearing."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch

from ..columns import library
from ..errors import InputError, ScoreDenoiseError
from .directions import lengths
from .moves import Moves

_SAMPLE = 2000
_REMEDY = "use a finer type: --widen, or another format such as .ply"


def checked(chunks: Iterable[Moves], count: int) -> Iterator[Moves]:
    """Pass on each chunk if it is sound, and see that they hold the `count` rows of the input between them."""
    rows = 0
    for moves in chunks:
        if not library(moves.estimate.points).isfinite(moves.estimate.points).all():
            raise ScoreDenoiseError("the model gave positions that are not finite; are its weights sound?")
        if not torch.is_tensor(moves.chunk.before):
            _check_stored(moves)
        rows += len(moves.chunk.cloud)
        yield moves
    if rows != count:
        raise InputError(f"the input promises {count:,} rows, and {rows:,} were read")


def _check_stored(moves: Moves) -> None:
    """Refuse an output that cannot hold the points: finite, apart from their neighbours, and within the cap."""
    chunk, cap = moves.chunk, moves.controls.max_shift
    with np.errstate(over="ignore"):
        stored = moves.rounding(moves.after if cap else moves.wanted)
    if not np.isfinite(stored).all():
        raise InputError(f"some coordinates are too large for the output; {_REMEDY}")
    step = len(stored) // _SAMPLE + 1
    before, spacing = chunk.before[::step], moves.estimate.spacing[::step]
    merged = (lengths(chunk.isotropic(moves.rounding(before) - before)) > spacing) & (spacing > 0)
    if 2 * merged.sum() > len(before):
        raise InputError(f"the output would round the points by more than their spacing; {_REMEDY}")
    if cap and (lengths(chunk.isotropic(stored - chunk.before)) > cap).any():
        raise InputError(f"the output would round some points by more than the largest shift, {cap:g}; {_REMEDY}")
