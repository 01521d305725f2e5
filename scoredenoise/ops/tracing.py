"""Recording what a function of tensors does to one row, as a list of operations on single numbers."""

import math
from collections.abc import Callable, Sequence
from functools import partialmethod, reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor

type Operand = Traced | float
VIEWS = {"chunk", "expand", "flatten", "split", "unbind", "unflatten", "view"}
"""The methods that only rearrange."""


class Step(NamedTuple):
    """One number. Its `inputs` are earlier steps. A load's `detail` is (table, column), and its input is the row."""

    operation: str
    dtype: torch.dtype
    inputs: tuple[int, ...] = ()
    detail: Any = None


OWN_ROW = 0
"""The first step of every trace."""


class Trace:
    def __init__(self) -> None:
        self.steps = [Step("row", torch.int64)]
        self._known: dict[Step, int] = {}

    def record(self, step: Step) -> int:
        if step not in self._known:
            self._known[step] = len(self.steps)
            self.steps.append(step)
        return self._known[step]

    def table(self, number: int, dtype: torch.dtype, shape: Sequence[int]) -> Traced:
        """A tensor whose rows have this shape."""
        loads = [self.record(Step("load", dtype, (OWN_ROW,), (number, column))) for column in range(math.prod(shape))]
        return Traced(self, dtype, torch.tensor(loads, device="cpu").view(1, *shape))


