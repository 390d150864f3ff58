"""The runtime's events."""

from ctypes import c_float, c_int64
from dataclasses import dataclass
from typing import Any

from clublas.api.cuda.outputs import give, require_flags
from clublas.device.device import Device
from clublas.errors import CudaError, refusal
from clublas.streams import peers
from clublas.streams.handle import Handle
from clublas.streams.waiting import has_passed, wait

BLOCKING_SYNC, DISABLE_TIMING, INTERPROCESS = 1, 2, 4
WAIT_EXTERNAL = 1  # matters only to graphs


@dataclass
class Event:
    device: Device
    is_timed: bool
    marker: Any = None  # from its latest recording


_events: dict[int, Event] = {}


def _event(key: int) -> Event:
    if key not in _events:
        raise refusal(CudaError.INVALID_RESOURCE_HANDLE, f"the event ({key:#x}) was destroyed, or is none")
    return _events[key]


def destroy_all(device: Device) -> None:
    for key in [key for key, event in _events.items() if event.device is device]:
        del _events[key]


def cudaEventCreateWithFlags(handle: Handle, pointer: int, flags: int = 0) -> None:
    require_flags(flags, BLOCKING_SYNC | DISABLE_TIMING | INTERPROCESS * bool(flags & DISABLE_TIMING))
    event = Event(handle.stream.device, not flags & DISABLE_TIMING)
    give(pointer, c_int64(key := next(peers.keys)))
    _events[key] = event


cudaEventCreate = cudaEventCreateWithFlags


def cudaEventDestroy(handle: Handle, key: int) -> None:
    _event(key)
    del _events[key]


def cudaEventRecord(handle: Handle, key: int, _: int) -> None:
    event, stream = _event(key), handle.stream
    if event.device is not stream.device:
        raise refusal(CudaError.INVALID_RESOURCE_HANDLE, "the event and the stream belong to different devices")
    if event.is_timed:
        stream.start_timing()
    stream.take_turn()
    event.marker = stream.mark()


def cudaStreamWaitEvent(handle: Handle, _: int, key: int, flags: int) -> None:
    require_flags(flags, WAIT_EXTERNAL)
    if marker := _event(key).marker:
        handle.stream.take_turn()
        handle.stream.follow(marker)


def cudaEventSynchronize(handle: Handle, key: int) -> None:
    if marker := _event(key).marker:
        wait(marker)


def cudaEventQuery(handle: Handle, key: int) -> int:
    marker = _event(key).marker
    return 0 if not marker or has_passed(marker) else CudaError.NOT_READY


def cudaEventElapsedTime(handle: Handle, pointer: int, start_key: int, end_key: int) -> int:
    give(pointer, c_float())
    start, end = _event(start_key), _event(end_key)
    markers = [event.marker for event in (start, end) if event.marker and event.is_timed]
    if len(markers) < 2 or start.device is not end.device:
        raise refusal(
            CudaError.INVALID_RESOURCE_HANDLE, "both events must have been recorded, with timing, on one device"
        )
    if not all(map(has_passed, markers)):
        return CudaError.NOT_READY
    give(pointer, c_float((markers[1].profile.end - markers[0].profile.end) / 1e6))
    return 0
