"""The devices that a program may use, numbered as CUDA numbers them, and their streams by key."""

from ctypes import c_int64
from itertools import count

import pyopencl as cl

from clublas.device.device import Device
from clublas.errors import CudaError, refusal
from clublas.streams.handle import Handle, legacy
from clublas.streams.opening import listed, open_device
from clublas.streams.stream import Stream
from clublas.streams.waiting import is_over, wait

keys = count(0x1000, 16)  # of streams; CUDA gives the smallest numbers meanings of their own
MOST_RETIRING = 64

_handles = {0: legacy}
_retiring: list[tuple[Stream, cl.Event]] = []  # destroyed, with the end of each one's work
non_blocking = c_int64()  # how many streams take no turns with their default one; plans read it
taking_turns = c_int64()  # and how many do, with those that are retiring


def device_count() -> int:
    return len(listed()[0])


def chosen_number() -> int:
    return listed()[1]


def peer(number: int) -> cl.Device:
    if not 0 <= number < device_count():
        raise refusal(CudaError.INVALID_DEVICE, f"there is no device {number}; the last is {device_count() - 1}")
    return listed()[0][number]


def handle_of(key: int) -> Handle:
    if key not in _handles:
        raise refusal(CudaError.INVALID_RESOURCE_HANDLE, f"the stream ({key:#x}) was destroyed, or is none")
    return _handles[key]


def streams(device: Device | None = None) -> list[Stream]:
    """Those that may have work, on one device or on all."""
    every = [*(handle.started for handle in _handles.values()), *(stream for stream, _ in _retiring)]
    return [it for it in every if it and device in (None, it.device)]


def _keep(stream: Stream) -> Stream:
    _handles[stream.key] = Handle(stream)
    return stream


def default_stream(number: int) -> Stream:
    """Opens the device if need be."""
    peer(number)
    if number == chosen_number():
        return legacy.stream
    known = (stream.leader for stream in streams() if stream.device.number == number)
    return next(known, None) or _keep(open_device(number, next(keys)))


def owner_of(address: int) -> Stream | None:
    """The default stream of the device that has an allocation there."""
    return next(
        (stream for stream in streams() if stream.leader is stream and stream.device.addresses.find(address)), None
    )


def create_stream(leader: Stream, takes_turns: bool) -> Stream:
    _let_go()
    stream = Stream(leader.device, key=next(keys), leader=leader)
    stream.shared.takes_turns, leader.device.is_watched.value = takes_turns, True
    if not leader.is_known_idle:  # it may still be using memory that is in the pool
        cl.enqueue_barrier(stream.queue, [leader.mark()])
    stream.open()
    (taking_turns if takes_turns else non_blocking).value += 1
    return _keep(stream)


def destroy_stream(stream: Stream) -> None:
    """It lasts until its work is done, since that may be reading its pinned memory."""
    if _handles.pop(stream.key, None):
        non_blocking.value -= not stream.shared.takes_turns
    stream.close()
    _retiring.append((stream, stream.mark()))
    if len(_retiring) > MOST_RETIRING:
        wait(_retiring[0][1])
    _let_go()


def _let_go() -> None:
    _retiring[:] = [(stream, end) for stream, end in _retiring if not is_over(end)]
    taking_turns.value = sum(stream.shared.takes_turns for stream in streams())


def awaited_with(stream: Stream) -> list[Stream]:
    """To wait for a default stream is to wait for those that take turns with it too."""
    return [it for it in streams(stream.device) if it is stream or (it.leader is stream and it.shared.takes_turns)]


def finish(these: list[Stream]) -> None:
    for event in [stream.mark() for stream in these]:
        wait(event)
    for stream in these:
        stream.note_progress()


def report_skipped_work() -> None:
    """At exit: what kernels have left for a wait that never came."""
    for stream in streams():
        if stream is stream.leader and len(set(stream.device.complaint.tolist())) > 1:
            stream.finish()
