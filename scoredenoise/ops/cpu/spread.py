"""One parallel loop for all kernels. Numba takes about a second to compile each `prange`, so this is the only one."""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba import prange, types
from numba.core import cgutils

from ...jit import cached, njit
from .simd import intrinsic

_WORD = ir.IntType(64)
_FOUR_WORDS = ir.FunctionType(ir.VoidType(), [_WORD] * 4)
_ROUTINE: Any = None
"""Each kernel's copy of an entry has its own."""


def entry_of(routine: Any) -> Callable[..., None]:
    """A function of (`loop()`, threads, count, *args) that shares `routine(start, stop, *args)` between the threads."""
    source = routine.py_func
    return _entry(_enter, source.__code__.co_filename, source.__qualname__, _ROUTINE=routine)


def entry_from(write: Callable[..., None], name: str) -> Callable[..., None]:
    """The same for the instructions that `write(builder, frame, start, stop)` gives, where `frame` is an integer."""

    @intrinsic
    def address(typing: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            work, inner = _work(builder.module)
            write(inner, *work.args[:3])
            inner.ret_void()
            return builder.ptrtoint(work, _WORD)

        return types.int64(), build

    return _entry(_enter_written, __file__, name, _ROUTINE=address)


def _entry(template: Callable[..., None], file: str, name: str, **names: Any) -> Callable[..., None]:
    # Numba's cache knows a function by its file and name, and is dropped when that file changes.
    entry = FunctionType(template.__code__.replace(co_filename=file, co_name=name), globals() | names)
    entry.__qualname__ = f"{name}_entry"
    return njit(nogil=True, no_cfunc_wrapper=True)(entry)


@cache
def loop() -> Any:
    """The compiled `_loop`, whose `address` the entries take."""
    return cached(numba.cfunc, "void(int64, int64, int64, int64)", parallel=True)(_loop)


def _enter(address: int, threads: int, count: int, *args: Any) -> None:
    work, frame = _bound(_ROUTINE, args)
    _call(address, work, frame, threads, count)


def _enter_written(address: int, threads: int, count: int, frame: int) -> None:
    _call(address, _ROUTINE(), frame, threads, count)


def _loop(work: int, frame: int, threads: int, count: int) -> None:
    if threads == 1:
        _call(work, frame, 0, count, 0)
    else:
        for thread in prange(threads):
            _call(work, frame, count * numba.int64(thread) // threads, count * (numba.int64(thread) + 1) // threads, 0)


@intrinsic
def _call(typing: Any, address: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Call the C function of four integers at an address."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.call(builder.inttoptr(args[0], _FOUR_WORDS.as_pointer()), args[1:])

    return types.void(*[types.int64] * 5), build


def _work(module: Any) -> tuple[Any, Any]:
    """A new C function of (frame, start, stop), and the builder of its body."""
    work = ir.Function(module, _FOUR_WORDS, module.get_unique_name("work"))
    work.linkage = "internal"
    return work, ir.IRBuilder(work.append_basic_block())


@intrinsic
def _bound(typing: Any, routine: Any, arguments: Any) -> Any:
    """The addresses of a C function of (frame, start, stop) that calls the routine, and of the frame of arguments."""
    called = routine.get_call_type(typing, (types.int64, types.int64, *arguments), {})
    compiled = routine.dispatcher.overloads[called.args]

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        frame = cgutils.alloca_once_value(builder, args[1])
        work, inner = _work(builder.module)
        values = [*work.args[1:3], *cgutils.unpack_tuple(inner, inner.load(inner.inttoptr(work.args[0], frame.type)))]
        if isinstance(last := called.args[-1], types.BaseTuple):  # *args
            values[-len(last) :] = [context.make_tuple(inner, last, values[-len(last) :])]
        context.add_linking_libs([compiled.library])
        context.call_internal_no_propagate(inner, compiled.fndesc, called, values)
        inner.ret_void()
        return cgutils.pack_array(builder, [builder.ptrtoint(work, _WORD), builder.ptrtoint(frame, _WORD)])

    return types.UniTuple(types.int64, 2)(routine, arguments), build
