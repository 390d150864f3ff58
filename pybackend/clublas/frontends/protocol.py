"""The request and reply of fortran_iface/call.h, as bytes. Libraries from earlier releases keep sending these."""

import struct
from enum import IntEnum
from typing import NamedTuple

from clublas.errors import Failure

PROTOCOL = 1
HEAD = struct.Struct("4i32s")  # protocol, arrays, layout, wait, routine
_REPLY = struct.Struct("4iq16s")  # status, flags, argument, OpenCL status, bytes moved, result; then the message
MESSAGE_BYTES = 727
DRIVER_LOADED, OUTPUT_TOUCHED, MEMORY_SHORT = 1, 2, 4


class Arrays(IntEnum):
    """What an array argument is."""

    ADDRESSES = 0
    NARROW_ADDRESSES = 1
    THUNKED = 2
    HOST = 3
    BUFFERS = 4


class Head(NamedTuple):
    arrays: Arrays
    layout: str  # C for column-major, R for row-major; anything else is illegal
    wait: bool
    routine: str


def success(result: bytes = b"", moved: int = 0, flags: int = DRIVER_LOADED) -> bytes:
    return _REPLY.pack(0, flags, 0, 0, moved, result)


def failure(error: Failure, touched: bool) -> bytes:
    flags = OUTPUT_TOUCHED * touched | MEMORY_SHORT * error.short
    message = str(error).encode(errors="replace")[:MESSAGE_BYTES]
    return _REPLY.pack(error.status, flags, error.argument, error.code, 0, b"") + message + b"\0"


DONE = success()
