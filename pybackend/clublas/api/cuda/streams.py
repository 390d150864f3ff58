"""The runtime's streams. `handle` has the one that a function names, and else the default stream."""

from ctypes import c_int, c_int64

from clublas.api.cuda.outputs import give, require_flags
from clublas.errors import CudaError, refusal
from clublas.streams import peers
from clublas.streams.handle import Handle

NON_BLOCKING = 1
NOT_CAPTURING = 0


def cudaStreamCreateWithPriority(handle: Handle, pointer: int, flags: int = 0, priority: int = 0) -> None:
    require_flags(flags, NON_BLOCKING)
    give(pointer, c_int64())
    give(pointer, c_int64(peers.create_stream(handle.stream.leader, takes_turns=not flags).key))


cudaStreamCreate = cudaStreamCreateWithFlags = cudaStreamCreateWithPriority


def cudaStreamGetFlags(handle: Handle, _: int, pointer: int) -> None:
    stream = handle.stream
    give(pointer, c_int(0 if stream is stream.leader or stream.shared.takes_turns else NON_BLOCKING))


def cudaStreamGetPriority(handle: Handle, _: int, pointer: int) -> None:
    """The one that was asked for is clamped to the range, which is 0 to 0."""
    give(pointer, c_int(0))


def cudaStreamGetId(handle: Handle, _: int, pointer: int) -> None:
    give(pointer, c_int64(handle.stream.key + 1))


def cudaStreamGetDevice(handle: Handle, _: int, pointer: int) -> None:
    give(pointer, c_int(handle.stream.device.number))


def cudaStreamIsCapturing(handle: Handle, _: int, pointer: int) -> None:
    give(pointer, c_int(NOT_CAPTURING))


def cudaStreamDestroy(handle: Handle, _: int) -> None:
    if handle.stream is handle.stream.leader:
        raise refusal(CudaError.INVALID_RESOURCE_HANDLE, "the default stream cannot be destroyed")
    peers.destroy_stream(handle.stream)
