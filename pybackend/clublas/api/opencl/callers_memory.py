"""Creates, copies and fills a clBLAS caller's buffers. The commands are queued, and nothing waits."""

import ctypes
from ctypes import CFUNCTYPE, c_int, c_size_t, c_uint32, c_void_p
from typing import Any, NamedTuple

import pyopencl as cl

from clublas.core import library as core
from clublas.core.format import Kind
from clublas.core.faults import Fault
from clublas.errors import refusal
from clublas.streams.stream import Stream

FILL_SCRATCH_BYTES = 16 << 20  # little to a device, yet each copy outlasts the cost of queueing it
Triple = c_size_t * 3
# pyopencl's own transfers wait when their event is dropped, and these must outlive the call.
_BEFORE, _AFTER = (c_int, c_void_p, c_void_p, c_uint32), (c_void_p, c_uint32, c_void_p, c_void_p)
_LINEAR = CFUNCTYPE(*_BEFORE, c_size_t, c_size_t, *_AFTER)
_RECTANGLE = CFUNCTYPE(*_BEFORE, *[c_void_p] * 3, *[c_size_t] * 4, *_AFTER)
_retain = CFUNCTYPE(c_int, c_void_p)(core.opencl_function("clRetainMemObject"))


class Lines(NamedTuple):
    """`height` runs of `width` bytes, each `pitch` bytes after the last, in a buffer or in the host's address space."""

    start: int
    pitch: int
    width: int
    height: int

    @property
    def end(self) -> int:
        return self.start + (self.height - 1) * self.pitch + self.width

    @property
    def origin(self) -> tuple[int, int]:
        """Within the pitch, or drivers misjudge whether two blocks of one buffer overlap."""
        return self.start % self.pitch, self.start // self.pitch

    @property
    def is_one_run(self) -> bool:
        return self.height == 1 or self.pitch == self.width

    @property
    def last_apart(self) -> tuple["Lines", "Lines"]:
        return self._replace(height=self.height - 1), self._replace(start=self.end - self.width, height=1)


def overhangs(buffer: cl.Buffer, pitch: int, height: int) -> bool:
    """See split_last_line in fortran_iface/core/stage.h."""
    return bool(height > 1 and pitch * height > buffer.size)


def new_buffer(context: int, size: int) -> cl.Buffer:
    if not context:
        raise refusal(cl.status_code.INVALID_CONTEXT, "a null context")
    if not size:
        raise refusal(cl.status_code.INVALID_BUFFER_SIZE, "an empty matrix")
    return cl.Buffer(cl.Context.from_int_ptr(context), cl.mem_flags.READ_WRITE, size)


def hand_over(buffer: cl.Buffer) -> int:
    """A reference that the caller owns."""
    _retain(buffer.int_ptr)
    return buffer.int_ptr


def transfer(stream: Stream, buffer: cl.Buffer, there: Lines, on_host: Lines, is_upload: bool) -> None:
    if overhangs(buffer, there.pitch, there.height):
        for one, other in zip(there.last_apart, on_host.last_apart, strict=True):
            transfer(stream, buffer, one, other, is_upload)
        return
    name = "clEnqueueWriteBuffer" if is_upload else "clEnqueueReadBuffer"
    place: tuple[object, ...]
    if there.is_one_run and on_host.is_one_run:
        enqueue, place = _LINEAR(core.opencl_function(name)), (there.start, there.end - there.start)
    else:
        enqueue = _RECTANGLE(core.opencl_function(f"{name}Rect"))
        place = Triple(there.start), Triple(), Triple(there.width, there.height, 1), there.pitch, 0, on_host.pitch, 0
    awaited, event = [event.int_ptr for event in stream.wait_for or ()], c_void_p()
    events = len(awaited), (c_void_p * len(awaited))(*awaited) if awaited else None, ctypes.byref(event)
    if code := enqueue(stream.queue.int_ptr, buffer.int_ptr, False, *place, on_host.start, *events):
        raise Fault(code, Kind.TRANSFER)
    stream.note(cl.Event.from_int_ptr(event.value or 0, retain=False))


def copy(stream: Stream, source: cl.Buffer, taken: Lines, target: cl.Buffer, given: Lines) -> None:
    if overhangs(source, taken.pitch, taken.height) or overhangs(target, given.pitch, given.height):
        for one, other in zip(taken.last_apart, given.last_apart, strict=True):
            copy(stream, source, one, target, other)
        return
    place: dict[str, Any]
    if taken.is_one_run and given.is_one_run:
        place = {"src_offset": taken.start, "dst_offset": given.start, "byte_count": taken.end - taken.start}
    else:
        place = {"src_origin": taken.origin, "dst_origin": given.origin, "region": (taken.width, taken.height)}
        place |= {"src_pitches": (taken.pitch,), "dst_pitches": (given.pitch,)}
    try:
        stream.note(cl.enqueue_copy(stream.queue, target, source, wait_for=stream.wait_for, **place))
    except cl.Error as error:
        if error.code in (cl.status_code.MEM_COPY_OVERLAP, cl.status_code.INVALID_VALUE):
            raise refusal(error.code, "blocks of one buffer that OpenCL cannot copy between") from error
        raise


def fill(stream: Stream, buffer: cl.Buffer, lines: Lines, pattern: bytes) -> None:
    """OpenCL fills only one run, so lines with gaps between them are copied from a filled scratch buffer."""

    def fill_run(target: cl.Buffer, start: int, end: int) -> None:
        stream.note(cl.enqueue_fill_buffer(stream.queue, target, pattern, start, end - start, stream.wait_for))

    height = min(lines.height, FILL_SCRATCH_BYTES // lines.width)
    if lines.is_one_run:
        fill_run(buffer, lines.start, lines.end)
    elif height < 2:
        for start in range(lines.start, lines.end, lines.pitch):
            fill_run(buffer, start, start + lines.width)
    else:
        scratch = cl.Buffer(buffer.context, cl.mem_flags.READ_WRITE, height * lines.width)
        fill_run(scratch, 0, scratch.size)
        for first in range(0, lines.height, height):
            part = lines._replace(start=lines.start + first * lines.pitch, height=min(height, lines.height - first))
            copy(stream, scratch, part._replace(start=0, pitch=part.width), buffer, part)
