"""Plans a request, runs the plan, and gives it to the core if that asked for one."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from clublas.api import protocol
from clublas.api.protocol import Request
from clublas.device.compiler import DoesNotBuild
from clublas.plans import encoding
from clublas.plans.plan import Declined, Plan
from clublas.plans.symbolic import Trace, value_of
from clublas.streams.handle import Handle
from clublas.streams.stream import Stream

Planner = Callable[[Plan, Sequence[int]], None]  # gets the words of the arguments


def _carry_out(plan: Plan, request: Request, planner: Planner) -> bytes:
    trace = plan.trace
    try:
        words = trace.words if trace else request.words
        plan.context = words[1 : request.first_argument]
        planner(plan, words[request.first_argument :])
        flags = protocol.DRIVER_LOADED * plan.uses_device
        encoded = trace and encoding.encoded(trace, plan.commands, plan.needs, (flags, plan.bytes_moved, *plan.result))
        plan.run()
        if plan.uses_device and not plan.stream.is_borrowed:
            plan.conclude(bool(request.options & protocol.MUST_FINISH) or plan.device.checks)
        result = ctypes.string_at(value_of(plan.result[0]), plan.result[1]) if plan.result[1] else b""
    except BaseException as error:
        vars(error)["touched"] = plan.wrote_host  # whatever it is, the host BLAS must not then repeat the call
        raise
    finally:
        plan.close()
    if encoded:
        plan.stream.store(request.raw, len(request.words), encoded)
    return protocol.success(result, value_of(plan.bytes_moved), flags)


@contextmanager
def at_once(stream: Stream) -> Iterator[Plan]:
    """A plan of its own for a step that a call must wait for."""
    with closing(Plan(Handle(stream))) as plan:
        yield plan
        plan.run()
        plan.conclude(must_finish=True)


def _attempt(handle: Handle, request: Request, planner: Planner) -> bytes:
    if request.options & protocol.PLAN_WANTED and handle.started:
        trace = Trace(request.words)
        try:
            return _carry_out(Plan(handle, trace), request, planner)
        except Declined:
            handle.stream.store(request.raw, len(request.words), encoding.declined(trace))
    return _carry_out(Plan(handle), request, planner)


def perform(handle: Handle, request: Request, planner: Planner) -> bytes:
    try:
        return _attempt(handle, request, planner)
    except DoesNotBuild as failure:
        if not handle.stream.device.fall_back(failure) or failure.touched:
            raise
    handle.stream.forget_plans()
    return _attempt(handle, request, planner)
