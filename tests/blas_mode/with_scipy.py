"""Prints whether each of SciPy's results has a small residual. einsum multiplies without a BLAS."""

import numpy as np
from scipy import linalg


def times(a, b):
    return np.einsum("ij,jk", a, b)


def check(found, expected):
    print(abs(found - expected).max() < 1e-11 * abs(expected).max())


n, random = 200, np.random.default_rng(1).standard_normal
for a in random((n, n)), random((n, n)) + 1j * random((n, n)):
    b, definite = a[:, :3] + 1, times(a, a.conj().T) + np.eye(n)
    check(times(a, linalg.solve(a, b)), b)
    check(times(definite, linalg.solve(definite, b, assume_a="pos")), b)
    upper = linalg.cholesky(definite)
    check(times(upper.conj().T, upper), definite)
    q, r = linalg.qr(a[:, :150])
    check(times(q, r), a[:, :150])
    check(times(q.conj().T, q), np.eye(n))
    check(linalg.qr_multiply(a[:, :150], b[:150], "left")[0], times(q[:, :150], b[:150]))
