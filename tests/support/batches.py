"""Batches of matrices among NaN, and NumPy in higher precision to judge what a routine makes of them."""

from contextlib import contextmanager

import numpy as np

from support.libraries import launches

OPS = {"N": lambda a: a, "T": lambda a: a.swapaxes(-1, -2), "C": lambda a: a.swapaxes(-1, -2).conj()}


class Batch:
    """`values` has the axes (member, row, column). In `cells` it is held by columns, and all else is NaN.

    With `even`, every spacing is. Member i takes place `order[i]`; of those that share a place, the last stays.
    A vector is a matrix of one row, whose leading dimension is its increment.
    """

    def __init__(self, values, padding=1, even=False, order=None):
        count, rows, cols = values.shape
        self.ld = rows + padding + (rows + padding) % 2 * even
        room = self.ld * cols + 1 + even
        self.starts = np.array(range(count) if order is None else order) * room
        self.stride = int(np.diff(self.starts)[:1].sum())
        member, i, j = np.indices(values.shape, sparse=True)
        self.places = self.starts[member] + i + j * self.ld
        self.cells = np.full(self.starts.max() + room, np.nan, values.dtype)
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


def triangles(make, count, order, uplo, diag="N", factor=1):
    """Well conditioned: as they are stored, with NaN where they must not be read, and as they are meant."""
    values = make.numbers(count, order, order) / order + np.eye(order, dtype=make.dtype) * 2
    is_stored = np.tri(order, k=-(diag == "U"), dtype=bool)
    is_stored = is_stored if uplo == "L" else is_stored.T
    meant = np.where(is_stored, values, np.eye(order, dtype=np.longdouble))
    return np.where(is_stored & (factor != 0), values, make.dtype(np.nan)), meant


def solved(triangle, b):
    """The X of A X = B, in the precision of both."""
    x, rows = np.zeros(b.shape, np.result_type(triangle, b)), range(b.shape[1])
    for i in reversed(rows) if np.triu(triangle, 1).any() else rows:
        x[:, i] = (b[:, i] - (triangle[:, i, :, None] * x).sum(axis=1)) / triangle[:, i, i, None]
    return x


def combined(alpha, first, beta, second):
    """alpha first + beta second, with the zero rules."""
    return (alpha * first if alpha else np.zeros_like(first)) + (beta * second if beta else 0)


@contextmanager
def launched(stream):
    """Afterwards, the template of each launch in here, less those that copy vectors."""
    names = []
    with launches(stream) as recipes:
        yield names
    names += (recipe.template for recipe in recipes if not recipe.template.startswith("map"))
