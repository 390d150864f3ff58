"""Where the bridge enters the package."""

import gc
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from clublas import resources, settings, unit
from clublas.api.protocol import HEAD, Arrays
from clublas.device import early, process

NEEDS_NO_DRIVER = re.compile(rb"import|shutdown|xerbla|release_contexts|clblas\w*|\wrotm?g")
NEEDS_NO_CONTEXT = re.compile(rb"cuda(GetDevice|DeviceGet|ChooseDevice)\w*")
LIKELY_OPERATIONS = "blas.level1", "blas.level2", "blas.level3", "lapack.lu", "lapack.cholesky", "lapack.qr"


@contextmanager
def _importing(is_guest: bool) -> Iterator[None]:
    """pyopencl's caches would lock across ranks. NumPy's own BLAS needs no threads here, but in a program's own Python
    (`is_guest`) it is the program's NumPy too. NumPy would set the *_MAIN_FREE variables itself."""
    quiet = {"PYOPENCL_NO_CACHE": "1", "OPENBLAS_MAIN_FREE": "1", "GOTOBLAS_MAIN_FREE": "1"}
    if not is_guest and "numpy" not in sys.modules:
        quiet["OPENBLAS_NUM_THREADS"] = "1"
    with process.signal_handlers_kept(), process.variables(**quiet):
        yield


@contextmanager
def _without_collections() -> Iterator[None]:
    """What start-up makes stays for good, so no collection need ever look at it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _backend() -> Callable[[bytes], bytes]:
    import pyopencl.invoker  # noqa: F401

    from clublas.api.dispatch import serve

    return serve


def _likely_needs(arrays: int) -> Iterator[Callable[[], object]]:
    """Of the calls that follow, most likely first."""
    from clublas.spec.table import routine_named

    yield partial(resources.read_table, "kernels", "tuning.toml")
    yield partial(routine_named, "dgemm")
    interfaces = ("cuda.functions", "cuda.routines") if arrays == Arrays.CUDA_POINTERS else ("legacy.helpers",)
    yield from (partial(import_module, f"clublas.api.{name}") for name in interfaces)
    yield from (partial(import_module, f"clublas.operations.{name}") for name in LIKELY_OPERATIONS)


def _start(build_id: str, head: bytes) -> Callable[[bytes], bytes]:
    arrays, _, _, padded = HEAD.unpack(head)
    name = padded.rstrip(b"\0")
    if arrays == Arrays.BUFFERS or NEEDS_NO_DRIVER.fullmatch(name):
        unit.require_same_build(build_id)
        return _backend()
    with early.drivers_starting(wants_context=not NEEDS_NO_CONTEXT.fullmatch(name)) as drivers:
        unit.require_same_build(build_id)
        serve = _backend()
        for need in _likely_needs(arrays):
            if drivers.is_alive():
                need()
    return serve


def load() -> Callable[[bytes], bytes]:
    """Imports the backend, for our own tools."""
    with _importing(is_guest=False):
        return _backend()


def start(build_id: str, home: str, is_guest: bool, head: bytes = b"") -> Callable[[bytes], bytes]:
    """`head` is that of the first request. The libraries of another build may give none."""
    if len(head) != HEAD.size:
        unit.require_same_build(build_id)
    settings.built_home, resources.parse = Path(home), _parse_once
    with _importing(is_guest), nullcontext() if is_guest else _without_collections():
        return _start(build_id, head)


def _parse_once(name: str, text: bytes) -> dict[str, Any]:
    from clublas.device import cache

    return cache.parsed_table(name, text)