class Traced:
    """Stands for a tensor of one row. Each entry of `places` is a step of the trace.

    It has as much of a tensor's interface as is in use. `minimum` and `maximum` pass on only their first operand's NaN.
    """

    is_cpu = is_cuda = requires_grad = False

    def __init__(self, trace: Trace, dtype: torch.dtype, places: Tensor) -> None:
        self.trace, self.dtype, self.places = trace, dtype, places
        self.shape, self.ndim = places.shape, places.ndim

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any, options: Any = None) -> Any:
        if function in (torch.cat, torch.stack):
            dtype = reduce(torch.promote_types, (part.dtype for part in args[0]))
            return Traced(args[0][0].trace, dtype, function([part.to(dtype).places for part in args[0]], *args[1:]))
        return getattr(args[0], function.__name__)(*args[1:], **options or {})

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in VIEWS:
            raise AttributeError(f"'{name}' cannot be traced")
        return lambda *args: self._holding(getattr(self.places, name)(*args))

    def __len__(self) -> int:
        return 1

    def __bool__(self) -> bool:
        raise TypeError("a traced function cannot branch on a tensor")

    def __getitem__(self, index: Any) -> Traced:
        """A view; or, for traced integers, those rows of an argument."""
        if not isinstance(index, Traced):
            return self._holding(self.places[index])
        loads = [self.trace.steps[place] for place in self.places.flatten().tolist()]
        if any(load.operation != "load" or load.inputs != (OWN_ROW,) for load in loads):
            raise TypeError("only an argument has other rows")
        rows = index.places.flatten().tolist()
        places = [self.trace.record(load._replace(inputs=(row,))) for row in rows for load in loads]
        return self._holding(self.places.new_tensor(places).view(*index.shape, *self.shape[1:]))

    def _holding(self, places: Any) -> Any:
        return Traced(self.trace, self.dtype, places) if torch.is_tensor(places) else tuple(map(self._holding, places))

    def _each(self, operation: str, dtype: torch.dtype, *operands: Traced) -> Traced:
        spread = torch.broadcast_tensors(*(operand.places for operand in operands))
        inputs = zip(*(places.flatten().tolist() for places in spread), strict=True)
        places = [self.trace.record(Step(operation, dtype, some)) for some in inputs]
        return Traced(self.trace, dtype, self.places.new_tensor(places).view(spread[0].shape))

    def _alike(self, other: Operand) -> tuple[Traced, Traced]:
        """Both in the type that torch would give their sum."""
        if isinstance(other, Traced):
            dtype = torch.promote_types(self.dtype, other.dtype)
            return self.to(dtype), other.to(dtype)
        dtype = torch.result_type(torch.empty(1, dtype=self.dtype, device="cpu"), other)
        constant = self.trace.record(Step("constant", dtype, detail=other))
        return self.to(dtype), Traced(self.trace, dtype, self.places.new_tensor(constant))

    def _unary(self, operation: str) -> Traced:
        return self._each(operation, self.dtype, self)

    def _binary(self, operation: str, order: int, other: Operand) -> Traced:
        a, b = self._alike(other)[::order]
        return self._each(operation, torch.bool if operation in ("<", "<=", "==") else a.dtype, a, b)

    def _fold(self, function: Callable[[Any, Any], Any], axis: int, keepdim: bool = False) -> Traced:
        return reduce(function, self.split(1, axis) if keepdim else self.unbind(axis))

    def to(self, dtype: torch.dtype) -> Traced:
        return self if dtype == self.dtype else self._each("cast", dtype, self)

    def where(self, condition: Traced, other: Operand) -> Traced:
        a, b = self._alike(other)
        return self._each("where", a.dtype, condition, a, b)

    def maximum(self, other: Operand) -> Traced:
        return self.where(~(self < other), other)

    def minimum(self, other: Operand) -> Traced:
        return self.where(~(self > other), other)

    def clamp(self, low: Operand, high: Operand) -> Traced:
        return self.maximum(low).minimum(high)

    def square(self) -> Traced:
        return self * self

    def rsqrt(self) -> Traced:
        return 1 / self.sqrt()

    def sigmoid(self) -> Traced:
        return 1 / (1 + (-self).exp())

    def softmax(self, axis: int) -> Traced:
        powers = (self - self._fold(Traced.maximum, axis, keepdim=True)).exp()
        return powers * (1 / powers.sum(axis, keepdim=True))

    def mean(self, axis: int) -> Traced:
        return self.sum(axis) / self.shape[axis]

    def nan_to_num(self, nan: Operand, above: Operand, below: Operand) -> Traced:
        return self.where(self.eq(self), nan).where(~self.eq(math.inf), above).where(~self.eq(-math.inf), below)

    def lerp(self, other: Traced, share: Traced) -> Traced:
        return (self + share * (other - self)).where(share < 0.5, other - (other - self) * (1 - share))

    def detach(self) -> Traced:
        return self

    contiguous = detach

    abs, round, sqrt = partialmethod(_unary, "abs"), partialmethod(_unary, "round"), partialmethod(_unary, "sqrt")
    log, exp, __invert__ = partialmethod(_unary, "log"), partialmethod(_unary, "exp"), partialmethod(_unary, "~")
    __add__, __radd__ = partialmethod(_binary, "+", 1), partialmethod(_binary, "+", -1)
    __sub__, __rsub__ = partialmethod(_binary, "-", 1), partialmethod(_binary, "-", -1)
    __mul__, __rmul__ = partialmethod(_binary, "*", 1), partialmethod(_binary, "*", -1)
    __truediv__, __rtruediv__ = partialmethod(_binary, "/", 1), partialmethod(_binary, "/", -1)
    __lt__, __gt__ = partialmethod(_binary, "<", 1), partialmethod(_binary, "<", -1)
    __le__, __ge__ = partialmethod(_binary, "<=", 1), partialmethod(_binary, "<=", -1)
    __and__, __or__ = partialmethod(_binary, "&", 1), partialmethod(_binary, "|", 1)
    eq, __neg__ = partialmethod(_binary, "==", 1), partialmethod(_binary, "*", 1, -1)
    clamp_min, clamp_max, relu = maximum, minimum, partialmethod(maximum, 0)
    sum, any = partialmethod(_fold, lambda a, b: a + b), partialmethod(_fold, lambda a, b: a | b)
    float, double = partialmethod(to, torch.float32), partialmethod(to, torch.float64)
