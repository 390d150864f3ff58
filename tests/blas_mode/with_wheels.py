"""Calls NumPy's BLAS and SciPy's in turn, and prints whether each result is right. einsum multiplies without either."""

import sys

import numpy as np
from scipy import linalg


def times(a, b):
    return np.einsum("ij,jk", a, b)


def check(found, expected):
    print(abs(found - expected).max() < 1e-10 * abs(expected).max())


for n in map(int, sys.argv[1:]):
    a, b = np.random.default_rng(n).standard_normal((2, n, n))
    check(a @ b, times(a, b))
    check(linalg.blas.dgemm(1.0, a, b), times(a, b))
    check(times(a, np.linalg.solve(a, b)), b)
    check(times(a, linalg.lu_solve(linalg.lu_factor(a), b)), b)
    for values, vectors in np.linalg.eigh(a + a.T), linalg.eigh(a + a.T):
        check(times(a + a.T, vectors), vectors * values)
    check(np.linalg.slogdet(a)[0] * np.linalg.slogdet(a[[1, 0, *range(2, n)]])[0], np.array(-1))  # 8-byte pivots
