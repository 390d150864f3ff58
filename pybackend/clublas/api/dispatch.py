"""The one function that C calls: a request's bytes in, a reply's bytes out. It never raises.

Each interface is imported at its first call, since most programs use only one.
"""

import struct
import traceback
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from clublas.api import protocol
from clublas.api.decode import Decoder
from clublas.api.device_pointers import DevicePointers
from clublas.api.perform import Planner, perform
from clublas.api.protocol import HEAD, Arrays, Head, Request
from clublas.api.routine import Call
from clublas.core import library as core
from clublas.core.faults import BAD_MEMBER, DriverError, Fault, earlier_fault, explained
from clublas.errors import Failure, Status
from clublas.plans.plan import Plan
from clublas.precision import PRECISIONS, Precision
from clublas.spec.table import FACTORISATIONS, routine_named
from clublas.streams import peers
from clublas.streams.handle import Handle, legacy

OPTIONAL = ("init", "shutdown", "alloc", "free")  # the program may ignore their failures
QUERY = "_bufferSize"  # ends the name of a request for the size of a routine's workspace
WIDTH_HINT = (
    ". An integer argument is beyond 4 bytes: if the program passes 4-byte integers, link without --integer-bytes 8"
)
TOO_LATE = (
    ": the program is exiting, and the driver's exit handlers have run; "
    "register your own handler after the program's other calls, or make this call earlier"
)


class Handler(NamedTuple):
    serve: Callable[[Handle, Request], bytes]
    minds_faults: bool = False  # whether a fault that nobody has reported yet stops it
    decoder: Decoder | None = None
    precision: Precision | None = None  # in which a program that makes this call probably computes on the device


def _driver_failure(handle: Handle, error: Fault | DriverError, routine: bytes) -> Failure:
    from clublas.api.legacy.helpers import TRANSFERS

    in_transfer = routine.rstrip(b"\0").decode() in TRANSFERS
    try:
        if in_transfer and error.code > BAD_MEMBER:  # a driver also refuses a copy because an earlier kernel has failed
            handle.stream.finish()
    except Fault as earlier:
        error = earlier
    return explained(error, in_transfer)


def _failed(handle: Handle, request: Request) -> bytes:
    """A command failed while the core replayed a plan."""
    code, kind, *name = request.arguments
    if handle.started and HEAD.unpack_from(request.raw)[0] != Arrays.BUFFERS:
        handle.stream.shared.fault = 0
    raise _driver_failure(handle, Fault(code, kind), struct.pack("4q", *name))


def _at_exit(handle: Handle, request: Request) -> bytes:
    peers.finish(peers.streams())
    peers.report_skipped_work()
    return protocol.DONE


def _release_contexts(handle: Handle, request: Request) -> bytes:
    from clublas.streams import borrowed

    borrowed.release_all()
    return protocol.success(flags=0)


def _first_device(handle: Handle, request: Request) -> bytes:
    from clublas.api.cuda import devices

    return devices.first_device(handle, request)


def _prepare(handle: Handle, request: Request) -> bytes:
    """Its last words are the name of a routine, and the rest are a call of that."""
    from clublas.api import preparation

    arrays, layout, _, name = HEAD.unpack_from(request.raw)
    raw = HEAD.pack(arrays, layout, 0, request.raw[-len(name) :]) + request.raw[HEAD.size : -len(name)]
    handler = handler_of(call := Request.parse(raw))
    assert handler.decoder
    return preparation.prepare(handler.serve, handler.decoder, handle, call)


OWN = {
    "import": Handler(lambda handle, request: protocol.success(flags=0)),
    "prepare": Handler(_prepare),
    "failed": Handler(_failed),
    "exit": Handler(_at_exit, minds_faults=True),
    "first_device": Handler(_first_device),
    "release_contexts": Handler(_release_contexts),
}


def _planner(call: Call, arrays: Arrays) -> Planner:
    """For a routine of the legacy or the standard names."""
    if call.routine.level == FACTORISATIONS:
        from clublas.api.lapack.drivers import plan_call

        return partial(plan_call, call)
    space: Callable[[Plan], DevicePointers] = DevicePointers
    if arrays >= Arrays.THUNKED:
        from clublas.api.host_arrays import HostArrays

        space = partial(HostArrays, level=call.routine.level, is_thunking=arrays == Arrays.THUNKED)
    elif arrays == Arrays.ADDRESSES:
        from clublas.api.cuda.operands import UnifiedPointers

        space = UnifiedPointers

    def plan_routine(plan: Plan, words: Sequence[int]) -> None:
        call.run(call.decoder.values(words), space(plan))

    return plan_routine


