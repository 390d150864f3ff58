"""Where a caller's work goes. The legacy names share one handle, whose device opens at first need."""

from enum import Enum

from clublas.streams.opening import open_device
from clublas.streams.stream import Stream


class PointerMode(Enum):
    """Where a function's result is, the numbers of a rotation and, in cuda mode, alpha and beta."""

    HOST = "host"
    DEVICE = "device"


class Handle:
    def __init__(self, stream: Stream | None = None, pointer_mode: PointerMode = PointerMode.HOST) -> None:
        self.started, self.pointer_mode = stream, pointer_mode

    @property
    def stream(self) -> Stream:
        """Starts the chosen device if need be."""
        if self.started is None:
            self.started = open_device()
        return self.started


legacy = Handle()
