"""Launches kernels/map.fypp and kernels/reduce.fypp."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clublas.precision import PRECISIONS
from clublas.runtime.memory import rounded
from clublas.view import View, dense

WORTH_A_THREAD = 1 << 17  # bytes, on a CPU
PARTIAL = PRECISIONS["z"]
SEQUENTIAL_OUTPUTS = {"copy": 1, "axpy": 1, "product": 2, "add_product": 2}  # the first vector that is written


def member_table(views: tuple[View, ...], alphas: NDArray[Any], betas: NDArray[Any]) -> View:
    """The Members (kernels/common.fypp) of a listed batch."""
    first = views[0]
    pair = "complex128" if first.precision.is_double else "complex64"
    table = np.zeros(len(alphas), [("offsets", "int64", 3), ("alpha", pair), ("beta", pair)])
    for column, view in enumerate(views):
        table["offsets"][:, column] = view.offsets
    table["alpha"], table["beta"] = alphas, betas
    return dense(first.lane, first.precision, first.lane.constant(table.view(np.uint8)), len(table))


def apply(
    operation: str, vectors: tuple[View, ...], scalars: tuple[complex, ...] = (), members: View | None = None
) -> None:
    x = vectors[0]
    programs, n = x.lane.programs, x.rows
    in_order = not all([vector.rs for vector in vectors[SEQUENTIAL_OUTPUTS.get(operation, 0) :]])
    key = (operation, x.precision, in_order, members is not None)
    plan = programs.plans.get(key)
    if plan is None:
        parameters = programs.tuning["map"][x.precision.letter]
        threads = 1 if in_order else parameters["threads"]
        kernel = programs.kernel("map", x.precision, "map", operation=operation, threads=threads, listed=key[3])
        plan = programs.remember(key, (kernel, threads * parameters["unroll"]))
    kernel, share = plan
    if kernel.threads == 1:
        share = n if in_order else rounded(max(-(-n // programs.units), WORTH_A_THREAD // x.precision.size))
    x.lane.launch(kernel, -(-n // share) * x.batch, (*vectors, members) if members else vectors, (share,), scalars)


def reduce(operation: str, x: View, y: View, result: View, addend: complex = 0) -> None:
    """`result` counts its offset in bytes. For an index, its precision gives the width and `stride` the first index."""
    lane = x.lane
    programs = lane.programs
    parameters = programs.tuning["reduce"][x.precision.letter]
    index_type = "long" if result.precision.is_double else "uint"
    kernel = programs.kernel("reduce", x.precision, "reduce", operation=operation, index_type=index_type)
    share = WORTH_A_THREAD // x.precision.size if kernel.threads == 1 else 4 * kernel.threads * parameters["unroll"]
    most = min(programs.units * parameters["groups_per_unit"], lane.memory.workspace // (2 * PARTIAL.size))
    groups = max(1, min(x.rows // share, most))
    views = [x, y, lane.workspace(PARTIAL, 2 * groups) if groups > 1 else result, result]
    if parameters["relay"]:
        views.append(dense(lane, PARTIAL, lane.counter, 1))
    lane.launch(kernel, groups, views, (0, result.stride, 0), (addend,))
    if groups > 1 and not parameters["relay"]:
        lane.launch(kernel, 1, views, (groups, result.stride, 0), (addend,))
