"""Host memory that a program has had pinned, managed or registered. Routines take it in place of device memory."""

import mmap
from bisect import bisect_left, bisect_right, insort
from ctypes import c_int64
from dataclasses import dataclass
from enum import Enum
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from clublas.core import library as core
from clublas.core.tables import Entry
from clublas.errors import Failure, Status
from clublas.integers import rounded
from clublas.memory.memory import GRAIN
from clublas.memory.pinned import pinned_bytes

START = attrgetter("start")


class HostKind(Enum):
    PINNED = "pinned"
    MANAGED = "managed"  # pinned too
    REGISTERED = "registered"  # OpenCL cannot pin it


@dataclass
class HostRange:
    kind: HostKind
    device: Any  # that was current when it was made
    memory: Any = None
    is_pinned: bool = False  # in truth, or the device needs no pinning; so it is in that one's `addresses.pinned`
    flags: int = 0  # that the program gave


class HostAllocation(NamedTuple):
    start: int
    end: int
    buffer: HostRange


class Ranges:
    def __init__(self) -> None:
        self.live: list[HostAllocation] = []
        self.count = c_int64()  # for plans

    def find(self, address: int, size: int = 1) -> HostAllocation | None:
        """The last one that has any of these bytes."""
        index = bisect_right(self.live, address + size - 1, key=START)
        return self.live[index - 1] if index and address < self.live[index - 1].end else None


ranges = Ranges()


def _add(start: int, size: int, home: HostRange) -> None:
    insort(ranges.live, HostAllocation(start, start + size, home), key=START)
    ranges.count.value += 1
    if home.is_pinned:
        home.device.addresses.pinned.insert(Entry(start, size, place=start))
        home.device.addresses.books.changes += 1


def allocate(kind: HostKind, device: Any, queue: cl.CommandQueue, size: int) -> int:
    """What the driver will not pin is ordinary memory, which gives the same results with slower copies."""
    try:
        with core.unlocked():
            home = HostRange(kind, device, pinned_bytes(queue, size + 2 * GRAIN), is_pinned=True)
    except (cl.Error, OverflowError, TypeError):  # the last two for a size past 64 bits
        try:
            memory = np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), np.uint8)
            home = HostRange(kind, device, memory, device.shares_memory)
        except (OSError, OverflowError) as error:
            raise Failure(Status.ALLOC_FAILED, f"the host has no room for {size} bytes ({error}); use less") from error
    start = rounded(home.memory.ctypes.data, GRAIN)
    _add(start, size, home)
    return start


def register(device: Any, start: int, size: int) -> None:
    _add(start, size, HostRange(HostKind.REGISTERED, device, is_pinned=device.shares_memory))


def release(allocation: HostAllocation) -> None:
    """Its memory lasts as long as `allocation`, which must outlive the queued commands that use it."""
    del ranges.live[bisect_left(ranges.live, allocation.start, key=START)]
    ranges.count.value -= 1
    if allocation.buffer.is_pinned:
        addresses = allocation.buffer.device.addresses
        addresses.pinned.discard(allocation.start)
        addresses.books.changes += 1
