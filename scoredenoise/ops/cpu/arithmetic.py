"""The steps of a trace, as LLVM instructions on vectors."""

import math
from typing import Any

import torch
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function

from ..tracing import Step
from .simd import LANES

STORED = {
    torch.float32: ir.FloatType(),
    torch.float64: ir.DoubleType(),
    torch.int32: ir.IntType(32),
    torch.int64: ir.IntType(64),
    torch.bool: ir.IntType(8),
}
_FLAGS, _BYTES, _BITS, _FLOATS = (
    ir.VectorType(kind, LANES) for kind in (ir.IntType(1), ir.IntType(8), ir.IntType(32), ir.FloatType())
)
_INTRINSICS = {"abs": "fabs", "round": "rint", "sqrt": "sqrt"}
_ON_FLOATS = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
_ON_INTEGERS = {"+": "add", "-": "sub", "*": "mul", "&": "and_", "|": "or_", "~": "not_", "where": "select"}
_FRACTION, _ONE, _ROOT_OF_HALF = 23, 0x3F800000, 0x3F3504F3
"""A float32's bits after the point, and the bits of two numbers."""


def compute(builder: Any, step: Step, *inputs: Any) -> Any:
    name = step.operation
    kind = _FLAGS if step.dtype == torch.bool else ir.VectorType(STORED[step.dtype], LANES)
    if name == "constant":
        return kind([step.detail] * LANES)
    if name == "cast":
        return _cast(builder, inputs[0], kind)
    if name in ("log", "exp"):
        return (_log if name == "log" else _exp)(builder, *inputs)
    if name in _INTRINSICS:
        return _intrinsic(builder, _INTRINSICS[name], *inputs)
    if name in ("<", "<=", "=="):
        return (builder.fcmp_ordered if _is_float(inputs[0].type) else builder.icmp_signed)(name, *inputs)
    if name in _ON_FLOATS and _is_float(kind):
        return getattr(builder, _ON_FLOATS[name])(*inputs, flags=("contract",))
    return getattr(builder, _ON_INTEGERS[name])(*inputs)


def from_memory(builder: Any, value: Any) -> Any:
    return builder.trunc(value, _FLAGS) if value.type == _BYTES else value


def to_memory(builder: Any, value: Any) -> Any:
    return builder.zext(value, _BYTES) if value.type == _FLAGS else value


def _is_float(kind: Any) -> bool:
    return not isinstance(kind.element, ir.IntType)


def _cast(builder: Any, value: Any, kind: Any) -> Any:
    """To a float, or to a wider integer."""
    if _is_float(value.type):
        return (builder.fptrunc if kind == _FLOATS else builder.fpext)(value, kind)
    if value.type == _FLAGS:
        return builder.select(value, kind([1] * LANES), kind([0] * LANES))
    return (builder.sitofp if _is_float(kind) else builder.sext)(value, kind)


def _intrinsic(builder: Any, name: str, *inputs: Any) -> Any:
    kind = inputs[0].type
    name = f"llvm.{name}.v{LANES}{kind.element.intrinsic_name}"
    return builder.call(
        get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * len(inputs)), name), inputs
    )


def _real(value: float) -> Any:
    return _FLOATS([value] * LANES)


def _whole(value: int) -> Any:
    return _BITS([value] * LANES)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    total = _real(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = _intrinsic(builder, "fmuladd", total, x, _real(coefficient))
    return total


def _log(builder: Any, x: Any) -> Any:
    """Of a positive float32 that is finite and normal. LLVM's own would call the C library for each lane."""
    bits = builder.bitcast(x, _BITS)
    power = builder.ashr(builder.sub(bits, _whole(_ROOT_OF_HALF)), _whole(_FRACTION))
    rest = builder.bitcast(builder.sub(bits, builder.shl(power, _whole(_FRACTION))), _FLOATS)
    ratio = builder.fdiv(builder.fsub(rest, _real(1)), builder.fadd(rest, _real(1)))
    series = builder.fmul(ratio, _polynomial(builder, builder.fmul(ratio, ratio), [2 / n for n in (1, 3, 5, 7, 9)]))
    return _intrinsic(builder, "fmuladd", builder.sitofp(power, _FLOATS), _real(math.log(2)), series)


def _exp(builder: Any, x: Any) -> Any:
    """Of a float32, which is first cut to where the result is normal, or zero."""
    x = builder.select(builder.fcmp_ordered("<", x, _real(-88)), _real(-88), x)
    x = builder.select(builder.fcmp_ordered(">", x, _real(88)), _real(88), x)
    power = _intrinsic(builder, "rint", builder.fmul(x, _real(1 / math.log(2))))
    for part in 355 / 512, math.log(2) - 355 / 512:  # The first product is exact.
        x = _intrinsic(builder, "fmuladd", power, _real(-part), x)
    power = builder.select(builder.fcmp_ordered("ord", power, power), power, _real(0))
    scale = builder.add(builder.shl(builder.fptosi(power, _BITS), _whole(_FRACTION)), _whole(_ONE))
    series = _polynomial(builder, x, [1 / math.factorial(n) for n in range(8)])
    return builder.fmul(series, builder.bitcast(scale, _FLOATS))
