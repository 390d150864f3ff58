"""Entries for kernels/vector/map_list.fypp: short calls that the core may hold back, and send together."""

from collections.abc import Sequence
from typing import Any

from clublas.core.commands import LIST_BUFFERS, Append, OneGroup, Vector
from clublas.device.tuning import Parameters
from clublas.integers import ceil_div, greater
from clublas.plans.plan import Plan
from clublas.precision import Precision
from clublas.scalar import Place, is_placed, words_of
from clublas.view import CONJUGATE, View

ELEMENTWISE = ("zero", "copy", "swap", "scale", "scale_by_real", "axpy", "divide", "mix", "rotate")
OPERATIONS = ("notify", *ELEMENTWISE, "small_product", "small_update")
PLACED = 16  # added to the number of an operation whose alpha is on the device
STRIDED_COST = 4  # of an element on one work-group, beside one whose neighbours are adjacent


def _limits(plan: Plan, precision: Precision) -> Parameters:
    return plan.device.tuning["map_list"][precision.letter]


def _may_hold_back(plan: Plan) -> bool:
    return not (plan.stream.is_borrowed or plan.is_aside)


def _append(
    like: View,
    operation: str,
    vectors: Sequence[Any],
    scalars: Sequence[Any],
    one_group: int,
    integers: Sequence[int] = (),
) -> None:
    """`like` has the entry's length and precision."""
    device, precision = like.plan.device, like.precision
    scalar_words = 8 if precision.is_complex else 4
    capacity = min(_limits(like.plan, precision)["bytes"], device.argument_bytes) // 8 - LIST_BUFFERS - 1
    layout = {"capacity": capacity, "scalar_words": scalar_words, "buffer_count": LIST_BUFFERS, "placed": PLACED}
    kernel = device.kernel("map_list", precision, "map_list", operations=OPERATIONS, **layout)
    number = OPERATIONS.index(operation)
    if scalars and isinstance(scalars[0], Place):
        cell = scalars[0].cell
        number, vectors, scalars = number + PLACED, [*vectors, Vector(cell.data, cell.offset, 0, False)], ()
    words = [word for scalar in scalars for word in words_of(scalar, precision)[: 1 + precision.is_complex]]
    words = [number, *words, *[0] * (scalar_words - len(words) - len(integers)), *integers]
    groups = 1 if device.has_cpu_kernels else ceil_div(like.rows, kernel.threads)
    rest = [*(word for vector in vectors for word in vector), *words]
    like.plan.commands.append(Append(kernel, groups, capacity, one_group, like.rows, len(vectors), rest))


def _vector(view: View, is_written: bool) -> Any:
    return Vector(view.data, view.offset, view.rs, is_written)


def fits_one_group(plan: Plan, precision: Precision, n: int) -> bool:
    return bool(n <= _limits(plan, precision)["longest_alone"])


def takes_vector(operation: str, x: View, scalars: Sequence[Any]) -> bool:
    """An entry has room for one place, whose offset must count what the vectors' do."""
    if any(isinstance(it, Place) and (len(scalars) > 1 or it.cell.precision is not x.precision) for it in scalars):
        return False
    may_wait = operation in ELEMENTWISE and _may_hold_back(x.plan)
    return may_wait and x.rows <= _limits(x.plan, x.precision)["longest"]


def apply(operation: str, x: View, y: View, scalars: Sequence[complex], writes_x: bool) -> None:
    cost = STRIDED_COST if greater(abs(x.rs), abs(y.rs)) > 1 else 1
    one_group = OneGroup.IF_NEEDED if fits_one_group(x.plan, x.precision, cost * x.rows) else OneGroup.NEVER
    _append(x, operation, [_vector(x, writes_x), _vector(y, True)], scalars, one_group)


def notify_host(like: View) -> None:
    """Sets the plan's flag, in the same launch as the short calls before it."""
    _append(like._replace(rows=1), "notify", [Vector(None, 0, 1, False)] * 2, (), OneGroup.ALWAYS, [like.plan.flag])


def takes_matrix(a: View, *scalars: complex) -> bool:
    limits = _limits(a.plan, a.precision)
    if not _may_hold_back(a.plan) or a.flags & ~CONJUGATE or a.qr or a.qc:
        return False
    if any(map(is_placed, scalars)):
        return False
    return greater(a.rows, a.cols) <= limits["side"] and a.rows * a.cols <= limits["most_cells"] and a.is_dense


def product(alpha: complex, a: View, x: View, beta: complex, y: View) -> None:
    """y = alpha A x + beta y, where y is not x."""
    operands = [_vector(x, False), _vector(y, True), _vector(a, False)]
    _append(a, "small_product", operands, (alpha, beta), OneGroup.ALWAYS, (a.cs, 4 * a.cols + a.flags))


def update(a: View, alpha: complex, x: View, y: View) -> None:
    """A += alpha x y^T, for A held by columns."""
    operands = [_vector(x, False), _vector(y, False), _vector(a, True)]
    _append(a, "small_update", operands, (alpha,), OneGroup.ALWAYS, (a.cs, 4 * a.cols + x.flags + 2 * y.flags))
