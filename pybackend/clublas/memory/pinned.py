"""The blocks of pinned host memory that a stream's results and small host arrays pass through."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clublas.core import library as core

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
        self._arrays: dict[int, NDArray[np.uint8]] = {}  # by place in the table

    @contextmanager
    def taken(self, size: int, finish: Callable[[], None]) -> Iterator[int]:
        """The address of `size` bytes. `finish` waits for queued commands, which may be reading a block."""
        free = [block for block in self._table if block.size >= size and not block.is_taken]
        if free:
            block = max(free, key=lambda block: block.size - block.used >= size)
        else:
            with core.unlocked():
                array = pinned_bytes(self._queue, max(SMALLEST_BLOCK, 1 << (size - 1).bit_length()))
            block = self._listed(array, finish)
        if block is None:  # other threads hold all the room
            yield array.ctypes.data
            finish()
            return
        block.is_taken = True
        try:
            if block.size - block.used < size:
                finish()
                block.used = 0
            block.used += size
            yield block.address + block.used - size
        finally:
            block.is_taken = False

    def _listed(self, array: NDArray[np.uint8], finish: Callable[[], None]) -> Any:
        """Its entry in the table. The smallest idle blocks make room, so a program whose calls grow is still served."""
        while len(self._arrays) == core.BLOCKS or sum(map(len, self._arrays.values())) + array.size > MOST_BYTES:
            idle = [place for place in self._arrays if not self._table[place].is_taken]
            if not idle:
                return None
            place = min(idle, key=lambda place: self._table[place].size)
            self._table[place].is_taken = True
            finish()
            self._table[place] = core.Block()
            del self._arrays[place]
        place = min(set(range(core.BLOCKS)) - set(self._arrays))
        self._table[place], self._arrays[place] = core.Block(array.ctypes.data, array.size), array
        return self._table[place]
