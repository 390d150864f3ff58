"""Integer idioms. Each works on plain integers and on the symbolic ones that a trace passes in their place."""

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
