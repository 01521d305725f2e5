"""Replacing many spans of a text at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .cells import PAD, Cells
from .render import widened

_LINES = 1 << 14


@dataclass(frozen=True, eq=False)
class Edits:
    """Spans of a text, in ascending order, and what takes their place."""

    starts: np.ndarray
    ends: np.ndarray
    text: Callable[[slice], np.ndarray]
    """The column of text for some of the spans. It is made a block at a time, to stay in the cache."""


def splice(cells: Cells, edits: Sequence[Edits]) -> Iterator[bytes]:
    """The text with the edits made. No two may overlap, and none may leave its line."""
    end = len(cells.data) - 1
    cuts = [PAD, *cells.lines[_LINES:-1:_LINES].tolist(), end + 1]
    places = [np.searchsorted(edit.starts, cuts) for edit in edits]
    for block in range(len(cuts) - 1):
        low, parts = cuts[block], [slice(*place[block : block + 2]) for place in places]
        made = [(e.starts[p] - low, e.ends[p] - low, e.text(p)) for e, p in zip(edits, parts, strict=True)]
        old = cells.data[low : min(cuts[block + 1], end)]
        yield (_splice_block(old, *zip(*made, strict=True)) if made else old).tobytes()


def _splice_block(old: np.ndarray, starts: Sequence, ends: Sequence, texts: Sequence) -> np.ndarray:
    order = np.argsort(np.concatenate(starts), kind="stable")
    start, end = np.concatenate(starts)[order], np.concatenate(ends)[order]
    width = max(text.shape[1] for text in texts)
    text = np.concatenate([widened(text, width) for text in texts]).take(order, axis=0)
    used = text != 0
    kept = np.append(start, len(old)) - np.append(0, end)
    is_new = _alternate(kept, np.einsum("ij->i", used.view(np.uint8), dtype=np.int64))
    new = np.empty(len(is_new), np.uint8)
    new[is_new] = text[used]
    new[~is_new] = old[~_alternate(kept, end - start)]
    return new


def _alternate(unset: np.ndarray, set_: np.ndarray) -> np.ndarray:
    """A mask of M + 1 runs of False with M runs of True between them, of these lengths."""
    lengths = np.empty(len(unset) + len(set_), np.int64)
    lengths[0::2], lengths[1::2] = unset, set_
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
