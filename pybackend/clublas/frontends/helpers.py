"""init, shutdown, alloc, free and the four transfers."""

import struct

import pyopencl as cl

from clublas.errors import Failure, Status
from clublas.frontends import protocol
from clublas.frontends.decode import Values, illegal
from clublas.frontends.protocol import Arrays, Head
from clublas.runtime import session
from clublas.runtime.addresses import NARROW, WIDE, Addresses, Allocation
from clublas.runtime.memory import rounded
from clublas.runtime.transfer import Block, host_array
from clublas.spec.table import Routine


def _require(routine: Routine, values: Values, **least: int) -> None:
    for argument in routine.arguments:
        if argument.name in least and values[argument.name] < least[argument.name]:
            raise illegal(argument, values[argument.name], f"at least {least[argument.name]}")


def init(routine: Routine, values: Values, head: Head) -> bytes:
    session.current()
    return protocol.DONE


def shutdown(routine: Routine, values: Values, head: Head) -> bytes:
    """Allocations and kernels stay, and so does scratch that is cheap to keep: some programs call this often."""
    if session.active is None:
        return protocol.success(flags=0)
    session.active.settle()
    memory = session.active.lane.memory
    if memory.used - memory.allocated > memory.workspace // 4:
        memory.drop_scratch()
    return protocol.DONE


def _backed_buffer(current: session.Session, size: int) -> cl.Buffer:
    """Drivers find memory at a buffer's first use. That use is now, while a failure is still alloc's to report."""
    buffer = current.lane.memory.allocate(size)
    try:
        cl.enqueue_copy(current.mover.side_queue, buffer, bytes(4)).wait()
    except cl.Error as error:
        current.lane.memory.release(buffer)
        message = f"the device has no room for {size} bytes ({error}); free device memory or use smaller arrays"
        raise Failure(Status.ALLOC_FAILED, message) from error
    return buffer


def alloc(routine: Routine, values: Values, head: Head) -> bytes:
    _require(routine, values, n=1, elemsize=1)
    current, size = session.current(), values["n"] * values["elemsize"]
    whole = rounded(size)
    try:
        buffer = _backed_buffer(current, whole)
    except Failure:
        current.settle()  # freed buffers linger until the kernels that use them are done
        current.lane.memory.drop_scratch()
        buffer = _backed_buffer(current, whole)
    try:
        start = current.addresses.place(whole, NARROW if head.arrays == Arrays.NARROW_ADDRESSES else WIDE)
    except Failure:
        current.lane.memory.release(buffer)
        raise
    current.addresses.add(Allocation(start, size, size if current.checks else whole, start + whole, buffer))
    return protocol.success(struct.pack("q", start))


def free(routine: Routine, values: Values, head: Head) -> bytes:
    if values["device"]:
        addresses = session.active.addresses if session.active else Addresses()
        buffer = addresses.remove(values["device"]).buffer
        session.current().lane.memory.release(buffer)
        return protocol.DONE
    return protocol.success(flags=0)


def _transfer(
    routine: Routine, values: Values, rows: int, cols: int, steps: tuple[int, int], lds: tuple[int, int]
) -> bytes:
    """`steps` and `lds` are the host's and the device's. A strided device vector is a matrix of one row."""
    if not rows or not cols:
        return protocol.success(flags=0)
    upload, size = "source" in values, values["elemsize"]
    host_argument = routine["source" if upload else "destination"]
    address = values[host_argument.name]
    if not address:
        raise illegal(host_argument, "null", "a host array")
    current = session.current()
    if steps[1] > 1:
        rows, cols, steps, lds = 1, rows, (1, 1), steps
    buffer, offset = current.addresses.resolve(
        "the device array", values["device"], ((cols - 1) * lds[1] + rows) * size
    )
    if address in WIDE:
        raise Failure(Status.MAPPING_ERROR, "the host array is a device pointer; check the order of the arguments")
    try:
        current.lane.finish()
    except cl.Error as fault:
        raise queued_fault(fault) from fault
    try:
        current.mover.copy(
            Block(host_array(address, size, rows, cols, steps[0], lds[0]), buffer, offset, lds[1] * size), upload
        )
    except cl.Error as error:
        raise Failure(Status.MAPPING_ERROR, f"the copy failed ({error}); run `clublas doctor`") from error
    return protocol.success(moved=current.mover.bytes_moved)


def queued_fault(fault: Exception) -> Failure:
    return Failure(
        Status.EXECUTION_FAILED,
        f"an earlier call failed on the device ({fault}), so its results are undefined; "
        "run with CLUBLAS_CHECK=1 to find which",
    )


def set_vector(routine: Routine, values: Values, head: Head) -> bytes:
    _require(routine, values, n=0, elemsize=1, inchost=1, incdevice=1)
    return _transfer(routine, values, values["n"], 1, (values["inchost"], values["incdevice"]), (0, 0))


def set_matrix(routine: Routine, values: Values, head: Head) -> bytes:
    rows, cols = values["rows"], values["cols"]
    least = max(1, rows) if cols > 1 else 1
    _require(routine, values, rows=0, cols=0, elemsize=1, ldhost=least, lddevice=least)
    return _transfer(routine, values, rows, cols, (1, 1), (values["ldhost"], values["lddevice"]))


get_vector, get_matrix = set_vector, set_matrix
