"""The runtime's allocations, on the device and on the host."""

from collections.abc import Callable
from ctypes import c_int64

from clublas.api import allocations
from clublas.api.cuda.outputs import give, promise, require_flags
from clublas.errors import CudaError, refusal
from clublas.integers import rounded
from clublas.launchers import mirrors
from clublas.memory import host_memory
from clublas.memory.addresses import is_wide
from clublas.memory.host_memory import HostAllocation, HostKind
from clublas.plans.plan import Plan
from clublas.streams import peers
from clublas.streams.handle import Handle

SIZE_MAX = (1 << 64) - 1
PITCH_GRAIN = 512  # bytes, as CUDA has it
HOST_ALLOC_FLAGS, HOST_REGISTER_FLAGS = 0b111, 0b1111  # all are hints here
ATTACH_GLOBAL, ATTACH_HOST = 1, 2


def _unsigned(plan: Plan, size: int) -> int:
    if size < 0:
        plan.decline()
        return size & SIZE_MAX
    return size


def _malloc(plan: Plan, pointer: int, size: int) -> None:
    promise(plan, pointer, 8, 0)
    if size:
        promise(plan, pointer, 8, allocations.allocate(plan, _unsigned(plan, size)))


def _malloc_pitch(plan: Plan, pointer: int, pitch: int, width: int, height: int) -> None:
    line = rounded(_unsigned(plan, width), PITCH_GRAIN) if height else 0
    promise(plan, pitch, 8, line)
    _malloc(plan, pointer, line * _unsigned(plan, height))


def _allocate_on_host(handle: Handle, pointer: int, size: int, kind: HostKind) -> None:
    give(pointer, c_int64())
    if size:
        stream = handle.stream
        give(pointer, c_int64(host_memory.allocate(kind, stream.device, stream.queues[-1], size & SIZE_MAX)))


def cudaHostAlloc(handle: Handle, pointer: int, size: int, flags: int = 0) -> None:
    require_flags(flags, HOST_ALLOC_FLAGS)
    _allocate_on_host(handle, pointer, size, HostKind.PINNED)
    if size:
        _host_range(c_int64.from_address(pointer).value).buffer.flags = flags


cudaMallocHost = cudaHostAlloc


def cudaMallocManaged(handle: Handle, pointer: int, size: int, flags: int) -> None:
    if flags not in (ATTACH_GLOBAL, ATTACH_HOST):
        raise refusal(CudaError.INVALID_VALUE, "the flags are neither cudaMemAttachGlobal nor cudaMemAttachHost")
    _allocate_on_host(handle, pointer, size, HostKind.MANAGED)
    mirrors.prepare(Plan(handle), c_int64.from_address(pointer).value, size)


def _release(address: int, kind: HostKind, source: str) -> None:
    found = host_memory.ranges.find(address)
    if not found or found.start != address or found.buffer.kind is not kind:
        raise refusal(
            CudaError.INVALID_VALUE, f"the pointer ({address:#x}) is not the start of a live range from {source}"
        )
    release_host_range(found)


def release_host_range(allocation: HostAllocation) -> None:
    host_memory.release(allocation)
    peers.finish(streams := peers.streams())  # while `allocation` keeps the memory
    for stream in streams:
        stream.mirrors.drop(allocation.start)


def _free(plan: Plan, address: int) -> None:
    if not address:
        _ = plan.stream  # programs call it so to start the device
    elif is_wide(address):
        allocations.free(plan, address)
    else:
        plan.decline()
        _release(address, HostKind.MANAGED, "cudaMalloc or cudaMallocManaged")


def cudaFreeHost(handle: Handle, address: int) -> None:
    if address:
        _release(address, HostKind.PINNED, "cudaMallocHost or cudaHostAlloc")


def cudaHostRegister(handle: Handle, address: int, size: int, flags: int) -> None:
    require_flags(flags, HOST_REGISTER_FLAGS)
    found = host_memory.ranges.find(address, size)
    if address <= 0 or size <= 0 or is_wide(address) or (found and found.buffer.memory is not None):
        raise refusal(CudaError.INVALID_VALUE, "the range is empty, or is not ordinary host memory")
    if found:
        raise refusal(CudaError.HOST_MEMORY_ALREADY_REGISTERED, "some of the range is registered already")
    host_memory.register(handle.stream.device, address, size)
    _host_range(address).buffer.flags = flags


def cudaHostUnregister(handle: Handle, address: int) -> None:
    if address and not host_memory.ranges.find(address):
        raise refusal(CudaError.HOST_MEMORY_NOT_REGISTERED, f"the pointer ({address:#x}) is not registered")
    _release(address, HostKind.REGISTERED, "cudaHostRegister")


def _host_range(address: int) -> HostAllocation:
    if found := host_memory.ranges.find(address):
        return found
    raise refusal(CudaError.INVALID_VALUE, f"the pointer ({address:#x}) is not pinned, managed or registered")


def cudaHostGetDevicePointer(handle: Handle, pointer: int, address: int, flags: int) -> None:
    require_flags(flags, 0)
    _host_range(address)
    give(pointer, c_int64(address))


def cudaMemGetInfo(handle: Handle, free: int, total: int) -> None:
    memory = handle.stream.device.memory
    for pointer, size in ((free, max(0, memory.limit - memory.reserved - memory.allocated)), (total, memory.limit)):
        if pointer:
            give(pointer, c_int64(size))


PLANNERS: dict[str, Callable[..., None]] = {"cudaMalloc": _malloc, "cudaMallocPitch": _malloc_pitch, "cudaFree": _free}
