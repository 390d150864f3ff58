"""The runtime's streams. `handle` has the one that a function names, and else the default stream."""

from ctypes import c_int, c_int64

from clublas.api.cuda.outputs import give, require_flags
from clublas.errors import CudaError, refusal
from clublas.streams import peers
from clublas.streams.handle import Handle

NON_BLOCKING = 1


def cudaStreamCreateWithPriority(handle: Handle, pointer: int, flags: int = 0, priority: int = 0) -> None:
    require_flags(flags, NON_BLOCKING)
    give(pointer, c_int64())
    give(pointer, c_int64(peers.create_stream(handle.stream.leader, takes_turns=not flags).key))


cudaStreamCreate = cudaStreamCreateWithFlags = cudaStreamCreateWithPriority


def cudaStreamGetFlags(handle: Handle, _: int, pointer: int) -> None:
    stream = handle.stream
    give(pointer, c_int(NON_BLOCKING * (stream is not stream.leader and not stream.shared.takes_turns)))


def cudaStreamDestroy(handle: Handle, _: int) -> None:
    if handle.stream is handle.stream.leader:
        raise refusal(CudaError.INVALID_RESOURCE_HANDLE, "the default stream cannot be destroyed")
    peers.destroy_stream(handle.stream)


def cudaStreamQuery(handle: Handle, _: int) -> int:
    return 0 if all(stream.is_idle() for stream in peers.awaited_with(handle.stream)) else CudaError.NOT_READY
