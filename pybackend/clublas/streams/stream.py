"""A queue with its workspace and its plans. The core runs every command; Python finds what the core lacks."""

import ctypes
import struct
import sys
import weakref
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import pyopencl as cl

from clublas.core import library as core
from clublas.core.faults import Fault
from clublas.core.format import SIZES, Kind, Verdict, structure
from clublas.core.library import service
from clublas.device import process
from clublas.device.device import Device
from clublas.memory.mirrors import Mirrors
from clublas.memory.pinned import Blocks
from clublas.memory.planes import Loan
from clublas.memory.workspace import PLANES, Workspace
from clublas.streams.waiting import has_passed, wait

Shared, Expansion, Queueing = map(structure, ("shared", "expansion", "queueing"))
MARKER_SECONDS = 250e-6  # ample for a marker to pass through an idle queue
REPLY = struct.Struct("4iq16s")  # the start of fortran_iface/call.h's


class Answer(NamedTuple):
    status: int
    flags: int
    argument: int
    opencl_status: int
    bytes_moved: int
    result: bytes


def _answered(name: str, *words: int) -> Answer:
    reply = ctypes.create_string_buffer(REPLY.size)
    service(name)(*words, ctypes.addressof(reply))
    answer = Answer._make(REPLY.unpack(reply))
    if answer.opencl_status:
        raise Fault(answer.opencl_status, Kind(answer.argument))
    return answer


@contextmanager
def new_expansion() -> Iterator[Any]:
    expansion = Expansion()
    try:
        with core.locked():
            yield expansion
    finally:
        service("free")(expansion.commands)


def _expand(in_core: int, plan: bytes, words: Sequence[int], expansion: Any) -> int:
    return service("expand")(in_core, plan, len(plan), array("q", words).tobytes(), ctypes.addressof(expansion))


def run_on_host(plan: bytes, words: Sequence[int]) -> Answer:
    """A plan that needs no device, so that none is opened for it."""
    with new_expansion() as expansion:
        _expand(0, plan, words, expansion)
        return _answered("execute", 0, ctypes.addressof(expansion), 0, False)


def _close(in_core: int, *kept_until_then: Any) -> None:
    with core.locked():
        service("close_stream")(in_core)


