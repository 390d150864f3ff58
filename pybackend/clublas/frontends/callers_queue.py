"""clBLAS and CLBlast calls, which run on the caller's own context, queue and buffers."""

import ctypes
import gc
import struct
import traceback
from functools import cache
from typing import Any

import pyopencl as cl

from clublas import settings
from clublas.errors import Failure, Status
from clublas.frontends import protocol
from clublas.frontends.decode import Operand, host_numbers
from clublas.frontends.replay import planning
from clublas.frontends.routine import Call
from clublas.precision import PRECISIONS
from clublas.runtime.lane import Lane, Launch
from clublas.runtime.programs import Programs
from clublas.spec.table import Argument, Routine
from clublas.view import View, dense

# What follows the routine's own words.
RESULT = struct.Struct("3Q")  # its buffer, byte offset and first index
QUEUEING = struct.Struct("5Q")
LANES_KEPT = CONTEXTS_KEPT = 16

# pyopencl's wheel may bring a loader of its own. Any loader reaches an object's driver through the object itself.
_retain_event = ctypes.CDLL(cl._cl.__file__).clRetainEvent
_programs: dict[tuple[int, int], Programs] = {}
_lanes: dict[int, Lane] = {}


def _recent(kept: dict[Any, Any], key: object, value: Any, most: int) -> None:
    kept.pop(key, None)
    kept[key] = value
    if len(kept) > most:
        del kept[next(iter(kept))]


@cache
def _always_waits() -> bool:
    return settings.switch("CLUBLAS_CHECK")


def _refusal(code: int, what: str) -> Failure:
    return Failure(Status.INVALID_VALUE, what, code=code)


def _lane_for(handle: int) -> Lane:
    """Calls on an out-of-order queue may overlap, so each gets scratch of its own."""
    lane = _lanes.get(handle)
    if lane is None:
        queue = cl.CommandQueue.from_int_ptr(handle)
        key = (queue.context.int_ptr, queue.device.int_ptr)
        programs = _programs.get(key) or Programs(queue.context, queue.device)
        _recent(_programs, key, programs, CONTEXTS_KEPT)
        lane = Lane(programs, queue, settings.memory_limit(), is_borrowed=True)
    if not lane.is_unordered:
        _recent(_lanes, handle, lane, LANES_KEPT)
    return lane


def _checked(lane: Lane, position: int, handle: int, end: int) -> cl.Buffer:
    """The caller's buffer for the argument at `position`, which needs `end` bytes."""
    try:
        buffer = cl.Buffer.from_int_ptr(handle) if handle else None
    except cl.Error:
        buffer = None
    if not isinstance(buffer, cl.Buffer) or buffer.context != lane.programs.context:
        raise Failure(Status.INVALID_VALUE, "not a buffer of the queue's context", position)
    if end > buffer.size:
        raise Failure(Status.INVALID_VALUE, "the buffer is too small", position, short=True)
    return buffer


class CallersBuffers:
    def __init__(self, lane: Lane, result: tuple[int, ...]) -> None:
        self.lane, self._result = lane, result
        self.needs: list[tuple[int, int, int]] = []  # what each of `buffers` was checked for
        self.buffers: list[cl.Buffer] = []

    def _buffer(self, position: int, handle: int, end: int) -> cl.Buffer:
        self.needs.append((position, handle, end))
        self.buffers.append(_checked(self.lane, position, handle, end))
        return self.buffers[-1]

    def bind(self, operands: list[Operand]) -> list[View]:
        return [
            view.placed(self._buffer(argument.position, handle, (offset + span) * view.precision.size), offset)
            for argument, view, span, handle, offset, _ in operands
        ]

    def small(self, argument: Argument, handle: int, offset: int) -> View:
        precision, count = argument.precision, int(argument.shape[0].first)
        if precision.is_double and not self.lane.programs.has_fp64:
            raise Failure(Status.ARCH_MISMATCH, f"{self.lane.programs.name} has no double precision (fp64)")
        buffer = self._buffer(argument.position, handle, (offset + count) * precision.size)
        return dense(self.lane, precision, None, count).placed(buffer, offset)

    def result(self, routine: Routine) -> View:
        handle, start, first_index = self._result
        precision = routine.result_precision or PRECISIONS["s"]
        buffer = self._buffer(len(routine.arguments) + 1, handle, start + precision.size)
        return dense(self.lane, precision, buffer, 1)._replace(offset=start, stride=first_index)

    def complete(self) -> None:
        """Every output is in the caller's buffers already."""

    def give_zero(self, routine: Routine) -> None:
        """The value of a function of no elements, as a negative increment makes some."""
        lane, result = self.lane, self.result(routine)
        zero = bytes(result.precision.size)
        lane.note(cl.enqueue_fill_buffer(lane.queue, result.data, zero, result.offset, len(zero), lane.wait_for))


