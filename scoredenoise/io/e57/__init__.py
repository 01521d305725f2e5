"""E57, through pye57's binding of libE57Format.

Moved coordinates are written as float64. A scan is stored in its scanner's frame, so any coarser type would round a
point by where it was seen from, and limits on moves could not be kept.
"""

import numpy as np

from ...cloud import Cloud
from ..base import Target, Writer, reusable
from .converting import E57Converter
from .reading import E57Layout, reader
from .rewriting import E57Rewriter
from .tree import library

__all__ = ["reader", "writer"]


def writer(cloud: Cloud, target: Target) -> Writer:
    library()
    layout = reusable(cloud, E57Layout)
    in_order = layout and (np.diff(np.asarray(cloud.stored)) > 0).all()
    return E57Rewriter(layout) if layout and in_order else E57Converter(cloud, target)
