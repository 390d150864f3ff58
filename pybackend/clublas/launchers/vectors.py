"""Launches the kernels in kernels/vector."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clublas.integers import ceil_div, greater, lesser, rounded
from clublas.launchers import lists
from clublas.plans.nested import planned
from clublas.precision import PRECISIONS, record
from clublas.view import View, dense

WORTH_A_THREAD = 1 << 17  # bytes, on a CPU
PARTIAL = record(32)  # room for any of reduce.fypp's
FIRST_WRITTEN = {"copy": 1, "axpy": 1, "divide": 1, "product": 2, "add_product": 2}  # vector; 0 for the others


def member_table(views: tuple[View, ...], alphas: NDArray[Any], betas: NDArray[Any]) -> View:
    """The Members (kernels/common/common.fypp) of a listed batch."""
    first = views[0]
    pair = "complex128" if first.precision.is_double else "complex64"
    table = np.zeros(len(alphas), [("offsets", "int64", 3), ("alpha", pair), ("beta", pair)])
    for column, view in enumerate(views):
        table["offsets"][:, column] = view.offsets
    table["alpha"], table["beta"] = alphas, betas
    return first.plan.table(record(table.itemsize), table.view(np.uint8))


def apply(
    operation: str, vectors: tuple[View, ...], scalars: tuple[complex, ...] = (), members: View | None = None
) -> None:
    x = vectors[0]
    plan, n, precision = x.plan, x.rows, x.precision
    device = plan.device
    in_order = not all(vector.rs for vector in vectors[FIRST_WRITTEN.get(operation, 0) :])
    if not (in_order or members) and lists.takes_vector(operation, x, scalars):
        lists.apply(operation, x, vectors[-1], scalars, writes_x=operation not in FIRST_WRITTEN)
        return
    parameters = device.tuning["map"][precision.letter]
    threads = 1 if in_order else parameters["threads"]
    kernel = device.kernel("map", precision, "map", operation=operation, threads=threads, listed=members is not None)
    share = threads * parameters["unroll"]
    if threads == 1:
        share = n if in_order else rounded(greater(ceil_div(n, device.units), WORTH_A_THREAD // precision.size), 256)
    plan.launch(kernel, ceil_div(n, share) * x.batch, (*vectors, members) if members else vectors, (share,), scalars)


@planned
def clear(cells: View, start: int = 0) -> None:
    """Sets adjacent cells of any type to zero, from byte `start` of their buffer."""
    words = dense(cells.plan, PRECISIONS["s"], None, cells.rows * cells.precision.size // 4)
    apply("zero", (words.placed(cells.data, start // 4),))


def reduce(operation: str, x: View, y: View, result: View, addend: complex = 0) -> None:
    """`result` counts its offset in bytes. For an index, its precision gives the width and `stride` the first index."""
    plan = x.plan
    device = plan.device
    parameters = device.tuning["reduce"][x.precision.letter]
    index_type = "long" if result.precision.is_double else "uint"
    way = {"operation": operation, "index_type": index_type, "groups_run_together": device.groups_run_together}
    kernel = device.kernel("reduce", x.precision, "reduce", **way)
    share = WORTH_A_THREAD // x.precision.size if device.has_cpu_kernels else 4 * kernel.threads * parameters["unroll"]
    most = min(device.units * parameters["groups_per_unit"], device.memory.workspace // PARTIAL.size)
    groups = greater(1, lesser(x.rows // share, most))
    unused = result._replace(data=None)  # each buffer makes a launch dearer
    y = unused._replace(rs=x.rs) if y is x else y
    if groups == 1:
        views = [x, y, unused, result, *([unused] if device.groups_run_together else [])]
        plan.launch(kernel, 1, views, (0, result.stride, plan.flag), (addend,))
        return
    with plan.workspace(PARTIAL, groups) as partials:
        views = [x, y, partials, result, *([plan.counters()] if device.groups_run_together else [])]
        plan.launch(kernel, groups, views, (0, result.stride, plan.flag), (addend,))
        if not device.groups_run_together:
            plan.launch(kernel, 1, views, (groups, result.stride, plan.flag), (addend,))
