"""A queue with its workspace, where commands run in order. The core runs the same commands when it replays a plan."""

import ctypes
import struct
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import pyopencl as cl

from clublas.core import library as core
from clublas.core.commands import Append, Command, Copy, Follow, Kind, Launch, OnQueue, Slot, Store, Transfer, Wait
from clublas.core.faults import Fault
from clublas.device import process
from clublas.device.device import Device
from clublas.errors import Failure
from clublas.integers import rounded
from clublas.memory import host_memory
from clublas.memory.memory import GRAIN, Workspace
from clublas.memory.pinned import Blocks
from clublas.memory.planes import Loan
from clublas.streams.transfer import Copier, copy_cells, host_array, transfer_lines
from clublas.streams.waiting import has_passed, is_over, wait

QUEUE_DEPTH = 512  # a program that runs ahead of the device waits, with between one and two times this many queued
MARKER_SECONDS = 250e-6  # ample for a marker to pass through an idle queue


class Stream:
    """On a caller's `queue` it never waits unasked, since the caller may hold an event back.

    Requests name it by `key`. One that a program has made has a `leader`, the default stream of its device.
    """

    def __init__(
        self, device: Device, queue: cl.CommandQueue | None = None, key: int = 0, leader: "Stream | None" = None
    ) -> None:
        self.device, self.is_borrowed = device, queue is not None
        self.key, self.leader = queue.int_ptr if queue else key, leader or self
        self.queues = [queue] if queue else [cl.CommandQueue(device.context, device.opencl) for _ in range(core.QUEUES)]
        self.queue = self.queues[0]
        self.is_unordered = bool(self.queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
        self.shared: core.Shared = core.Shared(
            tuple(queue.int_ptr for queue in self.queues),
            device.context.int_ptr,
            self.is_borrowed,
            self.is_unordered,
            allocations=ctypes.addressof(device.addresses.table),
            leader=ctypes.addressof(leader.shared) if leader else 0,
            pinned=ctypes.addressof(host_memory.pinned.table),
        )
        self.workspace, self.blocks = Workspace(device.memory, self.shared), Blocks(self.queues[-1], self.shared)
        self.wait_for: list[cl.Event] | None = None  # what the next command must follow
        self.last: cl.Event | None = None  # of the latest command that Python queued
        self._in_core: int | None = None
        self._has_copiers = False
        self._launches = 0
        self._milestone: cl.Event | None = None
        self._untimed: cl.CommandQueue | None = None  # see `start_timing`; other threads may be waiting on it
        self._end: tuple[int, cl.Event] | None = None  # the latest marker, and the turn that it ends
        self._copies: deque[cl.Event] = deque()  # that outlive their calls

    @cached_property
    def copier(self) -> Copier:
        return Copier(self.device, self.queues[-1])

    def open(self) -> None:
        """From now on the core replays its plans. CLUBLAS_CHECK's tests are all made in Python, so it has none."""
        if core.services and not self.device.checks and not self._in_core:
            with core.locked(), process.starting_threads():
                self._in_core = core.services.open_stream(self.key, ctypes.addressof(self.shared))

    def close(self) -> None:
        """The core sends what it holds back, and forgets the stream's plans."""
        if core.services and self._in_core:
            with core.locked():
                core.services.close_stream(self._in_core)
            self._in_core = None

    def forget_plans(self) -> None:
        """For when the device's tuning has changed."""
        if self.leader._in_core:
            self.leader.close()
            self.leader.open()

    def allocate(self, size: int) -> cl.Buffer:
        """For `Memory.release` to take back. If memory is short, what is kept for reuse goes first."""
        memory, whole = self.device.memory, rounded(size, GRAIN)
        try:
            return memory.allocate(whole, self.queues[-1])
        except Failure:
            memory.await_staging(0)
            memory.reclaim()
            self.settle()  # buffers linger until the kernels that use them are done
            return memory.allocate(whole, self.queues[-1], exactly=True)

    def take_turn(self) -> None:
        """Comes before a call's first command. See fortran_iface/core/stream.h."""
        if core.services and core.services.take_turn and self._in_core and not self.is_borrowed:
            with core.locked():
                if code := core.services.take_turn(self._in_core):
                    raise Fault(code, Kind.FOLLOW)

    def start_timing(self) -> None:
        """From now on its events have times. On an H100 that makes each wait 6 us longer, so it is not so at first."""
        if not self._untimed:
            timed = cl.CommandQueue(
                self.device.context, self.device.opencl, cl.command_queue_properties.PROFILING_ENABLE
            )
            cl.enqueue_barrier(timed, [self.mark()])
            self._untimed, self.queue = self.queue, timed
            self.queues[0], self.shared.queues[0] = timed, timed.int_ptr

    def follow(self, event: cl.Event) -> None:
        """Later commands wait for it. Another device's is waited for now."""
        if event.get_info(cl.event_info.CONTEXT) == self.device.context:
            cl.enqueue_barrier(self.queue, [event])
        else:
            wait(event)

    def store(self, request: bytes, word_count: int, plan: bytes) -> None:
        if core.services and self._in_core:
            core.services.store_plan(self._in_core, request, word_count, plan, len(plan))

    def start_copiers(self) -> None:
        """For the core's larger copies between host arrays."""
        if core.services and not self._has_copiers:
            with process.starting_threads():
                core.services.start_copiers(self.copier.threads)
            self._has_copiers = True

    def run(self, commands: Sequence[Command]) -> None:
        """The workspace has been reserved for them."""
        self.take_turn()
        queue = self.queue
        copies: list[cl.Event] = []  # pyopencl would wait for each as it drops it, with our lock and deaf to a fault
        for command in commands:
            try:
                match command:
                    case Launch():
                        self._launch(queue, command)
                    case Append():
                        self._launch(queue, command.alone())
                    case Transfer(is_upload, buffer, offset, pitch, width, height, host, host_pitch, outlives_call):
                        lines = host_array(host, 1, width, height, 1, host_pitch or width)
                        events = transfer_lines(queue, self._buffer(buffer), offset, pitch, lines, is_upload)
                        (self._copies if outlives_call else copies).extend(events)
                    case Copy():
                        copy_cells(command)
                    case Store():
                        command.run()
                    case OnQueue(index):
                        queue = self.queues[index]
                    case Follow(index):
                        cl.enqueue_barrier(queue, [cl.enqueue_marker(self.queues[index])])
                        self.queues[index].flush()
                    case Wait():
                        self.finish()
            except cl.Error as error:
                is_copy = isinstance(command, Transfer)
                raise Fault(error.code, Kind.WRITE if is_copy else Kind.LAUNCH) from error
        while self._copies and is_over(self._copies[0]):
            self._copies.popleft()
        for copy in copies:
            wait(copy)

    def _buffer(self, buffer: Any) -> Any:
        return self.workspace.buffers[buffer.index] if isinstance(buffer, Slot) else buffer

    def _launch(self, queue: cl.CommandQueue, launch: Launch) -> None:
        kernel, groups, buffers, words = launch
        for index, buffer in enumerate(buffers):
            kernel.handle.set_arg(index, self._buffer(buffer))
        kernel.handle.set_arg(len(buffers), struct.pack(f"{len(words)}q", *words))
        grid = (groups * kernel.threads,), (kernel.threads,)
        self._launches += 1
        grid_class = self.device.grid_class(groups * kernel.threads)
        if grid_class in kernel.grids_run:
            self.note(cl.enqueue_nd_range_kernel(queue, kernel.handle, *grid, None, self.wait_for))
            return
        core.require_compiler(kernel.name)
        with core.compiling(), process.signal_handlers_kept():
            self.note(event := cl.enqueue_nd_range_kernel(queue, kernel.handle, *grid, None, self.wait_for))
            if self.device.is_pocl_cpu and not self.is_borrowed:
                event.wait()
        kernel.grids_run.add(grid_class)

    def note(self, event: cl.Event) -> None:
        """Makes later commands follow `event`."""
        self.last = event
        self.wait_for = [event] if self.is_unordered else None

    def mark(self) -> cl.Event:
        """An event for all that is queued, by Python or by the core."""
        try:
            event = cl.enqueue_marker(self.queue, self.wait_for)
            self.queue.flush()
        except cl.Error as error:
            raise Fault(error.code, Kind.WAIT) from error
        if not self.is_borrowed:
            self._end = self.shared.turns, event
        return event

    def _has_finished(self, turn: int) -> bool:
        """As far as is known without a new marker."""
        return self.shared.finished >= turn or bool(self._end and self._end[0] >= turn and has_passed(self._end[1]))

    def is_idle(self) -> bool:
        """Whether all that is queued is done. Even then a new marker takes a moment, which it is given."""
        followed = self.shared.followed
        if self._has_finished(self.shared.turns) or (followed and self.leader._has_finished(followed)):
            return True
        if self._end and self._end[0] == self.shared.turns:
            return has_passed(self._end[1])
        return has_passed(self.mark(), MARKER_SECONDS)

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
        self.take_turn()
        self._launches, self._milestone = 0, None
        wait(self.mark())

    def flush(self) -> None:
        if self._launches < QUEUE_DEPTH or self.is_borrowed:
            self.queue.flush()
            return
        earlier, self._launches, self._milestone = self._milestone, 0, self.mark()
        if earlier:
            wait(earlier)

    def settle(self) -> None:
        """Waits, for a helper whose status the program may never read. The next call reports a fault again."""
        try:
            self.finish()
        except Fault as fault:
            self.shared.fault = fault.code
            raise
