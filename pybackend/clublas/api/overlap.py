"""Whether an output shares memory with another operand. Disjoint blocks of one array do not."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

import numpy as np

from clublas.api.decode import Operand
from clublas.errors import Failure, Status
from clublas.view import UNIT

PATIENCE: Any = 100_000  # steps of NumPy's search; some versions' annotations allow only -1 and 0


def _array(operand: Operand) -> Any:
    """Over the operand's addresses, which are never read."""
    cells, view = operand.packing().cells.array(), operand.view
    strides = (view.stride * cells.itemsize, *cells.strides)
    return np.lib.stride_tricks.as_strided(cells, (view.batch, *cells.shape), strides)


def _meet(one: Any, other: Any) -> bool:
    try:
        return bool(np.shares_memory(one, other, max_work=PATIENCE))
    except RuntimeError:  # too hard to tell
        return True


def clashes(operands: Sequence[Operand]) -> list[tuple[Operand, Operand]]:
    """Each output with each other operand that it may overlap. A triangle counts as its square."""
    return [
        (output, other)
        for output, other in permutations(operands, 2)
        if output.argument.intent != "in"
        and (output.argument.over or output.argument.name) != (other.argument.over or other.argument.name)
        and output.handle < other.end
        and other.handle < output.end
        and _meet(_array(output), _array(other))
    ]


def _pieces(operand: Operand) -> Iterator[Any]:
    """Exactly the cells that a call may touch."""
    array, cells = _array(operand), operand.packing().cells
    if operand.argument.storage != "full" or operand.argument.structure == "general":
        yield array
        return
    unit = bool(operand.view.flags & UNIT)
    for j in range(cells.cols):
        yield array[:, j, j + unit :] if cells.ku == 0 else array[:, j, : j + 1 - unit]


def refuse(operands: Sequence[Operand]) -> None:
    """For CLUBLAS_CHECK. One vector passed twice to an element-wise routine is in order. So is a matrix
    that is only written, in the place of a general one: geam, dgmm and trmm work in place."""
    for output, other in clashes(operands):
        are_vectors = all(operand.argument.storage == "vector" for operand in operands)
        if are_vectors and (output.handle, output.view.rs) == (other.handle, other.view.rs):
            continue
        may_replace = output.argument.intent == "out" and other.argument.structure == "general"
        is_matrix = output.argument.storage == other.argument.storage == "full"
        if may_replace and is_matrix and (output.handle, output.view.cs) == (other.handle, other.view.cs):
            continue
        mine = [piece for piece in _pieces(output) if _meet(piece, _array(other))]
        if any(_meet(piece, theirs) for theirs in _pieces(other) for piece in mine):
            raise Failure(
                Status.MAPPING_ERROR,
                f"the output {output.argument.name} overlaps {other.argument.name}, so the result is undefined; "
                "copy one of them to another place first",
            )
