"""Streams on a clBLAS or CLBlast caller's own queue, and the checks on its buffers and events."""

import ctypes
import gc
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from weakref import WeakValueDictionary

import pyopencl as cl

from clublas import settings
from clublas.core import library as core
from clublas.device.device import Device
from clublas.errors import Failure, Status, refusal
from clublas.streams.stream import Stream
from clublas.streams.waiting import wait

STREAMS_KEPT = 16
INVALID_VALUE, INVALID_QUEUE = cl.status_code.INVALID_VALUE, cl.status_code.INVALID_COMMAND_QUEUE

_retain_event = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(core.opencl_function("clRetainEvent"))
_devices: WeakValueDictionary[tuple[int, int], Device] = WeakValueDictionary()  # each lives as long as its streams
_streams: OrderedDict[int, Stream] = OrderedDict()


def stream_on(handle: int) -> Stream:
    if handle not in _streams:
        queue = cl.CommandQueue.from_int_ptr(handle)
        key = (queue.context.int_ptr, queue.device.int_ptr)
        device = _devices[key] = _devices.get(key) or Device(queue.context, queue.device, settings.memory_limit())
        _streams[handle] = Stream(device, queue)
        _streams[handle].open()
        if len(_streams) > STREAMS_KEPT:
            _streams.popitem(last=False)[1].close()
    _streams.move_to_end(handle)
    return _streams[handle]


def release_all() -> None:
    while _streams:
        _streams.popitem()[1].close()
    gc.collect()


def checked_buffer(stream: Stream, position: int, handle: int, end: int) -> cl.Buffer:
    """The caller's buffer for the argument at `position`, which needs `end` bytes."""
    try:
        buffer = cl.Buffer.from_int_ptr(handle) if handle else None
    except cl.Error:
        buffer = None
    if not isinstance(buffer, cl.Buffer) or buffer.context != stream.device.context:
        raise Failure(Status.INVALID_VALUE, "not a buffer of the queue's context", position)
    if end > buffer.size:
        raise Failure(Status.INVALID_VALUE, "the buffer is too small", position, short=True)
    return buffer


def _checked_events(stream: Stream, handles: Sequence[int]) -> list[cl.Event]:
    if not all(handles):
        raise refusal(cl.status_code.INVALID_EVENT_WAIT_LIST, "a null event")
    events = [cl.Event.from_int_ptr(handle) for handle in handles]
    if any(event.get_info(cl.event_info.CONTEXT) != stream.device.context for event in events):
        raise refusal(cl.status_code.INVALID_CONTEXT, "an event of another context")
    return events


@contextmanager
def queueing(stream: Stream, awaited: Sequence[int], slots: Sequence[int], finishes: bool) -> Iterator[None]:
    """Commands in here follow the events `awaited`. Each address in `slots` then gets an event that the caller owns."""
    try:
        stream.wait_for, stream.last = _checked_events(stream, awaited) or None, None
        yield
        if slots or awaited:
            last = stream.last or stream.mark()
            for slot in slots:
                _retain_event(last.int_ptr)
                ctypes.c_void_p.from_address(slot).value = last.int_ptr
        stream.queue.flush()
        end = stream.mark() if finishes else None
    finally:
        stream.wait_for, stream.last = None, None
        if stream.is_unordered:  # its calls may overlap, so each has workspace of its own
            stream.workspace.clear()
    if end:
        wait(end)
