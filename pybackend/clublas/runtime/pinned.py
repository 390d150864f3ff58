"""The blocks of pinned host memory that a stream's results and small host arrays pass through."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clublas.runtime import core

SMALLEST_BLOCK = 1 << 20  # bytes; uploads fill a block before the host waits for them
MOST_BYTES = 128 << 20


def pinned_bytes(queue: cl.CommandQueue, size: int) -> NDArray[np.uint8]:
    """Host memory that the device can reach directly. The array keeps its buffer."""
    buffer = cl.Buffer(queue.context, cl.mem_flags.ALLOC_HOST_PTR, size)
    access: Any = cl.map_flags.READ | cl.map_flags.WRITE
    array: NDArray[np.uint8] = cl.enqueue_map_buffer(queue, buffer, access, 0, (size,), np.dtype(np.uint8))[0]
    return array


class Blocks:
    """The core takes these too. A call has a block to itself, so threads that wait at once each need one."""

    def __init__(self, queue: cl.CommandQueue, shared: core.Shared) -> None:
        self._queue, self._table = queue, shared.blocks
        self._arrays: list[NDArray[np.uint8]] = []

    @contextmanager
    def taken(self, size: int, finish: Callable[[], None]) -> Iterator[int]:
        """The address of `size` bytes. `finish` waits for queued commands, which may be reading a block."""
        free = [block for block in self._table[: len(self._arrays)] if block.size >= size and not block.is_taken]
        block = max(free, key=lambda block: block.size - block.used >= size) if free else self._new(size)
        block.is_taken = True
        try:
            if block.size - block.used < size:
                finish()
                block.used = 0
            block.used += size
            yield block.address + block.used - size
            if hasattr(block, "array"):
                finish()
        finally:
            block.is_taken = False

    def _new(self, size: int) -> core.Block:
        with core.unlocked():
            array = pinned_bytes(self._queue, max(SMALLEST_BLOCK, 1 << (size - 1).bit_length()))
        block = core.Block(array.ctypes.data, array.size)
        if len(self._arrays) == core.BLOCKS or sum(kept.size for kept in self._arrays) + array.size > MOST_BYTES:
            block.array = array  # it goes with the call
            return block
        self._table[len(self._arrays)] = block
        self._arrays.append(array)
        listed: core.Block = self._table[len(self._arrays) - 1]
        return listed
