"""The device that this process computes on, opened at first need and kept until exit."""

import os
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clublas import settings
from clublas.errors import SetupError
from clublas.runtime import process, selection
from clublas.runtime.addresses import Addresses
from clublas.runtime.lane import Lane
from clublas.runtime.programs import Programs
from clublas.runtime.transfer import Mover, pinned_bytes

RESULT_BYTES = 16


class Session:
    def __init__(self, programs: Programs, limit: int | None) -> None:
        self.checks = settings.switch("CLUBLAS_CHECK")
        self.lane = Lane(programs, cl.CommandQueue(programs.context, programs.device), limit, is_borrowed=False)
        self.mover = Mover(self.lane)
        self.addresses = Addresses()
        self.result = self.lane.constant(bytes(RESULT_BYTES))
        # PoCL computes on host memory in place, even where two buffers overlap; OpenCL does not promise that.
        self.shares_memory = programs.is_pocl_cpu and limit is None
        self.unreported: Exception | None = None  # a queued fault that has only been given as a status so far

    @cached_property
    def _landing(self) -> NDArray[np.uint8]:
        return pinned_bytes(self.lane.queue, RESULT_BYTES)

    def read_result(self) -> bytes:
        """Waits for everything queued. The copy is queued first, so that it does not wait for the host."""
        copying = cl.enqueue_copy(self.lane.queue, self._landing, self.result, is_blocking=False)
        self.lane.finish()
        copying.wait()
        return self._landing.tobytes()

    def settle(self) -> None:
        """Waits, for a helper whose status the program may never read."""
        try:
            self.lane.finish()
        except cl.Error as fault:
            self.unreported = fault
            raise

    def recover(self) -> None:
        """A kernel that failed midway may have left the counter above zero."""
        with suppress(cl.Error):
            self.lane.note(cl.enqueue_fill_buffer(self.lane.queue, self.lane.counter, np.zeros(1, np.uint32), 0, 4))


active: Session | None = None


def _open(limit: int | None) -> Session:
    devices = selection.all_devices()
    device = devices[selection.choose(devices)]
    with process.starting_driver():
        opened = Session(Programs(cl.Context([device]), device), limit)
    if selection.is_cpu(device) and not settings.text("CLUBLAS_DEVICE"):
        with suppress(OSError):
            os.write(2, f"clublas: no GPU found, so running on the CPU device {opened.lane.programs.name}\n".encode())
    return opened


def current() -> Session:
    global active
    if active is None:
        try:
            active = _open(settings.memory_limit())
        except cl.Error as error:
            remedy = "run `clublas doctor`, or choose another with CLUBLAS_DEVICE"
            raise SetupError(f"the device will not open ({error}); {remedy}") from error
    return active
