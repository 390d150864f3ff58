"""The factorisations' operations on NumPy arrays, and the reference LAPACK to judge them by."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyopencl as cl
import pytest

from clublas.plans.plan import Plan
from clublas.precision import PRECISIONS, record
from clublas.streams.handle import Handle
from clublas.view import dense
from support.libraries import Library, kinds, new_stream, reference
from support.modular import LETTERS

INTEGER_POISON = -0x5A5A5A5A


@cache
def lapack():
    """Debian's liblapack3, whichever LAPACK the system prefers. Give it matrices in Fortran's order."""
    reference()  # so that it finds that BLAS loaded
    path = os.environ.get("REFERENCE_LAPACK") or next(Path("/usr/lib").glob("*/lapack/liblapack.so.3"))
    return Library(path, "{}_")


def everywhere(*quick):
    """Gives a test each `kind` and precision `p`. All but the `quick` pairs are long."""
    pairs = [(kind, p) for kind in kinds() for p in PRECISIONS]
    cases = [pytest.param(*pair, marks=() if pair in quick else pytest.mark.long) for pair in pairs]
    return pytest.mark.parametrize(("kind", "p"), cases)


def poison(shape, dtype):
    """An output that shows whether it was written."""
    value = {"i": INTEGER_POISON, "f": np.nan, "c": complex(np.nan, np.nan)}[np.dtype(dtype).kind]
    return np.full(shape, value, dtype, order="F")


class Triangle(NamedTuple):
    """One triangle of a square array. The device gets poison in place of the other."""

    array: np.ndarray
    is_lower: bool


class _Operand:
    """An array on the device, with poison before it, after it, and between its columns and members."""

    def __init__(self, plan, argument, offset, padding):
        array = argument.array if isinstance(argument, Triangle) else argument
        self._cells = array[(None, ..., *[None] * (2 - array.ndim))] if array.ndim < 3 else array
        batch, rows, cols = self._cells.shape
        ld = rows + padding
        stride = ld * cols + padding
        member, i, j = np.indices(self._cells.shape, sparse=True)
        precision = record(array.itemsize) if array.dtype.kind == "i" else PRECISIONS[LETTERS[array.dtype.name]]
        view = dense(plan, precision, None, rows, cols)._replace(cs=ld, batch=batch, stride=stride * (array.ndim == 3))
        self._stored = np.ones(self._cells.shape, bool)
        if isinstance(argument, Triangle):
            view = view._replace(ku=0) if argument.is_lower else view._replace(kl=0)
            self._stored &= i >= j if argument.is_lower else i <= j
        self._places = (offset + member * stride + i + j * ld)[self._stored]
        self._sent = poison(offset + batch * stride + 1, array.dtype)
        self._sent[self._places] = self._cells[self._stored]
        self.view = view.placed(plan.device.memory.holding(self._sent), offset)

    def fetch(self, queue):
        found = np.empty_like(self._sent)
        cl.enqueue_copy(queue, found, self.view.data)
        self._cells[self._stored] = self._sent[self._places] = found[self._places]
        assert found.tobytes() == self._sent.tobytes(), "a cell outside the operand was written"


def run(stream, operation, *arguments, offset=3, padding=5):
    """Calls `operation` on a stream, or on a new one of that kind, with a view for each array. Results replace them.

    An array's axes are (), (rows), (rows, cols) or (member, rows, cols). Other arguments pass as they are.
    """
    stream = new_stream(stream) if isinstance(stream, str) else stream
    plan = Plan(Handle(stream))
    operands = {
        index: _Operand(plan, argument, offset, padding)
        for index, argument in enumerate(arguments)
        if isinstance(argument, np.ndarray | Triangle)
    }
    try:
        operation(*(operands[index].view if index in operands else each for index, each in enumerate(arguments)))
        plan.run()
        plan.conclude(must_finish=True)
    finally:
        plan.close()
    for operand in operands.values():
        operand.fetch(stream.queue)
