"""The runtime's choice of a device, and what it does to a whole one."""

import struct
from ctypes import c_int, sizeof

from clublas.api import allocations, protocol
from clublas.api.cuda import events, hints, memory, properties
from clublas.api.cuda.outputs import give, require_flags, taken
from clublas.api.perform import at_once
from clublas.api.protocol import Request
from clublas.device import visibility
from clublas.errors import CudaError, refusal
from clublas.memory import host_memory
from clublas.streams import peers
from clublas.streams.handle import Handle

SCHEDULES, DEVICE_FLAGS = 0b111, 0b1001_1111  # all are hints here
MAP_HOST = 0b1000  # which is always on
FLAGS_ARE_VALID = 1

_first: int | None = None  # the device that new threads start on, once the program chooses devices itself


def cudaGetDeviceCount(handle: Handle, pointer: int) -> None:
    give(pointer, c_int())  # which stands if there is none
    give(pointer, c_int(peers.device_count()))


def cudaGetDevice(handle: Handle, pointer: int) -> None:
    give(pointer, c_int(hints.device_number(handle)))


def cudaSetDevice(handle: Handle, number: int) -> int:
    """The entry point keeps the key for this thread's later calls."""
    global _first
    key = peers.default_stream(number).key
    _first = _first or 0
    return key


def _first_listed(pointer: int, count: int) -> int:
    if not 0 < count <= peers.device_count():
        raise refusal(CudaError.INVALID_VALUE, f"the count ({count}) is not from 1 to {peers.device_count()}")
    numbers: tuple[int, ...] = struct.unpack(f"{count}i", taken(pointer, count * sizeof(c_int)))
    for number in numbers:
        peers.peer(number)
    return numbers[0]


def cudaSetValidDevices(handle: Handle, pointer: int, count: int) -> None:
    global _first
    _first = _first_listed(pointer, count) if count else 0


def cublasXtDeviceSelect(handle: Handle, count: int, pointer: int) -> int:
    return peers.default_stream(_first_listed(pointer, count)).key


def cudaChooseDevice(handle: Handle, pointer: int, wanted: int, version: int) -> None:
    give(pointer, c_int(properties.closest_device(wanted, version)))


def first_device(handle: Handle, request: Request) -> bytes:
    """The key for a thread that has set no device: that of the rank's, until the program has chosen one anywhere."""
    visibility.applies = True
    return protocol.success(struct.pack("q", 0 if _first is None else peers.default_stream(_first).key), flags=0)


def _set_flags(number: int, flags: int) -> None:
    require_flags(flags, DEVICE_FLAGS)
    if (flags & SCHEDULES).bit_count() > 1:
        raise refusal(CudaError.INVALID_VALUE, "the flags name more than one way to schedule")
    hints.kept_for(number)["flags"] = flags


def cudaSetDeviceFlags(handle: Handle, flags: int) -> None:
    _set_flags(hints.device_number(handle), flags)


def cudaGetDeviceFlags(handle: Handle, pointer: int) -> None:
    give(pointer, c_int(hints.kept_for(hints.device_number(handle)).get("flags", 0) | MAP_HOST))


def cudaInitDevice(handle: Handle, number: int, device_flags: int, flags: int) -> None:
    require_flags(flags, FLAGS_ARE_VALID)
    peers.default_stream(number)
    if flags:
        _set_flags(number, device_flags)


def cudaDeviceReset(handle: Handle) -> None:
    """Compiled kernels stay."""
    hints.kept_for(hints.device_number(handle)).clear()
    if not handle.started:
        return
    device = handle.stream.device
    peers.finish(peers.streams())
    events.destroy_all(device)
    for stream in peers.streams(device):
        if stream is not stream.leader and stream.shared.is_listed:
            peers.destroy_stream(stream)
    for allocation in [it for it in host_memory.ranges.live if it.buffer.device is device]:
        memory.release_host_range(allocation)
    for live in device.addresses.live:
        with at_once(handle.stream) as plan:
            allocations.free(plan, live.start)
    device.memory.reclaim()
