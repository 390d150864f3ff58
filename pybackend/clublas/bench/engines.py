"""clublas and its peers, each called through its exported entry points. The peers serve only for measuring."""

import ctypes
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clublas import settings
from clublas.build import libraries
from clublas.build.signatures import Signature
from clublas.build.variants import Variant
from clublas.device.tuning import Parameters
from clublas.errors import Failure, Status
from clublas.plans.plan import Plan
from clublas.precision import Precision
from clublas.spec.table import Routine, routines
from clublas.streams.handle import legacy

Array = NDArray[Any]
Bound = Callable[[], Any]


class Unsupported(Exception):
    """This library lacks the routine, or refuses the call."""


class ComplexFloat(ctypes.Structure):
    _fields_ = (("re", ctypes.c_float), ("im", ctypes.c_float))


class ComplexDouble(ctypes.Structure):
    _fields_ = (("re", ctypes.c_double), ("im", ctypes.c_double))


C_TYPES: dict[str, Any] = {"s": ctypes.c_float, "d": ctypes.c_double, "c": ComplexFloat, "z": ComplexDouble}


def _number(precision: Precision, value: complex) -> Any:
    return C_TYPES[precision.letter](*(value.real, value.imag)[: 1 + precision.is_complex])


def _first_library(*names: str) -> ctypes.CDLL:
    for name in names:
        with suppress(OSError):
            library = ctypes.CDLL(name)
            if not hasattr(library, "clublas_core_call"):  # not one of ours under a peer's name
                return library
    raise Unsupported


class Engine:
    """A library with legacy CUBLAS's shape. Arrays are addresses, and sizes and scalars go by reference."""

    name: str
    library: ctypes.CDLL

    def symbol(self, routine: Routine) -> str:
        raise NotImplementedError

    def argument(self, kind: str, value: Any) -> Any:
        return value if kind in ("source", "destination", "new_address") else ctypes.byref(value)

    def bind(self, name: str, *values: Any) -> Bound:
        """The call, ready to repeat. Values are in the table's order."""
        routine, passed = routines()[name], []
        if not hasattr(self.library, self.symbol(routine)):
            raise Unsupported
        for argument, value in zip(routine.arguments, values, strict=True):
            if argument.kind == "option":
                value = ctypes.c_char(value.encode())
            elif argument.kind == "scalar":
                value = _number(argument.precision, value)
            elif argument.kind in ("source", "destination", "new_address"):
                value = value.ctypes.data_as(ctypes.c_void_p)
            else:
                value = ctypes.c_void_p(value) if argument.kind in ("array", "address") else ctypes.c_int(value)
            passed.append(self.argument(argument.kind, value))
        function = self.library[self.symbol(routine)]
        function.restype = C_TYPES[routine.result_precision.letter] if routine.result_precision else ctypes.c_int
        return partial(function, *passed)

    def value(self, routine: Routine, returned: Any) -> complex:
        return complex(returned.re, returned.im) if isinstance(returned, ctypes.Structure) else complex(returned)

    def put(self, array: Array) -> Any:
        pointer = np.zeros(1, np.uint64)
        if self.bind("alloc", array.size, array.itemsize, pointer)():
            raise Failure(Status.ALLOC_FAILED, f"the operands do not fit in {self.name}'s memory; use a smaller --size")
        self.bind("set_vector", array.size, array.itemsize, array, 1, int(pointer[0]), 1)()
        return int(pointer[0])

    def get(self, handle: Any, start: int, count: int, dtype: str) -> Array:
        array = np.full(count, np.nan, dtype)
        self.bind("get_vector", count, array.itemsize, handle + start * array.itemsize, 1, array, 1)()
        return array

    def free(self, handle: Any) -> None:
        self.bind("free", handle)()

    def waiter(self, handle: Any) -> Bound:
        return self.bind("get_vector", 1, 4, handle, 1, np.zeros(1, np.float32), 1)


class Clublas(Engine):
    name = "clublas"

    def __init__(self) -> None:
        libraries.build(settings.home(), Variant())
        self.library = ctypes.CDLL(str(settings.home() / "lib" / Variant().soname))

    def symbol(self, routine: Routine) -> str:
        return f"cublas_{routine.name}_"


def planned(planner: Callable[[Plan], object]) -> Bound:
    """Runs the commands that `planner` adds, from Python."""
    plan = Plan(legacy)
    planner(plan)
    words = plan.encoded()

    def run() -> None:
        plan.run(words)

    return run


def _forget_plans() -> None:
    legacy.stream.close()
    legacy.stream.open()


@contextmanager
def gemm_way(way: str) -> Iterator[None]:
    """In here, clublas multiplies as it would with CLUBLAS_GEMM set to `way`."""
    device = legacy.stream.device
    before, device.gemm_way = device.gemm_way, way
    _forget_plans()
    try:
        yield
    finally:
        device.gemm_way = before
        _forget_plans()


@contextmanager
def gemm_parameters(letter: str, parameters: Parameters) -> Iterator[None]:
    """In here, clublas multiplies with the native kernel and these parameters."""
    table = legacy.stream.device.tuning["gemm"]
    before, table[letter] = table[letter], parameters
    try:
        with gemm_way("native"):
            yield
    finally:
        table[letter] = before


