"""Starts the OpenCL drivers on a thread of its own while Python imports. It goes by ctypes, since pyopencl is among
those imports. Nothing is reported from here: a failure comes again when the device is opened."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import CDLL, CFUNCTYPE, byref, c_int, c_uint, c_uint64, c_void_p
from threading import Thread
from typing import Any

from clublas import settings
from clublas.core import loader
from clublas.device import folders, process

GPU = c_uint64(1 << 2)  # CL_DEVICE_TYPE_GPU
MOST_LISTED = 64
NVIDIA_FILE, NVIDIA_DRIVER = "/dev/nvidiactl", "libnvidia-opencl.so.1"

contexts: dict[int, int] = {}  # by device, as OpenCL's handles; whoever takes one out owns it


def _listed(name: str, *arguments: Any) -> list[c_void_p]:
    handles, count = (c_void_p * MOST_LISTED)(), c_uint()
    if loader.function(name)(*arguments, MOST_LISTED, handles, byref(count)):
        return []
    return [c_void_p(handle) for handle in handles[: count.value]]


def _start_nvidia() -> None:
    """As the loader will (cl_khr_icd), but that first loads other drivers, which may bring all of LLVM."""
    with suppress(OSError, AttributeError):
        find = CDLL(NVIDIA_DRIVER).clGetExtensionFunctionAddress
        find.restype = c_void_p
        if address := find(b"clIcdGetPlatformIDsKHR"):
            CFUNCTYPE(c_int, c_uint, c_void_p, c_void_p)(address)(0, None, byref(c_uint()))


def _open(wants_context: bool) -> None:
    """A context takes memory, and on an exclusive GPU shuts others out, so there is none where a choice remains."""
    with suppress(OSError, AttributeError):
        gpus = [gpu for platform in _listed("clGetPlatformIDs") for gpu in _listed("clGetDeviceIDs", platform, GPU)]
        if wants_context and len(gpus) == 1 and not settings.text("CLUBLAS_DEVICE"):
            create = loader.function("clCreateContext")
            create.restype = c_void_p
            if context := create(None, 1, byref(gpus[0]), None, None, None):
                contexts[gpus[0].value or 0] = context


@contextmanager
def drivers_starting(wants_context: bool) -> Iterator[Thread]:
    """Nothing in here may add a variable, since `setenv` can free the list that a driver is reading."""
    os.environ["PYOPENCL_HOME"] = str(loader.extension().parent)  # as pyopencl will; its loader finds drivers there
    with process.starting_driver(), process.variables(**folders.pocl_variables()):
        threads = [Thread(target=_open, args=[wants_context])]
        if os.path.exists(NVIDIA_FILE) and "OCL_ICD_VENDORS" not in os.environ:
            threads.insert(0, Thread(target=_start_nvidia))
        for thread in threads:
            thread.start()
        try:
            yield threads[-1]
        finally:
            for thread in threads:
                thread.join()
