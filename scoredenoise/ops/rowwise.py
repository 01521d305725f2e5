"""Functions that treat each row by itself. They are written once, in torch, and the CPU runs each as one kernel.

Operation by operation, torch spends most of such a function's time on moving short rows to memory and back.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from itertools import count
from typing import Any, cast

import torch
from torch import Tensor

from . import backends
from .cpu.program import Kernel
from .tracing import Trace, Traced

LEAST_ROWS = 32
"""Fewer are left to torch, as only they have odd numbers of neighbours, each of which would be compiled for."""


def rowwise[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Fuse a function whose row i depends only on row i of its tensors, and on the rows that it looks up in them.

    Arguments and results may be tuples of tensors. It is compiled again for each shape of a row, and for each value of
    what is not a tensor. It may use what `Traced` has.
    """
    plain: Callable[..., Any] = function
    kernels: dict[Any, tuple[Kernel, Any]] = {}

    @wraps(function)
    def run(*arguments: Any) -> Any:
        if torch.compiler.is_compiling():
            return plain(*arguments)
        tables: list[Tensor] = []

        def noted(table: Tensor) -> Any:
            tables.append(table)
            return table.dtype, table.shape[1:]

        key = _mapped(arguments, noted)
        if not _can_fuse(tables):
            return plain(*arguments)
        if key not in kernels:
            kernels[key] = _traced(plain, arguments)
        kernel, layout = kernels[key]
        results = iter(kernel(tables))
        return _mapped(layout, lambda _: next(results), Traced)

    return cast("Callable[Arguments, Result]", run)


def join(parts: Sequence[Tensor]) -> Tensor:
    """The (N, C) columns of all the (N,), (N, A) or (N, A, B) parts."""
    return torch.cat([part[:, None] if part.ndim == 1 else part.flatten(1) for part in parts], 1)


def some_rows[Tables](tables: Tables, rows: Tensor | slice) -> Tables:
    """These rows of each tensor in nested tuples."""
    return _mapped(tables, lambda table: table[rows])


def _can_fuse(tables: list[Tensor]) -> bool:
    if not any(table.shape[0] >= LEAST_ROWS for table in tables) or not backends.on_numba(tables[0]):
        return False
    return not (torch.is_grad_enabled() and any(table.requires_grad for table in tables))


def _traced(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Kernel, Any]:
    trace, numbers = Trace(), count()
    layout = function(*_mapped(arguments, lambda table: trace.table(next(numbers), table.dtype, table.shape[1:])))
    results: list[Traced] = []
    _mapped(layout, results.append, Traced)
    return Kernel(function.__name__, trace, results), layout


def _mapped(value: Any, change: Callable[[Any], Any], kind: type = Tensor) -> Any:
    """Nested tuples, with each item of this kind changed."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)([_mapped(item, change, kind) for item in value])
    return change(value) if isinstance(value, kind) else value
