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


class Failure(Exception):
    """A call cannot be carried out. The message names the cause and the remedy.

    `argument` is the position of the argument at fault; `short` says that its memory is too small.
    `code` is an OpenCL status, for the interfaces that return those. `touched` says that a host array may have changed.
    """

    touched = False

    def __init__(self, status: Status, message: str, argument: int = 0, short: bool = False, code: int = 0) -> None:
        super().__init__(message)
        self.status, self.argument, self.short, self.code = status, argument, short, code


class SetupError(Failure):
    """Something is missing from the machine, or a setting cannot be read."""

    def __init__(self, message: str) -> None:
        super().__init__(Status.NOT_INITIALIZED, message)
