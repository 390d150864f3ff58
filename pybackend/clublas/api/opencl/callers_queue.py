"""clBLAS and CLBlast calls, which run on the caller's own context, queue and buffers."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from clublas.api import protocol
from clublas.api.decode import Operand, host_numbers
from clublas.api.perform import perform
from clublas.api.protocol import Request
from clublas.api.routine import Call
from clublas.errors import Failure, Status, refusal
from clublas.launchers import vectors
from clublas.plans.plan import Plan
from clublas.plans.symbolic import value_of
from clublas.core.format import Op
from clublas.precision import PRECISIONS
from clublas.spec.table import Argument, Routine
from clublas.streams import borrowed
from clublas.streams.handle import Handle, PointerMode
from clublas.streams.stream import Stream
from clublas.view import View, dense

# After the routine's own words come three for the result, and five for the queues and events.
RESULT_WORDS, QUEUEING_WORDS = slice(-8, -5), slice(-5, None)


class CallersBuffers:
    def __init__(self, plan: Plan, result: Sequence[int]) -> None:
        self.plan, self._result = plan, result

    def _buffer(self, position: int, handle: int, offset: int, count: int, size: int) -> Any:
        """`offset` is a size_t, so one that looks negative is huge."""
        end = (offset + count) * size if offset >= 0 else 1 << 64
        borrowed.checked_buffer(self.plan.stream, position, value_of(handle), value_of(end))
        return self.plan.found(Op.CALLERS_BUFFER, handle, end, value_of(handle))

    def bind(self, operands: list[Operand]) -> list[View]:
        return [
            view.placed(self._buffer(argument.position, handle, offset, span, view.precision.size), offset)
            for argument, view, span, handle, offset, _ in operands
        ]

    def small(self, argument: Argument, handle: int, offset: int) -> View:
        precision, count, device = argument.precision, int(argument.shape[0].first), self.plan.device
        if precision.is_double and not device.has_fp64:
            raise Failure(Status.ARCH_MISMATCH, f"{device.name} has no double precision (fp64)")
        buffer = self._buffer(argument.position, handle, offset, count, precision.size)
        return dense(self.plan, precision, None, count).placed(buffer, offset)

    def result(self, routine: Routine) -> View:
        handle, start, first_index = self._result
        precision = routine.result_precision or PRECISIONS["s"]
        buffer = self._buffer(len(routine.arguments) + 1, handle, start, precision.size, 1)
        return dense(self.plan, precision, buffer, 1)._replace(offset=start, stride=first_index)

    def complete(self) -> None:
        """Every output is in the caller's buffers already."""

    def give_zero(self, routine: Routine) -> None:
        """The value of a function of no elements, as a negative increment makes some."""
        result = self.result(routine)
        vectors.clear(result, result.offset)


@contextmanager
def on_callers_queue(request: Request, blocks: bool = False) -> Iterator[Stream]:
    """Commands in here follow the request's wait list, and end in its events."""
    queue_count, queues, wait_count, waits, events = request.words[QUEUEING_WORDS]
    if not queue_count:
        raise refusal(borrowed.INVALID_VALUE, "no queue")
    queue = queues and ctypes.c_void_p.from_address(queues).value
    if not queue:
        raise refusal(borrowed.INVALID_QUEUE, "a null queue")
    stream = borrowed.stream_on(queue)
    awaited = (host_numbers(waits, "uint64", wait_count).tolist() if waits else [0]) if wait_count else []
    slots = range(events, events + 8 * queue_count, 8) if events else ()  # the first queue does all of the work
    finishes = blocks or bool(request.options & protocol.MUST_FINISH) or stream.device.checks
    with borrowed.queueing(stream, awaited, slots, finishes):
        yield stream


def serve(call: Call, request: Request) -> bytes:
    def plan_call(plan: Plan, words: Sequence[int]) -> None:
        space = CallersBuffers(plan, words[RESULT_WORDS])
        if not call.run(call.decoder.values(words), space) and call.routine.result:
            space.give_zero(call.routine)

    with on_callers_queue(request) as stream:
        return perform(Handle(stream, PointerMode.DEVICE), request, plan_call)
