"""Sorting networks on eight vectors, each lane by itself, without a branch."""

from typing import Any

from numba import types

from .simd import Vector, address, intrinsic

GROUP = 8
_SORT = [(0, 2), (1, 3), (4, 6), (5, 7), (0, 4), (1, 5), (2, 6), (3, 7), (0, 1), (2, 3), (4, 5), (6, 7)]
_SORT += [(2, 4), (3, 5), (1, 4), (3, 6), (1, 2), (3, 4), (5, 6)]
_BITONIC = [(low, low + gap) for gap in (4, 2, 1) for low in range(GROUP) if not low & gap]
"""Sorts a sequence that rises and then falls."""


@intrinsic
def sort_group(typing: Any, array: Any, offset: Any) -> Any:
    """Sort the GROUP vectors from a flat `offset`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        places = _places(context, builder, array, *args)
        _store(builder, _through(builder, _load(builder, places), _SORT), places)

    return types.void(array, types.intp), build


@intrinsic
def merge_groups(typing: Any, low: Any, low_offset: Any, high: Any, high_offset: Any, both: Any) -> Any:
    """Give the first of two sorted groups the lower half of their values, and if `both`, the second the rest."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first, second = _places(context, builder, low, *args[:2]), _places(context, builder, high, *args[2:4])
        values = _load(builder, first + second)
        values = _through(builder, values, [(place, 2 * GROUP - 1 - place) for place in range(GROUP)])
        _store(builder, _through(builder, values[:GROUP], _BITONIC), first)
        with builder.if_then(args[4]):
            _store(builder, _through(builder, values[GROUP:], _BITONIC), second)

    return types.void(low, types.intp, high, types.intp, types.boolean), build


def _places(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> list[Any]:
    steps = (offset.type(index * Vector(kind.dtype).lanes) for index in range(GROUP))
    return [address(context, builder, kind, array, builder.add(offset, step)) for step in steps]


def _load(builder: Any, places: list[Any]) -> list[Any]:
    return [builder.load(place, align=4) for place in places]


def _store(builder: Any, values: list[Any], places: list[Any]) -> None:
    for value, place in zip(values, places, strict=True):
        builder.store(value, place, align=4)


def _through(builder: Any, values: list[Any], network: list[tuple[int, int]]) -> list[Any]:
    for low, high in network:
        a, b = values[low], values[high]
        values[low], values[high] = (builder.select(builder.fcmp_ordered(sign, a, b), a, b) for sign in "<>")
    return values
