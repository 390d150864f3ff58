"""One call as data: the commands that carry it out and, if it is traced, the guards under which they serve others."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

from clublas.core import library as core
from clublas.core.commands import Command, Invoke, Launch, Need, Reply, Turn, Way
from clublas.core.faults import Fault
from clublas.core.format import Op, Verdict
from clublas.core.tables import ENTRY_BYTES, Entry
from clublas.device.device import Device
from clublas.device.kernels import Kernel
from clublas.memory.workspace import ASIDE_COUNTER, ASIDE_FIRST_FREE, COUNTER, FIRST_FREE
from clublas.plans.encoding import encoded
from clublas.plans.symbolic import Trace, value_of
from clublas.precision import Precision, record
from clublas.scalar import Place, words_of
from clublas.streams.handle import Handle
from clublas.streams.stream import Answer, Stream, new_expansion, run_on_host
from clublas.view import KERNEL_FIELDS, View, dense

MOST_COMMANDS, MOST_SYMBOLS = 8192, 50_000  # of a plan that is kept; tracing the latter takes a tenth of a second
HEADER, RESULT = 256, 16  # bytes: a call's pinned memory starts with a header, which has the flag and then the result
SHARED_COPY = 256 << 10  # bytes from which the core's copies gain from more threads
DRIVER_LOADED = 1  # a reply's flag (fortran_iface/call.h)
SOME_ADDRESS = 1 << 40  # stands for pinned memory's until the core has chosen; aligned as that is

functions: list[Any] = [None]  # by the numbers that Invoke has for them; see nested.py


class Declined(Exception):
    """The call cannot be replayed, so it is planned again on plain integers."""


class Found(NamedTuple):
    """An entry of a table, as the plan will find it."""

    plan: "Plan"
    address: int

    def __getattr__(self, field: str) -> int:
        return self.plan.field(self.address, Entry._fields.index(field))

    @property
    def following(self) -> "Found":
        return Found(self.plan, self.address + ENTRY_BYTES)


class Plan:
    """Launchers add commands. Nothing reaches the device before `run`. With `words`, it is traced on their symbols."""

    def __init__(self, handle: Handle, words: Sequence[int] | None = None) -> None:
        self.handle, self.is_traced = handle, words is not None
        self.trace = Trace(words or ())
        self.context: Sequence[int] = ()  # the request's (fortran_iface/call.h)
        self.commands: list[Command] = []
        self.unrolls = False  # whether planned functions add their own commands, and no invocation
        self.next_slot = FIRST_FREE
        self.is_aside = False
        self.transit: Any = None  # a staging.Transit, for an operation that has the first matrix copied as it goes
        self.flag = 0  # the address by which the last kernel tells the host that it is done
        self.result = (0, 0)  # the address and size of a function's value, or an integer and 0
        self.bytes_moved = 0
        self.uses_device = False
        self.computes_on_host = False  # its kernels work on the caller's arrays
        self.wrote_host = False
        self.held = ExitStack()  # what the device may use until the call is over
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
        if self.is_traced:
            raise Declined

    def found(self, op: Any, a: int, b: int, value: Any) -> Any:
        """`value`, which the core finds by the instruction `op` when it replays."""
        return self.trace.look_up(op, a, b, value) if self.is_traced else value

    def load(self, address: int, size: int = 8) -> int:
        """A word of host memory, of 4 or 8 bytes."""
        value = (ctypes.c_int64 if size == 8 else ctypes.c_uint32).from_address(value_of(address)).value
        loaded: int = self.found(Op.LOAD, address, size, value)
        return loaded

    def field(self, address: int, index: int) -> int:
        word: int = self.found(
            Op.FIELD, address, index, ctypes.c_int64.from_address(value_of(address) + 8 * index).value
        )
        return word

    def find(self, table: int, key: int) -> Found:
        """The last entry whose key is at most `key`, in the table at that address."""
        return Found(self, self.found(Op.FIND, key, table, core.service("find")(value_of(table), value_of(key))))

    def is_pinned(self, address: int, size: int) -> bool:
        """Whether these bytes are in pinned memory of the program's own."""
        found = self.find(self.device.addresses.pinned.address, address)
        return bool(address - found.key + size <= found.size)

    def own(self, field: str) -> int:
        """The address of a field of the `shared` of whichever stream runs the plan."""
        shared = self.stream.shared
        address: int = self.found(Op.STREAM, 0, 0, ctypes.addressof(shared)) + getattr(type(shared), field).offset
        return address

    def slot(self, index: int, size: int) -> int:
        """As a buffer."""
        self.commands.append(Need(index, size))
        return index

    @contextmanager
    def workspace(self, precision: Precision, rows: int, cols: int = 1) -> Iterator[View]:
        """Scratch for the commands that are added in here."""
        slot, self.next_slot = self.next_slot, self.next_slot + 1
        assert slot != ASIDE_COUNTER, "workspaces are nested too deeply"
        try:
            yield dense(self, precision, self.slot(slot, rows * cols * precision.size), rows, cols)
        finally:
            self.next_slot = slot

    @contextmanager
    def aside(self) -> Iterator[None]:
        """The launches in here may run beside those that follow, until `join`. They have a workspace of their own."""
        if self.is_aside or not self._overlaps:
            yield
            return
        slot, self.next_slot, self.is_aside = self.next_slot, ASIDE_FIRST_FREE, True
        self.commands.append(Turn(Way.ASIDE))
        yield
        self.commands.append(Turn(Way.BACK))
        self.next_slot, self.is_aside = slot, False

    def join(self) -> None:
        if not self.is_aside and self._overlaps:
            self.commands.append(Turn(Way.JOIN))

    @property
    def _overlaps(self) -> bool:
        return self.device.overlaps_kernels and not self.stream.is_borrowed

    def counters(self, count: int = 1) -> View:
        """32-bit integers that are zero, and that a kernel leaves so."""
        return dense(self, record(4), self.slot(ASIDE_COUNTER if self.is_aside else COUNTER, 4 * count), count)

    def table(self, precision: Precision, content: Any) -> View:
        """A host array of this call's own making, on the device."""
        self.decline()
        buffer = self.device.memory.holding(content)
        self.held.callback(lambda: buffer)
        return dense(self, precision, buffer, len(content))

    def pinned(self, size: int) -> int:
        """The address of `size` bytes of pinned memory, a multiple of 256, for one run. A plan asks once."""
        if size >= SHARED_COPY:
            self.device.start_copiers()
        address: int = self.trace.look_up(Op.PINNED, size, 0, SOME_ADDRESS)
        return address

    def launch(
        self,
        kernel: Kernel,
        groups: int,
        views: Sequence[View],
        integers: Sequence[int] = (),
        scalars: Sequence[complex | Place] = (),
        command: Any = Launch,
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
        self.commands.append(command(kernel, groups, len(buffers), buffers + words))
        if len(self.commands) > MOST_COMMANDS or self.trace.size > MOST_SYMBOLS:
            self.decline()

    def _unroll(self) -> None:
        """For when some function cannot be traced on this call's arguments."""
        self.decline()
        if self.unrolls:
            raise RuntimeError("the core cannot expand the plan")
        commands, self.commands, self.unrolls = self.commands, [], True
        for command in commands:
            if type(command) is Invoke:
                functions[command.function].unroll(self, command.count, command.words)
            else:
                self.commands.append(command)

    def encoded(self) -> bytes:
        flags = DRIVER_LOADED if self.uses_device else 0
        return encoded(self.trace, [*self.commands, Reply(flags, self.bytes_moved, *self.result)])

    def _expand(self, plan: bytes, expansion: Any) -> None:
        """Traces functions, and finds kernels and memory, until the core lacks nothing."""
        while (verdict := self.stream.expand(plan, self.trace.values, expansion)) != Verdict.MATCHED:
            if verdict == Verdict.NO_PLAN and expansion.function:
                words = (ctypes.c_int64 * expansion.word_count).from_address(expansion.words)[:]
                is_mended = functions[expansion.function].trace(self.handle, words)
            else:
                is_mended = self.stream.provide(verdict, expansion)
            if not is_mended:
                self._unroll()
                plan = self.encoded()

    def run(self, words: bytes = b"") -> Answer:
        """Carries out the commands so far, and forgets them. `words` are they, if they have been encoded already."""
        words = words or self.encoded()
        if not self.handle.started:
            return run_on_host(words, self.trace.values)
        with new_expansion() as expansion:
            self._expand(words, expansion)
            self.commands = []
            self.wrote_host |= self.computes_on_host
            self._is_running = True
            return self.stream.execute(expansion)

    def conclude(self, must_finish: bool) -> None:
        if must_finish:
            self.stream.finish()
        self._is_running = False

    def close(self) -> None:
        """After a failure, no kernel may still be using the caller's arrays or what the call held."""
        if self._is_running and not self.stream.is_borrowed:
            with suppress(Fault):
                self.stream.finish()
        self.held.close()
