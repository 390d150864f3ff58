"""Host memory that a program has had pinned, managed or registered. Routines take it in place of device memory."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import pyopencl as cl

from clublas.core import library as core
from clublas.errors import Failure, Status
from clublas.integers import rounded
from clublas.memory.addresses import Allocation, Ranges
from clublas.memory.memory import GRAIN
from clublas.memory.pinned import pinned_bytes


class HostKind(Enum):
    PINNED = "pinned"
    MANAGED = "managed"  # pinned too
    REGISTERED = "registered"  # OpenCL cannot pin it


@dataclass
class HostRange:
    """What an Allocation of host memory has for a buffer."""

    kind: HostKind
    flags: int = field(default=0, kw_only=True)  # that the program gave
    device: Any  # that was current when it was made
    memory: Any = None
    int_ptr = 0


ranges, pinned = Ranges(), Ranges()  # all of it, and the part that a device copies directly


def allocate(kind: HostKind, device: Any, queue: cl.CommandQueue, size: int) -> int:
    try:
        with core.unlocked():
            memory = pinned_bytes(queue, size + GRAIN)
    except (cl.Error, OverflowError, TypeError) as error:  # the last two for a size past 64 bits
        raise Failure(Status.ALLOC_FAILED, f"the driver cannot pin {size} bytes ({error}); use less") from error
    start = rounded(memory.ctypes.data, GRAIN)
    allocation = Allocation(start, size, size, start + size, HostRange(kind, device, memory))
    ranges.add(allocation)
    pinned.add(allocation)
    return start


def register(device: Any, start: int, size: int) -> None:
    ranges.add(Allocation(start, size, size, start + size, HostRange(HostKind.REGISTERED, device)))


def release(allocation: Allocation) -> None:
    """No queued command may still use it."""
    ranges.drop(allocation)
    if allocation.buffer.kind is not HostKind.REGISTERED:
        pinned.drop(allocation)
