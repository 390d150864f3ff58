"""Memory for the modular product's planes. It is large, so all of a device's streams share one budget."""

import time
from functools import cached_property
from weakref import WeakSet

import pyopencl as cl

from clublas.errors import Failure
from clublas.integers import rounded
from clublas.memory.memory import WORKSPACES, Memory
from clublas.memory.workspace import PLANES, Workspace

MOST_BYTES, SHARE_OF_MEMORY = 4 << 30, 8
PATIENCE = 10  # seconds before asking again for a size that the driver has refused; asking takes milliseconds


class Loan:
    """A buffer for calls on a caller's queue. It lives until the last of them is done, and no longer."""

    def __init__(self, buffer: cl.Buffer, owner: object) -> None:
        self.buffer, self.owner = buffer, owner

    def keep_until(self, event: cl.Event) -> None:
        event.set_callback(cl.command_execution_status.COMPLETE, self._end)

    def _end(self, status: int) -> None:
        """Dropping this callback drops a reference to the loan."""


class Planes:
    def __init__(self, memory: Memory, context: cl.Context, device: cl.Device) -> None:
        self._memory, self._context, self._device = memory, context, device
        self.budget = min(MOST_BYTES, memory.limit // SHARE_OF_MEMORY, memory.largest)
        self.loans: WeakSet[Loan] = WeakSet()
        self._ceiling, self._ceiling_ends = 0, 0.0

    @cached_property
    def _idle_queue(self) -> cl.CommandQueue:
        return cl.CommandQueue(self._context, self._device)

    def _room(self) -> int:
        memory, lent = self._memory, sum(loan.buffer.size for loan in self.loans)
        free = memory.limit - (memory.used - memory.spare) - WORKSPACES * memory.workspace
        room = min(self.budget, free) - lent
        return min(room, self._ceiling) if time.monotonic() < self._ceiling_ends else room

    def _create(self, size: int, *spare: int) -> cl.Buffer | None:
        """Only if the driver also has room for buffers of the `spare` sizes."""
        memory = self._memory
        if memory.used + size + WORKSPACES * memory.workspace > memory.limit:
            memory.reclaim()
        try:
            buffers = [memory.create(each) for each in (size, *spare)]
            for buffer in buffers:
                cl.enqueue_copy(self._idle_queue, buffer, bytes(4))  # drivers find memory at a buffer's first use
        except (Failure, cl.Error):
            self._ceiling, self._ceiling_ends = size * 3 // 4, time.monotonic() + PATIENCE
            return None
        return buffers[0]

    def hold(self, workspace: Workspace, size: int) -> bool:
        """Whether the slot PLANES now has `size` bytes. Other streams lose theirs if the budget needs it."""
        if workspace.size_of(PLANES) >= size:
            return True
        if size > (room := self._room()):
            return False
        size = min(room, rounded(size, 1 << size.bit_length() - 4))  # so that a slightly larger product can reuse it
        workspace.drop(PLANES)
        if sum(other.size_of(PLANES) for other in self._memory.workspaces) + size > self.budget:
            for other in self._memory.workspaces:
                other.drop(PLANES)
        if buffer := self._create(size, min(self._memory.largest, WORKSPACES * self._memory.workspace)):
            workspace.put(PLANES, buffer)
        return buffer is not None

    def lend(self, owner: object, size: int) -> Loan | None:
        """At least `size` bytes. An owner's work runs in order, so it may have a buffer that it is still using."""
        for loan in list(self.loans):
            if loan.owner is owner and loan.buffer.size >= size:
                return loan
        if size > self._room() or not (buffer := self._create(size)):
            return None
        self.loans.add(loan := Loan(buffer, owner))
        return loan
