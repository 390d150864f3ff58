"""What can go wrong, in the terms that callers see."""

from enum import IntEnum


class Status(IntEnum):
    """cuBLAS's statuses."""

    SUCCESS = 0
    NOT_INITIALIZED = 1
    ALLOC_FAILED = 3
    INVALID_VALUE = 7
    ARCH_MISMATCH = 8
    MAPPING_ERROR = 11
    EXECUTION_FAILED = 13
    INTERNAL_ERROR = 14
    NOT_SUPPORTED = 15


class CudaError(IntEnum):
    """Those of the CUDA runtime that the backend gives."""

    INVALID_VALUE = 1
    INVALID_PITCH_VALUE = 12
    INVALID_MEMCPY_DIRECTION = 21
    INVALID_DEVICE = 101
    PEER_ACCESS_UNSUPPORTED = 217
    INVALID_RESOURCE_HANDLE = 400
    NOT_READY = 600
    ILLEGAL_ADDRESS = 700
    PEER_ACCESS_NOT_ENABLED = 705
    HOST_MEMORY_ALREADY_REGISTERED = 712
    HOST_MEMORY_NOT_REGISTERED = 713


class Failure(Exception):
    """A call cannot be carried out. The message names the cause and the remedy.

    `argument` is the position of the argument at fault; `short` says that its memory is too small.
    `code` is an OpenCL status or a CudaError, for the interfaces that return those.
    `touched` says that a host array may have changed.
    """

    touched = False

    def __init__(self, status: Status, message: str, argument: int = 0, short: bool = False, code: int = 0) -> None:
        super().__init__(message)
        self.status, self.argument, self.short, self.code = status, argument, short, code


class SetupError(Failure):
    """Something is missing from the machine, or a setting cannot be read."""

    def __init__(self, message: str) -> None:
        super().__init__(Status.NOT_INITIALIZED, message)


def refusal(code: int, message: str) -> Failure:
    """Of an illegal argument, by an interface that has its own codes."""
    return Failure(Status.INVALID_VALUE, message, code=code)
