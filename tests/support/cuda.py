"""cuda mode, called in this process."""

import ctypes
from contextlib import contextmanager
from functools import cache

import numpy as np

from clublas.build import libraries
from clublas.build.variants import Variant
from clublas.settings import home
from support.libraries import OnHost

TO_DEVICE, TO_HOST, ON_DEVICE, DEFAULT = 1, 2, 3, 4
LETTERS = {"N": 0, "T": 1, "C": 2, "L": 0, "R": 1, "U": 1}  # as every enumeration has them


@cache
def library():
    libraries.build(home(), Variant("cuda"))
    return ctypes.CDLL(str(home() / "lib" / Variant("cuda").soname))


def status(name, *arguments):
    """Integers pass in 64 bits, which serves for narrower ones too, and NumPy's arrays by address."""
    return library()[name](*(ctypes.c_int64(a.ctypes.data if isinstance(a, np.ndarray) else int(a)) for a in arguments))


def call(name, *arguments):
    assert status(name, *arguments) == 0, name


def made(name, *arguments, dtype=np.int64):
    """What a function hands back through its first argument."""
    output = np.zeros((), dtype)
    call(name, output, *arguments)
    return output.item()


def host_memory(function, count, *flags, dtype=np.float64):
    """From cudaMallocHost or cudaMallocManaged."""
    size = count * np.dtype(dtype).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(made(function, size, *flags)), dtype)


def uploaded(array):
    address = made("cudaMalloc", array.nbytes)
    call("cudaMemcpy", address, array, array.nbytes, TO_DEVICE)
    return address


def downloaded(address, count, dtype=np.float64):
    array = np.full(count, np.nan if np.dtype(dtype).kind in "fc" else 77, dtype)
    call("cudaMemcpy", array, address, array.nbytes, TO_HOST)
    return array


@contextmanager
def new_handle(stream=0, on_device=False):
    handle = made("cublasCreate_v2")
    call("cublasSetStream_v2", handle, stream)
    call("cublasSetPointerMode_v2", handle, on_device)
    yield handle
    call("cublasDestroy_v2", handle)


class OnHandle:
    """Takes netlib's arguments, as support.libraries.Library does. Arrays go to the device, or to managed memory."""

    def __init__(self, handle, on_device, managed=lambda: False, suffix=""):
        self._handle, self._on_device, self._is_managed, self._suffix = handle, on_device, managed, suffix

    def __call__(self, name, *arguments, result=int):
        has_result = result is not int or name.startswith("i")
        value = np.full(1, -77, (np.int64 if self._suffix else np.int32) if result is int else result).view(OnHost)
        passed, placed = [], []
        for argument in (*arguments, *[value] * has_result):
            if isinstance(argument, str | int):
                passed.append(LETTERS.get(argument, argument))
                continue
            array = argument if isinstance(argument, np.ndarray) else np.array([argument])
            if type(argument) is np.ndarray or self._on_device:
                start = (
                    made("cudaMallocManaged", array.nbytes + 16, 1)
                    if self._is_managed()
                    else made("cudaMalloc", array.nbytes + 16)
                )
                call("cudaMemcpy", start + 16, array, array.nbytes, TO_DEVICE)
                placed.append((array, start))
            passed.append(start + 16 if placed and placed[-1][0] is array else array)
        passed += passed[-2:] * name.endswith("trmm")
        outcome = status(f"cublas{name.capitalize()}_v2{self._suffix}", self._handle, *passed)
        for array, start in placed:
            call("cudaMemcpy", array, start + 16, array.nbytes, TO_HOST)
            call("cudaFree", start)
        return value.item() if has_result and not outcome else outcome
