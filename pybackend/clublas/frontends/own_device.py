"""Calls that run on the session's device: on device pointers, or on host arrays."""

import ctypes
from typing import Any

import pyopencl as cl
from numpy.typing import NDArray

from clublas.errors import Failure, Status
from clublas.frontends import protocol
from clublas.frontends.decode import FARTHEST, Operand
from clublas.frontends.protocol import Arrays, Head
from clublas.frontends.routine import Call
from clublas.precision import PRECISIONS
from clublas.runtime import session
from clublas.runtime.addresses import WIDE
from clublas.runtime.lane import Lane
from clublas.runtime.staging import stage, staged_size
from clublas.runtime.transfer import Block, host_array
from clublas.spec.table import Argument, Routine
from clublas.view import View, dense


class DevicePointers:
    @property
    def lane(self) -> Lane:
        return session.current().lane

    def bind(self, operands: list[Operand]) -> list[View]:
        addresses, views = session.current().addresses, []
        for argument, view, span, address, _, _ in operands:
            size = view.precision.size
            buffer, offset = addresses.resolve(argument.name, address, span * size)
            if offset % size:
                cause = (
                    f"{argument.name} is {offset} bytes into its allocation, which is not a whole number of elements"
                )
                raise Failure(Status.MAPPING_ERROR, f"{cause}; multiply offsets by the element size, {size}")
            views.append(view.placed(buffer, offset // size))
        return views

    def small(self, argument: Argument, handle: int, offset: int) -> NDArray[Any]:
        count = int(argument.shape[0].first)
        return (
            host_array(handle, argument.precision.size, count, 1, 1, count).reshape(-1).view(argument.precision.dtype)
        )

    def result(self, routine: Routine) -> View:
        return dense(self.lane, routine.result_precision or PRECISIONS["d"], session.current().result, 1)._replace(
            stride=1
        )

    def complete(self) -> None:
        pass


class HostArrays(DevicePointers):
    def __init__(self, level: int, is_thunking: bool) -> None:
        self._level, self._is_thunking = level, is_thunking
        self._outputs: list[Block] = []

    def bind(self, operands: list[Operand]) -> list[View]:
        for operand in operands:
            self._vet(operand)
        current = session.current()
        largest = max((operand.span * operand.view.precision.size for operand in operands), default=0)
        if current.shares_memory and largest <= current.lane.memory.largest:
            current.mover.wrote_host = True
            return [self._in_place(operand) for operand in operands]
        if self._level == 3:  # these stream through in tiles
            return [operand.view.placed(operand.handle, 0) for operand in operands]
        views = []
        for operand, buffer in zip(operands, current.lane.memory.stage([_size(o) for o in operands]), strict=True):
            view, block = _copy_of(operand, buffer)
            if operand.is_read:
                current.mover.copy(block, upload=True)
            if operand.argument.intent != "in":
                self._outputs.append(block)
            views.append(view)
        return views

    def _vet(self, operand: Operand) -> None:
        argument, address = operand.argument, operand.handle
        if not address or address in WIDE or operand.span > FARTHEST:
            raise Failure(Status.MAPPING_ERROR, f"{argument.name} ({address:#x}) is not a host array of the size given")
        if self._is_thunking and operand.is_read and not address % 8:
            content = ctypes.c_uint64.from_address(address).value
            if content in WIDE and session.current().addresses.find(content):
                cause = f"{argument.name} holds a device pointer, but thunking mode takes host arrays"
                raise Failure(Status.MAPPING_ERROR, f"{cause}; link with `clublas flags --mode device`")

    def _in_place(self, operand: Operand) -> View:
        memory = host_array(operand.handle, 1, operand.span * operand.view.precision.size, 1, 1, 0)[0]
        return operand.view.placed(cl.Buffer(self.lane.programs.context, cl.mem_flags.USE_HOST_PTR, hostbuf=memory), 0)

    def complete(self) -> None:
        if session.active:
            session.active.lane.finish()
            for block in self._outputs:
                session.active.mover.copy(block, upload=False)


def _stored_band(view: View) -> tuple[View, int, int]:
    """A band as it is stored by columns, with the height and the number of the columns that hold any of it."""
    stored = view if view.by_columns and view.offset == view.ku else view.T
    return stored, view.kl + view.ku + 1, min(stored.cols, stored.rows + stored.ku)


def _size(operand: Operand) -> int:
    view, size, storage = operand.view, operand.view.precision.size, operand.argument.storage
    if storage == "full":
        return staged_size(view)
    if storage == "vector":
        return size * (view.rows if view.rs else 1)
    if storage == "packed":
        return size * operand.span
    _, height, cols = _stored_band(view)
    return size * height * cols


def _copy_of(operand: Operand, buffer: cl.Buffer) -> tuple[View, Block]:
    """The view of a packed device copy, and the block that fills it."""
    view, address, size, storage = operand.view, operand.handle, operand.view.precision.size, operand.argument.storage
    if storage == "full":
        return stage(view.placed(address, 0), buffer)
    if storage == "vector":
        host = host_array(address + view.offset * size, size, view.rows if view.rs else 1, 1, view.rs, 0)
        return view._replace(offset=0, rs=int(view.rs != 0), data=buffer), Block(host, buffer, 0, 0)
    if storage == "packed":
        return view.placed(buffer, 0), Block(host_array(address, size, operand.span, 1, 1, 0), buffer, 0, 0)
    stored, height, cols = _stored_band(view)
    host = host_array(address, size, height, cols, 1, stored.cs + 1)
    copy = stored._replace(cs=height - 1, data=buffer)
    return copy if stored is view else copy.T, Block(host, buffer, 0, height * size)


def _answer(current: session.Session, result_size: int, wait: bool) -> bytes:
    lane = current.lane
    if result_size:
        return protocol.success(current.read_result()[:result_size], current.mover.bytes_moved)
    if wait or current.checks:
        lane.finish()
    else:
        lane.queue.flush()
    return protocol.success(moved=current.mover.bytes_moved) if current.mover.bytes_moved else protocol.DONE


def serve(call: Call, head: Head, request: bytes) -> bytes:
    replayer, current = call.replayer, session.active
    if replayer and current and replayer.replay(current.lane, request):
        return _answer(current, call.result_size, head.wait)
    values = call.decoder.values(request)
    on_device = head.arrays < Arrays.THUNKED
    space = DevicePointers() if on_device else HostArrays(call.routine.level, head.arrays == Arrays.THUNKED)
    if not call.decoder.arrays:
        call.run(values, space)
        return protocol.success(flags=0)
    current = session.current()
    if replayer:
        with replayer.recording(current.lane, request, values):
            did_work = call.run(values, space)
    else:
        did_work = call.run(values, space)
    return _answer(current, call.result_size, head.wait) if did_work else protocol.DONE
