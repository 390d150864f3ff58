"""One call as data: the commands that carry it out and, if it is traced, the guards under which they serve others."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, cast

from clublas.core import library as core
from clublas.core.commands import Command, Kernel, Launch, Slot, Store
from clublas.core.faults import Fault
from clublas.device.device import Device
from clublas.integers import greater
from clublas.memory import host_memory
from clublas.memory.memory import COUNTER, FIRST_FREE
from clublas.plans.symbolic import Op, Symbol, Trace, value_of
from clublas.precision import Precision, record
from clublas.scalar import Place, words_of
from clublas.streams.handle import Handle
from clublas.streams.stream import Stream
from clublas.view import KERNEL_FIELDS, View, dense

MOST_COMMANDS, MOST_SYMBOLS = 8192, 50_000  # of a plan that is kept; tracing the latter takes a tenth of a second
HEADER, RESULT = 256, 16  # bytes: a call's pinned memory starts with a header, which has the flag and then the result
SHARED_COPY = 256 << 10  # bytes from which the core's copies gain from more threads


class Declined(Exception):
    """The call cannot be replayed, so it is planned again on plain integers."""


def _concrete(item: Any) -> Any:
    if type(item) is Symbol:
        return item.value
    if isinstance(item, tuple | list):
        parts = map(_concrete, item)
        return item._make(parts) if hasattr(item, "_make") else list(parts)
    return item


class Plan:
    """Launchers add commands. Nothing reaches the device before `run`."""

    def __init__(self, handle: Handle, trace: Trace | None = None) -> None:
        self.handle, self.trace = handle, trace
        self.context: Sequence[int] = ()  # the request's (fortran_iface/call.h)
        self.commands: list[Command] = []
        self.needs: dict[int, int] = {}  # bytes, by slot of the workspace
        self.choices: dict[Any, Any] = {}  # that launchers have made, for a recursion that meets one shape many times
        self.flag = 0  # the address by which the last kernel tells the host that it is done
        self.result = (0, 0)  # the address and size of a function's value
        self.bytes_moved = 0
        self.uses_device = False
        self.computes_on_host = False  # its kernels work on the caller's arrays
        self.wrote_host = False
        self.held = ExitStack()  # what the device may use until the call is over
        self._depth = FIRST_FREE
        self._is_running = False

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.commands))

    @property
    def stream(self) -> Stream:
        self.uses_device = True
        return self.handle.stream

    @property
    def device(self) -> Device:
        return self.stream.device

    def decline(self) -> None:
        """For a call whose commands depend on more than its request, or must run before it is fully planned."""
        if self.trace:
            raise Declined

    def found(self, op: Op, a: int, b: int, value: Any) -> Any:
        """`value`, which the core finds by the instruction `op` when it replays."""
        return self.trace.look_up(op, a, b, value) if self.trace else value

    def load(self, address: int, size: int) -> int:
        """A word of the caller's memory, of 4 or 8 bytes."""
        value = (ctypes.c_int64 if size == 8 else ctypes.c_uint32).from_address(value_of(address)).value
        loaded: int = self.found(Op.LOAD, address, size, value)
        return loaded

    def is_pinned(self, address: int, size: int) -> bool:
        """Whether these bytes are in pinned memory of the program's own."""
        if not core.services or core.services.plan_version == 1:
            return False
        found = host_memory.pinned.find(value_of(address))
        is_inside = found is not None and value_of(address + size) <= found.end
        return bool(self.found(Op.IS_PINNED, address, size, int(is_inside)))

    def slot(self, index: int, size: int) -> Slot:
        self.needs[index] = greater(self.needs[index], size) if index in self.needs else size
        return Slot(index)

    @contextmanager
    def workspace(self, precision: Precision, rows: int, cols: int = 1) -> Iterator[View]:
        """Scratch for the commands that are added in here."""
        self._depth += 1
        try:
            yield dense(self, precision, self.slot(self._depth - 1, rows * cols * precision.size), rows, cols)
        finally:
            self._depth -= 1

    def counters(self, count: int = 1) -> View:
        """32-bit integers that are zero, and that a kernel leaves so."""
        return dense(self, record(4), self.slot(COUNTER, 4 * count), count)

    def table(self, precision: Precision, content: Any) -> View:
        """A host array of this call's own making, on the device."""
        self.decline()
        return dense(self, precision, self.device.memory.holding(content), len(content))

    def pinned(self, size: int) -> int:
        """The address of `size` bytes of pinned memory, a multiple of 256. A plan asks once."""
        if self.trace and size >= SHARED_COPY:
            self.stream.start_copiers()
        start = self.held.enter_context(self.stream.blocks.taken(value_of(size), self.stream.finish))
        address: int = self.found(Op.PINNED, size, 0, start)
        return address

    def launch(
        self,
        kernel: Kernel,
        groups: int,
        views: Sequence[View],
        integers: Sequence[int] = (),
        scalars: Sequence[complex | Place] = (),
    ) -> None:
        """The scalars have the precision of the first view."""
        words: list[Any] = []
        for view in views:
            words += view[:KERNEL_FIELDS]
        words += integers
        for scalar in scalars:
            words += words_of(scalar, views[0].precision)
        buffers = [view.data for view in views]
        if cells := [scalar.cell.data for scalar in scalars if isinstance(scalar, Place)]:
            places = tuple(1 + scalar.is_complex if isinstance(scalar, Place) else 0 for scalar in scalars)
            kernel, buffers = self.device.with_places(kernel, places), buffers + cells
        self.commands.append(Launch(kernel, groups, buffers, words))
        if self.trace:
            self.device.grid_class(groups * kernel.threads)  # its guard keeps a new class from the core
            if len(self.commands) > MOST_COMMANDS or self.trace.size > MOST_SYMBOLS:
                self.decline()

    def run(self) -> None:
        """Carries out the commands so far, and forgets them."""
        commands, needs, self.commands, self.needs = self.commands, self.needs, [], {}
        commands = _concrete(commands) if self.trace else commands
        if not self.uses_device:  # making a rotation starts none
            for command in commands:
                cast(Store, command).run()
        elif commands:
            with core.locked():
                self.stream.workspace.reserve({slot: value_of(size) for slot, size in needs.items()})
                self.wrote_host |= self.computes_on_host
                self._is_running = True
                self.stream.run(commands)

    def conclude(self, must_finish: bool) -> None:
        if must_finish:
            self.stream.finish()
        elif self._is_running:
            self.stream.flush()
        self._is_running = False

    def close(self) -> None:
        """After a failure, no kernel may still be using the caller's arrays or what the call held."""
        if self._is_running and not self.stream.is_borrowed:
            with suppress(Fault):
                self.stream.finish()
        self.held.close()
        if self.trace:
            self.trace.close()
