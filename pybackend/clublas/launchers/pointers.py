"""Lists of a program's pointers, which stay on the device: each kernel checks and translates those that it needs.

Kernels then reach the members by address. OpenCL does not promise that a buffer keeps one; see Device.keeps_addresses.
"""

import ctypes
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from clublas.core.commands import Copy, Store, Transfer
from clublas.core.faults import BAD_MEMBER, MOST_NAMED
from clublas.core.format import structure
from clublas.core.tables import ENTRY_BYTES
from clublas.integers import lesser, rounded
from clublas.launchers.matrices import TALLEST, tile_count
from clublas.memory.pinned import pinned_bytes
from clublas.memory.workspace import RANGES
from clublas.plans.plan import HEADER, Plan
from clublas.precision import PRECISIONS, record
from clublas.streams import peers
from clublas.streams.handle import Handle
from clublas.streams.stream import Stream
from clublas.view import View, dense

Slot = structure("slot")


class Lists(NamedTuple):
    """The further arguments of a kernel that follows them (kernels/memory/pointers.fypp)."""

    views: tuple[View, ...]
    integers: tuple[int, ...]


def locate(stream: Stream, buffers: Sequence[int]) -> list[int]:
    """Where kernels find each."""
    single, places = PRECISIONS["s"], pinned_bytes(stream.queues[-1], 8 * len(buffers)).view(np.int64)
    kernel = stream.device.kernel("locate", single, "map", threads=1)
    with closing(Plan(Handle(stream))) as plan:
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
    tables, found = (device.addresses.table, device.memory.pool), dict[int, int]()
    while unknown := [it.handle for table in tables for it in table if not it.place and it.handle not in found]:
        kept = [device.memory.buffers[handle] for handle in unknown]  # other threads go on meanwhile
        found |= zip(unknown, locate(stream, [buffer.int_ptr for buffer in kept]), strict=True)
        for table in tables:
            table.set_places(found)
        found.clear()
    device.addresses.books.is_located = True


def _ranges(plan: Plan) -> View:
    """A copy of the tables of pinned memory and of allocations, which lie higher. It lasts until they change."""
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


def lists_of(lists: Sequence[View], sizes: Sequence[int]) -> Lists:
    """Up to three. Each one's members have so many bytes, or with 0 it is not read."""
    plan = lists[0].plan
    ranges, padding = _ranges(plan), 3 - len(lists)
    integers = *sizes, *[0] * padding, plan.device.complaint.ctypes.data, BAD_MEMBER, MOST_NAMED
    return Lists((ranges, *lists, *[ranges.unused] * padding), integers)


def copy_members(gathers: bool, like: View, members: Lists, column: int, packed: View) -> None:
    """To or from `packed`. The members have the spacing of `like`."""
    plan, height = packed.plan, lesser(packed.rows, TALLEST)
    kernel = plan.device.kernel("gather", packed.precision, "matrix_copy", gathers=gathers)
    views, integers = (like, packed, *members.views), (height, column, *members.integers)
    plan.launch(kernel, tile_count(packed, height) * packed.batch, views, integers)
