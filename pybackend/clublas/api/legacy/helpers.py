"""init, shutdown, alloc, free and the four transfers."""

import struct
from collections.abc import Sequence
from functools import partial

from clublas.api import allocations, protocol
from clublas.api.cuda import copies
from clublas.api.cuda.operands import is_in_host_range
from clublas.api.decode import Decoder, Values, illegal
from clublas.api.device_pointers import resolve
from clublas.api.perform import perform
from clublas.api.protocol import Arrays, Request
from clublas.errors import Failure, Status
from clublas.integers import greater, rounded
from clublas.launchers.transfers import transfer
from clublas.memory import host_memory
from clublas.memory.addresses import Addresses, Allocation, is_wide
from clublas.memory.memory import GRAIN
from clublas.plans.plan import Plan
from clublas.memory.host_cells import Cells
from clublas.spec.table import Routine
from clublas.streams import peers
from clublas.streams.handle import Handle
from clublas.streams.stream import Stream

TRANSFERS = ("set_vector", "get_vector", "set_matrix", "get_matrix")


def _require(routine: Routine, values: Values, **least: int) -> None:
    for argument in routine.arguments:
        if argument.name in least and values[argument.name] < least[argument.name]:
            raise illegal(argument, values[argument.name], f"at least {least[argument.name]}")


def init(decoder: Decoder, handle: Handle, request: Request) -> bytes:
    def start(plan: Plan, words: Sequence[int]) -> None:
        _ = plan.stream

    return perform(handle, request, start)


def shutdown(decoder: Decoder, handle: Handle, request: Request) -> bytes:
    """Allocations and kernels stay, and so does spare memory that is cheap to keep: some programs call this often."""
    if handle.started is None:
        return protocol.success(flags=0)
    handle.stream.settle()
    memory = handle.stream.device.memory
    if memory.spare > memory.workspace // 4:
        memory.reclaim()
    return protocol.DONE


def alloc(decoder: Decoder, handle: Handle, request: Request) -> bytes:
    def plan_alloc(plan: Plan, words: Sequence[int]) -> None:
        values = decoder.values(words)
        _require(decoder.routine, values, n=1, elemsize=1)
        is_narrow = decoder.head.arrays == Arrays.NARROW_ADDRESSES
        plan.result = allocations.allocate(plan, values["n"] * values["elemsize"], is_narrow), 0

    return perform(handle, request, plan_alloc)


def free(decoder: Decoder, handle: Handle, request: Request) -> bytes:
    def plan_free(plan: Plan, words: Sequence[int]) -> None:
        if address := decoder.values(words)["device"]:
            allocations.free(plan, address)

    return perform(handle, request, plan_free)


def _shape(routine: Routine, values: Values) -> tuple[int, int, int, int]:
    """Rows, columns, and the host's and the device's leading dimensions. A strided vector is a matrix of one row."""
    if "rows" in values:
        rows, cols = values["rows"], values["cols"]
        least = greater(1, rows) if cols > 1 else 1
        _require(routine, values, rows=0, cols=0, elemsize=1, ldhost=least, lddevice=least)
        return rows, cols, values["ldhost"], values["lddevice"]
    _require(routine, values, n=0, elemsize=1, inchost=1, incdevice=1)
    n, steps = values["n"], (values["inchost"], values["incdevice"])
    return (n, 1, n, n) if steps == (1, 1) else (1, n, *steps)


def _plan_transfer(decoder: Decoder, plan: Plan, words: Sequence[int]) -> None:
    routine, values = decoder.routine, decoder.values(words)
    rows, cols, host_ld, device_ld = _shape(routine, values)
    if not rows or not cols:
        return
    upload, size = "source" in values, values["elemsize"]
    host_argument = routine["source" if upload else "destination"]
    address = values[host_argument.name]
    if not address:
        raise illegal(host_argument, "null", "a host array")
    if decoder.head.arrays == Arrays.ADDRESSES and is_in_host_range(plan, values["device"]):
        ends = copies.End(values["device"], device_ld * size), copies.End(address, host_ld * size)
        copies.copy(plan, *(ends if upload else (ends[1], ends[0])), copies.Shape(size, rows, cols))
        return
    buffer, offset = resolve(plan, "the device array", values["device"], ((cols - 1) * device_ld + rows) * size)
    if is_wide(address):
        raise Failure(Status.MAPPING_ERROR, "the host array is a device pointer; check the order of the arguments")
    transfer(plan, Cells.whole(address, host_ld * size, size, rows, cols), buffer, offset, device_ld * size, upload)


def set_vector(decoder: Decoder, handle: Handle, request: Request) -> bytes:
    return perform(handle, request, partial(_plan_transfer, decoder))


get_vector = set_matrix = get_matrix = set_vector