class Cublas(Engine):
    """The legacy C functions, which NVIDIA's Fortran wrappers pass straight on to."""

    name = "cuBLAS"

    def __init__(self) -> None:
        toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
        self.library = _first_library(f"{toolkit}/lib64/libcublas.so", *(f"libcublas.so.{v}" for v in (13, 12, 11)))
        if "NVIDIA" not in legacy.stream.device.opencl.vendor or self.library.cublasInit():
            raise Unsupported
        self._handle = ctypes.c_void_p()

    def symbol(self, routine: Routine) -> str:
        return Signature(routine, "cublas").symbol

    def argument(self, kind: str, value: Any) -> Any:
        return value

    def bind(self, name: str, *values: Any) -> Bound:
        if not name.endswith("strided_batched"):
            return super().bind(name, *values)
        # Only the newer interface has this: a handle first, options as numbers, scalars by address, wide strides.
        if not self._handle:
            self.library.cublasCreate_v2(ctypes.byref(self._handle))
        older: Any = super().bind(name, *values)
        changes: dict[str, Callable[[Any], Any]] = {
            "option": lambda letter: "NTC".index(letter.value.decode()),
            "scalar": ctypes.byref,
            "stride": lambda stride: ctypes.c_longlong(stride.value),
        }
        pairs = zip(routines()[name].arguments, older.args, strict=True)
        return partial(older.func, self._handle, *(changes[a.kind](v) if a.kind in changes else v for a, v in pairs))


class HostBlas(Engine):
    def __init__(self) -> None:
        self.library = _first_library("libopenblas.so.0", "libblas.so.3")
        self.name = "OpenBLAS" if hasattr(self.library, "openblas_get_config") else "host BLAS"
        self._arrays: dict[int, Array] = {}

    def symbol(self, routine: Routine) -> str:
        return f"{routine.name}_"

    def argument(self, kind: str, value: Any) -> Any:
        return value if kind == "array" else ctypes.byref(value)

    def put(self, array: Array) -> Any:
        copy = array.copy()
        self._arrays[copy.ctypes.data] = copy
        return copy.ctypes.data

    def get(self, handle: Any, start: int, count: int, dtype: str) -> Array:
        return self._arrays[handle][start : start + count].copy()

    def free(self, handle: Any) -> None:
        del self._arrays[handle]

    def waiter(self, handle: Any) -> Bound:
        return lambda: None


class Clblast(Engine):
    """CLBlast's C API on clublas's device, from CLBlast itself or, with `library`, from clublas."""

    def __init__(self, name: str = "CLBlast", library: str | None = None) -> None:
        self.name, self.library = name, ctypes.CDLL(library) if library else _first_library("libclblast.so.1")
        self._context = cl.Context([legacy.stream.device.opencl])
        self._queue = cl.CommandQueue(self._context)
        self._result = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, 16)

    def bind(self, name: str, *values: Any) -> Bound:
        routine = routines()[name]
        signature = Signature(routine, "clblast") if "clblast" in routine.interfaces else None
        if signature is None or not hasattr(self.library, signature.symbol):
            raise Unsupported
        numbers = {"trans": dict(N=111, T=112, C=113), "uplo": dict(U=121, L=122), "diag": dict(N=131, U=132)}
        passed: list[Any] = [102] * (routine.level > 1)
        for argument, value in zip(routine.arguments, values, strict=True):
            if argument.kind == "option":
                passed.append(numbers.get(argument.name.rstrip("ab"), dict(L=141, R=142))[value])
            elif argument.kind == "array":
                passed += ctypes.c_void_p(value.int_ptr), ctypes.c_size_t(0)
            else:
                passed.append(
                    _number(argument.precision, value) if argument.kind == "scalar" else ctypes.c_size_t(value)
                )
            if argument.position == 1 and routine.result:
                passed += ctypes.c_void_p(self._result.int_ptr), ctypes.c_size_t(0)
        function, answer = self.library[signature.symbol], bytearray(16)
        passed += ctypes.byref(ctypes.c_void_p(self._queue.int_ptr)), None

        def call() -> bytearray:
            if function(*passed):
                raise Unsupported
            if routine.result:
                cl.enqueue_copy(self._queue, answer, self._result)
            return answer

        return call

    def value(self, routine: Routine, returned: Any) -> complex:
        precision = routine.result_precision
        return complex(
            np.frombuffer(returned, precision.dtype)[0] if precision else np.frombuffer(returned, "u4")[0] + 1
        )

    def put(self, array: Array) -> Any:
        return cl.Buffer(self._context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

    def get(self, handle: Any, start: int, count: int, dtype: str) -> Array:
        array = np.full(count, np.nan, dtype)
        cl.enqueue_copy(self._queue, array, handle, src_offset=start * array.itemsize)
        return array

    def free(self, handle: Any) -> None:
        handle.release()

    def waiter(self, handle: Any) -> Bound:
        return self._queue.finish


def through_clblast_api() -> Engine:
    variant = Variant("clblast")
    libraries.build(settings.home(), variant)
    return Clblast("clublas", str(settings.home() / "lib" / variant.soname))


PEERS: dict[str, Callable[[], Engine]] = {"cublas": Cublas, "clblast": Clblast, "host": HostBlas}


def installed(names: Collection[str] = PEERS) -> list[Engine]:
    peers = []
    for name, kind in PEERS.items():
        with suppress(Unsupported):
            peers += [kind()] if name in names else []
    return peers
