"""Values that a function of the runtime hands back through its caller's pointers."""

import ctypes
from typing import Any

from clublas.core.commands import Store
from clublas.errors import CudaError, refusal
from clublas.memory.addresses import is_wide
from clublas.plans.plan import Plan
from clublas.plans.symbolic import value_of


def _require_on_host(address: int) -> None:
    if not address or is_wide(address):
        raise refusal(CudaError.INVALID_VALUE, f"the pointer for an output ({address:#x}) is not a host address")


def give(address: int, value: Any) -> None:
    """`value` is of a ctypes type."""
    _require_on_host(address)
    ctypes.memmove(address, ctypes.addressof(value), ctypes.sizeof(value))


def promise(plan: Plan, address: int, size: int, value: int) -> None:
    """The same when the plan runs. Should it never, the output is zero."""
    _require_on_host(address)
    ctypes.memset(value_of(address), 0, size)
    plan.commands.append(Store(address, size, value))


def taken(address: int, size: int) -> bytes:
    """The other way: an input that comes by its address."""
    if not address or is_wide(address):
        raise refusal(CudaError.INVALID_VALUE, f"the pointer for an input ({address:#x}) is not a host address")
    return ctypes.string_at(address, size)


def require_flags(flags: int, allowed: int) -> None:
    if flags & ~allowed:
        raise refusal(CudaError.INVALID_VALUE, f"the flags ({flags:#x}) have bits that it does not take")