class Stream:
    """On a caller's `queue` it never waits unasked, since the caller may hold an event back.

    Requests name it by `key`. One that a program has made has a `leader`, the default stream of its device.
    """

    def __init__(
        self, device: Device, queue: cl.CommandQueue | None = None, key: int = 0, leader: "Stream | None" = None
    ) -> None:
        self.device, self.is_borrowed = device, queue is not None
        self.key, self._leader = queue.int_ptr if queue else key, leader
        self.queues = (
            [queue] if queue else [cl.CommandQueue(device.context, device.opencl) for _ in range(SIZES["QUEUES"])]
        )
        self.queue = self.queues[0]
        self.is_unordered = bool(self.queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
        self.replays = not device.checks  # CLUBLAS_CHECK's tests are all made in Python
        self.shared: Any = Shared(
            key=self.key,
            queues=tuple(queue.int_ptr for queue in self.queues),
            context=device.context.int_ptr,
            device=device.opencl.int_ptr,
            is_borrowed=self.is_borrowed,
            is_unordered=self.is_unordered,
            large_grid=device.large_grid,
            complaint=leader.shared.complaint if leader else 0,
        )
        self.shared.leader = ctypes.addressof(self.leader.shared)
        self.workspace, self.blocks = Workspace(device.memory, self.shared), Blocks(self.queues[-1], self.shared)
        self.mirrors = Mirrors(device.memory, self.shared)
        self.wait_for: list[cl.Event] | None = None  # on a caller's queue: what the next command must follow
        self.last: cl.Event | None = None  # and the event of the latest
        with core.locked(), process.starting_threads():
            self._in_core = service("open_stream")(ctypes.addressof(self.shared))
        if not self._in_core:
            raise MemoryError
        weakref.finalize(self, _close, self._in_core, self.shared, self.queues, device).atexit = False

    @property
    def leader(self) -> "Stream":
        return self._leader or self

    def open(self) -> None:
        """From now on requests with its key come to it."""
        self.shared.is_listed = True

    def close(self) -> None:
        """The core sends what it holds back, and forgets a leader's plans."""
        with core.locked():
            self.shared.is_listed = False
            service("forget_plans")(ctypes.addressof(self.shared))

    def forget_plans(self) -> None:
        """For when the device's tuning has changed."""
        with core.locked():
            service("forget_plans")(self.shared.leader)

    def store(self, plan: bytes, function: int = 0, request: bytes = b"", word_count: int = 0) -> bool:
        """Of a function, or of a request. Returns whether it was new."""
        return bool(service("store_plan")(self.shared.leader, function, request, word_count, plan, len(plan)))

    def expand(self, plan: bytes, words: Sequence[int], expansion: Any) -> int:
        """The verdict."""
        return _expand(self._in_core, plan, words, expansion)

    def provide(self, verdict: int, expansion: Any) -> bool:
        """What the expansion lacks, if that is kernels or memory and can be had."""
        if verdict == Verdict.NO_BLOCK:
            self.blocks.provide(expansion.pinned_size, self.finish)
        elif verdict == Verdict.BLOCK_FULL:
            _answered("drain", self._in_core, expansion.block)
        elif verdict != Verdict.LACKING:
            return False
        elif expansion.unbuilt_count:
            self.device.build(expansion.unbuilt[: expansion.unbuilt_count])
        elif (planes := expansion.needs[PLANES]) and not self.device.planes.hold(self.workspace, planes):
            return False
        else:
            self.workspace.reserve({slot: size for slot, size in enumerate(expansion.needs) if size})
        return True

    def execute(self, expansion: Any) -> Answer:
        """A driver may finish compiling a kernel at its first launch: PoCL does, on its own threads."""
        if not expansion.has_first_launch:
            return self._execute(expansion, False)
        core.require_compiler("for this call")
        with core.compiling(), process.signal_handlers_kept():
            return self._execute(expansion, self.device.is_pocl_cpu)

    def _execute(self, expansion: Any, must_finish: bool) -> Answer:
        if not self.is_borrowed:
            return _answered("execute", self._in_core, ctypes.addressof(expansion), 0, must_finish)
        events = array("q", [0, *(event.int_ptr for event in self.wait_for or ())])
        last = events.buffer_info()[0]
        queueing = Queueing(queue_count=1, awaited_count=len(events) - 1, awaited=last + 8, events=last)
        answer = _answered("execute", self._in_core, ctypes.addressof(expansion), ctypes.addressof(queueing), False)
        self.note(cl.Event.from_int_ptr(events[0], retain=False))
        return answer

    def start_timing(self) -> None:
        """From now on its events have times. On an H100 that makes each wait 6 us longer, so it is not so at first."""
        if not self.shared.is_timed:
            profiling = cl.command_queue_properties.PROFILING_ENABLE
            timed = cl.CommandQueue(self.device.context, self.device.opencl, profiling)
            cl.enqueue_barrier(timed, [self.mark()])
            self.queues[0:1] = timed, self.queue  # other threads may be waiting on the old one
            self.queue, self.shared.queues[0], self.shared.is_timed = timed, timed.int_ptr, True

    def note(self, event: cl.Event) -> None:
        """Makes later commands on a caller's queue follow `event`."""
        self.last = event
        self.wait_for = [event] if self.is_unordered else None

    def mark(self) -> cl.Event:
        """An event for all that is queued."""
        if self.is_borrowed:
            event = cl.enqueue_marker(self.queue, self.wait_for)
            self.queue.flush()
            return event
        with core.locked():
            if code := service("mark_end")(self._in_core):
                raise Fault(code, Kind.WAIT)
            return cl.Event.from_int_ptr(self.shared.end)

    def note_progress(self) -> None:
        if self.shared.end and service("event_status")(self.shared.end) == cl.command_execution_status.COMPLETE:
            self.shared.finished = self.shared.turns

    @property
    def is_known_idle(self) -> bool:
        return bool(service("is_known_idle")(self._in_core))

    def is_idle(self) -> bool:
        """Whether all that is queued is done. Even then a new marker takes a moment, which it is given."""
        if self.is_known_idle:
            return True
        if self.shared.owed == self.shared.turns:
            self.finish()
            return True
        patience = 0 if self.shared.end else MARKER_SECONDS
        return has_passed(self.mark(), patience)

    def keep_while_busy(self, loan: Loan) -> None:
        with suppress(Fault, cl.Error):  # then it goes now, and the driver frees it when it can
            loan.keep_until(self.mark())

    def first_integer(self, buffer: cl.Buffer) -> int:
        """Of 32 bits, once all that is queued is done. 0 after a fault, which the call itself reports."""
        word = bytearray(4)
        with suppress(Fault, cl.Error):
            self.finish()
            cl.enqueue_copy(self.queue, word, buffer)
        return int.from_bytes(word, sys.byteorder)

    def finish(self) -> None:
        if self.is_borrowed:
            wait(self.mark())
            return
        with core.locked():
            _answered("drain", self._in_core, 0)

    def settle(self) -> None:
        """Waits, for a helper whose status the program may never read. The next call reports a fault again."""
        try:
            self.finish()
        except Fault as fault:
            self.shared.fault = fault.code
            raise
