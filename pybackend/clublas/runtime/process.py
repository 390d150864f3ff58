"""Keeps Python, OpenCL drivers and their compilers from changing the program that we live in."""

import ctypes
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from clublas.errors import SetupError

_libc = ctypes.CDLL(None)
_OPAQUE = 256  # bytes: more than a struct sigaction, a stack_t, a sigset_t or a pthread_attr_t
_FAULTS = (4, 6, 7, 8, 11)  # SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGSEGV
_SIG_BLOCK, _SIG_SETMASK, _SIGCHLD, _SIG_IGN = 0, 2, 17, 1
_BINDING = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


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
            if now[:8] != action[:8]:  # setting an ignored signal again would drop a pending one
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
def starting_threads() -> Iterator[None]:
    """Threads that start in here may use all of the job's CPUs, and leave outside signals to the program."""
    blocked, before = ctypes.create_string_buffer(_OPAQUE), ctypes.create_string_buffer(_OPAQUE)
    _libc.sigfillset(blocked)
    for fault in _FAULTS:
        _libc.sigdelset(blocked, fault)
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, job_cpus())
    _libc.pthread_sigmask(_SIG_BLOCK, blocked, before)
    try:
        yield
    finally:
        _libc.pthread_sigmask(_SIG_SETMASK, before, None)
        os.sched_setaffinity(0, cpus)


@contextmanager
def _roomy_stacks() -> Iterator[None]:
    """PoCL compiles on its own threads, whose stacks would otherwise follow `ulimit -s`."""
    attributes, size = ctypes.create_string_buffer(_OPAQUE), ctypes.c_size_t()
    _libc.pthread_getattr_default_np(attributes)
    _libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
    _libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(max(size.value, 8 << 20)))
    _libc.pthread_setattr_default_np(attributes)
    try:
        yield
    finally:
        _libc.pthread_attr_setstacksize(attributes, size)
        _libc.pthread_setattr_default_np(attributes)
        _libc.pthread_attr_destroy(attributes)


@contextmanager
def starting_driver() -> Iterator[None]:
    """Around the OpenCL calls in which a driver may set itself up."""
    with signal_handlers_kept(), starting_threads(), _roomy_stacks():
        yield


def _has_room(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryFile(dir=folder):
            return shutil.disk_usage(folder).free > 16 << 20
    except OSError:
        return False


def pocl_variables() -> dict[str, str]:
    """PoCL would take over SIGFPE, and aborts if it cannot write its kernel cache: then it is given no devices."""
    values = {"POCL_SIGFPE_HANDLER": "0", "HWLOC_PLUGINS_PATH": "/dev/null"}  # it sets the latter itself, for good
    caches = os.environ.get("XDG_CACHE_HOME") or (os.environ.get("HOME") and f"{os.environ['HOME']}/.cache")
    usual = os.environ.get("POCL_CACHE_DIR") or (caches and f"{caches}/pocl/kcache")
    if usual and _has_room(Path(usual)):
        return values
    for parent in filter(None, (os.environ.get("TMPDIR"), "/tmp")):
        spare = Path(parent, f"clublas-kernels-{os.getuid()}").absolute()
        if _has_room(spare) and spare.lstat().st_uid == os.getuid():  # it will hold code that we run
            return values | {"POCL_CACHE_DIR": str(spare)}
    return values | {"POCL_DEVICES": "none"}


@cache
def offer_linker() -> None:
    """PoCL runs `ld` for each new kernel, on threads of its own, and aborts if PATH has none."""
    if shutil.which("ld", path=os.environ.get("PATH", "")):
        return
    if not shutil.which("ld", path=os.defpath):
        raise SetupError("PoCL needs the linker `ld` to compile kernels; install binutils, or add its folder to PATH")
    os.environ["PATH"] = os.pathsep.join(filter(None, (os.environ.get("PATH"), os.defpath)))
