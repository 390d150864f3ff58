"""Operands in pinned or managed memory, on a device whose kernels reach that (kernels/memory).

A stream keeps a copy of each such allocation that it works on, with a state for every word. A call fetches those of its
cells that the copy lacks, and marks those that it writes. Before anything outside the stream can learn that the work
is done, marked cells go back and all are forgotten. So the host, and other streams, may touch any other cell meanwhile.
"""

from contextlib import closing

from clublas.core.commands import Defer, Once
from clublas.errors import Failure
from clublas.integers import ceil_div, lesser, rounded
from clublas.launchers import vectors
from clublas.launchers.matrices import TALLEST, tile_count
from clublas.memory.memory import GRAIN
from clublas.plans.plan import Found, Plan
from clublas.precision import PRECISIONS, record
from clublas.view import View, dense

WORD, QUAD = 4, 16  # bytes that have a state of their own, and that a work-item writes back at once
WINDOW = 64 << 20  # bytes; what is looked through for marks is whole ones
QUADS_PER_GROUP = 2048


def _create(plan: Plan, home: Found) -> None:
    """If there is room."""
    plan.decline()
    memory, start, size = plan.device.memory, home.key, rounded(home.size, GRAIN)
    if memory.used - memory.spare + size + size // WORD > memory.limit - memory.reserved:
        return
    try:
        buffer = memory.resident(size + size // WORD, plan.stream.queues[-1])
    except Failure:
        return
    with closing(Plan(plan.handle)) as other:
        vectors.clear(dense(other, record(WORD), buffer, size // WORD // WORD), size)
        other.run()
        other.conclude(must_finish=False)
    plan.stream.mirrors.add(start, size, buffer)


def prepare(plan: Plan, address: int, size: int) -> None:
    """For a new managed allocation, whose first call would otherwise wait for the driver to find memory."""
    device, home = plan.device, plan.find(plan.device.addresses.pinned.address, address)
    if device.maps_host and not device.shares_memory and home.key == address and size > device.transfer["in_place"]:
        _create(plan, home)


def _write_back_later(plan: Plan, mirror: Found, offset: int, size: int) -> None:
    first = offset // WINDOW * WINDOW
    quads = (lesser(rounded(offset + size, WINDOW), mirror.size) - first) // QUAD
    cells = dense(plan, PRECISIONS["s"], mirror.handle, quads)._replace(offset=first // QUAD)
    kernel = plan.device.kernel("write_back", PRECISIONS["s"], "map", share=QUADS_PER_GROUP)
    plan.launch(kernel, ceil_div(quads, QUADS_PER_GROUP), (cells,), (mirror.key, mirror.size), command=Defer)


def reach(view: View, address: int, span: int, is_read: bool, is_written: bool) -> View | None:
    """`view`, whose `span` elements begin at `address`, as kernels take it. None if they cannot reach it."""
    plan, size = view.plan, view.precision.size
    device, home = plan.device, plan.find(plan.device.addresses.pinned.address, address)
    if not device.maps_host or address - home.key + span * size > home.size or address % size:
        return None
    in_place, mirrors = view.placed(None, address // size), plan.own("mirrors")
    if device.shares_memory:
        return in_place
    start = home.key
    if plan.find(mirrors, start).key != start and span * size > device.transfer["in_place"]:
        _create(plan, home)
    if (mirror := plan.find(mirrors, start)).key != start:
        return in_place
    plan.held.enter_context(plan.stream.mirrors.kept())
    _write_back_later(plan, mirror, address - start, span * size)
    view = view.placed(mirror.handle, (address - start) // size)
    visited = view.unused._replace(rows=lesser(view.rows, view.kl + view.ku + 1))
    height = lesser(visited.rows, TALLEST)
    kernel = device.kernel("fetch", PRECISIONS["s"], "map", words=size // WORD)
    integers = height, start, mirror.size, int(is_read), int(is_written)
    plan.launch(kernel, tile_count(visited, height) * view.batch, (view, visited), integers, command=Once)
    return view
