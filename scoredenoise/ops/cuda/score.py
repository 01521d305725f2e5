"""The ensemble score in one pass."""

# mypy: disable-error-code="no-untyped-def"
# Triton reads annotations as its own types, so a kernel's arguments have none but `tl.constexpr`.

import triton
import triton.language as tl
from torch import Tensor

from ..structures import Field
from .graph import scaled_offset
from .launch import launch

BLOCK = 32


def ensemble(field: Field, positions: Tensor, rows: Tensor, prior: Tensor, spacing: Tensor) -> Tensor:
    result = spacing.new_empty(len(positions), 3)
    launch(
        _ensemble, len(positions), BLOCK, *field, positions, rows, prior, spacing, result, len(positions),
        rows.shape[1], field.codes.shape[1], BLOCK,
    )  # fmt: skip
    return result


@triton.jit(do_not_specialize=["count"])
def _ensemble(
    anchors, codes, first, second, positions, rows, prior, spacings, result, count,
    K: tl.constexpr, HIDDEN: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    i = tl.minimum(tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)[:, None], count - 1)
    c, spacing = tl.arange(0, HIDDEN)[None], tl.load(spacings + i)
    # The second layer is linear, so it is applied once, to the weighted sum of the hidden layers.
    mixed, total = tl.zeros((BLOCK, HIDDEN), tl.float32), tl.zeros((BLOCK, 1), tl.float32)
    for k in tl.static_range(K):
        j = tl.load(rows + i * K + k).to(tl.int64)
        hidden = tl.load(codes + j * HIDDEN + c)
        for axis in tl.static_range(3):
            offset = scaled_offset(positions + 3 * i + axis, anchors + 3 * j + axis, spacing, 1e3)
            hidden += offset * tl.load(first + axis * HIDDEN + c)
        hidden = tl.maximum(hidden, 0.0)
        confidence = tl.sum(hidden * tl.load(second + 3 * HIDDEN + c), 1)[:, None]
        weight = tl.load(prior + i * K + k) * tl.exp(tl.clamp(confidence, -20.0, 20.0))
        mixed, total = mixed + weight * hidden, total + weight
    for axis in tl.static_range(3):
        tl.store(
            result + 3 * i + axis, tl.sum(mixed * tl.load(second + axis * HIDDEN + c), 1)[:, None] * spacing / total
        )
