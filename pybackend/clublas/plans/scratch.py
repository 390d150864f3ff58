"""Workspace that grows with an operand: one run of bytes, which a caller may have given, carved into arrays."""

from collections.abc import Iterator
from contextlib import contextmanager

from clublas.integers import rounded
from clublas.memory.memory import GRAIN
from clublas.plans.plan import Plan
from clublas.precision import Precision, record
from clublas.view import View, dense

BYTE = record(1)


def bytes_of(precision: Precision, rows: int, cols: int = 1) -> int:
    """That `Scratch.take` uses."""
    return rounded(rows * cols * precision.size, GRAIN)


class Scratch:
    def __init__(self, free: View) -> None:
        self.free = free  # bytes, from a multiple of GRAIN

    def take(self, precision: Precision, rows: int, cols: int = 1, batch: int = 1) -> View:
        free, size = self.free, bytes_of(precision, rows, cols * batch)
        self.free = free.row_range(size, free.rows - size)
        array = dense(free.plan, precision, None, rows, cols)._replace(stride=rows * cols, batch=batch)
        return array.placed(free.data, free.offset // precision.size)


@contextmanager
def run_of_bytes(plan: Plan, size: int, given: View | None = None) -> Iterator[View]:
    """In `given`, which is adjacent cells, if that has GRAIN bytes to spare."""
    if given is not None and given.rows * given.precision.size >= size + GRAIN:
        yield dense(plan, BYTE, None, size).placed(given.data, rounded(given.offset * given.precision.size, GRAIN))
    else:
        with plan.workspace(BYTE, size) as own:
            yield own