def _routine_handler(head: Head) -> Handler:
    routine = routine_named(head.routine)
    if head.layout not in "CR":
        raise Failure(Status.INVALID_VALUE, "the layout is neither row-major nor column-major")
    if routine.level == 0:
        from clublas.api.legacy import helpers

        decoder = Decoder(routine, head)
        return Handler(partial(getattr(helpers, routine.name), decoder), routine.name not in OPTIONAL, decoder)
    call = Call(routine, head)
    if head.arrays == Arrays.BUFFERS:
        from clublas.api.opencl import callers_queue

        return Handler(lambda _, request: callers_queue.serve(call, request))
    if head.arrays == Arrays.CUDA_POINTERS:
        from clublas.api.cuda import routines as on_handles

        return Handler(partial(on_handles.serve, call), minds_faults=True, precision=routine.precision)
    precision = None if head.arrays == Arrays.HOST else routine.precision  # the host's BLAS has the cores
    return Handler(partial(perform, planner=_planner(call, head.arrays)), True, call.decoder, precision)


@cache
def _handler(head_bytes: bytes) -> Handler:
    arrays, layout, _, padded = HEAD.unpack(head_bytes)
    name = padded.rstrip(b"\0").decode()
    if name in OWN:
        return OWN[name]
    if name.startswith("clblas"):
        from clublas.api.opencl import clblas_helpers
        from clublas.spec.clblas_helpers import helpers_of_clblas

        if helper := helpers_of_clblas().get(name):
            return Handler(lambda _, request: clblas_helpers.serve(helper, request))
    if arrays == Arrays.CUDA_POINTERS:
        from clublas.api.cuda import functions

        if name.endswith(QUERY):
            from clublas.api.cuda.solvers import plan_query

            call = Call(routine_named(name.removesuffix(QUERY)), Head(Arrays(arrays), chr(layout), name))
            return Handler(partial(perform, planner=partial(plan_query, call)))
        if function := functions.named(name):
            return Handler(function, minds_faults=True, precision=PRECISIONS["d"] if name == "cudaMalloc" else None)
    return _routine_handler(Head(Arrays(arrays), chr(layout), name))


def handler_of(request: Request) -> Handler:
    return _handler(request.raw[: HEAD.size])


def _explain(handle: Handle, error: BaseException, name: bytes) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, Fault | DriverError):
        return _driver_failure(handle, error, name)
    if isinstance(error, MemoryError):
        return Failure(Status.ALLOC_FAILED, "out of host memory; free some")
    return Failure(Status.INTERNAL_ERROR, f"internal error ({type(error).__name__}: {error}); please report it")


def _let_go(error: BaseException | None) -> None:
    """Its frames would hold events, and the caller's buffers, until a collection."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def serve(raw: bytes) -> bytes:
    handler, handle = None, legacy
    try:
        request, handler = Request.parse(raw), _handler(raw[: HEAD.size])
        core.compiler_is_gone = bool(request.options & protocol.COMPILER_GONE)
        handle = peers.handle_of(request.stream_key)
        if handler.minds_faults and handle.started and (code := handle.stream.shared.fault):
            handle.stream.shared.fault = 0
            raise earlier_fault(code)
        if handler.precision and handle.started and handle.stream.device.kernels.compiler.is_cold:
            from clublas.api import foresight

            foresight.expect(handle.stream, handler.precision)
        if request.options & protocol.ONLY_IF_COMPILED and handler.decoder:
            from clublas.api.preparation import serve_if_compiled

            return serve_if_compiled(handler.serve, handler.decoder, handle, request)
        return handler.serve(handle, request)
    except BaseException as error:
        arrays, _, _, name = HEAD.unpack_from(raw)
        _let_go(error)
        failure = _explain(handle, error, name)
        failure.touched = vars(error).get("touched", False)
        if handle.started and failure.status == Status.EXECUTION_FAILED and arrays != Arrays.BUFFERS:
            handle.stream.workspace.clear()  # a kernel that failed midway may have left a counter above zero
        remark = TOO_LATE if core.compiler_is_gone else ""
        if handler and handler.decoder and handler.decoder.has_wide_integer(request.arguments):
            remark = WIDTH_HINT
        return protocol.failure(failure, remark, core.compiler_is_gone)
