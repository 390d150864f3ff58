"""Device memory: what is in use, the cap on it, and the scratch buffers that calls reuse."""

from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from clublas.errors import Failure, Status

# Scratch is at most twice this: a mirrored matrix's expansion takes up to all of it, partial results up to half,
# and a CPU's packed operands up to half.
WORKSPACE = 128 << 20
GRAIN = 256


def rounded(size: int, grain: int = GRAIN) -> int:
    return -(-size // grain) * grain


class Memory:
    def __init__(self, context: cl.Context, device: cl.Device, limit: int | None) -> None:
        self._context = context
        self.is_capped = limit is not None and limit < device.global_mem_size
        self.limit = min(limit or device.global_mem_size, device.global_mem_size)
        self.largest = device.max_mem_alloc_size
        self.allocated = 0  # by the program, as opposed to scratch
        self.scratch: dict[object, cl.Buffer] = {}
        self.replays: dict[Any, Any] = {}  # they hold buffers, so they go whenever one is given up
        self.workspace = max(min(WORKSPACE, self.limit // 32), 2048)

    @property
    def used(self) -> int:
        return self.allocated + sum(buffer.size for buffer in self.scratch.values())

    @property
    def room_for_staging(self) -> int:
        return self.limit - self.allocated - 2 * self.workspace

    def _create(self, size: int) -> cl.Buffer:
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

    def allocate(self, size: int) -> cl.Buffer:
        if self.used + size > self.limit:
            self.drop_scratch()
        buffer = self._create(size)
        self.allocated += size
        return buffer

    def release(self, buffer: cl.Buffer) -> None:
        """The driver frees it once queued work is done with it."""
        self.allocated -= buffer.size
        self.replays.clear()
        buffer.release()

    def drop_scratch(self) -> None:
        self.scratch.clear()
        self.replays.clear()

    def borrow(self, name: object, size: int) -> cl.Buffer:
        """A scratch buffer of at least `size` bytes. Its contents last until `name` is borrowed again."""
        if name not in self.scratch or self.scratch[name].size < size:
            self.scratch.pop(name, None)
            self.replays.clear()
            size = rounded(size)
            if isinstance(name, str):  # a kernel's, as opposed to a staging slot
                if self.used + size > self.limit:  # whoever is using another still holds it
                    self.scratch = {slot: buffer for slot, buffer in self.scratch.items() if isinstance(slot, int)}
                size = max(size, min(2 * size, self.workspace // 4, self.limit - self.used))
            self.scratch[name] = self._create(size)
        return self.scratch[name]

    def stage(self, sizes: Sequence[int]) -> list[cl.Buffer]:
        """Buffers for one call's host arrays, leaving room for the workspace."""
        kept = {name: buffer.size for name, buffer in self.scratch.items() if isinstance(name, int)}
        wanted = kept | {slot: max(size, kept.get(slot, 0)) for slot, size in enumerate(sizes)}
        if sum(wanted.values()) > self.room_for_staging:
            self.drop_scratch()
        return [self.borrow(slot, max(size, 1)) for slot, size in enumerate(sizes)]
