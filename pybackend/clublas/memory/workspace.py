"""A stream's scratch buffers, by slot. Its calls use them in turn, so their contents last for one call."""

from collections.abc import Mapping
from typing import Any

import pyopencl as cl

from clublas.integers import rounded
from clublas.memory.memory import GRAIN, Memory

COUNTER, STAGING, PLANES, RANGES, FIRST_FREE = range(1, 6)  # slots; kernels that count leave the counter at zero
ASIDE_COUNTER, ASIDE_FIRST_FREE = 28, 29  # for commands that run beside the others
SMALLEST_SHARE = 64  # of Memory.workspace that a slot starts with, since each growth is a call that reaches Python
LEAST_COUNTERS = 16 << 10  # bytes


class Workspace:
    def __init__(self, memory: Memory, shared: Any) -> None:
        self._memory, self._slots = memory, shared.slots
        self.buffers: dict[int, cl.Buffer] = {}
        self.size = 0
        memory.workspaces.add(self)

    def size_of(self, slot: int) -> int:
        return int(self._slots[slot].size)

    def put(self, slot: int, buffer: cl.Buffer) -> None:
        """Into an empty slot."""
        self.buffers[slot], self._slots[slot] = buffer, (buffer.int_ptr, buffer.size, 0)
        self.size += buffer.size

    def drop(self, slot: int) -> None:
        self.size -= self._slots[slot].size
        self._slots[slot] = (0, 0, 0)
        self.buffers.pop(slot, None)

    def clear(self) -> None:
        for slot in list(self.buffers):
            self.drop(slot)

    def _roomy(self, slot: int, size: int) -> int:
        share = self._memory.workspace // SMALLEST_SHARE
        least = min(share, LEAST_COUNTERS) if slot in (COUNTER, ASIDE_COUNTER) else share
        return rounded(max(size, least, min(2 * size, self._memory.workspace // 4)), GRAIN)

    def reserve(self, needs: Mapping[int, int]) -> None:
        """Makes each slot at least as large as it needs to be."""
        memory = self._memory
        roomy = {slot: self._roomy(slot, size) for slot, size in needs.items() if self._slots[slot].size < size}
        for slot in roomy:
            self.drop(slot)
        if roomy and memory.used + sum(roomy.values()) > memory.limit:
            memory.reclaim()
            roomy = dict(needs)
        for slot, size in roomy.items():
            is_small = slot in (COUNTER, ASIDE_COUNTER) or size <= GRAIN  # a dot needs these even when memory is full
            self.put(slot, memory.holding(bytes(size)) if is_small else memory.create(size))
