"""A 64-byte vector for Numba: 16 float32 or 8 float64, which LLVM maps to the registers that the CPU has.

Numba's automatic vectoriser does not keep accumulators in registers across a loop, which these kernels depend on.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # its own annotations count the typing context as an argument

ZERO, ONE = np.float32(0), np.float32(1)
LANES = 16
"""float32 values in a vector."""
TAG_MASK = (1 << 28) - 1
"""The low bits of a float64 that `tag` overwrites. The 24 bits of precision that remain equal a float32's."""


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.lanes = dtype, 512 // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    """A pointer to the vector at a flat offset of an array of this kind."""
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(start, context.get_value_type(Vector(kind.dtype)).as_pointer())


def _repeat(builder: Any, value: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), lanes)(None))


def _call(builder: Any, name: str, vector: Vector, args: Any) -> Any:
    """Call the LLVM intrinsic `name`, which returns the type of its first argument."""
    kind = ir.FunctionType(args[0].type, [arg.type for arg in args])
    function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{vector.lanes}f{vector.dtype.bitwidth}")
    return builder.call(function, args, fastmath=("reassoc",))


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The vector that starts at a flat `offset` of a contiguous array."""
    return Vector(array.dtype)(array, types.intp), lambda c, b, s, args: b.load(address(c, b, array, *args), align=4)


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, value), build


def _masked(builder: Any, name: str, result: Any, operands: list[Any], count: Any, *others: Any) -> Any:
    """Call one of LLVM's masked loads or stores of float32, on the first `count` lanes."""
    word = ir.IntType(32)
    lanes = ir.VectorType(word, LANES)(list(range(LANES)))
    mask = builder.icmp_signed("<", lanes, _repeat(builder, builder.trunc(count, word), LANES))
    operands = [*operands, word(4), mask, *others]
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(get_or_insert_function(builder.module, kind, f"llvm.masked.{name}.v16f32.p0"), operands)


@intrinsic
def load_some(typing: Any, array: Any, offset: Any, count: Any) -> Any:
    """As `load`, but only the first `count` lanes are read. The others are zero."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return _masked(builder, "load", kind, [address(context, builder, array, *args[:2])], args[2], kind(None))

    return Vector(array.dtype)(array, types.intp, types.intp), build


@intrinsic
def store_some(typing: Any, array: Any, offset: Any, count: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _masked(builder, "store", ir.VoidType(), [args[3], address(context, builder, array, *args[:2])], args[2])

    return types.void(array, types.intp, types.intp, value), build


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """A vector with `value` in every lane."""
    return Vector(value)(value), lambda c, b, s, args: _repeat(b, args[0], s.return_type.lanes)


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return a(a, b, c), lambda context, builder, signature, args: _call(builder, "fmuladd", a, args)


@intrinsic
def root(typing: Any, a: Any) -> Any:
    return a(a), lambda context, builder, signature, args: _call(builder, "sqrt", a, args)


@intrinsic
def magnitude(typing: Any, a: Any) -> Any:
    return a(a), lambda context, builder, signature, args: _call(builder, "fabs", a, args)


@intrinsic
def total(typing: Any, a: Any) -> Any:
    """The sum of the lanes."""
    return a.dtype(a), lambda c, b, s, args: _call(b, "vector.reduce.fadd", a, [args[0].type.element(0), args[0]])


@intrinsic
def any_less(typing: Any, a: Any, b: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(a.lanes))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(a, b), build


@intrinsic
def tag(typing: Any, a: Any, number: Any) -> Any:
    """Float64 lanes with `number` in their low bits, so that sorting them carries it along."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low = _repeat(builder, args[1], a.lanes)
        high = builder.and_(builder.bitcast(args[0], low.type), _repeat(builder, args[1].type(~TAG_MASK), a.lanes))
        return builder.bitcast(builder.or_(high, low), args[0].type)

    return a(a, types.int64), build


@intrinsic
def clip(typing: Any, value: Any, low: Any, high: Any) -> Any:
    """Clip a scalar in two instructions. Numba's `min` and `max` spend several more on NaN."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        raised = builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[0], args[1])
        return builder.select(builder.fcmp_ordered("<", raised, args[2]), raised, args[2])

    return value(value, value, value), build


def _lanewise(build: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def function(typing: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, signature, args: build(builder, *args)

    return function


def _overload(symbol: Any, function: Any) -> None:
    overload(symbol)(lambda a, b: (lambda a, b: function(a, b)) if isinstance(a, Vector) else None)


minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
where_positive = _lanewise(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, a.type(None)), b, a.type(None))
)
_overload(operator.add, _lanewise(ir.IRBuilder.fadd))
_overload(operator.sub, _lanewise(ir.IRBuilder.fsub))
_overload(operator.mul, _lanewise(ir.IRBuilder.fmul))
_overload(operator.truediv, _lanewise(ir.IRBuilder.fdiv))