def _hand_over(event: cl.Event, slot: int) -> None:
    """Stores a reference that the caller owns."""
    _retain_event(ctypes.c_void_p(event.int_ptr))
    ctypes.c_void_p.from_address(slot).value = event.int_ptr


def _run(call: Call, lane: Lane, words: bytes) -> None:
    """Keeps the launches for a repeat of the call, with indices in place of the buffers, which the caller may free."""
    space = CallersBuffers(lane, RESULT.unpack_from(words, call.decoder.words.size))
    with planning(lane, words) as made:
        if not call.run(call.decoder.values(words), space) and call.routine.result:
            space.give_zero(call.routine)
    if made and not call.decoder.is_listed:
        indices = {id(buffer): index for index, buffer in enumerate(space.buffers)}
        launches = [old._replace(buffers=[indices.get(id(b), b) for b in old.buffers]) for old in made]
        lane.memory.replays[words] = space.needs, launches


def _repeat(lane: Lane, needs: list[tuple[int, int, int]], launches: list[Launch]) -> None:
    """A handle may name another buffer by now, so each is checked again."""
    buffers = [_checked(lane, *need) for need in needs]
    for kernel, work_items, group, planned, packed, scalars in launches:
        filled = [buffers[b] if type(b) is int else b for b in planned]
        lane.enqueue(Launch(kernel, work_items, group, filled, packed, scalars))


def _awaited(lane: Lane, count: int, address: int) -> list[cl.Event]:
    handles = host_numbers(address, "uint64", count).tolist() if address else [0]
    if not all(handles):
        raise _refusal(cl.status_code.INVALID_EVENT_WAIT_LIST, "a null event")
    events = [cl.Event.from_int_ptr(handle) for handle in handles]
    if any(event.get_info(cl.event_info.CONTEXT) != lane.programs.context for event in events):
        raise _refusal(cl.status_code.INVALID_CONTEXT, "an event of another context")
    return events


def serve(call: Call, head: protocol.Head, request: bytes) -> bytes:
    words = request[: call.decoder.words.size + RESULT.size]
    queue_count, queues, wait_count, waits, events = QUEUEING.unpack_from(request, len(words))
    if not queue_count:
        raise _refusal(cl.status_code.INVALID_VALUE, "no queue")
    handle = queues and ctypes.c_void_p.from_address(queues).value
    if not handle:
        raise _refusal(cl.status_code.INVALID_COMMAND_QUEUE, "a null queue")
    lane, finishes = _lane_for(handle), _always_waits() or head.wait
    try:
        if wait_count:
            lane.wait_for = _awaited(lane, wait_count, waits)
        if plan := lane.memory.replays.get(words):
            _repeat(lane, *plan)
        else:
            _run(call, lane, words)
        if events or wait_count:
            last = lane.last or cl.enqueue_marker(lane.queue, wait_for=lane.wait_for)
            for index in range(queue_count if events else 0):  # the first queue does all of the work
                _hand_over(last, events + 8 * index)
        lane.queue.flush()
        if finishes:
            lane.finish()
    except Exception as error:
        traceback.clear_frames(error.__traceback__)  # they would hold the caller's buffers until a collection
        raise
    finally:
        lane.wait_for, lane.last = None, None
    return protocol.DONE


def release_contexts() -> None:
    _lanes.clear()
    _programs.clear()
    gc.collect()
