"""Device pointers: linear byte addresses that resolve to a buffer and an offset."""

from array import array
from bisect import bisect_left, bisect_right
from collections import deque
from typing import Any, NamedTuple

import pyopencl as cl

from clublas.core import library as core
from clublas.errors import Failure, Status

# As a double, a wide address is a NaN that no computation makes, so data is not mistaken for one.
WIDE = range(0x7FFA_0000_1000_0000, 0x7FFB_0000_0000_0000)
# The chosen device has that range. Each other one that a program opens has a share of the range above it.
OTHER_DEVICES, SHARE = range(WIDE.stop, 0x7FFC_0000_0000_0000), 1 << 42
NARROW = range(0x1_0000, 0x7FFF_0000)
NARROW_GAP = 4096
# Small allocations that moved forward through all of NARROW would fragment it, so they keep to its start.
SMALL, LOW = 1 << 20, range(NARROW.start, 1 << 27)
SHUNNED_BYTES = 256 << 20  # of the large ranges that were freed last


def is_wide(address: int) -> bool:
    return WIDE.start <= address < OTHER_DEVICES.stop


class Allocation(NamedTuple):
    start: int
    size: int  # as asked for
    usable: int  # what a call may touch
    end: int  # of its addresses
    buffer: Any


class Ranges:
    """Allocations by address. `table` shows them to the core."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self.live: list[Allocation] = []
        self._entries = array("q")
        self.table = core.Allocations()

    def _publish(self) -> None:
        self.table.count, self.table.sorted = len(self.live), self._entries.buffer_info()[0]

    def add(self, allocation: Allocation) -> None:
        index = bisect_left(self._starts, allocation.start)
        self._starts.insert(index, allocation.start)
        self.live.insert(index, allocation)
        entry = allocation.start, allocation.usable, allocation.buffer.int_ptr
        self._entries[3 * index : 3 * index] = array("q", entry)
        self._publish()

    def drop(self, allocation: Allocation) -> None:
        index = bisect_left(self._starts, allocation.start)
        del self._starts[index], self.live[index], self._entries[3 * index : 3 * index + 3]
        self._publish()

    def find(self, address: int, size: int = 1) -> Allocation | None:
        """The last one that has any of these bytes."""
        index = bisect_right(self._starts, address + size - 1)
        if index and address < (allocation := self.live[index - 1]).end:
            return allocation
        return None


class Addresses(Ranges):
    """A device's. A freed address stays invalid for as long as it can."""

    def __init__(self, space: range = WIDE) -> None:
        super().__init__()
        self._space = space
        self._next = {space: space.start, LOW: LOW.start}
        self._lowest_large = NARROW.stop
        self._shunned: deque[tuple[int, int]] = deque(maxlen=64)

    def could_own(self, address: int) -> bool:
        return self._space.start <= address < self._space.stop

    def place(self, size: int, is_narrow: bool) -> int:
        """A free address for `size` bytes, with a gap on each side."""
        if not is_narrow:
            start = self._forward(size, self._space, max(1 << 20, size))
        else:
            start = self._forward(size, LOW, NARROW_GAP) if size <= SMALL else None
            start = start or self._highest(size, list(self._shunned)) or self._highest(size, [])
        if start:
            return start
        raise Failure(
            Status.ALLOC_FAILED,
            f"{size} more bytes do not fit in the 2 GiB that 4-byte pointers can address; "
            "free memory, or keep pointers in INTEGER*8 and link without --pointer-bytes 4",
        )

    def _forward(self, size: int, space: range, gap: int) -> int | None:
        """The first place after the latest, wrapping at the end."""
        for start in (self._next[space], space.start):
            for other in self.live[max(0, bisect_left(self._starts, start) - 1) :]:
                if start + size + gap <= other.start:
                    break
                start = max(start, other.end + gap)
            if start + size <= space.stop:
                self._next[space] = start + size + gap
                return start
        return None

    def _highest(self, size: int, avoided: list[tuple[int, int]]) -> int | None:
        start = NARROW.stop - size
        taken = [(a.start, a.end) for a in self.live[: bisect_left(self._starts, NARROW.stop)]]
        for first, end in sorted(taken + avoided, key=lambda pair: -pair[1]):
            if end + NARROW_GAP <= start:
                break
            start = min(start, first - NARROW_GAP - size)
        if start < NARROW.start:
            return None
        self._lowest_large = min(self._lowest_large, start)
        return start

    def _shun(self, start: int, end: int) -> None:
        self._shunned.append((start, end))
        while len(self._shunned) > 1 and sum(last - first for first, last in self._shunned) > SHUNNED_BYTES:
            self._shunned.popleft()

    def remove(self, address: int) -> Allocation:
        allocation = self.find(address)
        if allocation is None:
            raise Failure(Status.INVALID_VALUE, f"the pointer {self.diagnose(address)}")
        if allocation.start != address:
            inside = f"the pointer is {address - allocation.start} bytes inside an allocation; free its start"
            raise Failure(Status.INVALID_VALUE, inside)
        self.drop(allocation)
        if LOW.stop <= address < NARROW.stop:
            self._shun(address, allocation.end)
        return allocation

    def resolve(self, name: str, address: int, size: int) -> tuple[cl.Buffer, int]:
        """The buffer and byte offset of `size` bytes at `address`, the argument called `name`."""
        allocation = self.find(address)
        if allocation is None:
            raise Failure(Status.MAPPING_ERROR, f"{name} {self.diagnose(address)}")
        offset = address - allocation.start
        if offset + size > allocation.usable:
            raise Failure(
                Status.MAPPING_ERROR,
                f"{name} is out of range: it needs bytes {offset} to {offset + size - 1} of an allocation of "
                f"{allocation.size}; check its sizes, spacing and offset",
            )
        return allocation.buffer, offset

    def diagnose(self, address: int) -> str:
        """Why `address` is in no allocation, as the rest of a sentence."""
        if not address:
            return (
                "is a null pointer; allocate it with cublas_alloc and check the status, "
                "or if it is a host array, link with `clublas flags --mode thunking`"
            )
        address %= 1 << 64
        if is_wide(address) and not self.could_own(address):
            return f"({address:#x}) is not on this device; use a handle or stream that was made after its cudaSetDevice"
        if (
            self.could_own(address)
            or LOW.start <= address < self._next[LOW]
            or self._lowest_large <= address < NARROW.stop
        ):
            cause = "was freed already, or lies outside its allocation; check its offset and lifetime"
        else:
            cause = "is not a device pointer; if it is a host array, link with `clublas flags --mode thunking`"
        low = address & 0xFFFF_FFFF
        if not is_wide(address) and any((low - a.start) % (1 << 32) < a.size for a in self.live if a.start in WIDE):
            cause = (
                "looks like a device pointer cut to 4 bytes; use INTEGER*8, or link with `clublas flags "
                "--pointer-bytes 4` (for host arrays: --mode thunking)"
            )
        return f"({address:#x}) {cause}"
