"""Named tuples of per-point columns, handled without knowing their names. A column that is None is absent."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

Array = Any
"""A NumPy array or a tensor."""
ROW = "_row"
"""A record's number in its cloud. No field of a named tuple can have this name."""


def library(values: Array) -> Any:
    """`torch` or `numpy`, for the functions that they spell alike."""
    return torch if isinstance(values, torch.Tensor) else np


def on_host(values: Any) -> np.ndarray:
    """A NumPy array that may share the input's memory."""
    if isinstance(values, torch.Tensor):
        return (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)
    return np.asarray(values)


def each[Columns: Any](function: Callable[[Array], Array], columns: Columns) -> Columns:
    """The same kind of tuple, with the function applied to every column."""
    return columns._make(None if values is None else function(values) for values in columns)


def joined[Columns: Any](parts: Sequence[Columns]) -> Columns:
    """The rows of all the parts, in turn."""
    columns = zip(*parts, strict=True)
    return parts[0]._make(None if some[0] is None else library(some[0]).concatenate(some) for some in columns)


def record_type(columns: Any) -> np.dtype:
    """The type of one row of such columns, with its number."""
    empty = each(lambda values: on_host(values[:0]), columns)._asdict()
    return np.dtype([(ROW, "i8"), *((name, v.dtype, v.shape[1:]) for name, v in empty.items() if v is not None)])


def pack(rows: np.ndarray, columns: Any, record: np.dtype) -> np.ndarray:
    """(N,) records of the columns and their row numbers."""
    records = np.empty(len(rows), record)
    for name in record.names or ():
        records[name] = rows if name == ROW else on_host(getattr(columns, name))
    return records


def unpack[Columns: Any](records: np.ndarray, kind: type[Columns]) -> Columns:
    """Contiguous copies of the columns of (N,) records."""
    names = records.dtype.names or ()
    return kind._make(records[name].copy() if name in names else None for name in kind._fields)
