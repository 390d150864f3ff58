"""Where a caller's work goes. The legacy names share one handle, whose device opens at first need."""

import os
from contextlib import suppress
from enum import Enum

import pyopencl as cl

from clublas import settings
from clublas.errors import SetupError
from clublas.runtime import core, process, selection
from clublas.runtime.device import Device
from clublas.runtime.stream import Stream


class PointerMode(Enum):
    """Where a function's result is, and the numbers of a rotation."""

    HOST = "host"
    DEVICE = "device"


class Handle:
    def __init__(self, stream: Stream | None = None, pointer_mode: PointerMode = PointerMode.HOST) -> None:
        self.started, self.pointer_mode = stream, pointer_mode

    @property
    def stream(self) -> Stream:
        """Starts the chosen device if need be."""
        if self.started is None:
            try:
                self.started = _open_chosen_device()
            except cl.Error as error:
                remedy = "run `clublas doctor`, or choose another with CLUBLAS_DEVICE"
                raise SetupError(f"the device will not open ({error}); {remedy}") from error
        return self.started


def _open_chosen_device() -> Stream:
    limit = settings.memory_limit()
    with core.compiling():
        devices = selection.all_devices()
        chosen = devices[selection.choose(devices)]
        with process.starting_driver():
            stream = Stream(Device(cl.Context([chosen]), chosen, limit))
    stream.open()
    if selection.is_cpu(chosen) and not settings.text("CLUBLAS_DEVICE"):
        with suppress(OSError):
            os.write(2, f"clublas: no GPU found, so running on the CPU device {stream.device.name}\n".encode())
    return stream


legacy = Handle()
