"""Lists of a program's pointers, which stay on the device: each kernel checks and translates those that it needs.

Where a device `keeps_addresses`, which OpenCL does not promise, kernels then reach the members by those. Elsewhere the
members are gathered, by a kernel that has every live buffer as an argument.
"""

import ctypes
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clublas.core.commands import Command, Copy, Increase, Launch, Store, Transfer
from clublas.core.faults import BAD_MEMBER, MOST_NAMED
from clublas.core.format import structure
from clublas.core.tables import ENTRY_BYTES, Entry
from clublas.device.kernels import Kernel
from clublas.integers import ceil_div, fixed, is_less, lesser, rounded
from clublas.launchers.matrices import MOST_BUFFERS, TALLEST, tile_count
from clublas.memory.pinned import pinned_bytes
from clublas.memory.workspace import RANGES
from clublas.plans.plan import HEADER, Plan
from clublas.precision import PRECISIONS, record
from clublas.streams import peers
from clublas.streams.handle import Handle
from clublas.streams.stream import Stream
from clublas.view import View, dense

Slot = structure("slot")
MOST_AS_ARGUMENTS = 16 * MOST_BUFFERS  # live buffers; with more, the launches take as long as reading a list back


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
    """A device's first list. If it keeps addresses, each buffer is now located as it is made, and a free waits."""
    plan.decline()
    device, stream = plan.device, plan.stream
    if not device.complaint.size:
        device.complaint = pinned_bytes(stream.queues[-1], 16).view(np.int64)
        device.complaint[:], device.complaint_buffer = 0, device.memory.holding(bytes(8))
    for other in stream, *peers.streams(device):
        other.shared.complaint = device.complaint.ctypes.data
    if not device.keeps_addresses:
        return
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
    if not plan.load(addresses.book("is_located") if plan.device.keeps_addresses else plan.own("complaint")):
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
    ranges, padding, calls = _ranges(plan), 3 - len(lists), plan.device.addresses.book("listed_calls")
    code = plan.trace.watched(calls, 0) % (1 << 30) * (1 << 32) + BAD_MEMBER  # see `complaint` in struct shared
    plan.commands.append(Increase(calls, 1))
    integers = *sizes, *[0] * padding, plan.device.complaint.ctypes.data, code, MOST_NAMED
    return Lists((ranges, *lists, *[ranges.unused] * padding), integers)


def _buffers(plan: Plan, first: int) -> list[Any]:
    """Of so many allocations as a launch takes, and null past the last."""
    table = plan.device.addresses.table.address
    count, entries = plan.trace.watched(table, 0), plan.trace.watched(table, 2)
    return [
        plan.trace.watched(entries + lesser(1 + index, count) * ENTRY_BYTES, Entry._fields.index("handle"))
        * is_less(index, count)
        for index in range(first, first + MOST_BUFFERS)
    ]


def _launch_with(buffers: list[Any], kernel: Kernel, groups: int, count: int, rest: list[Any]) -> Command:
    return Launch(kernel, groups, count + len(buffers), [*rest[:count], *buffers, *rest[count:]])


def copy_members(gathers: bool, like: View, members: Lists, column: int, packed: View) -> None:
    """To or from `packed`. The members have the spacing of `like`."""
    plan, height = packed.plan, lesser(packed.rows, TALLEST)
    device, groups, views = plan.device, tile_count(packed, height) * packed.batch, (like, packed, *members.views)
    count = 0 if device.keeps_addresses else MOST_BUFFERS
    kernel = device.kernel("gather", packed.precision, "matrix_copy", gathers=gathers, buffer_count=count)
    if device.keeps_addresses:
        plan.launch(kernel, groups, views, (height, column, *members.integers))
        return
    *sizes, complaint, code, most_named = members.integers
    for first in range(0, count * fixed(ceil_div(members.views[0].rows, count)), count):
        launch = partial(_launch_with, [*_buffers(plan, first), device.complaint_buffer])
        plan.launch(kernel, groups, views, (height, column, *sizes, first, code, most_named), command=launch)
    if not gathers:
        plan.commands.append(Transfer(False, device.complaint_buffer, 0, 8, 8, 1, complaint, 8))
