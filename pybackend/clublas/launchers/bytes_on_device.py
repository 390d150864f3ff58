"""Launches kernels/vector/bytes.fypp, which copies and fills device memory of any type."""

from typing import Any, NamedTuple

from clublas.device.kernels import Choice
from clublas.integers import ceil_div, greater
from clublas.launchers.vectors import WORTH_A_THREAD
from clublas.plans.plan import Plan
from clublas.precision import PRECISIONS
from clublas.view import dense

UNITS = {16: "uint4", 4: "uint", 1: "uchar"}  # by size in bytes
UNITS_PER_THREAD = 2  # on a GPU


class Lines(NamedTuple):
    """In a buffer. All else counts bytes."""

    buffer: Any
    offset: int
    pitch: int


def _launch(plan: Plan, ends: tuple[Lines, ...], width: int, height: int, pattern: int) -> None:
    places = width
    for end in ends:
        places |= end.offset | (end.pitch if height > 1 else 0)
    unit = next(size for size in UNITS if places % size == 0)
    device, single, rows = plan.device, PRECISIONS["s"], width // unit
    variant = Choice([*UNITS.values()], [*UNITS].index(unit))
    kernel = device.kernel("bytes", single, "map", unit=variant, fills=len(ends) == 1)
    views = [
        dense(plan, single, buffer, rows, height)._replace(offset=at // unit, cs=pitch // unit)
        for buffer, at, pitch in ends
    ]
    share = kernel.threads * UNITS_PER_THREAD
    if device.has_cpu_kernels:
        share = greater(ceil_div(rows * height, device.units), WORTH_A_THREAD // unit)
    plan.launch(kernel, ceil_div(rows * height, share), views, (share, pattern))


def copy(plan: Plan, to: Lines, source: Lines, width: int, height: int) -> None:
    _launch(plan, (to, source), width, height, 0)


def fill(plan: Plan, to: Lines, width: int, height: int, pattern: int) -> None:
    """With a `pattern` of 4 bytes. They must all be alike, unless the lines are made of whole ones."""
    _launch(plan, (to,), width, height, pattern)
