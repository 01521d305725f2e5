"""A trace as a kernel that works on 16 rows at a time, one a lane."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils
from torch import Tensor

from ..tracing import OWN_ROW, Step, Trace, Traced
from . import arithmetic
from .launch import empty, launch
from .simd import LANES
from .spread import entry_from

PIECE = 4
"""Neighbouring columns that go between a row and the lanes together."""
WORD = ir.IntType(64)


class Program(NamedTuple):
    """The steps that some results need, and no others. Tables are numbered by first use, and results after them."""

    name: str
    steps: tuple[Step, ...]
    widths: tuple[int, ...]  # of each table
    results: tuple[tuple[int, ...], ...]  # the step of each column


class Kernel:
    """Computes the traced `results` for all rows of real tensors."""

    def __init__(self, name: str, trace: Trace, results: Sequence[Traced]) -> None:
        steps, places = [trace.steps[OWN_ROW]], {OWN_ROW: OWN_ROW}
        self._used: dict[int, int] = {}

        def keep(place: int) -> int:
            if place not in places:
                step = trace.steps[place]
                step = step._replace(inputs=tuple(map(keep, step.inputs)))
                if step.operation == "load":
                    step = step._replace(
                        detail=(self._used.setdefault(step.detail[0], len(self._used)), step.detail[1])
                    )
                places[place] = len(steps)
                steps.append(step)
            return places[place]

        columns = tuple(tuple(map(keep, result.places.flatten().tolist())) for result in results)
        widths = {step.detail[0]: step.detail[1] + 1 for step in trace.steps if step.inputs == (OWN_ROW,)}
        self._program = Program(name, tuple(steps), tuple(widths[table] for table in self._used), columns)
        self._own = {trace.steps[place].detail[0] for place in places if trace.steps[place].inputs == (OWN_ROW,)}
        self._results = [(result.shape[1:], result.dtype) for result in results]

    def __call__(self, tables: Sequence[Tensor]) -> list[Tensor]:
        [rows] = {tables[number].shape[0] for number in self._own}
        given = [_with_dense_rows(tables[number]) for number in self._used]
        results = [empty(rows, *shape, dtype=dtype) for shape, dtype in self._results]
        frame = np.array([(each.data_ptr(), each.stride(0) * each.itemsize) for each in (*given, *results)], np.int64)
        launch(self._entry, rows, frame.ctypes.data, least=1024)
        return results

    @cached_property
    def _entry(self) -> Any:
        return _compiled(self._program)


def _with_dense_rows(table: Tensor) -> Tensor:
    return table if table.is_contiguous() or table[0].is_contiguous() else table.contiguous()


@cache
def _compiled(program: Program) -> Any:
    """Its name in the cache on disk changes with all that the machine code depends on."""
    sources = b"".join(Path(file).read_bytes() for file in (__file__, arithmetic.__file__))
    digest = hashlib.sha256(repr(program).encode() + sources).hexdigest()[:24]
    return entry_from(lambda *given: _Writer(program, *given).write(), f"{program.name}_{digest}")


class _Writer:
    """Writes the loop. Rows come into the lanes through small buffers: first a lane's own, then those that it names."""

    def __init__(self, program: Program, builder: Any, frame: Any, start: Any, stop: Any) -> None:
        self.program, self.builder, self.span = program, builder, (start, stop, WORD(LANES))
        words = builder.inttoptr(frame, WORD.as_pointer())
        count = 2 * (len(program.widths) + len(program.results))
        self.frame = [builder.load(builder.gep(words, [WORD(index)])) for index in range(count)]
        self.values: dict[int, Any] = {}
        self.buffers: dict[tuple[int, int, int], Any] = {}

    def write(self) -> None:
        builder, steps = self.builder, self.program.steps
        depths: list[int] = []
        waves = defaultdict(list)
        for step in steps:
            depths.append(max((depths[place] for place in step.inputs), default=0) + (step.operation == "load"))
            if step.operation == "load":
                waves[depths[-1]].append(step)
        with cgutils.for_range_slice(builder, *self.span) as (self.first, _):
            left = builder.sub(self.span[1], self.first)
            self.lanes = builder.select(builder.icmp_signed("<", left, WORD(LANES)), left, WORD(LANES))
            for depth in sorted(waves):
                self._fetch(waves[depth])
            self._store()

    def _piece(self, load: Step) -> tuple[int, int, int]:
        """The table, the row and the first column of the piece that holds it."""
        table, column = load.detail
        return table, load.inputs[0], _first_column(column, self.program.widths[table])

    def _fetch(self, loads: list[Step]) -> None:
        builder, pieces = self.builder, {self._piece(load): load.dtype for load in loads}
        rows = {row: self._buffer([self._value(row)]) for _, row, _ in pieces if row != OWN_ROW}
        for piece, dtype in pieces.items():
            slot = _slot(self.program.widths[piece[0]])
            self.buffers[piece] = cgutils.alloca_once(builder, ir.VectorType(arithmetic.STORED[dtype], LANES * slot))
        with cgutils.for_range(builder, self.lanes) as lane:
            numbers = {row: builder.load(self._in_buffer(buffer, 1, lane.index)) for row, buffer in rows.items()}
            numbers = {row: builder.sext(builder.extract_element(one, WORD(0)), WORD) for row, one in numbers.items()}
            numbers[OWN_ROW] = builder.add(self.first, lane.index)
            for (table, row, first), dtype in pieces.items():
                place = self._in_buffer(self.buffers[table, row, first], self.program.widths[table], lane.index)
                builder.store(builder.load(self._in_table(table, numbers[row], first, dtype, place), align=1), place)

    def _store(self) -> None:
        builder, pieces = self.builder, []
        for table, columns in enumerate(self.program.results, len(self.program.widths)):
            for first in sorted({_first_column(column, len(columns)) for column in range(len(columns))}):
                buffer = self._buffer([self._value(place) for place in columns[first : first + PIECE]])
                pieces.append((table, first, self.program.steps[columns[0]].dtype, len(columns), buffer))
        with cgutils.for_range(builder, self.lanes) as lane:
            row = builder.add(self.first, lane.index)
            for table, first, dtype, width, buffer in pieces:
                place = self._in_buffer(buffer, width, lane.index)
                builder.store(builder.load(place), self._in_table(table, row, first, dtype, place), align=1)

    def _value(self, place: int) -> Any:
        if place not in self.values:
            step, builder = self.program.steps[place], self.builder
            if step.operation == "load":
                piece = self._piece(step)
                whole = builder.load(self.buffers[piece])
                column = range(step.detail[1] - piece[2], whole.type.count, whole.type.count // LANES)
                self.values[place] = arithmetic.from_memory(builder, _shuffled(builder, whole, whole, column))
            else:
                self.values[place] = arithmetic.compute(builder, step, *map(self._value, step.inputs))
        return self.values[place]

    def _buffer(self, columns: list[Any]) -> Any:
        """A buffer that holds these columns row by row."""
        builder, slot = self.builder, _slot(len(columns))
        parts = [arithmetic.to_memory(builder, column) for column in (columns + columns)[:slot]]
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [_shuffled(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
        order = [column * LANES + lane for lane in range(LANES) for column in range(slot)]
        buffer = cgutils.alloca_once(builder, parts[0].type)
        builder.store(_shuffled(builder, parts[0], parts[0], order), buffer)
        return buffer

    def _in_buffer(self, buffer: Any, width: int, lane: Any) -> Any:
        kind = ir.VectorType(buffer.allocated_type.element, min(width, PIECE))
        return self.builder.gep(self.builder.bitcast(buffer, kind.as_pointer()), [lane])

    def _in_table(self, table: int, row: Any, column: int, dtype: torch.dtype, like: Any) -> Any:
        builder, (start, stride) = self.builder, self.frame[2 * table : 2 * table + 2]
        offset = builder.add(builder.mul(row, stride), WORD(column * dtype.itemsize))
        return builder.inttoptr(builder.add(start, offset), like.type)


def _first_column(column: int, width: int) -> int:
    """Of its piece. The last piece overlaps the one before, so that it ends with the row."""
    return max(0, min(column - column % PIECE, width - PIECE))


def _slot(width: int) -> int:
    """The numbers that a buffer has for each lane: LLVM pads a vector of three."""
    return min(2 ** math.ceil(math.log2(width)), PIECE)


def _shuffled(builder: Any, a: Any, b: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(order))(list(order)))
