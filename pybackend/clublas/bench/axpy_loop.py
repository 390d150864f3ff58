"""The suite's small axpy rows: calls with ever new lengths, places and scalars, made by axpy_loop.c."""

import ctypes
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clublas.build import toolchain

CALLS, MEAN_LENGTH = 1000, 256
SPAN = 4096  # elements that the calls stay within; the operands of the smallest --size have that many


@cache
def steps() -> NDArray[Any]:
    """As the C's struct."""
    random = np.random.default_rng(0)
    drawn = np.zeros(CALLS, [("n", "i4"), ("x", "i4"), ("y", "i4"), ("alpha", "f4")])
    drawn["n"] = random.integers(MEAN_LENGTH // 2, 3 * MEAN_LENGTH // 2, CALLS, endpoint=True)
    drawn["x"], drawn["y"] = random.integers(0, SPAN - drawn["n"], (2, CALLS))
    drawn["alpha"] = random.uniform(-1, 1, CALLS)
    return drawn


def expected(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    y = y.copy()
    for n, source, target, alpha in steps().tolist():
        y[target : target + n] += alpha * x[source : source + n]
    return y


@cache
def _loops() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        toolchain.compile_c("-O2", "-shared", "-fPIC", Path(__file__).with_suffix(".c"), "-o", f"{folder}/loops.so")
        return ctypes.CDLL(f"{folder}/loops.so")


def bind(axpy: Any, letter: str, convention: str, x: int, y: int, queue: int = 0) -> Callable[[], int]:
    """All the calls, to the library's function `axpy`."""
    addresses = map(ctypes.c_void_p, (x, y, queue))
    return partial(_loops()[f"{letter}_{convention}"], axpy, steps().ctypes, CALLS, *addresses)
