"""The runtime's choice of a device, and what it does to a whole one."""

import struct
from ctypes import c_int

from clublas.api import protocol
from clublas.api.cuda import events
from clublas.api.cuda.outputs import give, require_flags
from clublas.api.legacy import helpers
from clublas.api.protocol import Request
from clublas.device import visibility
from clublas.errors import CudaError, refusal
from clublas.memory import host_memory
from clublas.streams import peers
from clublas.streams.handle import Handle

SCHEDULES, DEVICE_FLAGS = 0b111, 0b1001_1111  # all are hints here

_has_chosen = False  # whether the program chooses devices itself


def cudaGetDeviceCount(handle: Handle, pointer: int) -> None:
    give(pointer, c_int())  # which stands if there is none
    give(pointer, c_int(peers.device_count()))


def cudaGetDevice(handle: Handle, pointer: int) -> None:
    give(pointer, c_int(handle.stream.device.number if handle.started else peers.chosen_number()))


def cudaSetDevice(handle: Handle, number: int) -> int:
    """The entry point keeps the key for this thread's later calls."""
    global _has_chosen
    key = peers.default_stream(number).key
    _has_chosen = True
    return key


def first_device(handle: Handle, request: Request) -> bytes:
    """The key for a thread that has set no device: that of the rank's, until the program has chosen one anywhere."""
    visibility.applies = True
    return protocol.success(struct.pack("q", peers.default_stream(0).key if _has_chosen else 0), flags=0)


def cudaSetDeviceFlags(handle: Handle, flags: int) -> None:
    require_flags(flags, DEVICE_FLAGS)
    if (flags & SCHEDULES).bit_count() > 1:
        raise refusal(CudaError.INVALID_VALUE, "the flags name more than one way to schedule")


def cudaDeviceReset(handle: Handle) -> None:
    """Compiled kernels stay."""
    if not handle.started:
        return
    device = handle.stream.device
    peers.finish(peers.streams())
    events.destroy_all(device)
    for stream in peers.streams(device):
        if stream is not stream.leader:
            peers.destroy_stream(stream)
    for allocation in [it for it in host_memory.ranges.live if it.buffer.device is device]:
        host_memory.release(allocation)
    for allocation in list(device.addresses.live):
        helpers.release(handle, allocation.start)
    device.memory.reclaim()
