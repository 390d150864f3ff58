"""The blocks of pinned host memory that a stream's results and small host arrays pass through."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clublas.core import library as core
from clublas.core.format import structure

SMALLEST_BLOCK = 1 << 20  # bytes; uploads fill a block before the host waits for them
MOST_BYTES = 128 << 20  # unless other threads' calls are using all of them
RETRY_SECONDS = 1e-3  # when those have every place in the table
Block = structure("block")


def pinned_bytes(queue: cl.CommandQueue, size: int) -> NDArray[np.uint8]:
    """Host memory that the device can reach directly. The array keeps its buffer."""
    buffer = cl.Buffer(queue.context, cl.mem_flags.ALLOC_HOST_PTR, size)
    access: Any = cl.map_flags.READ | cl.map_flags.WRITE
    array: NDArray[np.uint8] = cl.enqueue_map_buffer(queue, buffer, access, 0, (size,), np.dtype(np.uint8))[0]
    return array


class Blocks:
    """The core takes them. A call has a block to itself, so threads that wait at once each need one."""

    def __init__(self, queue: cl.CommandQueue, shared: Any) -> None:
        self._queue, self._table = queue, shared.blocks
        self._arrays: dict[int, NDArray[np.uint8]] = {}  # by place in the table

    def provide(self, size: int, finish: Callable[[], None]) -> None:
        """A block of `size` bytes. `finish` waits for queued commands, which may be reading one.

        The smallest idle blocks make room, so a program whose calls grow is still served.
        """
        with core.unlocked():
            array = pinned_bytes(self._queue, max(SMALLEST_BLOCK, 1 << (size - 1).bit_length()))
        while len(self._arrays) == len(self._table) or sum(map(len, self._arrays.values())) + array.size > MOST_BYTES:
            idle = [place for place in self._arrays if not self._table[place].is_taken]
            if not idle:
                break
            place = min(idle, key=lambda place: self._table[place].size)
            self._table[place].is_taken = True
            finish()
            self._table[place] = Block()
            del self._arrays[place]
        if free := set(range(len(self._table))) - set(self._arrays):
            self._table[min(free)], self._arrays[min(free)] = Block(array.ctypes.data, array.size), array
        else:
            with core.unlocked():
                time.sleep(RETRY_SECONDS)
