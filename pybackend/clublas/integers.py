"""Integer idioms. Each works on plain integers and on the symbolic ones that a trace passes in their place."""

from collections.abc import Sequence
from typing import Any


def ceil_div(total: int, part: int) -> int:
    return (total + part - 1) // part


def rounded(size: int, grain: int) -> int:
    """Up to a multiple of `grain`."""
    return ceil_div(size, grain) * grain


def lesser(a: Any, b: Any) -> int:
    """Unlike `min` it makes no comparison, so one plan serves both outcomes."""
    least: int = b.lesser(a) if not isinstance(b, int) else min(a, b) if isinstance(a, int) else a.lesser(b)
    return least


def greater(a: Any, b: Any) -> int:
    most: int = b.greater(a) if not isinstance(b, int) else max(a, b) if isinstance(a, int) else a.greater(b)
    return most


def fixed(number: Any) -> int:
    """As a plain integer. Every value then needs a plan of its own, so there should be few."""
    plain: int = number if isinstance(number, int) else number.fixed()
    return plain


def is_less(a: int, b: int) -> int:
    """1 or 0. This and the rest below make no comparison either, so a choice that they make is data."""
    return lesser(1, greater(0, b - a))


def is_equal(a: int, b: int) -> int:
    return 1 - lesser(1, abs(a - b))


def pick(flag: int, yes: int, no: int) -> int:
    """`flag` is 1 or 0."""
    return no + flag * (yes - no)


def nth(values: Sequence[int], index: int) -> int:
    return values[0] + sum((value - values[i]) * lesser(1, index // (i + 1)) for i, value in enumerate(values[1:]))


def power_of_two(most: int) -> int:
    """The largest, of a positive number."""
    return 1 << most.bit_length() - 1
