"""The reference BLAS and clublas's two cublas_* modes, called in this process with NumPy arguments."""

import ctypes
import os
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pyopencl as cl

from clublas.api import perform
from clublas.build import libraries
from clublas.build.variants import Variant
from clublas.core.format import Kind
from clublas.device import selection, tuning
from clublas.device.compiler import DoesNotBuild
from clublas.device.device import Device
from clublas.device.kernels import Kernels
from clublas.settings import home
from clublas.streams.handle import legacy
from clublas.streams.stream import Stream

DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}


class OnHost(np.ndarray):
    """An array that stays on the host in device mode too."""


def on_host(values, dtype):
    return np.array(values, dtype).view(OnHost)


def _pair(part):
    return type("Pair", (ctypes.Structure,), {"_fields_": [("re", part), ("im", part)]})


RESULTS = {
    np.float32: ctypes.c_float,
    np.float64: ctypes.c_double,
    np.complex64: _pair(ctypes.c_float),
    np.complex128: _pair(ctypes.c_double),
    int: ctypes.c_int,
}


class Library:
    """Strings are options, ints are INTEGERs, and NumPy scalars and arrays pass by reference."""

    def __init__(self, path, pattern):
        self._library, self._pattern = ctypes.CDLL(str(path)), pattern

    def __call__(self, name, *arguments, result=int):
        held = [
            np.array(a, np.int32) if isinstance(a, int) else np.asarray(a.encode() if isinstance(a, str) else a)
            for a in arguments
        ]
        function = self._library[self._pattern.format(name)]
        function.restype = RESULTS[result]
        lengths = [ctypes.c_size_t(1) for a in arguments if isinstance(a, str)]
        value = function(*(ctypes.c_void_p(a.ctypes.data) for a in held), *lengths)
        return complex(value.re, value.im) if isinstance(value, ctypes.Structure) else value


class DeviceMode:
    """Each array goes to `offset` elements into an allocation of its own, and comes back after the call."""

    def __init__(self, offset):
        self.raw, self._offset = clublas("device"), offset

    def __call__(self, name, *arguments, result=int):
        passed, placed = list(arguments), []
        for index, array in enumerate(arguments):
            if type(array) is np.ndarray:
                start = np.zeros((), np.int64)
                assert self.raw("alloc", array.size + self._offset + 1, array.itemsize, start) == 0
                passed[index] = start + self._offset * array.itemsize
                assert self.raw("set_vector", array.size, array.itemsize, array, 1, passed[index], 1) == 0
                placed.append((array, passed[index], start))
        value = self.raw(name, *passed, result=result)
        for array, address, start in placed:
            assert self.raw("get_vector", array.size, array.itemsize, address, 1, array, 1) == 0
            assert self.raw("free", start) == 0
        return value


@cache
def clublas(mode):
    libraries.build(home(), Variant(mode))
    return Library(home() / "lib" / Variant(mode).soname, "cublas_{}_")


@cache
def reference():
    """Debian's libblas3, whichever BLAS the system prefers."""
    return Library(os.environ.get("REFERENCE_BLAS") or next(Path("/usr/lib").glob("*/blas/libblas.so.3")), "{}_")


@cache
def device():
    devices = selection.all_devices()
    return devices[selection.choose(devices)]


def kinds():
    """The kinds of tuning entry that this device can run. A CPU device runs them all."""
    own = tuning.kind_of(device())
    return ["cpu", "gpu", "sm_90"] if own == "cpu" else sorted({"gpu", own})


def is_real_gpu():
    """llvmpipe takes a GPU's kernels, and a quarter of an hour for an eigenproblem of order 700."""
    return "cpu" not in kinds() and not selection.is_llvmpipe(device())


def stop_mapping_host(stream):
    """As a device does when it falls back on the portable kernels."""
    for transfer in stream.device.tuning["transfer"].values():
        transfer["mapped"] = False
    stream.forget_plans()


@cache
def _context_and_kernels():
    clublas("device")  # which loads the core
    context = cl.Context([device()])
    return context, Device(context, device(), None).kernels


def new_stream(kind, limit=None, **sections):
    """With the kernels of `kind`, under a memory `limit`, with some tuning parameters replaced."""
    context, kernels = _context_and_kernels()
    ours = Device(context, device(), limit, tuning.built_in(kind))
    ours.kernels = kernels
    for section, changes in sections.items():
        for parameters in ours.tuning[section].values():
            parameters |= changes
    return Stream(ours)


@contextmanager
def running_on(stream, replays=True):
    """Calls in here use `stream`. Plans are made anew, so its device may be changed until the first call.

    Unless it `replays`, Python plans every call on plain integers, and unrolls every function.
    """
    before, legacy.started = legacy.started, stream
    if before:
        before.close()
    stream.replays &= replays
    stream.open()
    try:
        yield stream
    finally:
        stream.close()
        stream.finish()
        legacy.started = before
        if before:
            before.open()


def running_as(kind, limit=None, **sections):
    return running_on(new_stream(kind, limit, **sections))


@contextmanager
def plans_made():
    """The plans that Python makes for requests in here. A call that the core replays makes none."""
    plans, carry_out = [], perform._carry_out

    def noting(plan, *arguments):
        plans.append(plan)
        return carry_out(plan, *arguments)

    with mock.patch.object(perform, "_carry_out", noting):
        yield plans


def kernels_in(stream, expansion):
    """The recipe of each launch."""
    words, at = (ctypes.c_int64 * expansion.length).from_address(expansion.commands), 0
    while at < len(words):
        if words[at] in (Kind.LAUNCH, Kind.APPEND, Kind.DEFER, Kind.ONCE):
            family, member = stream.device.kernels.at(words[at + 2])
            yield family.recipe(member)
        at += words[at + 1]


@contextmanager
def launches(stream):
    """The recipe of each kernel that is launched in here, where every request goes to Python."""
    recipes, execute, was_listed = [], stream.execute, stream.shared.is_listed

    def noting(expansion):
        recipes.extend(kernels_in(stream, expansion))
        return execute(expansion)

    stream.shared.is_listed = False
    with mock.patch.object(stream, "execute", noting):
        yield recipes
    stream.shared.is_listed = was_listed


def refusing(stream, template):
    """In here, the stream's driver cannot build that kernel."""
    compiler = stream.device.kernels.compiler

    def build(needed, likely=()):
        if any(recipe.template == template for recipe in needed):
            raise DoesNotBuild(template, "this device", "error: refused", cl.status_code.BUILD_PROGRAM_FAILURE)
        return compiler.build(needed)

    stand_in = SimpleNamespace(build=build, finishes_at_load=compiler.finishes_at_load, is_cold=False)
    return mock.patch.object(stream.device, "kernels", Kernels(stand_in))
