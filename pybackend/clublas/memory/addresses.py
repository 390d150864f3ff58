"""Device pointers: linear byte addresses that resolve to a buffer and an offset."""

from bisect import bisect_left
from collections import deque
from operator import attrgetter
from typing import NamedTuple

from clublas.core.tables import Table, address_of, books
from clublas.errors import Failure, Status
from clublas.integers import greater, rounded
from clublas.memory.memory import GRAIN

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


def gap_after(size: int) -> int:
    """Of a wide allocation."""
    return greater(1 << 20, size)


# Wide addresses are free from `next` to `ceiling`. `changes` counts those to either table, and `is_located` says
# whether their entries have the `place` at which kernels find them. `listed_calls` counts calls on lists of pointers.
Books = books("next ceiling changes is_located listed_calls")


class Allocation(NamedTuple):
    """An entry of the table."""

    start: int
    size: int  # that a call may touch
    buffer: int
    capacity: int  # of that
    place: int

    @property
    def end(self) -> int:
        """Of its addresses."""
        return self.start + rounded(self.size, GRAIN)


class Addresses:
    """A device's. A freed address stays invalid for as long as it can."""

    def __init__(self, space: range = WIDE) -> None:
        self.table, self.pinned = Table(), Table()  # its allocations, and the host memory that it copies directly
        self.books, self._space = Books(space.start, space.stop, changes=1), space
        self._next_low, self._lowest_large = LOW.start, NARROW.stop
        self._shunned: deque[tuple[int, int]] = deque(maxlen=64)

    def book(self, name: str) -> int:
        return address_of(self.books, name)

    @property
    def live(self) -> list[Allocation]:
        return list(map(Allocation._make, self.table))

    def find(self, address: int) -> Allocation | None:
        allocation = Allocation._make(self.table.find(address))
        return allocation if allocation.start <= address < allocation.end else None

    def could_own(self, address: int) -> bool:
        return self._space.start <= address < self._space.stop

    def make_room(self, size: int) -> None:
        """For so many wide addresses from `next`."""
        if not (found := self._forward(self.books.next, size, self._space, gap_after(0))):
            raise Failure(Status.ALLOC_FAILED, f"no run of {size} device addresses is free; free some memory")
        self.books.next, self.books.ceiling = found

    def place_narrow(self, size: int) -> int:
        """A free address for `size` bytes, with a gap on each side."""
        if size <= SMALL and (found := self._forward(self._next_low, size, LOW, NARROW_GAP)):
            self._next_low = found[0] + size + NARROW_GAP
            return found[0]
        if start := self._highest(size, list(self._shunned)) or self._highest(size, []):
            return start
        raise Failure(
            Status.ALLOC_FAILED,
            f"{size} more bytes do not fit in the 2 GiB that 4-byte pointers can address; "
            "free memory, or keep pointers in INTEGER*8 and link without --pointer-bytes 4",
        )

    def _forward(self, latest: int, size: int, space: range, gap: int) -> tuple[int, int] | None:
        """The first run from `latest` on that is long enough, wrapping at the end."""
        for start in (latest, space.start):
            end = space.stop
            for index in range(max(0, bisect_left(self.table, start, key=attrgetter("key")) - 1), len(self.table)):
                other = Allocation._make(self.table[index])
                if start + size + gap <= other.start:
                    end = min(end, other.start)
                    break
                start = max(start, other.end + gap)
            if start + size <= space.stop:
                return start, end
        return None

    def _highest(self, size: int, avoided: list[tuple[int, int]]) -> int | None:
        start = NARROW.stop - size
        taken = [(a.start, a.end) for a in self.live if a.start < NARROW.stop]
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

    def retire(self, address: int) -> None:
        """Comes before the allocation there is freed, and refuses if there is none."""
        allocation = self.find(address)
        if allocation is None:
            raise Failure(Status.INVALID_VALUE, f"the pointer {self.diagnose(address)}")
        if allocation.start != address:
            inside = f"the pointer is {address - allocation.start} bytes inside an allocation; free its start"
            raise Failure(Status.INVALID_VALUE, inside)
        if LOW.stop <= address < NARROW.stop:
            self._shun(address, allocation.end)

    def resolve(self, name: str, address: int, size: int) -> tuple[int, int]:
        """The buffer and byte offset of `size` bytes at `address`, the argument called `name`."""
        allocation = self.find(address)
        if allocation is None:
            raise Failure(Status.MAPPING_ERROR, f"{name} {self.diagnose(address)}")
        offset = address - allocation.start
        if offset + size > allocation.size:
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
            or LOW.start <= address < self._next_low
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
