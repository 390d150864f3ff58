"""The modular product (docs/accuracy.md): whether a product takes it, and in what memory."""

import numpy as np

from clublas.core import library as core
from clublas.launchers import blocking, modular_cost
from clublas.launchers.blocking import Shape
from clublas.launchers.modular_launches import WORD, Launches, Layout
from clublas.launchers.moduli import Moduli
from clublas.memory.workspace import PLANES
from clublas.plans.encoding import word_of
from clublas.plans.plan import Plan
from clublas.plans.symbolic import value_of
from clublas.precision import Precision, record
from clublas.view import View, dense

SHORT_OF_MEMORY = (
    "too little device memory for the modular product, so some products use the native kernel and round differently; "
    "free some or raise CLUBLAS_MEMORY_LIMIT, or set CLUBLAS_GEMM=native"
)


def _is_chosen(c: View, k: int) -> bool:
    """The result's bits depend on this, so free memory has no say in it."""
    device, precision = c.plan.device, c.precision
    if device.gemm_way == "native" or not device.has_fp64:
        return False
    if device.gemm_way == "modular":
        return c.batch == 1
    if not device.byte_mma:
        return False
    shape = Shape(c.rows, c.cols, k)
    if modular_cost.is_small(device, precision, shape) or c.batch != 1:
        return False
    shape = shape._replace(is_triangle=not c.is_dense)
    return modular_cost.gains(
        device, precision, shape, blocking.cut(shape, Moduli(precision).planes), c.plan.stream.is_borrowed
    )


def _scratch(plan: Plan, size: int) -> View | None:
    stream, planes = plan.stream, plan.device.planes
    if not stream.is_borrowed:
        is_held = planes.hold(stream.workspace, value_of(size))
        return dense(plan, record(WORD), plan.slot(PLANES, size), 1) if is_held else None
    plan.decline()
    loan = planes.lend(plan if stream.is_unordered else stream, size)
    if not loan:
        return None
    plan.held.callback(stream.keep_while_busy, loan)
    return dense(plan, record(WORD), loan.buffer, 1)


def _placed(plan: Plan, precision: Precision, shape: Shape) -> tuple[Layout, View] | None:
    """The largest blocks that there is memory for, unless they are too small to gain."""
    device = plan.device
    room = device.planes.budget
    while layout := Layout.within(room, shape, Moduli(precision)):
        if device.gemm_way == "auto" and not modular_cost.gains(device, precision, shape, layout.residues, percent=100):
            break
        if scratch := _scratch(plan, layout.size):
            return layout, scratch
        plan.decline()
        room = layout.size * 3 // 4
    return None


def _count_for_profile(plan: Plan, launches: Launches, layout: Layout, flops: int) -> None:
    """The lists of tiles get buffers of their own, whose counts are read when the call is over."""
    lists = [plan.table(record(WORD), np.zeros(layout.head[-1] // WORD, np.int32)) for _ in range(2)]
    launches.needed, launches.admitted = lists

    def report() -> None:
        needed, admitted = (plan.stream.first_integer(tiles.data) for tiles in lists)
        if needed:
            core.count_modular(flops * admitted / needed, flops * (needed - admitted) / needed)

    plan.held.callback(report)


def product(alpha: complex, a: View, b: View, beta: complex, c: View) -> View | None:
    """C = alpha A B^T + beta C on some tiles of C, or on none.

    Returns a table of the tiles that are left to the native kernel, or None if all of them are.
    """
    if not _is_chosen(c, a.cols):
        return None
    plan, device = c.plan, c.plan.device
    if device.is_profiled:
        plan.decline()
    shape = Shape(c.rows, c.cols, a.cols, word_of(a.data) == word_of(b.data) and a[:5] == b[:5], not c.is_dense)
    placed = _placed(plan, c.precision, shape)
    if not placed:
        device.say_once(SHORT_OF_MEMORY)
        return None
    launches = Launches(a, b, c, shape, *placed)
    if device.is_profiled:
        _count_for_profile(plan, launches, placed[0], modular_cost.flops(shape, c.precision))
    launches.add(alpha, beta)
    return launches.refused
