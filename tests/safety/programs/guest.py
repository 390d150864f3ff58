"""A Python that loads the thunking library, and then does as its second argument says."""

import ctypes
import os
import sys
import threading
import time

library, case = ctypes.CDLL(sys.argv[1]), sys.argv[2]
library.cublas_ddot_.restype = ctypes.c_double
n, one, x = ctypes.byref(ctypes.c_int(3)), ctypes.byref(ctypes.c_int(1)), (ctypes.c_double * 3)(1, 2, 3)


def dot():
    return library.cublas_ddot_(n, x, one, x, one)


def forever(call):
    while True:
        call()


if case == "sub-interpreter":
    interpreters = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    interpreters.destroy(interpreters.create())
print(dot(), dot(), dot())
if case == "daemons":
    for call in (dot, lambda: library.cublas_shutdown_()):  # one is replayed, and one is Python's
        threading.Thread(target=forever, args=(call,), daemon=True).start()
    time.sleep(0.3)
if case == "numpy":
    import numpy

    (path,) = {line.split()[-1] for line in open("/proc/self/maps") if "openblas" in line}  # noqa: SIM115
    blas = ctypes.CDLL(path)
    names = (f"{a}openblas_get_num_threads{b}" for a in ("", "scipy_") for b in ("", "64_"))
    print(getattr(blas, next(name for name in names if hasattr(blas, name)))() > 1 or len(os.sched_getaffinity(0)) == 1)
    assert numpy.ones(2) @ numpy.ones(2) == 2
