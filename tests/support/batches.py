"""Batches of matrices among NaN, and NumPy in higher precision to judge what a routine makes of them."""

import numpy as np

OPS = {"N": lambda a: a, "T": lambda a: a.swapaxes(-1, -2), "C": lambda a: a.swapaxes(-1, -2).conj()}


class Batch:
    """`values` has the axes (member, row, column). In `cells` it is held by columns, and all else is NaN.

    With `even`, every spacing is. A vector is a matrix of one row, whose leading dimension is its increment.
    """

    def __init__(self, values, padding=1, even=False, is_shared=False):
        count, rows, cols = values.shape
        self.ld = rows + padding + (rows + padding) % 2 * even
        self.stride = 0 if is_shared else self.ld * cols + 1 + even
        member, i, j = np.indices(values.shape, sparse=True)
        self.places = member * self.stride + i + j * self.ld
        self.cells = np.full(self.stride * (count - 1) + self.ld * cols + 1, np.nan, values.dtype)
        self.cells[self.places] = values
        self.before = self.cells.copy()

    @property
    def exact(self):
        """The values as they were sent, in higher precision."""
        return self.before[self.places].astype(np.clongdouble if self.cells.dtype.kind == "c" else np.longdouble)

    def assert_holds(self, wanted, label=None):
        """Where `wanted` is NaN, and between the values, not a bit has changed."""
        is_set = ~np.isnan(wanted)
        got, expected = self.cells[self.places[is_set]], self.before.copy()
        error, scale = np.abs(got - wanted[is_set]).max(initial=0), np.abs(wanted[is_set]).max(initial=1)
        assert error <= 32 * np.finfo(got.dtype).eps * scale, (label, error)
        expected[self.places[is_set]] = got
        assert self.cells.tobytes() == expected.tobytes(), label


def numbers(make, *shape, factor=1):
    """NaN if the operand's `factor` is 0, since it must not be read then."""
    return make.numbers(*shape) if factor else np.full(shape, np.nan, make.dtype)


def stored_for(trans, rows, cols):
    return (rows, cols) if trans == "N" else (cols, rows)


def combined(alpha, first, beta, second):
    """alpha first + beta second, with the zero rules."""
    return (alpha * first if alpha else np.zeros_like(first)) + (beta * second if beta else 0)
