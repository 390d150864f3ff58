"""The request and reply of fortran_iface/call.h, as bytes."""

import struct
from enum import IntEnum
from typing import NamedTuple

from clublas.errors import Failure, Status

HEAD = struct.Struct("2iq32s")  # arrays, layout, options, routine
_REPLY = struct.Struct("4iq16s")  # status, flags, argument, OpenCL status, bytes moved, result; then the message
MESSAGE_BYTES = 727
DRIVER_LOADED, OUTPUT_TOUCHED, MEMORY_SHORT, REENTERED, NOT_COMPILED = 1, 2, 4, 8, 16
MUST_FINISH, PLAN_WANTED, EXITING, COMPILER_GONE, ONLY_IF_COMPILED, MAY_WAIT = 1, 2, 4, 8, 16, 64


class Arrays(IntEnum):
    """What an array argument is."""

    ADDRESSES = 0
    NARROW_ADDRESSES = 1
    THUNKED = 2
    HOST = 3
    BUFFERS = 4
    CUDA_POINTERS = 5


class Head(NamedTuple):
    arrays: Arrays
    layout: str  # C for column-major, R for row-major; anything else is illegal
    routine: str


class Request(NamedTuple):
    raw: bytes
    options: int
    words: list[int]  # signed
    first_argument: int  # the context comes before it

    @staticmethod
    def parse(raw: bytes) -> "Request":
        _, _, options, _ = HEAD.unpack_from(raw)
        words = memoryview(raw)[HEAD.size :].cast("q").tolist()
        return Request(raw, options, words, 1 + words[0] if words else 0)

    @property
    def stream_key(self) -> int:
        return self.words[1] if self.first_argument > 1 else 0

    @property
    def arguments(self) -> list[int]:
        return self.words[self.first_argument :]


def success(result: bytes = b"", moved: int = 0, flags: int = DRIVER_LOADED) -> bytes:
    return _REPLY.pack(0, flags, 0, 0, moved, result)


def failure(error: Failure, remark: str = "", is_too_late: bool = False) -> bytes:
    flags = MEMORY_SHORT if error.short else 0
    if error.touched:
        flags |= OUTPUT_TOUCHED
    elif is_too_late:
        flags |= REENTERED
    message = f"{error}{remark}".encode(errors="replace")[:MESSAGE_BYTES]
    return _REPLY.pack(error.status, flags, error.argument, error.code, 0, b"") + message + b"\0"


def flagged(reply: bytes, flag: int) -> bytes:
    status, flags, *rest = _REPLY.unpack_from(reply)
    return _REPLY.pack(status, flags | flag, *rest) + reply[_REPLY.size :]


DONE = success()
LACKS_KERNELS = flagged(failure(Failure(Status.NOT_INITIALIZED, "not compiled")), NOT_COMPILED | DRIVER_LOADED)
