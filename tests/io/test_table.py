"""The parser and printer of numbers, against Python's own."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoredenoise.errors import InputError
from scoredenoise.io.precision import Decimals
from scoredenoise.io.table import Syntax, parse, render, split

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
SPELLINGS = st.one_of(
    st.from_regex(r"[+-]?([0-9]{1,12}\.?[0-9]{0,12}|\.[0-9]{1,20})([eE][+-]?[0-9]{1,2})?", fullmatch=True),
    st.floats().map(repr),
)


def numbers(text, syntax=Syntax()):  # noqa: B008
    cells = split(text.encode(), syntax)
    return parse(cells, np.arange(cells.widths[0])).values


@seeded
@given(st.lists(SPELLINGS, min_size=1, max_size=8))
def test_any_spelling_is_read_exactly_as_float_reads_it(words):
    expected = [float(word) for word in words]
    np.testing.assert_array_equal(numbers(" ".join(words)).astype(float), expected)
    np.testing.assert_array_equal(
        numbers(" ; ".join(words).replace(".", ","), Syntax(b";", b",")).astype(float), expected
    )


@seeded
@given(st.lists(st.integers(-(2**63) + 1, 2**63 - 1), min_size=1, max_size=8))
def test_integers_keep_all_64_bits(values):
    assert numbers(" ".join(map(str, values))).tolist() == values
    assert b"".join(render([np.array(values)], Syntax())).split() == [b"%d" % value for value in values]


@seeded
@given(st.lists(st.tuples(*[st.floats()] * 3), min_size=1, max_size=8), st.integers(0, 15))
def test_rounding_predicts_what_is_printed(rows, decimals):
    points, precision = np.array(rows), Decimals((decimals,) * 3)
    printed = b"".join(render(list(points.T), Syntax(), precision))
    np.testing.assert_array_equal([float(word) for word in printed.split()], precision.round(points).ravel())


@pytest.mark.parametrize("word", ["1.2.3", "1-2", "--1", ".", "-", "1_000", "1e", "0x10", "1,5", "5" * 30 + "x"])
def test_what_is_not_a_number_is_named(word):
    with pytest.raises(InputError, match=r"line 1: .* is not a number"):
        numbers(f"1 {word} 3")


def test_a_decimal_comma_is_named():
    with pytest.raises(InputError, match="line 1: '1,5' is not a number: it has a decimal comma"):
        numbers("1 1,5 3")


def test_a_text_of_many_blocks_is_split_as_python_splits_it():
    rng = np.random.default_rng(0)
    lines = [b" ".join(b"%d" % n for n in range(width)) for width in rng.integers(0, 9, 90_000)]
    cells = split(b"\r\n".join(lines), Syntax())
    assert cells.widths.tolist() == [len(line.split()) for line in lines]
    assert parse(cells, np.arange(len(cells.starts))).values.tolist() == list(map(int, b" ".join(lines).split()))
