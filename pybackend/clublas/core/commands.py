"""What a plan tells a stream to do. fortran_iface/core/plan.h describes each, as the core sees it.

A buffer is an OpenCL buffer, a Slot, or None. With None, a kernel's offset can be an address in mapped host memory.
"""

import ctypes
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

LIST_BUFFERS = 8


class Kind(IntEnum):
    LAUNCH = 0
    APPEND = 1
    WRITE = 2
    READ = 3
    COPY = 4
    ON_QUEUE = 5
    FOLLOW = 6
    WAIT = 7
    REPLY = 8
    STORE = 9


class OneGroup(IntEnum):
    """Whether a list with this entry runs as a single work-group."""

    NEVER = 0
    IF_NEEDED = 1
    ALWAYS = 2


@dataclass(slots=True, eq=False)
class Kernel:
    handle: Any
    name: str
    threads: int
    recipe: Any = None  # the precision and variables that its template was given
    grids_run: set[bool] = field(default_factory=set)  # see Device.grid_class

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Slot:
    """A buffer of the stream's workspace."""

    index: int


class Launch(NamedTuple):
    kernel: Kernel
    groups: int
    buffers: Sequence[Any]
    words: Sequence[int]


class Vector(NamedTuple):
    buffer: Any
    offset: int
    step: int
    is_written: bool


class Append(NamedTuple):
    """An entry for a list kernel. The core may send many in one launch."""

    kernel: Kernel
    capacity: int  # of the kernel, in words
    groups: int
    one_group: OneGroup
    n: int
    vectors: Sequence[Vector]
    words: Sequence[int]

    def alone(self) -> Launch:
        buffers = [vector.buffer for vector in self.vectors]
        places = [word for index, vector in enumerate(self.vectors) for word in (index, vector.offset, vector.step)]
        words = [1, *self.words, self.n, *places]
        padding = [0] * (1 + self.capacity - len(words))
        return Launch(self.kernel, self.groups, buffers + [None] * (LIST_BUFFERS - len(buffers)), words + padding)


class Transfer(NamedTuple):
    """Between `height` lines of a buffer and the same lines in pinned memory. All else counts bytes."""

    is_upload: bool
    buffer: Any
    offset: int
    pitch: int
    width: int
    height: int
    host: int
    host_pitch: int = 0  # if the lines are not packed there
    outlives_call: bool = False  # the memory is the program's, which keeps it until the stream is done


class Copy(NamedTuple):
    """Between host arrays of `size`-byte elements: the cells (i, j) with -ku <= i - j <= kl. Pitches count bytes."""

    to: int
    to_pitch: int
    source: int
    source_pitch: int
    size: int
    rows: int
    cols: int
    kl: int
    ku: int


class Store(NamedTuple):
    """The low `size` bytes of `value`, to the host."""

    address: int
    size: int
    value: int

    def run(self) -> None:
        ctypes.memmove(self.address, struct.pack("q", self.value), self.size)


class OnQueue(NamedTuple):
    queue: int


class Follow(NamedTuple):
    """Later commands wait for what the other queue holds now."""

    queue: int


class Wait(NamedTuple):
    """For all that is queued. `flag` is 0, or the address of a word that the last kernel sets."""

    flag: int = 0


Command = Launch | Append | Transfer | Copy | Store | OnQueue | Follow | Wait
