"""The rotations that clBLAS and CLBlast compute in kernels, against the reference BLAS and worked values."""

import ctypes
import itertools
from functools import cache

import numpy as np
import pyopencl as cl
import pytest
from built import folder

from support.libraries import DTYPES, device, reference

REAL = {"s": np.float32, "d": np.float64, "c": np.float32, "z": np.float64}


@cache
def clblas():
    context = cl.Context([device()])  # on Intel's runtime, a queue does not keep its context alive
    return ctypes.CDLL(str(folder("clblas", "-L") / "libclBLAS.so.2")), cl.CommandQueue(context), context


def queued(name, *arguments):
    """Returns the arrays after the call. Each stands one element into a buffer."""
    library, queue, _ = clblas()
    passed, placed = [], []
    for argument in arguments:
        if isinstance(argument, int):
            passed.append(ctypes.c_ssize_t(argument))
            continue
        content = np.insert(argument, 0, np.nan)
        placed.append((content, cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=content)))
        passed += ctypes.c_void_p(placed[-1][1].int_ptr), ctypes.c_size_t(1)
    assert (
        library[f"clblas{name.capitalize()}"](*passed, 1, ctypes.byref(ctypes.c_void_p(queue.int_ptr)), 0, None, None)
        == 0
    )
    for content, buffer in placed:
        cl.enqueue_copy(queue, content, buffer)
    return [content[1:] for content, _ in placed]


def assert_as_reference(name, *arguments):
    got = queued(name, *arguments)
    label = f"{name}{arguments}"
    reference()(name, *arguments)
    for ours, theirs in zip(got, (a for a in arguments if not isinstance(a, int)), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=16 * np.finfo(ours.dtype).eps, err_msg=label)


def cells(dtype, *values):
    return [np.array(value, dtype, ndmin=1) for value in values]


@pytest.mark.parametrize("p", "sdcz")
def test_rotg(p):
    large, small = (1e30, 1e-30) if p in "sc" else (1e300, 1e-300)
    values = [0, 0.3, -0.4, 1, -1] if p in "sd" else [0, 0.3 - 2j, -0.4, 1j]
    for a, b, scale in itertools.product(values, values, (1, large, small)):
        arguments = [*cells(DTYPES[p], a * scale, b * scale), *cells(REAL[p], np.nan), *cells(DTYPES[p], np.nan)]
        assert_as_reference(f"{p}rotg", *arguments)


@pytest.mark.parametrize("p", "sd")
def test_rotmg(p):
    for values in itertools.product([-1, 0, 0.1, 3], [-0.02, 0, 0.7, 2], [0, 1.2, -3], [0, 0.2, 5]):
        assert_as_reference(f"{p}rotmg", *cells(DTYPES[p], *values, [np.nan] * 5))
    # The reference loses H when it rescales. These follow from the definition.
    *_, param = queued(f"{p}rotmg", *cells(DTYPES[p], 1.6e9, 8e8, 8, 7, [np.nan] * 5))
    np.testing.assert_allclose(param, [-1, 4096, -3584, 1792, 4096], rtol=1e-6)


def test_rotmg_always_ends():
    *_, param = queued("srotmg", *cells(np.float32, 1, np.nextafter(np.float32(-169 / 81), 1), 13, 9, [np.nan] * 5))
    assert param.tolist() == [-1, 0, 0, 0, 0]


@pytest.mark.parametrize("p", "sd")
@pytest.mark.parametrize(
    "param", [[-2, *[np.nan] * 4], [-1, 2, 3, 4, 5], [0, np.nan, 3, 4, np.nan], [1, 2, np.nan, np.nan, 5]]
)
def test_rotm(p, param):
    n = 40_001
    x, y, param = cells(DTYPES[p], np.arange(2 * n) % 97, np.arange(n) % 89, param)
    assert_as_reference(f"{p}rotm", n, x, -2, y, 1, param)
