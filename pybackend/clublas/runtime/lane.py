"""A command queue with its scratch memory: where kernels are launched, in order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import pyopencl as cl

from clublas.precision import Precision
from clublas.runtime import process
from clublas.runtime.memory import Memory
from clublas.runtime.programs import Kernel, Programs
from clublas.view import KERNEL_FIELDS, View, dense

QUEUE_DEPTH = 512  # a program that runs ahead of the device waits, with between one and two times this many queued


class Launch(NamedTuple):
    kernel: Kernel
    work_items: tuple[int]
    group: tuple[int]
    buffers: list[Any]
    packed: bytes  # its Arguments, which end with the scalars
    scalars: Sequence[complex]


class Lane:
    """On a caller's queue (`is_borrowed`) it never waits, since the caller may hold an event back."""

    def __init__(self, programs: Programs, queue: cl.CommandQueue, limit: int | None, is_borrowed: bool) -> None:
        self.programs, self.queue, self.is_borrowed = programs, queue, is_borrowed
        self.memory = Memory(programs.context, programs.device, limit)
        self.is_unordered = bool(queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
        self.counter = self.constant(bytes(4))  # kernels that count with it leave it at zero
        self.wait_for: list[cl.Event] | None = None  # what the next command must follow
        self.last: cl.Event | None = None
        self._log: list[Launch] | None = None
        self._launches = 0
        self._milestone: cl.Event | None = None

    def constant(self, content: Any) -> cl.Buffer:
        return cl.Buffer(self.programs.context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=content)

    def workspace(self, precision: Precision, rows: int, cols: int = 1, name: str = "workspace") -> View:
        return dense(self, precision, self.memory.borrow(name, rows * cols * precision.size), rows, cols)

    @contextmanager
    def recording(self) -> Iterator[list[Launch]]:
        """The launches made in here. They keep their buffers alive, so calls that stream must not be recorded."""
        self._log = []
        try:
            yield self._log
        finally:
            self._log = None

    def launch(
        self,
        kernel: Kernel,
        groups: int,
        views: Sequence[View],
        integers: Sequence[int] = (),
        scalars: Sequence[complex] = (),
    ) -> None:
        fields: list[Any] = []
        for view in views:
            fields += view[:KERNEL_FIELDS]
        fields += integers
        for scalar in scalars:
            fields += scalar.real, scalar.imag
        packed = (kernel.layout or kernel.declare(len(views), len(integers), len(scalars))).pack(*fields)
        buffers = [view.data for view in views]
        launch = Launch(kernel, (groups * kernel.threads,), (kernel.threads,), buffers, packed, scalars)
        if self._log is not None:
            self._log.append(launch)
        if kernel.has_run:
            self.enqueue(launch)
            return
        with process.signal_handlers_kept():  # PoCL finishes compiling at the first launch
            self.enqueue(launch)
            if self.programs.is_pocl_cpu and not self.is_borrowed:
                self.finish()
        kernel.has_run = True

    def enqueue(self, launch: Launch, other_packed: bytes | None = None) -> None:
        kernel, work_items, group, buffers, packed, _ = launch
        packed = other_packed or packed
        if kernel.packed is not packed or self.is_borrowed:  # a caller's plan is repeated with new buffers
            kernel.packed = None  # the next line may fail midway
            kernel.handle.set_args(*buffers, packed)
            kernel.packed = packed
        self.note(cl.enqueue_nd_range_kernel(self.queue, kernel.handle, work_items, group, None, self.wait_for))
        self._launches += 1
        if not self._launches % QUEUE_DEPTH and not self.is_borrowed:
            earlier, self._milestone = self._milestone, self.last
            if earlier:
                earlier.wait()

    def note(self, event: cl.Event) -> None:
        """Makes later commands follow `event`."""
        self.last = event
        self.wait_for = [event] if self.is_unordered else None

    def finish(self) -> None:
        """Waits for everything queued. A queued kernel's fault is raised here."""
        last, self.last, self._milestone = self.last, None, None
        if last:
            last.wait()
