"""The C core, as Python sees it (fortran_iface/core/services.c and plan.h).

A core from before plans never attaches. Python then serves every call, with the core's lock held throughout.
"""

import atexit
import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import CFUNCTYPE, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p

import pyopencl as cl

from clublas.errors import SetupError

QUEUES, SLOTS, BLOCKS = 2, 16, 16
OPENCL_FUNCTIONS = (
    "SetKernelArg EnqueueNDRangeKernel EnqueueWriteBuffer EnqueueReadBuffer EnqueueWriteBufferRect "
    "EnqueueReadBufferRect EnqueueMarkerWithWaitList EnqueueBarrierWithWaitList Flush WaitForEvents "
    "RetainEvent ReleaseEvent GetEventInfo GetMemObjectInfo"
)


def _words(names: str) -> list[tuple[str, type[c_int64]]]:
    return [(name, c_int64) for name in names.split()]


class Allocations(ctypes.Structure):
    _fields_ = _words("count sorted")


class Slot(ctypes.Structure):
    _fields_ = _words("buffer size")


class Block(ctypes.Structure):
    _fields_ = _words("address size used is_taken")


class Shared(ctypes.Structure):
    _fields_ = (
        ("queues", c_int64 * QUEUES),
        *_words("context is_borrowed is_unordered fault allocations"),
        ("slots", Slot * SLOTS),
        ("blocks", Block * BLOCKS),
        *_words("leader takes_turns turns finished followed pinned"),
    )


def opencl_function(name: str) -> int:
    """The one that pyopencl's calls reach: the process's own if it has one, else that of the loader in its wheel."""
    library = ctypes.CDLL(None)
    function = getattr(library if hasattr(library, name) else ctypes.CDLL(cl._cl.__file__), name)
    return ctypes.cast(function, c_void_p).value or 0


class Services:
    def __init__(self, version: int, addresses: Sequence[int]) -> None:
        self.plan_version, each = version, iter(addresses)
        self.use_opencl = CFUNCTYPE(None, c_void_p)(next(each))
        self.enter = CFUNCTYPE(c_int)(next(each))
        self.leave = CFUNCTYPE(c_int)(next(each))
        self.open_stream = CFUNCTYPE(c_void_p, c_int64, c_void_p)(next(each))
        self.close_stream = CFUNCTYPE(None, c_void_p)(next(each))
        self.store_plan = CFUNCTYPE(None, c_void_p, c_char_p, c_size_t, c_char_p, c_size_t)(next(each))
        self.start_copiers = CFUNCTYPE(None, c_int64)(next(each))
        self.begin_compiling = CFUNCTYPE(None)(next(each))
        self.end_compiling = CFUNCTYPE(None)(next(each))
        self.prepare_to_exit = CFUNCTYPE(None)(next(each))
        self.count_modular = CFUNCTYPE(None, c_double, c_double)(next(each))
        self.take_turn = CFUNCTYPE(c_int, c_void_p)(next(each)) if version > 1 else None


services: Services | None = None
compiler_is_gone = False  # the process is exiting, and a driver's exit handlers may have run


def require_compiler(kernel: str) -> None:
    if compiler_is_gone:
        raise SetupError(f"kernel {kernel} cannot be built")


def attach(plan_version: int, addresses: Sequence[int]) -> None:
    """Only cuda mode needs version 2 of plans, and it never comes with an older core."""
    global services
    services = Services(plan_version, addresses)
    functions = [opencl_function(f"cl{name}") for name in OPENCL_FUNCTIONS.split()]
    services.use_opencl((c_void_p * len(functions))(*functions))
    atexit.register(services.prepare_to_exit)  # a Python that is the program's own ends before C's exit handlers run


def count_modular(admitted: float, refused: float) -> None:
    """Flops, for the profile."""
    if services:
        services.count_modular(admitted, refused)


@contextmanager
def locked() -> Iterator[None]:
    """For code that may not have come through the core, as the benchmark's has not."""
    taken = services and services.enter()
    try:
        yield
    finally:
        if services and taken:
            services.leave()


@contextmanager
def unlocked() -> Iterator[None]:
    """Around a wait. Other threads' calls may run meanwhile."""
    was_held = services and services.leave()
    try:
        yield
    finally:
        if services and was_held:
            services.enter()


@contextmanager
def compiling() -> Iterator[None]:
    """Around a driver's start or a kernel's build, so that another thread's exit waits for it."""
    guard = services
    with locked():
        if guard:
            guard.begin_compiling()
        try:
            yield
        finally:
            if guard:
                guard.end_compiling()
