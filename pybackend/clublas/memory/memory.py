"""Device memory: what is in use, the cap on it, and the buffers that are kept for reuse."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from weakref import WeakSet

import pyopencl as cl

from clublas.core import library as core
from clublas.core.tables import Table, address_of, books
from clublas.errors import Failure, Status
from clublas.integers import rounded

# A stream's workspace is at most twice this: a mirrored matrix's expansion takes up to all of it, partial results
# up to half, and a CPU's packed operands up to half. Small host arrays are staged in up to half of it more.
# The modular product's planes have a budget of their own (planes.py).
WORKSPACE = 128 << 20
GRAIN = 256  # bytes; old codes often run a little past the end
POOL_BYTES, POOL_BUFFERS = 1 << 30, 8192
SLACK = 1 << 20  # bytes that a buffer from the pool may waste, besides a quarter of the size asked for
WORKSPACES = 3  # times Memory.workspace: all that one call's slots may need
DRIVERS_SHARE, MOST_FOR_DRIVER = 16, 1 << 30  # of a GPU's memory, for its context and kernels
ZEROED_ON_GPU, ZEROED_ON_CPU = 64 << 10, 32 << 20  # bytes; the latter is the most that malloc takes from its heap
Books = books("allocated pooled")


class Memory:
    def __init__(self, context: cl.Context, device: cl.Device, limit: int | None) -> None:
        self._context = context
        self.is_capped = limit is not None and limit < device.global_mem_size
        self.limit = min(limit or device.global_mem_size, device.global_mem_size)
        self.largest = device.max_mem_alloc_size
        self._most_zeroed = ZEROED_ON_GPU if device.type & cl.device_type.GPU else ZEROED_ON_CPU
        self.workspace = max(min(WORKSPACE, self.limit // 32), 2048)
        is_whole_gpu = device.type & cl.device_type.GPU and not self.is_capped
        for_driver = min(MOST_FOR_DRIVER, self.limit // DRIVERS_SHARE) if is_whole_gpu else 0
        self.reserved = WORKSPACES * self.workspace + for_driver  # which a program is not told is free
        self.workspaces: WeakSet[Any] = WeakSet()
        self.mirrors: WeakSet[Any] = WeakSet()
        self.buffers: dict[int, cl.Buffer] = {}  # the program's and the pool's, by handle
        self.pool, self._books = Table(), Books()  # by size; `tag` is when each was freed
        self._idle_staging: list[cl.Buffer] = []
        self._staged = 0  # bytes that calls are streaming through
        self._staging_returned = threading.Event()

    def book(self, name: str) -> int:
        return address_of(self._books, name)

    @property
    def allocated(self) -> int:
        """By the program."""
        return int(self._books.allocated)

    @property
    def mirrored(self) -> int:
        return sum(mirrors.size for mirrors in self.mirrors)

    @property
    def spare(self) -> int:
        """The bytes that `reclaim` would give up."""
        kept = int(self._books.pooled) + sum(buffer.size for buffer in self._idle_staging)
        return kept + sum(workspace.size for workspace in self.workspaces)

    @property
    def used(self) -> int:
        return self.allocated + self.mirrored + self._staged + self.spare

    @property
    def room_for_staging(self) -> int:
        return self.limit - self.allocated - self.mirrored - 2 * self.workspace

    def reclaim(self) -> None:
        """The driver frees each buffer once queued work is done with it."""
        self._idle_staging = []
        while len(self.pool):
            self._evict(len(self.pool) - 1)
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

    def create_for(self, call: ExitStack, size: int) -> cl.Buffer:
        """A buffer that lasts until `call` closes. Unlike `staging`, it never waits for other calls."""
        if self.used + size > self.limit:
            self.reclaim()
        buffer = self.create(size)
        self._books.allocated += size

        @call.callback
        def give_back() -> None:
            self._books.allocated -= buffer.size

        return buffer

    def holding(self, content: Any) -> cl.Buffer:
        """A buffer for a small table, outside the accounts."""
        return cl.Buffer(self._context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=content)

    def over(self, host: Any) -> cl.Buffer:
        return cl.Buffer(self._context, cl.mem_flags.USE_HOST_PTR, hostbuf=host)

    def resident(self, size: int, queue: cl.CommandQueue) -> cl.Buffer:
        """Drivers find memory at a buffer's first use, and a failure is still ours to report now.

        Programs print cells that they never wrote, since CUDA's new memory happens to be zero. A large buffer has new
        pages, which are too. A small one may have been anything, so it is cleared.
        """
        buffer = self.create(size)
        self._books.allocated += size  # for other threads' calls meanwhile
        try:
            with core.unlocked():
                cl.enqueue_copy(queue, buffer, bytes(size if size <= self._most_zeroed else 4)).wait()
        except cl.Error as error:
            message = f"the device has no room for {size} bytes ({error}); free device memory or use smaller arrays"
            raise Failure(Status.ALLOC_FAILED, message) from error
        finally:
            self._books.allocated -= size
        return buffer

    def _is_tight(self, allocated: int) -> bool:
        return self.is_capped or allocated > self.limit // 4

    def largest_fit(self, size: int, allocated: int) -> int:
        """Of a buffer from the pool that may serve for `size` bytes."""
        return size if self._is_tight(allocated) else size + size // 4 + SLACK

    def reusable_size(self, size: int) -> int:
        """Of a new buffer, so that a slightly larger allocation can have it next."""
        is_exact = self._is_tight(self.allocated) or size >= POOL_BYTES // 16
        return size if is_exact else rounded(size, 1 << size.bit_length() - 4)

    def add_to_pool(self, buffer: cl.Buffer, entry: Any) -> None:
        self.pool.insert(entry)
        self.buffers[buffer.int_ptr] = buffer
        self._books.pooled += buffer.size

    @property
    def _most_pooled(self) -> int:
        return min(POOL_BYTES, self.limit // 16)

    def would_overflow(self, size: int, pooled: int, count: int) -> bool:
        """Whether one more buffer in the pool would call for a `trim`."""
        return pooled + size > self._most_pooled or count >= POOL_BUFFERS

    def _evict(self, index: int) -> None:
        entry = self.pool[index]
        self.pool.remove(self.pool.place(index))
        self._books.pooled -= entry.key
        del self.buffers[entry.handle]

    def trim(self) -> None:
        """A buffer that is too large goes, or else the oldest. They leave room, since each trim is a call to Python."""
        if len(self.pool) and self.pool[len(self.pool) - 1].key > self._most_pooled:
            self._evict(len(self.pool) - 1)
            return
        ages = [entry.tag for entry in self.pool]
        while len(ages) > POOL_BUFFERS * 7 // 8 or (len(ages) > 1 and self._books.pooled > self._most_pooled * 7 // 8):
            self._evict(oldest := ages.index(min(ages)))
            del ages[oldest]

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
