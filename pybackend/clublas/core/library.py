"""The core's library, and what it does for Python (fortran_iface/core/services.c)."""

import atexit
import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from clublas import unit
from clublas.core import loader
from clublas.errors import SetupError

compiler_is_gone = False  # the process is exiting, and a driver's exit handlers may have run


def opencl_function(name: str) -> int:
    return ctypes.cast(loader.function(name), ctypes.c_void_p).value or 0


@cache
def _library() -> ctypes.CDLL:
    """A program has loaded it already. Our own tools have not."""
    try:
        library = ctypes.CDLL(unit.CORE, os.RTLD_NOLOAD)
    except OSError:
        library = ctypes.CDLL(str(unit.folder() / "lib" / unit.CORE))
    unit.require_same_build(ctypes.string_at(library["clublas_core_build"]).decode())
    finder = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(lambda name: opencl_function(name.decode()))
    library.clublas_service_use_opencl(finder)
    atexit.register(library.clublas_service_prepare_to_exit)  # a program's own Python ends before C's exit handlers
    return library


@cache
def service(name: str) -> Callable[..., int]:
    """Its arguments are integers, or bytes that pass by address."""
    function = _library()[f"clublas_service_{name}"]
    function.restype = ctypes.c_int64
    return lambda *words: int(function(*[word if type(word) is bytes else ctypes.c_int64(word) for word in words]))


def require_compiler(kernel: str) -> None:
    if compiler_is_gone:
        raise SetupError(f"kernel {kernel} cannot be built")


def exit_has_begun() -> bool:
    return bool(service("exit_has_begun")())


def count_modular(admitted: float, refused: float) -> None:
    """Flops, for the profile."""
    service("count_modular")(round(admitted), round(refused))


@contextmanager
def locked() -> Iterator[None]:
    """For code that may not have come through the core, as the benchmark's has not."""
    taken = service("enter")()
    try:
        yield
    finally:
        if taken:
            service("leave")()


@contextmanager
def unlocked() -> Iterator[None]:
    """Around a wait. Other threads' calls may run meanwhile."""
    was_held = service("leave")()
    try:
        yield
    finally:
        if was_held:
            service("enter")()


@contextmanager
def compiling() -> Iterator[None]:
    """Around a driver's start or a kernel's build, so that another thread's exit waits for it."""
    with locked():
        service("begin_compiling")()
        try:
            yield
        finally:
            service("end_compiling")()
