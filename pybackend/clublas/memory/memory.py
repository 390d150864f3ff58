"""Device memory: what is in use, the cap on it, and the buffers that are kept for reuse."""

import threading
from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any
from weakref import WeakSet

import pyopencl as cl

from clublas.core import library as core
from clublas.errors import Failure, Status
from clublas.integers import rounded

# A stream's workspace is at most twice this: a mirrored matrix's expansion takes up to all of it, partial results
# up to half, and a CPU's packed operands up to half. Small host arrays are staged in up to half of it more.
# The modular product's planes have a budget of their own (planes.py).
WORKSPACE = 128 << 20
GRAIN = 256  # bytes; old codes often run a little past the end
POOL_BYTES, POOL_BUFFERS = 1 << 30, 1024
SLACK = 1 << 20  # bytes that a buffer from the pool may waste, besides a quarter of the size asked for
COUNTER, STAGING, PLANES, FIRST_FREE = range(4)  # slots of a workspace; kernels that count leave the counter at zero


class Memory:
    def __init__(self, context: cl.Context, device: cl.Device, limit: int | None) -> None:
        self._context = context
        self.is_capped = limit is not None and limit < device.global_mem_size
        self.limit = min(limit or device.global_mem_size, device.global_mem_size)
        self.largest = device.max_mem_alloc_size
        self.workspace = max(min(WORKSPACE, self.limit // 32), 2048)
        self.allocated = 0  # by the program
        self.workspaces: WeakSet[Workspace] = WeakSet()
        self._pool: list[tuple[int, int, cl.Buffer]] = []  # size, age and buffer, sorted
        self._pooled, self._clock = 0, count()
        self._idle_staging: list[cl.Buffer] = []
        self._staged = 0  # bytes that calls are streaming through
        self._staging_returned = threading.Event()

    @property
    def spare(self) -> int:
        """The bytes that `reclaim` would give up."""
        kept = self._pooled + sum(buffer.size for buffer in self._idle_staging)
        return kept + sum(workspace.size for workspace in self.workspaces)

    @property
    def used(self) -> int:
        return self.allocated + self._staged + self.spare

    @property
    def room_for_staging(self) -> int:
        return self.limit - self.allocated - 2 * self.workspace

    def reclaim(self) -> None:
        """The driver frees each buffer once queued work is done with it."""
        self._pool, self._pooled, self._idle_staging = [], 0, []
        for workspace in self.workspaces:
            workspace.clear()

    def create(self, size: int) -> cl.Buffer:
        if self.used + size > self.limit:
            cap = "CLUBLAS_MEMORY_LIMIT" if self.is_capped else "the device's memory"
            raise Failure(
                Status.ALLOC_FAILED,
                f"{size} bytes do not fit: {cap} is {self.limit} bytes and {self.used} are in use; "
                f"free device memory{' or raise the limit' if self.is_capped else ''}",
            )
        try:
            return cl.Buffer(self._context, cl.mem_flags.READ_WRITE, size)
        except cl.Error as error:
            raise Failure(
                Status.ALLOC_FAILED,
                f"the driver refuses a buffer of {size} bytes ({error}; it promises at most {self.largest}); "
                "free device memory or use smaller arrays",
                code=error.code,
            ) from error

    def holding(self, content: Any) -> cl.Buffer:
        """A buffer for a small table, outside the accounts."""
        return cl.Buffer(self._context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=content)

    def over(self, host: Any) -> cl.Buffer:
        return cl.Buffer(self._context, cl.mem_flags.USE_HOST_PTR, hostbuf=host)

    def allocate(self, size: int, queue: cl.CommandQueue, exactly: bool = False) -> cl.Buffer:
        """At least `size` bytes. A buffer from the pool may be in use by queued work, which later calls follow."""
        exactly |= self.is_capped or self.allocated > self.limit // 4
        index = bisect_left(self._pool, (size,))
        if index < len(self._pool) and self._pool[index][0] <= (size if exactly else size + size // 4 + SLACK):
            size, _, buffer = self._pool.pop(index)
            self._pooled, self.allocated = self._pooled - size, self.allocated + size
            return buffer
        if not exactly and size < POOL_BYTES // 16:  # so that a slightly larger one can reuse it
            size = rounded(size, 1 << size.bit_length() - 4)
        buffer = self.create(size)
        self.allocated += size
        try:  # drivers find memory at a buffer's first use, and a failure is still ours to report now
            with core.unlocked():
                cl.enqueue_copy(queue, buffer, bytes(4)).wait()
        except cl.Error as error:
            self.allocated -= size
            message = f"the device has no room for {size} bytes ({error}); free device memory or use smaller arrays"
            raise Failure(Status.ALLOC_FAILED, message) from error
        return buffer

    def release(self, buffer: cl.Buffer) -> None:
        size, most = buffer.size, min(POOL_BYTES, self.limit // 16)
        self.allocated -= size
        if size > most:
            return
        insort(self._pool, (size, next(self._clock), buffer))
        self._pooled += size
        while self._pooled > most or len(self._pool) > POOL_BUFFERS:
            oldest = min(range(len(self._pool)), key=lambda index: self._pool[index][1])
            self._pooled -= self._pool.pop(oldest)[0]

    def await_staging(self, most: int) -> None:
        """Until other threads' calls hold at most so many bytes."""
        while self._staged > max(0, most):
            returned = self._staging_returned
            with core.unlocked():
                returned.wait()

    @contextmanager
    def staging(self, sizes: Sequence[int]) -> Iterator[list[cl.Buffer]]:
        """Buffers for one call's large host arrays. If other calls hold the room, it waits for them."""
        sizes = [rounded(max(size, 1), GRAIN) for size in sizes]
        self.await_staging(self.room_for_staging - sum(sizes))
        buffers, held = self._take_staging(sizes)
        try:
            yield buffers[: len(sizes)]
            self._idle_staging = buffers
        finally:
            self._staged -= held
            self._staging_returned.set()
            self._staging_returned = threading.Event()

    def _take_staging(self, sizes: Sequence[int]) -> tuple[list[cl.Buffer], int]:
        kept = {i: old for i, old in enumerate(self._idle_staging) if i >= len(sizes) or old.size >= sizes[i]}
        self._idle_staging = []
        held = sum(old.size for old in kept.values()) + sum(size for i, size in enumerate(sizes) if i not in kept)
        if self._staged + held > self.room_for_staging or self.used + held > self.limit:
            kept, held = {}, sum(sizes)
            self.reclaim()
        before = self._staged
        try:
            self._staged += sum(old.size for old in kept.values())
            for index in set(range(len(sizes))) - set(kept):
                kept[index] = self.create(sizes[index])
                self._staged += sizes[index]
        except Failure:
            self._staged = before
            raise
        return [kept[index] for index in sorted(kept)], held


class Workspace:
    """A stream's scratch buffers, by slot. Its calls use them in turn, so their contents last for one call."""

    def __init__(self, memory: Memory, shared: core.Shared) -> None:
        self._memory, self._slots = memory, shared.slots
        self.buffers: dict[int, cl.Buffer] = {}
        self.size = 0
        memory.workspaces.add(self)

    def size_of(self, slot: int) -> int:
        return int(self._slots[slot].size)

    def put(self, slot: int, buffer: cl.Buffer) -> None:
        """Into an empty slot."""
        self.buffers[slot], self._slots[slot] = buffer, (buffer.int_ptr, buffer.size)
        self.size += buffer.size

    def drop(self, slot: int) -> None:
        self.size -= self._slots[slot].size
        self._slots[slot] = (0, 0)
        self.buffers.pop(slot, None)

    def clear(self) -> None:
        for slot in list(self.buffers):
            self.drop(slot)

    def reserve(self, needs: Mapping[int, int]) -> None:
        """Makes each slot at least as large as it needs to be."""
        memory = self._memory
        short = {slot: rounded(size, GRAIN) for slot, size in needs.items() if self._slots[slot].size < max(1, size)}
        if not short:
            return
        for slot in short:
            self.drop(slot)
        roomy = {slot: max(size, GRAIN, min(2 * size, memory.workspace // 4)) for slot, size in short.items()}
        if memory.used + sum(roomy.values()) > memory.limit:
            memory.reclaim()
            roomy = {slot: max(1, size) for slot, size in needs.items()}
        for slot, size in roomy.items():
            is_small = slot == COUNTER or size <= GRAIN  # a dot needs these even when memory is full
            self.put(slot, memory.holding(bytes(size)) if is_small else memory.create(size))
