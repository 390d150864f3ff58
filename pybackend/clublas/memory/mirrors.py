"""A stream's device copies of pinned and managed allocations (see launchers/mirrors.py)."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyopencl as cl

from clublas.core.tables import Entry, Table
from clublas.memory.memory import Memory


class Mirrors:
    """In the table, by the allocation's start: the bytes of cells, after which come their states, and the buffer."""

    def __init__(self, memory: Memory, shared: Any) -> None:
        self._table = Table(shared.mirrors)
        self._buffers: dict[int, cl.Buffer] = {}
        self._keepers = 0
        memory.mirrors.add(self)

    @property
    def size(self) -> int:
        return sum(buffer.size for buffer in self._buffers.values())

    def add(self, start: int, size: int, buffer: cl.Buffer) -> None:
        if self._buffers.setdefault(start, buffer) is buffer:
            self._table.insert(Entry(start, size, buffer.int_ptr))

    def drop(self, start: int) -> None:
        """The stream must have written its cells back."""
        if self._buffers.pop(start, None):
            self._table.discard(start)

    @contextmanager
    def kept(self) -> Iterator[None]:
        """From `clear`, for a plan that names one and has yet to run: other threads go on while its kernels build."""
        self._keepers += 1
        try:
            yield
        finally:
            self._keepers -= 1

    def clear(self) -> None:
        if not self._keepers:
            for start in list(self._buffers):
                self.drop(start)
