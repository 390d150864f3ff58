"""with_rows.py HOST_BLAS THREADS ROWS copies rows out of matrices and into others, and counts the host's calls."""

import ctypes
import sys

import numpy as np

N, LD = 1031, 1100
host, ours, rows = ctypes.CDLL(sys.argv[1]), ctypes.CDLL(None), int(sys.argv[3])
ctypes.CDLL("libclublas_core.so").clublas_service_start_copiers(ctypes.c_int64(int(sys.argv[2])))
calls = ctypes.c_int.in_dll(host, "calls")


def copy(letter, x, y):
    integers = (
        ctypes.byref(ctypes.c_int(it)) for it in (len(x), x.strides[0] // x.itemsize, y.strides[0] // y.itemsize)
    )
    n, incx, incy = integers
    ours[f"scipy_{letter}copy_"](n, ctypes.c_void_p(x.ctypes.data), incx, ctypes.c_void_p(y.ctypes.data), incy)


for letter, dtype in ("s", np.float32), ("z", np.complex128), ("d", np.float64):
    a = np.random.default_rng(1).random((N + 1, LD * (1 + (letter == "z")))).astype(dtype(0).real.dtype).view(dtype)
    line, b = np.full(N + 1, np.nan, dtype), np.full_like(a, np.nan)
    wanted = b.copy()
    wanted[:N, :rows] = a[:N, :rows]
    for row in range(rows):
        copy(letter, a[:N, row], line[:N])
        copy(letter, line[:N], b[:N, row])
    print(np.array_equal(b, wanted, equal_nan=True) and np.isnan(line[N]))
print(calls.value)
copy("d", a[:N, 0], a[:N, 1])  # the two lie among each other
copy("d", a[:100, 2], b[:100, 2])
print(np.array_equal(a[:N, 0], a[:N, 1]), calls.value)
