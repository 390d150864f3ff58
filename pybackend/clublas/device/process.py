"""Keeps Python, OpenCL drivers and their compilers from changing the program that we live in."""

import ctypes
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_libc = ctypes.CDLL(None)
_OPAQUE = 256  # bytes: more than a struct sigaction, a stack_t, a sigset_t or a pthread_attr_t
_FAULTS = (4, 6, 7, 8, 11, 16)  # SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, and SIGSTKFLT as in core/thread.c
_SIG_SETMASK, _SIGCHLD, _SIG_IGN = 2, 17, 1
_AT_PHDR = 3
_BINDING = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")
_COMPILER_STACK_BYTES = 8 << 20  # the usual `ulimit -s`, which LLVM is written for


def _is_the_programs(handler: int) -> bool:
    """Whether it is in the executable. A program that runs on while we start may be installing handlers too."""
    _libc.getauxval.restype = ctypes.c_void_p
    places = [(ctypes.c_void_p * 4)() for _ in range(2)]  # as Dl_info, whose second field is a file's base
    for address, place in zip((handler, _libc.getauxval(_AT_PHDR)), places, strict=True):
        _libc.dladdr(ctypes.c_void_p(address), place)
    return bool(places[0][1] and places[0][1] == places[1][1])


@contextmanager
def signal_handlers_kept() -> Iterator[None]:
    """PoCL, LLVM and Python's signal module all install handlers when they first run."""
    stack = ctypes.create_string_buffer(_OPAQUE)
    actions = {number: ctypes.create_string_buffer(_OPAQUE) for number in range(1, 32)}
    _libc.sigaltstack(None, stack)
    for number, action in actions.items():
        _libc.sigaction(number, None, action)
    if ctypes.c_size_t.from_buffer(actions[_SIGCHLD]).value == _SIG_IGN:  # PoCL aborts if it cannot wait for `ld`
        _libc.signal(_SIGCHLD, None)
    try:
        yield
    finally:
        now = ctypes.create_string_buffer(_OPAQUE)
        for number, action in actions.items():
            _libc.sigaction(number, None, now)
            has_changed = now[:8] != action[:8]  # setting an ignored signal again would drop a pending one
            if has_changed and not _is_the_programs(ctypes.c_size_t.from_buffer(now).value):
                _libc.sigaction(number, action, None)
        _libc.sigaltstack(stack, None)


@contextmanager
def variables(**values: str) -> Iterator[None]:
    """Sets variables for a library that reads them as it loads, and puts the program's own back."""
    _libc.getenv.restype = ctypes.c_char_p
    before = {name: _libc.getenv(name.encode()) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environb[name.encode()] = value


def job_cpus() -> set[int]:
    """OMP_PROC_BIND pins each thread to one place; the job may use all of the places."""
    cpus = os.sched_getaffinity(0)
    if hasattr(_libc, "omp_get_num_places") and any(name in os.environ for name in _BINDING):
        for place in range(_libc.omp_get_num_places()):
            members = (ctypes.c_int * _libc.omp_get_place_num_procs(place))()
            _libc.omp_get_place_proc_ids(place, members)
            cpus.update(members)
    return cpus


@contextmanager
def _roomy_stacks() -> Iterator[None]:
    """PoCL compiles on its own threads, whose stacks would otherwise follow `ulimit -s`.

    The program's thread-local data, such as THREADPRIVATE arrays, is taken out of every thread's stack.
    """
    attributes, size = ctypes.create_string_buffer(_OPAQUE), ctypes.c_size_t()
    _libc.pthread_getattr_default_np(attributes)
    _libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
    _libc.__pthread_get_minstack.restype = ctypes.c_size_t
    needed = _COMPILER_STACK_BYTES + _libc.__pthread_get_minstack(attributes)
    _libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(max(size.value, needed)))
    _libc.pthread_setattr_default_np(attributes)
    try:
        yield
    finally:
        _libc.pthread_attr_setstacksize(attributes, size)
        _libc.pthread_setattr_default_np(attributes)
        _libc.pthread_attr_destroy(attributes)


@contextmanager
def starting_threads() -> Iterator[None]:
    """Threads that start in here have room, may use all of the job's CPUs, and leave outside signals to the program."""
    blocked, before = ctypes.create_string_buffer(_OPAQUE), ctypes.create_string_buffer(_OPAQUE)
    _libc.sigfillset(blocked)
    for fault in _FAULTS:
        _libc.sigdelset(blocked, fault)
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, job_cpus())
    _libc.pthread_sigmask(_SIG_SETMASK, blocked, before)
    try:
        with _roomy_stacks():
            yield
    finally:
        _libc.pthread_sigmask(_SIG_SETMASK, before, None)
        os.sched_setaffinity(0, cpus)


@contextmanager
def starting_driver() -> Iterator[None]:
    """Around the OpenCL calls in which a driver may set itself up."""
    with signal_handlers_kept(), starting_threads():
        yield


def is_private_folder(folder: Path) -> bool:
    """Makes the folder if need be. It is to hold code that we run, so nobody else may be able to write there."""
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        status = folder.lstat()
    except OSError:
        return False
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
