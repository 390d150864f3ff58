"""Computes with pyclblast, in each precision, and checks against NumPy in double precision."""

from pathlib import Path

import numpy as np
import pyclblast
import pyopencl as cl
import pytest
from pyopencl.array import to_device

device = next(d for platform in cl.get_platforms() for d in platform.get_devices() if d.double_fp_config)
queue = cl.CommandQueue(cl.Context([device]))
random = np.random.default_rng(0)


def numbers(dtype, *shape):
    real, imaginary = random.uniform(-1, 1, (2, *shape))
    on_host = (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)
    return on_host.astype(complex), to_device(queue, on_host)


def check(event, array, expected):
    event.wait()
    assert abs(array.get() - expected).max() <= 64 * np.finfo(array.dtype).eps * abs(expected).max()


for dtype in (np.float32, np.float64, np.complex64, np.complex128):
    (a, on_a), (b, on_b), (x, on_x), (y, on_y) = (numbers(dtype, *s) for s in ((17, 9), (9, 13), (9,), (17,)))
    on_c = to_device(queue, np.full((17, 13), np.nan, dtype))
    check(pyclblast.gemm(queue, 17, 13, 9, on_a, on_b, on_c, 9, 13, 13, alpha=2), on_c, 2 * a @ b)
    check(pyclblast.gemv(queue, 17, 9, on_a, on_x, on_y, 9, beta=1), on_y, y := a @ x + y)
    check(pyclblast.axpy(queue, 9, on_y, on_x, y_inc=1, x_inc=2, alpha=-3), on_x, x - 3 * y[::2])
    index = to_device(queue, np.full((1, 1), 99, np.uint32))
    pyclblast.amax(queue, 17, on_y, index).wait()
    assert index.get() == (abs(y.real) + abs(y.imag)).argmax()

pyclblast.override_parameters(device, "Xgemm", 32, {"MWG": 32})
_, half = numbers(np.float16, 4)
with pytest.raises(RuntimeError, match="CLBlastNoHalfPrecision"):
    pyclblast.scal(queue, 4, half, alpha=2)
print("libclublas_core" in Path("/proc/self/maps").read_text())
