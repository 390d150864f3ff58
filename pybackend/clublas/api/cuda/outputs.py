"""Values that a function of the runtime hands back through its caller's pointers."""

import ctypes
from typing import Any

from clublas.errors import CudaError, refusal
from clublas.memory.addresses import is_wide


def give(address: int, value: Any) -> None:
    """`value` is of a ctypes type."""
    if not address or is_wide(address):
        raise refusal(CudaError.INVALID_VALUE, f"the pointer for an output ({address:#x}) is not a host address")
    ctypes.memmove(address, ctypes.addressof(value), ctypes.sizeof(value))


def taken(address: int, size: int) -> bytes:
    """The other way: an input that comes by its address."""
    if not address or is_wide(address):
        raise refusal(CudaError.INVALID_VALUE, f"the pointer for an input ({address:#x}) is not a host address")
    return ctypes.string_at(address, size)


def require_flags(flags: int, allowed: int) -> None:
    if flags & ~allowed:
        raise refusal(CudaError.INVALID_VALUE, f"the flags ({flags:#x}) have bits that it does not take")
