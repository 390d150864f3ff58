"""Lists of a program's pointers, which stay on the device: a kernel checks and translates them (kernels/memory).

Kernels then reach the members by address. OpenCL does not promise that a buffer keeps one; see Device.keeps_addresses.
"""

import ctypes
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from clublas.core.commands import Copy, Store, Transfer
from clublas.core.faults import BAD_MEMBER, MOST_NAMED
from clublas.core.format import structure
from clublas.core.tables import ENTRY_BYTES
from clublas.integers import ceil_div, lesser, rounded
from clublas.launchers.matrices import TALLEST, tile_count
from clublas.memory.pinned import pinned_bytes
from clublas.memory.workspace import RANGES
from clublas.plans.plan import HEADER, Plan
from clublas.precision import PRECISIONS, record
from clublas.streams import peers
from clublas.streams.stream import Stream
from clublas.view import View, dense

POINTERS = record(24)  # one member's, as in kernels/common/common.fypp
Slot = structure("slot")


def locate(stream: Stream, buffers: Sequence[int]) -> list[int]:
    """Where kernels find each."""
    single, places = PRECISIONS["s"], pinned_bytes(stream.queues[-1], 8 * len(buffers)).view(np.int64)
    kernel = stream.device.kernel("locate", single, "map", threads=1)
    with closing(Plan(peers.Handle(stream))) as plan:
        for index, buffer in enumerate(buffers):
            place = dense(plan, single, None, 1).placed(None, places.ctypes.data // 8 + index)
            plan.launch(kernel, 1, (dense(plan, single, buffer, 1), place))
        plan.run()
        plan.conclude(must_finish=True)
    return places.tolist()  # type: ignore[no-any-return]


def _begin(plan: Plan) -> None:
    """A device's first list. From now on each buffer is located as it is made, and a free waits."""
    plan.decline()
    device, stream = plan.device, plan.stream
    if not device.complaint.size:
        device.complaint = pinned_bytes(stream.queues[-1], 8)
        device.complaint[:] = 0
    for other in stream, *peers.streams(device):
        other.shared.complaint = device.complaint.ctypes.data
    device.is_watched.value = True
    tables, found = (device.addresses.table, device.memory.pool), dict[int, int]()
    while unknown := [it.handle for table in tables for it in table if not it.place and it.handle not in found]:
        kept = [device.memory.buffers[handle] for handle in unknown]  # other threads go on meanwhile
        found |= zip(unknown, locate(stream, [buffer.int_ptr for buffer in kept]), strict=True)
        for table in tables:
            table.set_places(found)
        found.clear()
    device.addresses.books.is_located = True


def _ranges(plan: Plan) -> View:
    """A copy of the tables of pinned memory and of allocations, whose addresses are higher. It serves until they change."""
    addresses = plan.device.addresses
    if not plan.load(addresses.book("is_located")):
        _begin(plan)
    tables = addresses.pinned.address, addresses.table.address
    counts = [plan.field(table, 0) for table in tables]
    size = sum(counts) * ENTRY_BYTES
    ranges = dense(plan, record(ENTRY_BYTES), plan.slot(RANGES, size), sum(counts))
    version = plan.own("slots") + RANGES * ctypes.sizeof(Slot) + Slot.version.offset
    changes = plan.load(addresses.book("changes"))
    if plan.is_traced and plan.load(version) == changes:
        return ranges
    start = at = plan.pinned(rounded(size, HEADER))
    for table, count in zip(tables, counts, strict=True):
        entries = plan.trace.watched(table, 2) + ENTRY_BYTES
        plan.commands.append(Copy(at, 1, 0, entries, 1, 0, 1, count * ENTRY_BYTES, 1, size, 1))
        at += count * ENTRY_BYTES
    plan.commands += Transfer(True, RANGES, 0, size, size, 1, start, size), Store(version, 8, changes)
    return ranges


def translate(lists: Sequence[View], sizes: Sequence[int], element: int, members: View) -> None:
    """Each list's members have so many bytes, or with 0 it is not read."""
    plan = members.plan
    ranges, padding = _ranges(plan), 3 - len(lists)
    kernel = plan.device.kernel("translate", PRECISIONS["s"], "map", threads=64, most_named=MOST_NAMED)
    integers = *sizes, *[0] * padding, element, plan.device.complaint.ctypes.data, BAD_MEMBER
    plan.launch(kernel, ceil_div(3 * members.rows, 64), (*lists, *[members.unused] * padding, ranges, members), integers)


def copy_members(gathers: bool, like: View, members: View, column: int, packed: View) -> None:
    """To or from `packed`. The members have the spacing of `like`."""
    plan, height = packed.plan, lesser(packed.rows, TALLEST)
    kernel = plan.device.kernel("gather", packed.precision, "matrix_copy", gathers=gathers)
    plan.launch(kernel, tile_count(packed, height) * packed.batch, (like, packed, members), (height, column))
