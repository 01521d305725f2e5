"""The precision of a file that declares the types of its coordinates, as PLY and PCD do."""

from collections.abc import Sequence

import numpy as np

from ..cloud import Cloud
from .precision import MAX_DIGITS, Decimals, Precision, Typed, far_from_origin, for_text


def declared_precision(
    cloud: Cloud, dtypes: Sequence[np.dtype], text: bool, widen: bool
) -> tuple[Precision, list[str]]:
    """How such a file is written back, and any notes about that."""
    declared = Typed(tuple(dtypes))
    if widen or not text:
        return Typed() if widen else declared, []
    note = (
        f"the text holds every digit, but the header declares {declared.name}, so other programs will round "
        "these map coordinates; --widen declares float64"
    )
    precision = for_text(cloud.points, cloud.layout.decimals if cloud.layout else None)
    if any(dtype.kind != "f" for dtype in dtypes):
        counts = precision.counts if isinstance(precision, Decimals) else (MAX_DIGITS,) * 3
        return Decimals(tuple(count * (dtype.kind == "f") for count, dtype in zip(counts, dtypes, strict=True))), []
    return precision, [note] * (declared.widens and far_from_origin(cloud.points))


def widened(dtype: np.dtype, axes: Sequence[str], order: str) -> list[tuple]:
    """The entries of a structured type, with these fields as float64."""
    return [(name, f"{order}f8" if name in axes else dtype[name]) for name in dtype.names or ()]
