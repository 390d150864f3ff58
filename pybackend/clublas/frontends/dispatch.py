"""The one function that C calls: a request's bytes in, a reply's bytes out. It never raises."""

import atexit
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

import pyopencl as cl

from clublas.errors import Failure, SetupError, Status
from clublas.frontends import callers_queue, helpers, own_device, protocol
from clublas.frontends.decode import Decoder
from clublas.frontends.protocol import HEAD, Arrays, Head
from clublas.frontends.routine import Call
from clublas.runtime import session
from clublas.spec.table import routines

OUT_OF_MEMORY = (cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE, cl.status_code.OUT_OF_HOST_MEMORY)
OPTIONAL = ("init", "shutdown", "alloc", "free")  # the program may ignore their failures


def _at_exit(request: bytes) -> bytes:
    if session.active:
        session.active.lane.finish()
    return protocol.DONE


@atexit.register
def _before_python_ends(process: int = os.getpid()) -> None:
    """Only a Python that is the program's own gets here, and it ends before C's exit handlers run."""
    if os.getpid() == process:
        with suppress(cl.Error):
            _at_exit(b"")


def _release_contexts(request: bytes) -> bytes:
    callers_queue.release_contexts()
    return protocol.success(flags=0)


@cache
def _handler(head_bytes: bytes) -> tuple[Callable[[bytes], bytes], bool]:
    """The function that serves such requests, and whether a fault that nobody has reported yet stops them."""
    version, arrays, layout, wait, padded = HEAD.unpack(head_bytes)
    name = padded.rstrip(b"\0").decode()
    if own := {"exit": _at_exit, "release_contexts": _release_contexts}.get(name):
        return own, name == "exit"
    if version > protocol.PROTOCOL or name not in routines():
        raise SetupError("the libraries are newer than the installed package; upgrade clublas, or run `clublas flags`")
    head, routine = Head(Arrays(arrays), chr(layout), bool(wait), name), routines()[name]
    if head.layout not in "CR":
        raise Failure(Status.INVALID_VALUE, "the layout is neither row-major nor column-major")
    if routine.level == 0:
        helper, decoder = getattr(helpers, name), Decoder(routine, head)
        return lambda request: helper(routine, decoder.values(request), head), name not in OPTIONAL
    if arrays == Arrays.BUFFERS:
        return partial(callers_queue.serve, Call(routine, head), head), False
    return partial(own_device.serve, Call(routine, head), head), True


def _explain(error: BaseException) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, cl.Error):
        if error.code in OUT_OF_MEMORY:
            remedy = "free device memory, or set CLUBLAS_MEMORY_LIMIT below what is free"
            return Failure(Status.ALLOC_FAILED, f"out of memory ({error}); {remedy}", code=error.code)
        remedy = "an earlier call may be at fault: run with CLUBLAS_CHECK=1 to find which"
        return Failure(Status.EXECUTION_FAILED, f"the device failed ({error}); {remedy}", code=error.code)
    if isinstance(error, MemoryError):
        return Failure(Status.ALLOC_FAILED, "out of host memory; free some")
    return Failure(Status.INTERNAL_ERROR, f"internal error ({type(error).__name__}: {error}); please report it")


def serve(request: bytes) -> bytes:
    current = session.active
    try:
        handler, minds_faults = _handler(request[: HEAD.size])
        if current:
            current.mover.bytes_moved, current.mover.wrote_host = 0, False
            if current.unreported and minds_faults:
                fault, current.unreported = current.unreported, None
                raise helpers.queued_fault(fault)
        return handler(request)
    except BaseException as error:
        current = session.active
        touched = bool(current and current.mover.wrote_host)
        failure, arrays = _explain(error), HEAD.unpack_from(request)[1]
        if current and current.lane.last and arrays in (Arrays.THUNKED, Arrays.HOST):
            with suppress(cl.Error):
                current.settle()  # no kernel may still be using the caller's arrays
        if current and failure.status == Status.EXECUTION_FAILED and arrays != Arrays.BUFFERS:
            current.recover()
        return protocol.failure(failure, touched)
